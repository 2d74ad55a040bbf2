/* x86-64: retires N million instructions, 60, 30 and 10 % of them in three functions. */
#include "spin.h"

#define RETIRE(instructions) \
    long rounds = (instructions) / 2; \
    __asm__ volatile("1: sub $1, %0; jnz 1b" : "+r"(rounds) : : "cc")

KEEP void sixty(long millions) { RETIRE(millions * 600000); }
KEEP void thirty(long millions) { RETIRE(millions * 300000); }
KEEP void ten(long millions) { RETIRE(millions * 100000); }

int main(int argc, char **argv) {
    long millions = atol(argv[argc - 1]);
    sixty(millions);
    thirty(millions);
    ten(millions);
    return 0;
}
