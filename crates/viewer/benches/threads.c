/* threads COUNT SECONDS: each thread computes, takes one of 100 locks, and sleeps. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t locks[100];
static time_t end;

static void *work(void *argument) {
    unsigned seed = (size_t)argument;
    while (time(NULL) < end) {
        for (volatile int i = 0; i < 50000; i++) {}
        pthread_mutex_t *lock = &locks[rand_r(&seed) % 100];
        pthread_mutex_lock(lock);
        usleep(30000);
        pthread_mutex_unlock(lock);
        usleep(rand_r(&seed) % 4000000);
    }
    return NULL;
}

int main(int count, char **arguments) {
    if (count != 3) return fputs("usage: threads COUNT SECONDS\n", stderr), 2;
    size_t wanted = atoi(arguments[1]);
    end = time(NULL) + atoi(arguments[2]);
    pthread_t *threads = calloc(wanted, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (size_t i = 0; i < wanted; i++)
        if (pthread_create(&threads[i], &small, work, (void *)i)) return fputs("cannot start a thread\n", stderr), 1;
    for (size_t i = 0; i < wanted; i++) pthread_join(threads[i], NULL);
    return 0;
}
