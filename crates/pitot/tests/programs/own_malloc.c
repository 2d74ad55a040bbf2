// A program with an allocator of its own, which takes one mapping.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static char *next;

__attribute__((noinline)) void arena_1048576(void) {
    next = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *calloc(size_t count, size_t size) {
    if (!next) arena_1048576();
    size_t step = (count * size + 15) / 16 * 16;
    return (next += step) - step;
}

void *malloc(size_t size) { return calloc(1, size); }
void *realloc(void *old, size_t size) { return old ? memmove(malloc(size), old, size) : malloc(size); }
void free(void *block) { (void)block; }

int main(void) { puts("done"); }
