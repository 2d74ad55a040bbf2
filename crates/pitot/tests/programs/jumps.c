/* OpenMP regions whose bodies, or whose waits, end in a jump and so leave no frame. */
#include "spin.h"
#include <unistd.h>

KEEP void work(void) { SPIN(0.1); }

KEEP void calls(void) {
#pragma omp parallel /* calls */
    work();
    NO_TAIL_CALL();
}

KEEP void sleeps(void) {
#pragma omp parallel /* sleeps */
    usleep(100000);
    NO_TAIL_CALL();
}

KEEP void queues(void) {
#pragma omp parallel /* queues */
#pragma omp critical
    work();
    NO_TAIL_CALL();
}

int main(void) {
    calls(), sleeps(), queues();
    return 0;
}
