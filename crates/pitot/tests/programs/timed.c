/* Works for so many seconds of samples, and prints its nanoseconds on a CPU. */
#include "timed.h"
#include <stdio.h>

int main(int argc, char **argv) {
    printf("%lld\n", spin_for_samples(SECONDS(0.5)));
    return 0;
}
