/* The library that `--allocations` preloads. It passes every call on to the allocator that would
 * have had it, and reports a sample of the blocks to pitot.
 *
 * It may run in a signal handler, in the child of a `fork` or a `vfork`, and before any
 * constructor. So it takes no lock, never waits, allocates nothing from the program's heap, keeps
 * no descriptor, starts no thread and leaves `errno` alone. Once started, it makes a system call
 * only if sandbox.c allows that. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define LOAD(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define ADD(place, count) __atomic_fetch_add(place, count, __ATOMIC_RELAXED)
#define SWAP(place, old, new) __atomic_compare_exchange_n(place, old, new, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

#pragma GCC visibility push(hidden)

enum { LARGE = 64 << 10, GROUPS = 128, MIN_PAGE = 4096 };

extern __thread struct thread {
    /* For each group: the bytes before its next sampled one, the bytes from there to the end of
     * that period, and the period as its logarithm plus 1. */
    int32_t left[GROUPS], rest[GROUPS];
    uint8_t period[GROUPS];
    /* In the allocator or in this library, so that a further call is not the program's own. */
    uint8_t is_inside;
    /* In an allocator's `new`, unless an exception has left that. */
    uint8_t may_be_in_new, has_sought_stack;
    uint32_t libc_tid;
    uint64_t ids, random;
    uintptr_t stack_start, stack_end;
} thread;

INLINE long system_call(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
    return number;
#else
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e, x5 __asm__("x5") = f, x8 __asm__("x8") = number;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8) : "memory");
    return x0;
#endif
}
#define SYSTEM_CALL_OF_SIX(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(...) SYSTEM_CALL_OF_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* What follows `prefix` in `text`, or NULL. */
static inline const char *after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

/* hooks.c */
#define FUNCTIONS(each) \
    each(calloc) each(realloc) each(memalign) each(aligned_alloc) each(posix_memalign) each(valloc) each(pvalloc) \
    each(mmap) each(munmap) each(mremap) each(mlockall) each(prctl) each(syscall) each(free) each(malloc)
#define DECLARE_NEXT(name) __typeof__(name) *name;

/* What the program would have called. */
extern struct functions { FUNCTIONS(DECLARE_NEXT) } next;

void start(void);
void *sampled_malloc(size_t size, uintptr_t caller);
void sampled_free(void *block);

INLINE void start_once(void) {
    if (UNLIKELY(!next.malloc)) start();
}

/* sandbox.c */
enum call { PROBE_PAGE = 1, MAP_REGION = 2, ASK_IDS = 4, ANY_OTHER = 8 };
int may_call(enum call call);
void forbid(int calls);

/* new.c */
void find_operators(void);
int is_call_from_new(uintptr_t caller);

/* symbols.c */
void *next_function(const char *name);
void *any_function(const char *name);
int is_defined_earlier(const char *name);
int is_next_in(const char *name, const char *library);
void find_allocators(void);
/* From 1, or 0 outside them all. */
int allocator_at(uintptr_t address);
int is_in_own_library(uintptr_t address);
void withdraw_symbols(const char *prefix);

/* ring.c, whose layout `ingest/src/read/allocations/ring.rs` shares. */
enum { EVENTS = 1 << 18, STACK_WORDS = 1 << 22, HOT_WORDS = 1 << 17, MAX_COPY_WORDS = 1 << 15 };
enum kind { STARTED, STARTED_BEHIND_ANOTHER, ALLOCATED, FREED, UNMAPPED };

extern struct ring {
    /* pitot writes these. Its backlog is in eighths of what it can hold. A large block of
     * `sure_bytes` matters to the peak by itself. */
    uint64_t is_recording, max_copy_bytes, event_tail, stack_tail, backlog, hot_tail, sure_bytes, unused;
    uint64_t event_head, stack_head, lost_allocations, lost_frees, hot_head;
    /* What sampling.c shares among all the processes. */
    uint64_t repaid_at, finer_repaid_at, recent_bytes, recent_small[GROUPS], recent_large[GROUPS];
    /* For the small groups and then the large: the period that pitot needs for the peak, as its
     * logarithm plus 1, or 0 for any. */
    _Alignas(64) uint8_t wanted_period[2 * GROUPS];
    /* The time, the ids, the kind and the copy, the address, size, choice and caller, and a check. */
    _Alignas(MIN_PAGE) uint64_t events[EVENTS][8];
    /* Two rings of stacks. The small one is tried first, and stays in the caches. A copy that
     * starts near the end of one runs on past it. */
    uint64_t stacks[STACK_WORDS + MAX_COPY_WORDS], hot_stacks[HOT_WORDS + MAX_COPY_WORDS];
} *ring;

