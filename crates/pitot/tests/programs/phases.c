/* Warms up, works and winds down, for the CPU seconds in its three arguments. The work
   alternates between two kernels, and every phase spends some of its time in one shared leaf. */
#include "spin.h"

KEEP void shared_leaf(double seconds) { SPIN(seconds); }

#define PHASE(name) \
    KEEP void name(double seconds) { \
        for (double stop = cpu_seconds() + seconds; cpu_seconds() < stop;) { \
            SPIN(0.003); \
            shared_leaf(0.003); \
        } \
    }

PHASE(load)
PHASE(assemble)
PHASE(solve)
PHASE(save)

KEEP void work(double seconds) {
    for (double stop = cpu_seconds() + seconds; cpu_seconds() < stop;) {
        assemble(0.01);
        solve(0.02);
    }
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    load(atof(argv[1]));
    work(atof(argv[2]));
    save(atof(argv[3]));
    return 0;
}
