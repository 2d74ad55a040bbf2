/* Spins in first_phase until the file `next` is there, then in second_phase until `end` is, and
 * exits with 7. Its name and its output have what a terminal would obey. */
#include "spin.h"
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A test that fails must not leave it spinning. */
enum { MAX_SECONDS = 200 };

#define BURN() for (unsigned i = 0; i < 500000; i++) __asm__ volatile("")

KEEP void spin(void) { BURN(); }

KEEP void first_phase(void) {
    while (access("next", F_OK)) spin();
}

KEEP void second_phase(void) {
    while (access("end", F_OK)) BURN();
}

int main(void) {
    alarm(MAX_SECONDS);
    prctl(PR_SET_NAME, "a\033[2Jb");
    FILE *pid = fopen("pid", "w");
    fprintf(pid, "%d\n", getpid());
    fclose(pid);
    printf("\033[31mhello\033[0m from %s\n", isatty(1) ? "a terminal" : "a file");
    fflush(stdout);
    first_phase();
    second_phase();
    puts("the last line");
    return 7;
}
