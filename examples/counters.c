/* Two threads that each count into a slot of their own, and still get in each other's way. */
#include <pthread.h>
#include <stdatomic.h>

struct stats {
    _Alignas(64) atomic_long hits;
#ifdef PADDED
    _Alignas(64)
#endif
    atomic_long misses;
} stats;

static void *count(void *counter) {
    for (int i = 0; i < 20000000; i++) atomic_fetch_add((atomic_long *)counter, 1);
    return NULL;
}

int main(void) {
    pthread_t first, second;
    pthread_create(&first, NULL, count, &stats.hits);
    pthread_create(&second, NULL, count, &stats.misses);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    return 0;
}
