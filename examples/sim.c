// A toy simulation for the manual's examples: a setup phase, and then many small steps.
// Usage: sim [STEPS]
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum { CELLS = 190000 };

double load[CELLS], field[CELLS];

NOINLINE void make_mesh(void) {
    for (int pass = 0; pass < 60; pass++)
        for (int i = 1; i < CELLS; i++)
            field[i] = 1 / (1 + field[i - 1]);
}

NOINLINE void assemble(void) {
    for (int i = 1; i < CELLS; i++)
        load[i] = 0.5 * load[i - 1] + field[i];
}

NOINLINE void solve(void) {
    for (int i = 1; i < CELLS; i++)
        field[i] = load[i] / (2 + field[i - 1]);
}

void step(void) {
    assemble();
    // Steps of one length could keep time with the samples.
    for (int pass = rand() % 3; pass > 0; pass--)
        solve();
}

int main(int argc, char **argv) {
    long steps = argc > 1 ? atol(argv[1]) : 300;
    make_mesh();
    for (long i = 0; i < steps; i++)
        step();
    return 0;
}
