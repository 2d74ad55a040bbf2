/* x86-64: steady work, bursts and tiny calls, each of MILLIONS of instructions. Every function has
 * one caller, so that a wrong stack shows by its names. */
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa, used))
#define STAY() __asm__ volatile("") /* keeps the call before it from becoming a jump */
#define RETIRE(instructions) \
    long rounds = (instructions) / 2; \
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc")

KEEP void long_loop(long instructions) { RETIRE(instructions); }
KEEP void steady(long instructions) { long_loop(instructions), (void)getpid(); }

KEEP void burst(void) { RETIRE(200000); }
KEEP void between_calls(void) { RETIRE(16000); }
KEEP void bursts(long instructions) {
    for (long round = 0; round < instructions / 400000; round++) {
        burst();
        for (int call = 0; call < 12; call++) between_calls(), getppid();
    }
}

__asm__(".text\n.type pushes, @function\n"
        "pushes: .cfi_startproc\n"
        "push %rbx\n.cfi_adjust_cfa_offset 8\n.cfi_offset %rbx, -16\n"
        "nop; nop; nop; nop; nop\n"
        "pop %rbx\n.cfi_adjust_cfa_offset -8\n.cfi_restore %rbx\n"
        "ret\n.cfi_endproc\n.size pushes, . - pushes\n");
void pushes(void);

KEEP void innermost(volatile char *bytes) { *bytes = 1; }
KEEP void leaves(int size) {
    volatile char bytes[size];
    innermost(bytes);
    STAY();
}
KEEP void jumped_to(void) { __asm__ volatile("nop; nop"); }
KEEP void jumps(void) { jumped_to(); }
KEEP void pointed_at(void) {
    volatile char bytes[200];
    bytes[0] = 1;
}

KEEP void tiny(long instructions) {
    void (*volatile pointer)(void) = pointed_at;
    for (long round = 0; round < instructions / 45; round++) pushes(), leaves(24), jumps(), pointer();
}

int main(int argc, char **argv) {
    long instructions = atol(argv[argc - 1]) * 1000000;
    steady(instructions);
    bursts(instructions);
    tiny(instructions);
    STAY();
    return 0;
}
