/* Work that is timed by the kind of clock that samples it.
 *
 * The thread's CPU time is another clock. It leaves out what a hypervisor admits to taking, which
 * gets samples, and holds the stalls that it keeps quiet about, which get one sample at most. */
#include "spin.h"
#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS 1000000

static int open_task_clock(void) {
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK, .exclude_kernel = 1};
    int clock = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (clock < 0) err(2, "cannot open the task's clock");
    return clock;
}

/* Runs until a timer could have fired once a millisecond for so many seconds, and gives the
 * nanoseconds that this took on a CPU. */
static inline __attribute__((always_inline)) long long spin_for_samples(double seconds) {
    int clock = open_task_clock();
    long long then = 0, now = 0;
    for (long long left = seconds * 1e9; left > 0; then = now) {
        for (unsigned i = 0; i < 600000; i++) __asm__ volatile("");
        if (read(clock, &now, sizeof now) != sizeof now) err(2, "cannot read the task's clock");
        left -= now - then < PERIOD_NS ? now - then : PERIOD_NS;
    }
    close(clock);
    return now;
}
