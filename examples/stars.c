/* Sums the pull between each pair of stars. The early rows have more pairs than the late ones. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { STARS = 4000 };
static double place[STARS], pull[STARS];

__attribute__((noinline)) static void attract(void) {
#pragma omp parallel for
    for (int i = 0; i < STARS; i++) {
        double sum = 0;
        for (int j = i + 1; j < STARS; j++) sum += 1 / sqrt(1 + fabs(place[j] - place[i]));
        pull[i] = sum;
    }
}

__attribute__((noinline)) static void move(void) {
    for (int i = 0; i < STARS; i++)
        for (int part = 0; part < 400; part++) place[i] += 1e-9 * pull[i] / (1 + fabs(place[i]));
}

/* Takes the number of steps, and prints their seconds. */
int main(int argc, char **argv) {
    for (int i = 0; i < STARS; i++) place[i] = rand() % 1000;
    double start = omp_get_wtime();
    for (int step = argc > 1 ? atoi(argv[1]) : 30; step > 0; step--) attract(), move();
    printf("%.3f\n", omp_get_wtime() - start);
    return place[0] < 0;
}
