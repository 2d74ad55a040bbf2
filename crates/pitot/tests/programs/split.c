/* 60 % under 150 frames, 30 % under qsort and 10 % on a second thread. */
#include "spin.h"
#include <pthread.h>

static double total;

KEEP void sixty(void) { SPIN(0.6 * total); }
KEEP void thirty(void) { SPIN(0.3 * total); }
KEEP void ten(void) { SPIN(0.1 * total); }

KEEP void descend(int depth) {
    volatile char locals[96];
    locals[0] = 0;
    if (depth > 1) descend(depth - 1); else sixty();
    (void)locals[0];
}

KEEP int compare(const void *a, const void *b) {
    thirty();
    return *(const int *)a - *(const int *)b;
}

KEEP void *second_thread(void *unused) {
    pthread_setname_np(pthread_self(), "second");
    ten();
    NO_TAIL_CALL();
    return unused;
}

int main(int argc, char **argv) {
    /* While a fault grows the stack, the kernel can copy none of it. So it grows from above. */
    volatile char here, *volatile frame = &here;
    for (int page = 1; page <= 8; page++) frame[-4096 * page] = 0;
    total = SECONDS(1.5);
    pthread_t thread;
    pthread_create(&thread, NULL, second_thread, NULL);
    descend(150);
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    return pthread_join(thread, NULL);
}
