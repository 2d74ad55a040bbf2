/* Keeps N threads busy. SIGUSR1 adds a thread and a child process, which both end soon. */
#include "timed.h"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP void *early(void *unused) {
    for (;;) {
        SPIN(0.004);
        usleep(20000);
    }
    return unused;
}

KEEP void *late(void *unused) {
    spin_for_samples(0.1);
    return unused;
}

KEEP void in_child(void) { SPIN(0.1); }

int main(int argc, char **argv) {
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    pthread_t thread;
    for (int i = 0; i < atoi(argv[argc - 1]); i++) pthread_create(&thread, NULL, early, NULL);
    setlinebuf(stdout);
    puts("ready");
    for (int signal, round = 1; !sigwait(&go, &signal); round++) {
        pthread_create(&thread, NULL, late, NULL);
        if (!fork()) in_child(), _exit(0);
        pthread_join(thread, NULL);
        wait(NULL);
        printf("round %d\n", round);
    }
}
