/* Writes 3 * (N + 1) times to cell N of 48, from the function write_(N % 3).
 * Each launch adds a line to `launches`; the launch that `abort_at` names aborts half way. */
#include "spin.h"
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>

#define WRITER(name) \
    KEEP void name(volatile long *cell, int times) { \
        while (times--) *cell = __LINE__; \
        NO_TAIL_CALL(); \
    }
WRITER(write_0)
WRITER(write_1)
WRITER(write_2)

int main(void) {
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);

    FILE *launches = fopen("launches", "a"), *plan = fopen("abort_at", "r");
    fputc('\n', launches);
    long launch = ftell(launches), abort_at = 0;
    fclose(launches);
    if (plan && fscanf(plan, "%ld", &abort_at) != 1) return 2;

    long *cells = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    for (int cell = 0; cell < 48; cell++) {
        if (cell == 24 && launch == abort_at) abort();
        (cell % 3 == 0 ? write_0 : cell % 3 == 1 ? write_1 : write_2)(cells + cell, 3 * (cell + 1));
    }
    return 0;
}
