/* Works a few milliseconds in each of the libraries 0.so, 1.so and so on, which -DLIBRARY builds. */
#ifdef LIBRARY
void work(void) {
    for (unsigned i = 0; i < 6000000; i++) __asm__ volatile("");
}
#else
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    for (int i = 0; i < atoi(argv[argc - 1]); i++) {
        char path[32];
        snprintf(path, sizeof path, "./%d.so", i);
        ((void (*)(void))dlsym(dlopen(path, RTLD_NOW), "work"))();
    }
    return 0;
}
#endif
