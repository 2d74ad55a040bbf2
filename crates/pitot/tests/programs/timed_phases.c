/* Is in `before`, `wanted` and `after` for the given seconds of wall time each. */
#include "spin.h"

static double end;

static KEEP double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

#define PHASE(name) \
    KEEP void name(double seconds) { \
        for (end += seconds; now() < end;) \
            for (unsigned i = 0; i < 20000 + __LINE__; i++) __asm__ volatile(""); \
    }
PHASE(before)
PHASE(wanted)
PHASE(after)

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    end = now();
    before(atof(argv[1]));
    wanted(atof(argv[2]));
    after(atof(argv[3]));
    return 0;
}
