// Passes numbers through filters that are chosen at run time. docs/branches.md has clang speed it up.
#include <stdio.h>

#define COUNT 4096

typedef unsigned filter(unsigned);

unsigned scramble(unsigned x) { return x * 2654435761u + 1; }
unsigned fold(unsigned x) { return x ^ x >> 15; }
unsigned keep(unsigned x) { return x; }

static unsigned numbers[COUNT];

__attribute__((noinline)) void apply(filter *first, filter *second) {
    for (int i = 0; i < COUNT; i++) {
        unsigned x = first(numbers[i]);
        numbers[i] = second(x);
    }
}

int main(int argc, char **argv) {
    filter *filters[] = {scramble, fold, keep};
    for (int round = 0; round < 25000; round++)
        apply(filters[(argc - 1) % 3], filters[argc % 3]);
    printf("%u\n", numbers[0]);
}
