/* Built to fool inference: two callers leave the same stack pointer and the same inner frames,
 * deeper than any stack copy, and take turns every SECONDS. Only the leaf tells them apart. */
#include "spin.h"

static double turn;
static int is_second;

#define LEAF(name) \
    KEEP void name(void) { \
        for (double end = cpu_seconds() + turn; cpu_seconds() < end;) \
            for (unsigned i = 0; i < 50000 + __LINE__; i++) __asm__ volatile(""); \
    }
LEAF(for_first)
LEAF(for_second)

KEEP void descend(int depth) {
    volatile char locals[1024];
    locals[0] = 0;
    if (depth > 1) descend(depth - 1); else (is_second ? for_second : for_first)();
    (void)locals[0];
}

KEEP void first(void) { is_second = 0, descend(100), is_second = 2; }
KEEP void second(void) { is_second = 1, descend(100), is_second = 2; }

int main(int argc, char **argv) {
    turn = SECONDS(1);
    while (cpu_seconds() < 1.99) first(), second();
    return 0;
}
