// Loops of known shapes. A comment of one word marks a line that the tests look for.
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

volatile long sink;

NOINLINE void step(long value) { sink += value; }

__attribute__((cold)) NOINLINE void complain(long value) { sink -= value; }

NOINLINE double recurrence(const double *values, long count) {
    double last = 0;
    for (long i = 0; i < count; i++) // scalar
        last = __builtin_fabs(values[i]) / (2 + last);
    return last;
}

NOINLINE void scale(float *restrict to, const float *restrict from) {
    for (long i = 0; i < 4096; i++) // vector
        to[i] = 3 * from[i];
}

struct node { struct node *next; long value; };

NOINLINE long walk(const struct node *node) {
    long sum = 0;
    for (; node; node = node->next) // list
        sum += node->value;
    return sum;
}

// With steady bounds, gcc would make further loops for the case that one is 0.
NOINLINE void nest(long a, volatile long b, volatile long c) {
    for (long i = 0; i < a; i++) { // outer
        step(i);
        for (long j = 0; j < b; j++) { // middle
            step(j);
            for (long k = 0; k < c; k++) // inner
                step(k);
        }
    }
}

static inline __attribute__((always_inline)) int is_done(const long *values, long i) { return values[i] == 0; }

static inline __attribute__((always_inline)) void drain(const long *values) {
    for (long i = 0; !is_done(values, i); i++) // inlined
        step(values[i]);
}

NOINLINE void host(const long *values) {
    step(1);
    drain(values);
    step(2);
}

NOINLINE void interpret(const unsigned char *code, long count) {
    for (long i = 0; i < count; i++) { // switch
        switch (code[i]) {
        case 0: sink += 3; break;
        case 1: sink ^= i; break;
        case 2: step(i); break;
        case 3: sink *= 7; break;
        case 4: sink -= count; break;
        case 5: sink <<= 1; break;
        case 6:
            for (long j = 0; j < sink; j++) // case
                step(j);
        }
    }
}

NOINLINE void thread(const unsigned char *code) {
    static const void *const labels[] = {&&add, &&call, &&end};
    goto *labels[*code++];
add:
    sink += 3; // goto
    goto *labels[*code++];
call:
    step(5);
    goto *labels[*code++];
end:
    step(6);
}

NOINLINE void split(const long *values, long count) {
    for (long i = 0; i < count; i++) { // split
        if (values[i] < 0)
            complain(i); // cold
        step(values[i]);
    }
}

__attribute__((noreturn)) NOINLINE void fail(long value) {
    printf("%ld\n", value);
    exit(1);
}

// Without a loop: the code after each call is another block's, which leads back to the start.
#ifdef __x86_64__
__asm__(".text\n.globl straight\n.type straight, @function\nstraight:\n"
        "0: test %edi, %edi; js 2f\n1: test %esi, %esi; js 4f; jz 3f; ret\n"
        "4: call fail\n2: neg %edi; jmp 1b\n3: call abort@PLT\n5: jmp 0b\n"
        "jmp 5b\n.size straight, . - straight");
#else
__asm__(".text\n.globl straight\n.type straight, @function\nstraight:\n"
        "0: tbnz w0, 31, 2f\n1: tbnz w1, 31, 4f; cbz w1, 3f; ret\n"
        "4: bl fail\n2: neg w0, w0; b 1b\n3: bl abort\n5: b 0b\n"
        "b 5b\n.size straight, . - straight");
#endif

int main(int count, char **arguments) {
    (void)arguments;
    return count > 99;
}
