/* One function with a line of three quarters of its time, and an inlined one with the rest. */
#include "spin.h"

static inline __attribute__((always_inline)) void light(void) {
    for (unsigned i = 0; i < 100000; i++) __asm__ volatile("nop; nop"); /* light loop */
}

KEEP void both(double seconds) {
    while (cpu_seconds() < seconds) {
        for (unsigned i = 0; i < 300000; i++) __asm__ volatile("nop; nop"); /* heavy loop */
        light(); /* inlined call */
    }
}

int main(int argc, char **argv) {
    both(SECONDS(0.5));
    return 0;
}
