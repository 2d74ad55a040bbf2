/* An OpenMP program that scales badly in three known ways. It prints how long it ran. */
#include "timed.h"
#include <omp.h>
#include <stdio.h>

KEEP void serial(void) { spin_for_samples(0.06); }
KEEP void even(int threads) { spin_for_samples(0.12 / threads); }
KEEP void uneven(int threads) { spin_for_samples(threads == 1 ? 0.16 : omp_get_thread_num() ? 0.13 : 0.03); }
KEEP void repeated(void) { spin_for_samples(0.04); }

int main(void) {
    double start = omp_get_wtime();
    int threads = omp_get_max_threads();
    serial();
#pragma omp parallel
    even(threads);
#pragma omp parallel
    uneven(threads);
#pragma omp parallel
    repeated();
    printf("%f", omp_get_wtime() - start);
}
