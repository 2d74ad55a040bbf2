/* Loses its CPU for 20 ms at the very end of `before`, ten times, to a thread that it wakes. */
#include "spin.h"
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static int ends[2];

static void *rival(void *unused) {
    for (char byte; read(ends[0], &byte, 1) == 1;) SPIN(0.02);
    return unused;
}

KEEP void before(void) {
    SPIN(0.004);
    if (write(ends[1], "", 1) != 1) abort();
}

KEEP void after(void) { SPIN(0.004); }

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    pthread_t thread;
    if (sched_setaffinity(0, sizeof one, &one) || pipe(ends) || pthread_create(&thread, NULL, rival, NULL)) return 1;
    if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0})) return 1;
    for (int round = 0; round < 10; round++) before(), after();
    return 0;
}
