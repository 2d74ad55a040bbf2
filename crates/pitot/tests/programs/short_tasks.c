/* Hands brief jobs to new threads or processes, and prints the CPU seconds of each kind of work.
 *
 *     short_tasks threads|processes|nested|bursts|sleepers JOB_US OWN_US ROUNDS
 *
 * In each round the main thread spends about OWN_US in `own_work`, and then starts a job of about
 * JOB_US: a quarter of it in `job_start` and the rest in `job_rest`. The work is a count of turns,
 * so that it makes no system call. */
#include "spin.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OWN, JOB_START, JOB_REST, BURST = 20 };
static _Atomic long *nanoseconds;
static double turns_per_us, job_us;
static int naps;

#define WORK(name)                                                            \
    static __attribute__((noipa)) void name(double us) {                      \
        for (long i = us * turns_per_us; i > 0; i--) __asm__ volatile("nop"); \
    }
WORK(calibrate) WORK(own_work) WORK(job_start) WORK(job_rest)

static void timed(int kind, void (*work)(double), double us) {
    double before = cpu_seconds();
    work(us);
    nanoseconds[kind] += (long)((cpu_seconds() - before) * 1e9);
}

static void *job(void *unused) {
    timed(JOB_START, job_start, job_us / 4);
    if (naps) usleep(30000);
    timed(JOB_REST, job_rest, job_us * 3 / 4);
    return unused;
}

static int in_thread(void *(*work)(void *)) {
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) || (naps ? pthread_detach(thread) : pthread_join(thread, NULL));
}

static int in_process(void) {
    pid_t child = fork();
    if (child == 0) job(NULL), _exit(0);
    return waitpid(child, NULL, 0) < 0;
}

static void *delegate(void *unused) {
    in_thread(job);
    return unused;
}

static int in_burst(void) {
    pthread_t threads[BURST];
    for (int i = 0; i < BURST; i++)
        if (pthread_create(&threads[i], NULL, job, NULL)) return 1;
    for (int i = 0; i < BURST; i++) pthread_join(threads[i], NULL);
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    const char *kind = argv[1];
    nanoseconds = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    job_us = atof(argv[2]);
    naps = !strcmp(kind, "sleepers");
    double before = cpu_seconds();
    turns_per_us = 1;
    calibrate(5e6);
    turns_per_us = 5 / (cpu_seconds() - before);

    for (int round = atoi(argv[4]); round > 0; round--) {
        timed(OWN, own_work, atof(argv[3]));
        if (!strcmp(kind, "processes") ? in_process()
            : !strcmp(kind, "bursts")  ? in_burst()
                                         : in_thread(!strcmp(kind, "nested") ? delegate : job))
            return 1;
    }
    if (naps) usleep(100000);
    printf("{\"own_work\": %f, \"job_start\": %f, \"job_rest\": %f}\n", nanoseconds[OWN] / 1e9,
           nanoseconds[JOB_START] / 1e9, nanoseconds[JOB_REST] / 1e9);
}
