/* The main thread exits, and another one works on. */
#include "spin.h"
#include <pthread.h>
#include <unistd.h>

static pthread_t first;

KEEP void *survivor(void *unused) {
    pthread_join(first, NULL);
    if (write(1, "alone\n", 6) == 6) SPIN(60);
    NO_TAIL_CALL();
    return unused;
}

int main(void) {
    pthread_t second;
    first = pthread_self();
    pthread_create(&second, NULL, survivor, NULL);
    pthread_exit(NULL);
}
