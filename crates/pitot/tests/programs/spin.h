/* Burns a known amount of the thread's own CPU time, so a busy machine does not move the answer. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline, used))
/* Stops the call before it from becoming a jump, which would leave no frame. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static KEEP double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* A macro, so that the time belongs to the function that uses it. */
#define SPIN(seconds) \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
        for (unsigned i = 0; i < 500000; i++) __asm__ volatile("")

#define SECONDS(otherwise) (argc > 1 ? atof(argv[1]) : (otherwise))
