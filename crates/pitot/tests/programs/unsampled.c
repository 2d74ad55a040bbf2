/* Spends a fifth of its CPU time in user mode and the rest in the kernel. With a second argument it
 * spends it all in user mode, in threads that live for less than a millisecond. */
#include "spin.h"
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static KEEP void compute(double seconds, unsigned turns) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (unsigned i = 0; i < turns; i++) __asm__ volatile("");
}

static void *task(void *unused) {
    compute(0.0004, 50000);
    return unused;
}

int main(int argc, char **argv) {
    static char block[1 << 23];
    int zero = open("/dev/zero", O_RDONLY);
    pthread_t thread;
    double in_user_mode = 0;
    for (double left = SECONDS(1); argc > 2 && left > 0; left -= 0.0004)
        if (pthread_create(&thread, NULL, task, NULL) || pthread_join(thread, NULL)) return 1;
    while (argc <= 2 && cpu_seconds() < SECONDS(1)) {
        double before = cpu_seconds();
        compute(0.01, 1000000);
        in_user_mode += cpu_seconds() - before;
        while (cpu_seconds() < 5 * in_user_mode)
            if (read(zero, block, sizeof block) < 0) return 1;
    }
    return 0;
}
