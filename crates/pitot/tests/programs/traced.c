// Steps through itself with x86's trap flag, and prints every taken branch as a CPU would note it.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define MAX_BRANCHES 100000

static const unsigned char *previous, *branches[MAX_BRANCHES][2];
static int count;
static volatile int sink, rounds = 12, rows = 8, columns = 7;

static int was_taken(const unsigned char *code, const unsigned char *next) {
    if ((code[0] & 0xf0) == 0x70)
        return next != code + 2;
    if (code[0] == 0x0f && (code[1] & 0xf0) == 0x80)
        return next != code + 6;
    return code[0] == 0xe8 || code[0] == 0xe9 || code[0] == 0xeb || code[0] == 0xc3;
}

static void step(int signal, siginfo_t *info, void *context) {
    const unsigned char *next = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (previous && was_taken(previous, next) && count < MAX_BRANCHES)
        branches[count][0] = previous, branches[count++][1] = next;
    previous = next;
}

__attribute__((noinline)) void rare(void) { sink = 0; }

__attribute__((always_inline)) static inline void bump(int by) {
    sink += by;
}

__attribute__((noinline)) void grid(int height, int width) {
    for (int row = 0; row < height; row++) { // rows
        for (int column = 0; column < width; column++) // columns
            bump(column);
        if (row % 4 == 0)
            rare(); // call
    }
}

int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" ::: "memory", "cc");
    for (int round = 0; round < rounds; round++)
        grid(rows, columns);
    __asm__ volatile("pushfq; andq $~0x100, (%%rsp); popfq" ::: "memory", "cc");
    for (int i = 0; i < count; i++)
        printf("%lu %lu\n", (unsigned long)branches[i][0], (unsigned long)branches[i][1]);
}
