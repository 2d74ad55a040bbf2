/* Computes, then has the kernel make random bytes, then sleeps, each for the seconds in one argument. */
#include "spin.h"
#include <err.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

KEEP void compute(double seconds) { SPIN(seconds); }

/* Not through libc, which may make the bytes in user mode. */
KEEP void keep_kernel_busy(double seconds) {
    char bytes[32768];
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        if (syscall(SYS_getrandom, bytes, sizeof bytes, 0) < 0) err(1, "getrandom");
}

int main(int argc, char **argv) {
    if (argc != 4) errx(2, "give the seconds of user time, of kernel time and of sleep");
    compute(atof(argv[1]));
    keep_kernel_busy(atof(argv[2]));
    return poll(NULL, 0, 1000 * atof(argv[3]));
}
