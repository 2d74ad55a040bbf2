/* Copies a thread's registers and stack into the ring, as the kernel does for any other sample.
 * pitot unwinds the copy and drops it. Any page but the one in use may be a guard, whose reading
 * would kill the program, so the kernel is asked about each. */
#include "library.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/uio.h>

enum { MAX_FOREIGN_BYTES = 32 << 10, MAX_TLS_BYTES = 1 << 20, PREFETCHED_WORDS = 128 };
static const uint64_t MAX_STACK_BYTES = 1ull << 32, IS_HOT = 1ull << 43;

static uintptr_t main_start, main_end;

void find_main_stack(void) {
    /* The kernel put both on the stack, unless the program has moved the environment. */
    uintptr_t random = getauxval(AT_RANDOM), variables = (uintptr_t)environ;
    struct rlimit limit = {0, 0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uint64_t size = limit.rlim_cur < MAX_STACK_BYTES ? limit.rlim_cur : MAX_STACK_BYTES;
    if (random < size) return;
    main_start = random - size;
    main_end = main_start < variables && variables < random ? variables : random;
}

/* glibc and musl keep a thread's descriptor at the end of its stack's mapping, and in it that
 * mapping's start and size. `pthread_getattr_np` would tell, but it allocates under a lock. */
static void find_thread_stack(void) {
    uintptr_t self = (uintptr_t)pthread_self(), own = (uintptr_t)&thread;
    uintptr_t low = own < self ? own : self, high = own < self ? self : own;
    /* On aarch64 thread-local storage follows the descriptor, and all up to it can be read. */
    uintptr_t readable = own > self ? own - self : MIN_PAGE - self % MIN_PAGE;
    const uintptr_t *words = (const uintptr_t *)self;
    thread.has_sought_stack = 1;
    for (size_t index = 1; index < (readable < MIN_PAGE ? readable : MIN_PAGE) / 8; index++) {
        uintptr_t start = words[index - 1], size = words[index];
        int is_mapping = (start | size) % MIN_PAGE == 0 && size < start && size <= MAX_STACK_BYTES;
        if (is_mapping && start < low && start + size - high - 1 < MAX_TLS_BYTES) {
            thread.stack_start = start;
            thread.stack_end = low;
            return;
        }
    }
}

/* 0 on a stack that the program made itself, as for a coroutine or a signal handler. */
static uintptr_t end_of_stack(uintptr_t sp) {
    if (main_start <= sp && sp < main_end) return main_end;
    if (!thread.has_sought_stack) find_thread_stack();
    return thread.stack_start <= sp && sp < thread.stack_end ? thread.stack_end : 0;
}

/* The registers that a call preserves, the stack pointer and the pc, in perf's order. */
#if defined(__x86_64__)
enum { REGISTERS = 8, SP = 2 };
#define SAVE_REGISTERS(place) __asm__ volatile( \
    "mov %%rbx, (%0); mov %%rbp, 8(%0); mov %%rsp, 16(%0); lea 0(%%rip), %%rax; mov %%rax, 24(%0);" \
    "mov %%r12, 32(%0); mov %%r13, 40(%0); mov %%r14, 48(%0); mov %%r15, 56(%0)" : : "r"(place) : "rax", "memory")
#else
enum { REGISTERS = 14, SP = 12 };
#define SAVE_REGISTERS(place) __asm__ volatile( \
    "stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32]; stp x25, x26, [%0, 48];" \
    "stp x27, x28, [%0, 64]; stp x29, x30, [%0, 80]; mov x9, sp; adr x10, .; stp x9, x10, [%0, 96]" \
    : : "r"(place) : "x9", "x10", "memory")
#endif

/* Gives the sum of the words. It is no `memcpy`, which a sanitizer would check. */
static uint64_t copy_words(uint64_t *to, const uint64_t *from, size_t count) {
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    pair sums = {0, 0};
    size_t index = 0;
    for (; index + 2 <= count; index += 2) sums += *(pair *)(to + index) = *(const pair *)(from + index);
    return sums[0] + sums[1] + (index < count ? to[index] = from[index] : 0);
}

/* By a call that any filter allows in a program with threads. It finds another value there. */
static int is_readable(uintptr_t page) {
    static const struct timespec NO_TIME;
    return may_call(PROBE_PAGE) && SYSTEM_CALL(SYS_futex, page, PROBE_OPERATION, PROBE_VALUE, &NO_TIME) == -EAGAIN;
}

/* These two stop at the first page that cannot be read, and give the words before it. */
static size_t read_directly(uint64_t *to, uintptr_t from, size_t count, uint64_t *sum) {
    size_t done = 0;
    do {
        size_t part = (MIN_PAGE - (from + 8 * done) % MIN_PAGE) / 8;
        if (part > count - done) part = count - done;
        map_around(to + done + part - 1);
        *sum += copy_words(to + done, (const uint64_t *)from + done, part);
        done += part;
    } while (done < count && is_readable(from + 8 * done));
    return done;
}

/* For memory that another thread may unmap at any moment. */
static size_t read_by_kernel(uint64_t *to, uintptr_t from, size_t count, uint64_t *sum) {
    struct iovec own = {to, 8 * count}, other = {(void *)from, 8 * count};
    long bytes = SYSTEM_CALL(SYS_process_vm_readv, (uint32_t)own_ids(), &own, 1, &other, 1);
    size_t done = bytes > 0 ? (size_t)bytes / 8 : 0;
    *sum += copy_words(to, to, done);
    return done;
}

/* False if the ring has no room. */
static int reserve(uint64_t *head, const uint64_t *tail, int64_t room, size_t words, uint64_t *position) {
    uint64_t start = LOAD(head);
    do {
        if ((int64_t)(start + words - LOAD(tail)) > room) return 0;
    } while (!SWAP(head, &start, start + words));
    *position = start % IS_HOT;
    return 1;
}

/* A copy is its position plus the sum of its other words, then the registers, then the stack. */
__attribute__((noinline)) struct copy copy_stack(void) {
    uint64_t registers[REGISTERS];
    SAVE_REGISTERS(registers);
    uintptr_t sp = registers[SP], end = end_of_stack(sp);
    int asks_kernel = !end && may_call(ANY_OTHER);
    size_t wanted = (end ? end - sp : asks_kernel ? MAX_FOREIGN_BYTES : MIN_PAGE - sp % MIN_PAGE) / 8;
    size_t count = wanted, most = LOAD(&ring->max_copy_bytes) / 8, head = 1 + REGISTERS;
    if (count > most) count = most;
    if (count > MAX_COPY_WORDS - head) count = MAX_COPY_WORDS - head;

    uint64_t position, *to;
    if (most && reserve(&ring->hot_head, &ring->hot_tail, HOT_WORDS, head + count, &position))
        to = ring->hot_stacks + position % HOT_WORDS, position |= IS_HOT;
    else if (most && reserve(&ring->stack_head, &ring->stack_tail, STACK_WORDS, head + count, &position))
        to = ring->stacks + position % STACK_WORDS;
    else return (struct copy){0, 0, 0};
    map_around(to);
    uint64_t sum = position + copy_words(to + 1, registers, REGISTERS);
    size_t read = asks_kernel ? read_by_kernel(to + head, sp, count, &sum) : read_directly(to + head, sp, count, &sum);
    *to = sum;
    for (size_t word = 0; word < PREFETCHED_WORDS; word += 8) __builtin_prefetch(to + head + count + word, 1);
    return (struct copy){position, head + read, read == count && (count < wanted || asks_kernel)};
}
