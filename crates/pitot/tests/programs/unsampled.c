/* Spends a fifth of its CPU time in user mode and the rest in the kernel, and prints its nanoseconds
 * of CPU time and by its task's clock. With a second argument it spends it all in user mode, in
 * threads that live for less than a millisecond. */
#include "timed.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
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
    for (double left = SECONDS(1); argc > 2 && left > 0; left -= 0.0004)
        if (pthread_create(&thread, NULL, task, NULL) || pthread_join(thread, NULL)) return 1;
    if (argc > 2) return 0;
    /* A stall has no samples, so it counts towards the kernel's part. */
    int clock = open_task_clock();
    long long on_cpu = 0;
    for (int round = 1; cpu_seconds() < SECONDS(1); round++) {
        spin_for_samples(0.01);
        while (read(clock, &on_cpu, sizeof on_cpu) > 0 && on_cpu < round * 0.05e9)
            if (read(zero, block, sizeof block) < 0) return 1;
    }
    printf("%.0f %lld\n", cpu_seconds() * 1e9, on_cpu);
    return 0;
}
