/* Built to fool inference: two callers lie beyond any stack copy, and only the leaf tells them
 * apart. `for_first` runs under a function named first..., and `for_second` under second....
 *
 * Usage: two_callers [TURN [SHAPE [TOTAL]]], with the times in seconds of CPU.
 * It prints the percentage of its main thread's time in the leaves that was in `for_first`. */
#include "spin.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static double turn, total;
static __thread struct {
    void (*volatile leaf)(void);
    double seconds, in_for_first, in_for_second;
    int depth, then_sleeps;
} job = {.depth = 100};
/* Keeps the compiler from merging functions that do the same, or ending them with a jump. */
#define DISTINCT() __asm__ volatile("" : : "r"(__LINE__) : "memory")

/* A look at the clock is a system call, which an ordinary user gets no samples in. A stall gets one. */
#define LEAF(name) \
    KEEP void name(void) { \
        double then = cpu_seconds(), spent = 0; \
        while (spent < job.seconds) { \
            unsigned rounds = (job.seconds - spent > 0.0005 ? 400000 : 20000) + __LINE__; \
            for (unsigned i = 0; i < rounds; i++) __asm__ volatile(""); \
            double now = cpu_seconds(); \
            spent += now - then < 0.001 ? now - then : 0.001, then = now; \
        } \
        job.in_##name += spent; \
        if (job.then_sleeps) usleep(4e6 * turn * job.then_sleeps); \
        DISTINCT(); \
    }
LEAF(for_first)
LEAF(for_second)

KEEP void descend(int depth) {
    volatile char locals[1024];
    locals[0] = 0;
    if (depth > 1) descend(depth - 1); else job.leaf();
    (void)locals[0];
}

#define LARGE_FRAME(name, bytes) \
    KEEP void name(void) { \
        volatile char locals[bytes]; \
        locals[0] = 0; \
        job.leaf(); \
        (void)locals[0]; \
        DISTINCT(); \
    }
LARGE_FRAME(also_jumped_to, 100000)
LARGE_FRAME(also_pointed_to, 100000)
LARGE_FRAME(large, 100000)
LARGE_FRAME(larger, 200000)
LARGE_FRAME(large_by_pointer, 100000)
LARGE_FRAME(larger_by_pointer, 200000)
KEEP void jump(void) { also_jumped_to(); }
void (*volatile pointers[])(void) = {also_pointed_to, large_by_pointer, larger_by_pointer};

#define CALLER(name, own_leaf, call) \
    KEEP void name(double share) { \
        job.leaf = own_leaf, job.seconds = share * turn; \
        call; \
        DISTINCT(); \
    }
CALLER(first, for_first, descend(job.depth))
CALLER(second, for_second, descend(job.depth))
CALLER(first_beside_jump, for_first, also_jumped_to())
CALLER(second_by_jump, for_second, jump())
CALLER(first_beside_pointer, for_first, also_pointed_to())
CALLER(second_by_pointer, for_second, pointers[0]())
CALLER(first_alone, for_first, larger())
CALLER(second_alone, for_second, large())
CALLER(first_apart, for_first, pointers[2]())
CALLER(second_apart, for_second, pointers[1]())

/* Keeps in step with a clock that ticks every `turn`, whatever the calls themselves cost. */
KEEP void in_step(void) {
    for (double tick = cpu_seconds(); tick < total; tick += turn)
        second(0.1), first((tick + turn - cpu_seconds()) / turn);
}

KEEP void *take_turns(void *unused) {
    while (cpu_seconds() < total / 4) first(1), second(1);
    return unused;
}

KEEP void in_threads(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, take_turns, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

KEEP void in_processes(void) {
    for (double spent = 0; spent < total; spent += 4 * turn) {
        if (!fork()) second(1), first(3), _exit(0);
        wait(NULL);
    }
}

int main(int argc, char **argv) {
    const char *shape = argc > 2 ? argv[2] : "turns";
    turn = SECONDS(1), total = argc > 3 ? atof(argv[3]) : 1.99;
#define ONCE(name) if (!strcmp(shape, name))
#define REPEAT(name) ONCE(name) while (cpu_seconds() < total)
    REPEAT("turns") first(1), second(1);
    REPEAT("rare") first(1), second(0.02);
    REPEAT("burst") first(1), second(0.2 * (rand() % 10 == 0));
    ONCE("step") in_step();
    ONCE("late") first(total / turn), second(1);
    ONCE("early") second(1), first(total / turn);
    REPEAT("sleeper") job.then_sleeps = 0, first(1), job.then_sleeps = 1, second(0.01);
    REPEAT("waking") job.then_sleeps = 0, second(0.1), job.then_sleeps = 1, first(1);
    REPEAT("shallow") job.depth = 50, first(1), job.depth = 100, second(0.1);
    REPEAT("depths") job.depth = 70 + rand() % 200, (rand() % 2 ? first : second)(1);
    REPEAT("jump") first_beside_jump(1), second_by_jump(1);
    REPEAT("pointer") first_beside_pointer(1), second_by_pointer(1);
    /* A proof starts from the live stack, so the last calls stay for a recorder that is late. */
    ONCE("alone") while (!job.then_sleeps) job.then_sleeps = 5 * (cpu_seconds() >= total), first_alone(3), second_alone(1);
    REPEAT("apart") first_apart(3), second_apart(1);
    ONCE("threads") in_threads();
    ONCE("processes") in_processes();
    if (job.in_for_first) printf("%f\n", 100 * job.in_for_first / (job.in_for_first + job.in_for_second));
    return 0;
}
