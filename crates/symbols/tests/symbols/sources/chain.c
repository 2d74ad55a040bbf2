/* `outer` holds an inlined `middle`, which holds an inlined `inner`. Tests find lines by their marks. */
#include <stdio.h>

volatile int sink;

static inline __attribute__((always_inline)) void inner(int n) {
    sink = n * 7; /* mark: store */
}

static inline __attribute__((always_inline)) void middle(int n) {
    inner(n + sink); /* mark: call inner */
    sink = 2;
}

__attribute__((noinline)) int outer(int n) {
    middle(n); /* mark: call middle */
    return sink;
}

static __attribute__((noinline)) int hidden(int n) { return sink * n + 3; }

int main(int argc, char **argv) {
    puts(argv[0]);
    return outer(argc) + hidden(argc);
}
