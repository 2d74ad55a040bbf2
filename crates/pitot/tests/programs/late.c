// Spends a tenth of a second in grind(), nearly all of it in the inlined accumulate().
#include <time.h>

static volatile unsigned long total;

static inline __attribute__((always_inline)) void accumulate(void) {
    for (unsigned long step = 0; step < 100000; step++)
        total += step * step;
}

static __attribute__((noinline)) void grind(void) {
    accumulate();
    total ^= 1;
}

int main(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        grind();
    return 0;
}
