/* Prints the return addresses from which the C library calls `main` and a thread's routine. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#ifdef SHARED
#include <dlfcn.h>
#endif

static void report(char *address) {
#ifdef SHARED
    Dl_info module;
    dladdr(address, &module);
    printf("%lx %s\n", address - (char *)module.dli_fbase, module.dli_fname);
#else
    printf("%lx program\n", (unsigned long)address);
#endif
}

/* The C libraries have private functions of these two names. */
static void *start_thread(void *unused) {
    report(__builtin_return_address(0));
    return unused;
}

static void start(void) {
    pthread_t thread;
    pthread_create(&thread, 0, start_thread, 0);
    pthread_join(thread, 0);
}

int main(void) {
    report(__builtin_return_address(0));
    start();
}
