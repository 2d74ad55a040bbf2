#include "_cgo_export.h"

static volatile long sink;

void keeps_rbp(void) {
    for (long i = 0; i < 300000; i++) sink += i;
}

// Counts in the frame pointer's register, as optimised C may.
#define COUNT_DOWN(from) __asm__ volatile("mov $" #from ", %%ebp; 1: dec %%ebp; jnz 1b" ::: "rbp")

void takes_rbp(void) { COUNT_DOWN(1000000); }

long takes_rbp_too(void) {
    COUNT_DOWN(1000001);
    return 0;
}

void calls_back(void) {
    called_back();
    sink++;
}
