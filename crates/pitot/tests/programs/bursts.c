/* x86-64: half of its MILLIONS of user-mode instructions are in `in_bursts`. The other half are in
 * `between_calls`, which makes a system call after each thousand, and so takes longer. */
#include <stdlib.h>
#include <sys/syscall.h>

#define KEEP __attribute__((noinline, noipa, used))
/* A round is the usual period times the golden ratio, so that few samples spread evenly over it. */
#define BURST 2542000

KEEP void in_bursts(void) {
    long rounds = BURST / 2;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
}

KEEP void between_calls(void) {
    long calls = BURST / 1000;
    __asm__ volatile("2: mov $497, %%ecx; 1: dec %%ecx; jnz 1b\n"
                     "nop; mov %1, %%eax; syscall; dec %0; jnz 2b"
                     : "+r"(calls) : "i"(SYS_getppid) : "rax", "rcx", "r11", "cc");
}

int main(int argc, char **argv) {
    for (long left = atol(argv[argc - 1]) * 1000000; left > 0; left -= 2 * BURST) {
        in_bursts();
        between_calls();
    }
    return 0;
}
