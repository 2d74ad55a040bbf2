/* Four workers that could run side by side, but take turns at a slow log. */
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) void compute(void) {
    for (volatile int i = 0; i < 2000000; i++) {}
}

__attribute__((noinline)) void write_log(void) {
    pthread_mutex_lock(&log_lock);
    usleep(5000); /* A slow device. */
    pthread_mutex_unlock(&log_lock);
    __asm__ volatile(""); /* Keeps the last call from becoming a jump. */
}

static void *worker(void *unused) {
    for (int job = 0; job < 50; job++) {
        compute();
        write_log();
    }
    return unused;
}

int main(void) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++) pthread_create(&workers[i], NULL, worker, NULL);
    for (int i = 0; i < 4; i++) pthread_join(workers[i], NULL);
    return 0;
}
