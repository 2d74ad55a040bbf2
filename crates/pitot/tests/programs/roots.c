/* Spins for a tenth of a second on each kind of stack that a C library starts. */
#include "spin.h"

#include <pthread.h>
#include <threads.h>

KEEP void work(void) { SPIN(0.1); }

#define CALLER(type, name, parameter) KEEP type name(parameter) { work(); NO_TAIL_CALL(); return (type)0; }
CALLER(void *, in_thread, void *unused)
CALLER(int, in_c11_thread, void *unused)
CALLER(void, at_exit, void)
__attribute__((constructor)) CALLER(void, at_start, void)

#ifdef __GLIBC__
#include <ucontext.h>

CALLER(void, in_fiber, void)

/* The fiber's stack lies within this frame, so a walk that missed its root would find more. */
KEEP void run_fiber(void) {
    char stack[32 << 10] = {1};
    ucontext_t back, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&back, &fiber);
}
#else
static void run_fiber(void) {}
#endif

int main(void) {
    pthread_t thread;
    thrd_t c11_thread;
    atexit(at_exit);
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    thrd_create(&c11_thread, in_c11_thread, 0);
    thrd_join(c11_thread, 0);
    run_fiber();
    work();
    NO_TAIL_CALL();
    return 0;
}
