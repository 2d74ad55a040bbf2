/* Prints each signal that it gets, and works on until there is a file called `enough`. */
#include "spin.h"
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void tell(int signal) {
    char line[] = "got 00\n";
    line[4] += signal / 10, line[5] += signal % 10;
    if (write(1, line, sizeof line - 1) < 0) abort();
}

KEEP void work(void) { SPIN(0.005); }

int main(void) {
    signal(SIGINT, tell), signal(SIGTERM, tell), signal(SIGHUP, tell), signal(SIGUSR1, tell);
    setlinebuf(stdout);
    for (int i = 0; i < 10; i++) work();
    printf("pid %d\n", getpid());
    while (access("enough", F_OK)) work(), usleep(5000);
    printf("worked %.3f\n", cpu_seconds());
    return 7;
}
