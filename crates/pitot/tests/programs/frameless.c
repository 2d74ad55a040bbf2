/* Leaves without a frame record, under callers that have one and are deeper than a small copy of
 * the stack. Build it with frame pointers. */
#include "spin.h"

#include <string.h>

#define FRAMELESS __attribute__((noipa, optimize("omit-frame-pointer")))
#define COUNT(rounds) for (unsigned i = 0; i < rounds; i++) __asm__ volatile("")

static char text[1 << 16];

FRAMELESS void small_leaf(void) { COUNT(200000); }
FRAMELESS void large_leaf(void) {
    volatile char locals[2000];
    locals[0] = 1;
    COUNT(200000);
}

KEEP void calls_small(void) { small_leaf(); NO_TAIL_CALL(); }
KEEP void calls_large(void) { large_leaf(); NO_TAIL_CALL(); }
KEEP void calls_libc(void) {
    for (volatile int i = 0; i < 60; i++) memset(text, i, sizeof text - i);
}

/* Beyond the copy, nothing can tell who called `no_record`. */
KEEP void under_no_record(void) {
    volatile char locals[2000];
    locals[0] = 1;
    small_leaf();
    NO_TAIL_CALL();
}
FRAMELESS void no_record(void) { under_no_record(); NO_TAIL_CALL(); }

KEEP void outer(void) {
    volatile char locals[2000];
    locals[0] = 1;
    calls_small(), calls_large(), calls_libc(), no_record();
    NO_TAIL_CALL();
}

int main(int argc, char **argv) {
    while (cpu_seconds() < SECONDS(0.5)) outer();
    return 0;
}
