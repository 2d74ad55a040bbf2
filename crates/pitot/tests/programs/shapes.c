/* Spends its time under the shape of stack that its argument names. */
#include "spin.h"
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP void leaf(double seconds) { SPIN(seconds); }

KEEP void recurse(int depth, double seconds) {
    volatile char locals[1024];
    locals[0] = 0;
    if (depth > 1) recurse(depth - 1, seconds); else leaf(seconds);
    (void)locals[0];
}

KEEP void large_array(void) {
    volatile char locals[200000];
    for (unsigned i = 0; i < sizeof locals; i += 512) locals[i] = 0;
    leaf(0.3);
    (void)locals[0];
}

KEEP void handler(int signal) {
    leaf(0.4 + 0 * signal);
    NO_TAIL_CALL();
}

KEEP void ask_the_time(void) {
    struct timespec now;
    while (cpu_seconds() < 0.4)
        for (int i = 0; i < 20000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

/* SIGRTMIN is a call into libc that does next to nothing. */
KEEP void call_through_the_plt(void) {
    while (cpu_seconds() < 0.4)
        for (int i = 0; i < 200000; i++) (void)(volatile int){SIGRTMIN};
}

KEEP void run_generated_code(void) {
#ifdef __aarch64__
    static const unsigned count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
    static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    while (cpu_seconds() < 0.3) ((void (*)(long))code)(1000000);
}

/* The libraries take the same address one after the other, and are gone when the program ends. */
KEEP void come_and_go(const char *self) {
    const char *names[][2] = {{"./first.so", "in_first"}, {"./second.so", "in_second"}};
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(names[i][0], RTLD_NOW);
        ((void (*)(void))dlsym(library, names[i][1]))();
        dlclose(library);
        unlink(names[i][0]);
    }
    if (!fork()) recurse(1, 0.2), _exit(0);
    wait(NULL);
    execl(self, self, "plain", NULL);
}

int main(int argc, char **argv) {
    const char *shape = argv[argc - 1];
    if (!strcmp(shape, "plain")) leaf(0.2);
    if (!strcmp(shape, "recursion")) recurse(5, 0.1), leaf(0.9);
    if (!strcmp(shape, "abyss")) recurse(100, 0.3), leaf(0.3);
    if (!strcmp(shape, "array")) large_array();
    if (!strcmp(shape, "handler")) signal(SIGUSR1, handler), raise(SIGUSR1);
    if (!strcmp(shape, "vdso")) ask_the_time();
    if (!strcmp(shape, "plt")) call_through_the_plt();
    if (!strcmp(shape, "generated")) run_generated_code();
    if (!strcmp(shape, "come-and-go")) come_and_go(argv[0]);
    return 0;
}
