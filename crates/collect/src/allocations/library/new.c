/* C++'s `new` and `delete`.
 *
 * An allocator may have its own, as jemalloc and tcmalloc do, and those are sampled here. The
 * standard library's only call `malloc` and `free`. The plain ones here do that in their place,
 * which tells the real caller and saves as many jumps as the hooks add.
 *
 * With any others, or none, these are withdrawn, since a plugin that comes later may bring its own.
 * Only what is bound already then passes through them. */
#include "library.h"

/* None takes more than three words, and any may be called as if it took them all. */
typedef void *operator(uintptr_t, uintptr_t, uintptr_t);

#define PLAIN_NEWS(each) each(_Znwm, 0) each(_Znam, 0)
#define PLAIN_DELETES(each) each(_ZdlPv, 0) each(_ZdaPv, 0) each(_ZdlPvm, 0) each(_ZdaPvm, 0)
#define NEWS(each) \
    each(_ZnwmRKSt9nothrow_t, 0) each(_ZnamRKSt9nothrow_t, 0) \
    each(_ZnwmSt11align_val_t, 1) each(_ZnamSt11align_val_t, 1) \
    each(_ZnwmSt11align_val_tRKSt9nothrow_t, 1) each(_ZnamSt11align_val_tRKSt9nothrow_t, 1)
#define DELETES(each) \
    each(_ZdlPvRKSt9nothrow_t, 0) each(_ZdaPvRKSt9nothrow_t, 0) \
    each(_ZdlPvSt11align_val_t, 1) each(_ZdaPvSt11align_val_t, 1) \
    each(_ZdlPvmSt11align_val_t, 1) each(_ZdaPvmSt11align_val_t, 1) \
    each(_ZdlPvSt11align_val_tRKSt9nothrow_t, 1) each(_ZdaPvSt11align_val_tRKSt9nothrow_t, 1)

#define OPERATORS(each) PLAIN_NEWS(each) PLAIN_DELETES(each) NEWS(each) DELETES(each)

struct next { operator *function; int is_allocators; };

static int are_standard;

#define DECLARE(name, is_aligned) static struct next next##name;
OPERATORS(DECLARE)

static void find(struct next *next, const char *name) {
    next->function = (operator *)next_function(name);
    next->is_allocators = allocator_at((uintptr_t)next->function) != 0;
}

void find_operators(void) {
#define FIND(name, is_aligned) find(&next##name, #name);
    OPERATORS(FIND)
#define IS_STANDARD(name, is_aligned) && (is_next_in(#name, "libstdc++.so") || is_next_in(#name, "libc++"))
    are_standard = !is_defined_earlier("malloc") && !is_defined_earlier("free") PLAIN_NEWS(IS_STANDARD) PLAIN_DELETES(IS_STANDARD);
    if (!are_standard && !next_Znwm.is_allocators) withdraw_symbols("_Z");
}

/* If the allocator jumps to another of its functions, the caller is this library. */
int is_call_from_new(uintptr_t caller) {
    return allocator_at(caller) == allocator_at((uintptr_t)next_Znwm.function) || is_in_own_library(caller);
}

/* For a plugin that was bound to these before they were withdrawn, in a program without C++. */
static void *new_without_library(size_t size, size_t alignment) {
    void *block = alignment ? memalign(alignment, size ? size : 1) : malloc(size ? size : 1);
    if (!block) __builtin_trap();
    return block;
}

static __attribute__((noinline)) void *new(struct next *next, size_t size, uintptr_t second, uintptr_t third, int is_aligned, uintptr_t caller) {
    if (!next->function) start();
    if (!next->function) return new_without_library(size, is_aligned ? second : 0);
    if (!next->is_allocators) return next->function(size, second, third);
    thread.may_be_in_new = 1;
    void *block = next->function(size, second, third);
    thread.may_be_in_new = 0;
    thread.is_inside = 1;
    if (block && UNLIKELY(is_due(size, caller))) sample(block, size, caller);
    thread.is_inside = 0;
    return block;
}

static __attribute__((noinline)) void *delete(struct next *next, void *block, uintptr_t second, uintptr_t third) {
    if (!next->function) start();
    if (!next->function) return free(block), NULL;
    if (next->is_allocators && UNLIKELY(is_marked(block))) report_free(block);
    return next->function((uintptr_t)block, second, third);
}

#define PASS_ON(name, first) \
    if (next##name.function && !next##name.is_allocators) return next##name.function((uintptr_t)first, second, third)
#define DEFINE_NEW(name, is_aligned) \
    EXPORT void *name(size_t size, uintptr_t second, uintptr_t third) { \
        PASS_ON(name, size); \
        return new(&next##name, size, second, third, is_aligned, CALLER); \
    }
#define DEFINE_DELETE(name, is_aligned) \
    EXPORT void *name(void *block, uintptr_t second, uintptr_t third) { \
        PASS_ON(name, block); \
        return delete(&next##name, block, second, third); \
    }
/* If `malloc` fails, the standard one tries again, and calls the program's handler or throws. */
#define DEFINE_PLAIN_NEW(name, is_aligned) \
    EXPORT void *name(size_t size) { \
        if (UNLIKELY(!are_standard)) return new(&next##name, size, 0, 0, 0, CALLER); \
        void *block = pass_to_malloc(size ? size : 1, CALLER); \
        return UNLIKELY(!block) ? next##name.function(size, 0, 0) : block; \
    }
#define DEFINE_PLAIN_DELETE(name, is_aligned) \
    EXPORT void name(void *block, uintptr_t second) { \
        if (UNLIKELY(!are_standard)) delete(&next##name, block, second, 0); \
        else pass_to_free(block); \
    }
PLAIN_NEWS(DEFINE_PLAIN_NEW) PLAIN_DELETES(DEFINE_PLAIN_DELETE) NEWS(DEFINE_NEW) DELETES(DEFINE_DELETE)
