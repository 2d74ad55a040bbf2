/* Keeps rewriting a large frame, so that no copy of its stack is like the one before. */
#include "spin.h"

KEEP void churn(double seconds) {
    volatile char frame[28000] = {0};
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int turn = 0; turn < 5000; turn++)
            for (unsigned at = 0; at < sizeof frame; at += 256) frame[at]++;
}

int main(int argc, char **argv) {
    churn(SECONDS(0.5));
    NO_TAIL_CALL();
    return 0;
}
