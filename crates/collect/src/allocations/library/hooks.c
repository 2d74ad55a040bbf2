/* The functions of the C library that stand in for the program's. */
#include "library.h"

#include <errno.h>
#include <stdarg.h>

#undef mmap64

__thread struct thread thread;

static void first_free(void *block) {
    start();
    next.free(block);
}

struct functions next = {.free = first_free};

/* The first call of any hook may come before this runs as a constructor, but not from two threads:
 * starting one allocates. */
__attribute__((constructor)) void start(void) {
    if (!next.malloc) {
#define FIND(name) next.name = (__typeof__(name) *)next_function(#name);
        FUNCTIONS(FIND)
        find_allocators();
        find_operators();
    }
    open_ring();
}

/* An allocator may build one of its functions on another. Gives what `leave` needs. */
INLINE int enter(void) {
    start_once();
    int was_inside = thread.is_inside;
    thread.is_inside = 1;
    return was_inside;
}

INLINE int is_in_new(uintptr_t caller) { return UNLIKELY(thread.may_be_in_new) && is_call_from_new(caller); }

INLINE void *leave(int was_inside, void *block, size_t size, uintptr_t caller) {
    if (!was_inside && block && !is_in_new(caller) && UNLIKELY(is_due(size, caller))) sample(block, size, caller);
    thread.is_inside = was_inside;
    return block;
}

#define ALLOCATE(call, size) \
    int was_inside = enter(); \
    void *new_block = call; \
    return leave(was_inside, new_block, size, CALLER)

__attribute__((noinline)) void *sampled_malloc(size_t size, uintptr_t caller) {
    int was_inside = enter();
    void *block = next.malloc(size);
    sample(was_inside || is_in_new(caller) ? NULL : block, size, caller);
    thread.is_inside = was_inside;
    return block;
}

__attribute__((noinline)) void sampled_free(void *block) {
    report_free(block);
    next.free(block);
}

EXPORT void *malloc(size_t size) { return pass_to_malloc(size, CALLER); }
EXPORT void free(void *block) { pass_to_free(block); }

EXPORT void *calloc(size_t count, size_t size) { ALLOCATE(next.calloc(count, size), count * size); }
EXPORT void *memalign(size_t alignment, size_t size) { ALLOCATE(next.memalign(alignment, size), size); }
EXPORT void *aligned_alloc(size_t alignment, size_t size) { ALLOCATE(next.aligned_alloc(alignment, size), size); }
EXPORT void *valloc(size_t size) { ALLOCATE(next.valloc(size), size); }
EXPORT void *pvalloc(size_t size) { ALLOCATE(next.pvalloc(size), size); }

/* If it fails, the old block lives on unknown. */
EXPORT void *realloc(void *block, size_t size) {
    if (UNLIKELY(is_marked(block))) report_free(block);
    ALLOCATE(next.realloc(block, size), size);
}

/* An allocator's own versions of these would pass by the hooks. */
EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    if (!__builtin_mul_overflow(count, size, &size)) return realloc(block, size);
    errno = ENOMEM;
    return NULL;
}

EXPORT void free_sized(void *block, size_t size __attribute__((unused))) { free(block); }
EXPORT void free_aligned_sized(void *block, size_t alignment __attribute__((unused)), size_t size) { free_sized(block, size); }

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    int was_inside = enter(), error = next.posix_memalign(block, alignment, size);
    leave(was_inside, error ? NULL : *block, size, CALLER);
    return error;
}

/* What an allocator maps for itself is counted as it hands it out. */
static int is_programs(uintptr_t caller) { return !thread.is_inside && !is_in_new(caller) && !allocator_at(caller); }

static void report_unmap(void *start, size_t size) {
    unmark(start);
    report_release(UNMAPPED, start, size + -size % MIN_PAGE);
}

static void sample_mapping(void *start, size_t size, uintptr_t caller) {
    thread.is_inside = 1;
    sample_large(start, size, caller);
    thread.is_inside = 0;
}

INLINE void *map(void *wanted, size_t size, int protection, int flags, int fd, off_t offset, uintptr_t caller) {
    start_once();
    void *start = next.mmap(wanted, size, protection, flags, fd, offset);
    if (start == MAP_FAILED || !is_programs(caller)) return start;
    if (flags & MAP_FIXED) report_unmap(start, size);
    if (flags & MAP_ANONYMOUS && protection & PROT_WRITE) sample_mapping(start, size, caller);
    return start;
}

EXPORT void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset) {
    return map(wanted, size, protection, flags, fd, offset, CALLER);
}

EXPORT void *mmap64(void *wanted, size_t size, int protection, int flags, int fd, off_t offset) {
    return map(wanted, size, protection, flags, fd, offset, CALLER);
}

EXPORT int munmap(void *start, size_t size) {
    start_once();
    int is_valid = (uintptr_t)start % MIN_PAGE == 0 && size >> 48 == 0;
    if (is_valid && is_programs(CALLER)) report_unmap(start, size);
    return next.munmap(start, size);
}

/* It often fails and leaves the mapping as it was, so it is reported only afterwards. */
EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...) {
    start_once();
    va_list more;
    va_start(more, flags);
    void *wanted = va_arg(more, void *);
    va_end(more);
    int was_sampled = is_marked(old);
    void *start = next.mremap(old, old_size, size, flags, wanted);
    if (start == MAP_FAILED || !is_programs(CALLER)) return start;
    if (old_size) report_unmap(old, old_size);
    if (flags & MREMAP_FIXED) report_unmap(start, size);
    if (was_sampled) sample_mapping(start, size, CALLER);
    return start;
}
