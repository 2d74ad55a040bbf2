/* Which blocks were sampled, so that `free` can pass over all the others. Blocks that lie near
 * each other share a cache line of marks, and a child has its parent's. */
#include "library.h"

struct marks marks;
int64_t marked_count;

/* Little of these tables is ever touched, and huge pages would make them all resident. */
static void keep_sparse(void *start, size_t size) { SYSTEM_CALL(SYS_madvise, start, size, MADV_NOHUGEPAGE); }

void prepare_marks(void) { keep_sparse(&marks, sizeof marks); }

static uint64_t *new_region(void) {
    static uint64_t count;
    uint64_t index = ADD(&count, 1);
    if (index < FIRST_REGIONS) return marks.first[index];
    long mapped = may_call(MAP_REGION) ? SYSTEM_CALL(SYS_mmap, 0, REGION_BYTES, PROT_READ | PROT_WRITE, REGION_FLAGS, -1) : -1;
    if (mapped < 0) return NULL;
    if (may_call(ANY_OTHER)) keep_sparse((void *)mapped, REGION_BYTES);
    return (uint64_t *)mapped;
}

static uint64_t *word_of(uintptr_t address) {
    uint64_t **region = &marks.regions[(address >> REGION_BITS) % REGIONS], *words = LOAD(region);
    if (!words) {
        uint64_t *new = new_region();
        if (!new) return NULL;
        /* If another thread came first, this one is never touched. */
        if (SWAP(region, &words, new)) words = new;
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
