/* x86 test bed: retires a known number of instructions on each of its CPUs in turn, three quarters
 * of them in `stream`, which runs in phase 1, and the rest in `decide`, in phase 2.
 *
 * two_phases [MILLIONS [steady]]: with `steady`, both run in phase 0. */
#include "spin.h"

#include <sched.h>

#include "bed.h"

#ifndef MILLIONS
#define MILLIONS 1000
#endif

/* Two instructions a round. */
#define RETIRE(instructions) \
    long rounds = (instructions) / 2; \
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc")

KEEP void stream(long instructions) { RETIRE(instructions); }
KEEP void decide(long instructions) { RETIRE(instructions); }

int main(int argc, char **argv) {
    long instructions = (argc > 1 ? atol(argv[1]) : MILLIONS) * 1000000;
    int is_steady = argc > 2;
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        set_phase(is_steady ? 0 : 1);
        stream(instructions / 4 * 3);
        set_phase(is_steady ? 0 : 2);
        decide(instructions / 4);
        set_phase(0);
    }
    return 0;
}
