/* Rank N works 0.1 * (N + 1) s in `uneven`, and every rank 0.1 s in `even`. */
#include "timed.h"
#include <mpi.h>

KEEP void even(void) { SPIN(0.1); }
KEEP void uneven(int rank) { spin_for_samples(0.1 * (rank + 1)); }

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    even();
    uneven(rank);
    return MPI_Finalize();
}
