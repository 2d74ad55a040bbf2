/* Which blocks were sampled, so that `free` can pass over all the others. Blocks that lie near
 * each other share a cache line of marks, and a child has its parent's. */
#include "library.h"

#include <sys/mman.h>

enum { REGION_BYTES = 8 * REGION_WORDS };

_Alignas(MIN_PAGE) uint64_t *regions[REGIONS];
int64_t marked_count;

/* Little of these tables is ever touched, and huge pages would make them all resident. */
static void keep_sparse(void *start, size_t size) { SYSTEM_CALL(SYS_madvise, start, size, MADV_NOHUGEPAGE); }

void prepare_marks(void) { keep_sparse(regions, sizeof regions); }

static uint64_t *word_of(uintptr_t address) {
    uint64_t **region = &regions[(address >> REGION_BITS) % REGIONS], *words = LOAD(region);
    if (!words) {
        long mapped = SYSTEM_CALL(SYS_mmap, 0, REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
        if (mapped < 0) return NULL;
        if (!LOAD(&is_sandboxed)) keep_sparse((void *)mapped, REGION_BYTES);
        if (SWAP(region, &words, (uint64_t *)mapped)) words = (uint64_t *)mapped;
        else SYSTEM_CALL(SYS_munmap, mapped, REGION_BYTES);
    }
    return &words[(address >> 9) % REGION_WORDS];
}

static uint64_t bit_of(void *block) { return (uint64_t)1 << ((uintptr_t)block >> 3) % 64; }

/* False if there is no memory for it. */
int mark(void *block) {
    uint64_t *word = word_of((uintptr_t)block);
    if (word && !(__atomic_fetch_or(word, bit_of(block), __ATOMIC_RELAXED) & bit_of(block))) ADD(&marked_count, 1);
    return word != NULL;
}

void unmark(void *block) {
    if (!is_marked(block)) return;
    __atomic_fetch_and(word_of((uintptr_t)block), ~bit_of(block), __ATOMIC_RELAXED);
    ADD(&marked_count, -1);
}

void report_free(void *block) {
    unmark(block);
    report_release(FREED, block, 0);
}
