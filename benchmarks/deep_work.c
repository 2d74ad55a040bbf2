/* THREADS threads each do TURNS million turns of a loop, under FRAMES frames or 150. */
#include "spin.h"
#include <pthread.h>

static long turns, frames;

KEEP void descend(int depth) {
    volatile char locals[96];
    locals[0] = 0;
    if (depth > 1) descend(depth - 1);
    else for (unsigned long x = 1, left = turns; left; left--, x *= x) __asm__ volatile("" : "+r"(x));
    (void)locals[0];
}

static void *work(void *unused) {
    descend(frames);
    return unused;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    int count = atoi(argv[1]);
    turns = atol(argv[2]) * 1000000;
    frames = argc > 3 ? atol(argv[3]) : 150;
    pthread_t threads[count];
    for (int i = 0; i < count; i++) pthread_create(threads + i, NULL, work, NULL);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    return 0;
}
