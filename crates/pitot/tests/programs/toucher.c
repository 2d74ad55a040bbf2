/* Threads that write a known number of times to one cell, for a watchpoint at 0x10000000.
 *   toucher        `first` writes 100 times, a process `child` 200, `second` 300, and main 7
 *   toucher wait   `first` and `second` start, and write once the file `go` is there
 *   toucher stay   `first` writes, and stays until the process is ended */
#include "spin.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long *cell;
static const char *mode = "";
static pthread_barrier_t named;

static void touch(long times) {
    while (times--) *cell = times;
}

static void *work(void *times) {
    prctl(PR_SET_NAME, (long)times == 100 ? "first" : "second");
    pthread_barrier_wait(&named);
    while (!strcmp(mode, "wait") && access("go", F_OK)) usleep(1000);
    touch((long)times);
    while (!strcmp(mode, "stay") && (long)times == 100) pause();
    return NULL;
}

int main(int argc, char **argv) {
    if (argc > 1) mode = argv[1];
    cell = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
    if (argc == 1 && fork() == 0) {
        prctl(PR_SET_NAME, "child");
        touch(200);
        _exit(0);
    }
    wait(NULL);
    pthread_t first, second;
    pthread_barrier_init(&named, NULL, 3);
    pthread_create(&first, NULL, work, (void *)100);
    pthread_create(&second, NULL, work, (void *)300);
    pthread_barrier_wait(&named);
    if (!strcmp(mode, "wait")) puts("ready"), fflush(stdout);
    pthread_join(second, NULL);
    if (!strcmp(mode, "stay")) puts("ready"), fflush(stdout);
    pthread_join(first, NULL);
    touch(7);
    return 0;
}
