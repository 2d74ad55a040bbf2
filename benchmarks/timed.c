/* Runs a command and writes its CPU seconds to `program.cpu`, to be taken from a profiler's. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    if (!fork()) execvp(argv[1], argv + 1), _exit(127);
    int status;
    struct rusage used;
    wait4(-1, &status, 0, &used);
    double seconds = used.ru_utime.tv_sec + used.ru_stime.tv_sec + (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
    fprintf(fopen("program.cpu", "w"), "%f\n", seconds);
    return status != 0;
}
