/* aarch64: retires a known number of instructions, three quarters of them in `most`. */
#include "spin.h"

/* Two instructions a round. */
#define RETIRE(instructions) \
    long rounds = (instructions) / 2; \
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc")

KEEP void most(long instructions) { RETIRE(instructions); }
KEEP void rest(long instructions) { RETIRE(instructions); }

int main(int argc, char **argv) {
    long instructions = atol(argv[argc - 1]) * 1000000;
    most(instructions / 4 * 3);
    rest(instructions / 4);
    return 0;
}
