/* x86-64: two callers take turns with one short function, for MILLIONS of instructions. Each makes
 * it run a loop of its own, so the sampled address shows who really called. */
#include <stdlib.h>

#define KEEP __attribute__((noinline, noipa, used))
#define STAY() __asm__ volatile("") /* keeps the call before it from becoming a jump */
#define LOOP(name) \
    static inline __attribute__((always_inline)) void name(long rounds) { \
        __asm__ volatile("1: dec %0; jnz 1b # " #name : "+r"(rounds) : : "cc"); \
    }

LOOP(for_heavy)
LOOP(for_light)

KEEP void shared(long heavy_rounds, long light_rounds) {
    if (heavy_rounds) for_heavy(heavy_rounds);
    if (light_rounds) for_light(light_rounds);
}
KEEP void heavy(void) { shared(16, 0); STAY(); }
KEEP void light(void) { shared(0, 2); STAY(); }

int main(int argc, char **argv) {
    for (long round = atol(argv[argc - 1]) * 1000000 / 60; round > 0; round--) heavy(), light();
    return 0;
}
