/* An OpenMP program that measures its own efficiency. With -DWITH_MPI each rank has a team.
 *
 *     regions ROUNDS UNIT_US
 *
 * A round has a unit of serial work, a region with a unit for each thread, and a region in which
 * the later workers have more. The work makes no system call. */
#include "spin.h"
#include <omp.h>
#include <stdio.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { MAX_THREADS = 64 };
static double unit, in_serial, in_even, in_uneven, in_mpi;
static struct { double all, uneven, padding[14]; } useful[MAX_THREADS];
static int rank;

/* omp_get_wtime would be time in the runtime. */
static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static KEEP double work(double units) {
    double start = seconds(), now = start;
    for (; now < start + units * unit; now = seconds())
        for (int i = 5000 + 3e6 * unit; i > 0; i--) __asm__ volatile("");
    useful[omp_get_thread_num()].all += now - start;
    return now - start;
}

KEEP void prepare(void) { in_serial += work(1); }

KEEP void even(void) {
    in_even -= seconds();
#pragma omp parallel /* even */
    {
        work(1);
        NO_TAIL_CALL();
    }
    in_even += seconds();
}

KEEP void uneven(int is_first_slowest) {
    in_uneven -= seconds();
#pragma omp parallel /* uneven */
    {
        int own = omp_get_thread_num(), threads = omp_get_num_threads();
        int place = is_first_slowest ? threads - 1 - own : own;
        useful[own].uneven += work(1 + 3 * (rank * threads + place));
    }
    in_uneven += seconds();
}

#ifdef WITH_MPI
KEEP void exchange(void) {
    in_mpi -= seconds();
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* exchange */
    in_mpi += seconds();
}
#endif

int main(int argc, char **argv) {
    unit = atof(argv[2]) / 1e6;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    double start = seconds();
    for (int round = atoi(argv[1]); round > 0; round--) {
        prepare(), even(), uneven(argc > 3);
#ifdef WITH_MPI
        exchange();
#endif
    }
    double elapsed = seconds() - start;
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    /* In one piece, or the ranks' lines would mix. */
    static char line[4096];
    setvbuf(stdout, line, _IOFBF, sizeof line);
    printf("{\"rank\": %d, \"elapsed\": %f, \"serial\": %f, \"even\": %f, \"uneven\": %f, \"mpi\": %f, \"useful\": [",
           rank, elapsed, in_serial, in_even, in_uneven, in_mpi);
    for (int own = 0; own < omp_get_max_threads(); own++)
        printf("%s[%f, %f]", own ? ", " : "", useful[own].all, useful[own].uneven);
    puts("]}");
    return 0;
}
