/* Starts threads one after another, and writes the median microseconds that one takes to a file. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { THREADS = 201 };

static void *nothing(void *unused) { return unused; }

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int in_order(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(void) {
    double taken[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        double start = microseconds();
        if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL)) return 1;
        taken[i] = microseconds() - start;
    }
    qsort(taken, THREADS, sizeof *taken, in_order);
    FILE *out = fopen("microseconds", "w");
    return !out || fprintf(out, "%f\n", taken[THREADS / 2]) < 0;
}