/* Where a stack is, in words. The highest of its position's 44 bits stands for the small ring. A
 * length of 0 is no copy. */
struct copy { uint64_t position, words, is_cut; };

/* The bytes that a block stands for, its group among the small and the large, and the logarithm
 * of the period that it would have had if pitot had wanted none. */
struct choice { uint64_t weight : 48, group : 8, usual_bits : 8; };

/* Before a write to the ring. A fault on a read maps the pages nearby too, and one on a write does not. */
INLINE void map_around(const uint64_t *word) { (void)*(const volatile uint64_t *)word; }

void open_ring(void);
void stop_reporting(void);
int is_reporting(void);
uint64_t now(void);
uint64_t own_ids(void);
void report_allocation(uint64_t time, void *block, uint64_t size, struct choice choice, uintptr_t caller, struct copy copy);
void report_release(enum kind kind, void *start, uint64_t size);

/* stack.c */
enum { PROBE_OPERATION = 128 /* FUTEX_WAIT_PRIVATE */, PROBE_VALUE = 0x3c6ef372 };
void find_main_stack(void);
struct copy copy_stack(void);

/* marks.c: a bit for each 8 bytes of address space, set where a sampled block starts. */
enum { REGION_BITS = 28, REGIONS = 1 << (48 - REGION_BITS), REGION_WORDS = 1 << (REGION_BITS - 9) };
enum { REGION_BYTES = 8 * REGION_WORDS, REGION_FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, FIRST_REGIONS = 4 };
/* The first regions need no system call. */
extern struct marks { _Alignas(MIN_PAGE) uint64_t *regions[REGIONS], first[FIRST_REGIONS][REGION_WORDS]; } marks;
extern int64_t marked_count;

void prepare_marks(void);
int mark(void *block);
void unmark(void *block);

INLINE int is_marked(void *block) {
    uintptr_t address = (uintptr_t)block;
    uint64_t *words = LOAD(&marks.regions[(address >> REGION_BITS) % REGIONS]);
    return words && LOAD(&words[(address >> 9) % REGION_WORDS]) >> (address >> 3) % 64 & 1;
}

/* Before the allocator has the block back, and could give it to another thread. */
void report_free(void *block);

INLINE void pass_to_free(void *block) {
    if (UNLIKELY(is_marked(block))) sampled_free(block);
    else next.free(block);
}

/* sampling.c */

/* Blocks are sampled in groups, by their caller and their order of size, so that a site that
 * allocates much does not thin the samples of one that allocates little. `size` is not 0. */
INLINE unsigned group_of(uint32_t size, uintptr_t caller) {
#if defined(__x86_64__)
    /* A CPU without it runs `bsr`, which serves as well. */
    __asm__("lzcnt %0, %0" : "+r"(size) : : "cc");
#else
    size = __builtin_clz(size);
#endif
    return ((caller ^ caller >> 5) + size) % GROUPS;
}

/* Counts the bytes. If it is true, `sample` must follow. */
INLINE int is_due(size_t size, uintptr_t caller) {
    return size - 1 >= LARGE - 1 || (thread.left[group_of(size, caller)] -= (int32_t)size) < 0;
}

/* `block` is NULL if there is nothing to report. */
void sample(void *block, size_t size, uintptr_t caller);
void sample_large(void *block, size_t size, uintptr_t caller);

/* A thread's first call is always due. */
INLINE void *pass_to_malloc(size_t size, uintptr_t caller) {
    return UNLIKELY(is_due(size, caller)) ? sampled_malloc(size, caller) : next.malloc(size);
}

#pragma GCC visibility pop
