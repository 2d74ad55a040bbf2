/* Eight functions with a fixed amount of arithmetic each. `first` has about a third of it,
   times the second argument. The first argument is the number of rounds. */
#include <stdlib.h>

#define KERNEL(name) \
    __attribute__((noinline, no_icf)) unsigned long name(unsigned long x, long steps) { \
        while (steps-- > 0) x = (x * 6364136223846793005ul) ^ (x >> 29); \
        return x; \
    }

KERNEL(first) KERNEL(second) KERNEL(third) KERNEL(fourth)
KERNEL(fifth) KERNEL(sixth) KERNEL(seventh) KERNEL(eighth)

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    unsigned long x = 1;
    const long unit = 400000;
    for (int round = atoi(argv[1]); round > 0; round--) {
        x = first(x, unit * atof(argv[2]));
        x = fourth(third(second(x, unit / 2), unit / 3), unit / 4);
        x = eighth(seventh(sixth(fifth(x, unit / 5), unit / 6), unit / 7), unit / 8);
    }
    return x == 0;
}
