/* Chooses the blocks to report, and how many bytes each stands for.
 *
 * A thread's bytes in each group are cut into periods, and one byte of each period is picked at
 * random. The block that holds it stands for the whole period. So no site is favoured, and a site
 * that has a group to itself is right to within one period.
 *
 *   |------x---|--x-------|--------x-|      left: up to the next x      rest: from x to the next |
 *
 * A period is a fixed share of what was allocated lately, so a small program is recorded exactly,
 * and a busy one at a few thousand samples a second. The peak may need more: pitot then asks for a
 * shorter period, and itself thins out the blocks that are soon freed. */
#include "library.h"

enum {
    /* A period is at most one part in 2^12 of all recent bytes, which gives a site with a tenth of
     * them a standard error of 3 % at worst. Where it is cheap, it is that part of its own group's. */
    SHARE_BITS = 12, MIN_FINER_SHARE_BITS = 6, MAX_PERIOD_BITS = 29,
    /* Recent bytes are halved every 2^30 ns. */
    EPOCH_BITS = 30, RECENT_BITS = 48,
    /* A sample is taken to cost this, and 1 ns more for each word of its stack. */
    SAMPLE_NS = 400,
    /* Samples may take one part in so many of the time. Periods double for each 2^DEBT_BITS ns that
     * it would take to earn what has been spent beyond that. */
    TIME_SHARE = 32, DEBT_BITS = 29, MAX_DEBT_STEPS = 12,
    /* The same for a group's own share, after enough for a small program. */
    FINER_TIME_SHARE = 512, FINER_DEBT_BITS = 27, FREE_FINER_STEPS = 12,
    /* The least period doubles with each so many sampled blocks that are held, up to LARGE. */
    EXACT_BLOCKS = 4096, BLOCKS_PER_DOUBLING = 8192, FIRST_LEAST_PERIOD_BITS = 6, LAST_LEAST_PERIOD_BITS = 16,
};

static uint64_t random_bits(uint64_t time) {
    if (!thread.random) thread.random = time ^ (uintptr_t)&thread;
    uint64_t bits = thread.random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return bits ^ bits >> 32;
}

static int log2_of(uint64_t number) { return 63 - __builtin_clzll(number | 1); }
static int64_t max(int64_t one, int64_t other) { return one > other ? one : other; }
static int clamp(int64_t number, int least, int most) { return number < least ? least : number > most ? most : number; }

/* The bytes are in the low bits, and the epoch of their last change above. Threads that race here
 * lose a few bytes, which changes no weight. */
static uint64_t recent(uint64_t *counter, uint64_t time, uint64_t added) {
    uint64_t stored = LOAD(counter), most = (1ull << RECENT_BITS) - 1, epoch = time >> EPOCH_BITS;
    uint16_t age = epoch - (stored >> RECENT_BITS);
    /* Another thread may have begun the next epoch. */
    uint64_t bytes = ((stored & most) >> (age == UINT16_MAX ? 0 : clamp(age, 0, RECENT_BITS))) + added;
    if (added) STORE(counter, epoch << RECENT_BITS | (bytes < most ? bytes : most));
    return bytes;
}

static int debt_steps(uint64_t *repaid_at, uint64_t time, int bits, int free_steps) {
    return clamp(((int64_t)(LOAD(repaid_at) - time) >> bits) - free_steps, 0, MAX_DEBT_STEPS);
}

static void spend(uint64_t *repaid_at, uint64_t time, uint64_t ns) {
    int64_t debt = LOAD(repaid_at) - time, most = (int64_t)MAX_DEBT_STEPS << DEBT_BITS;
    if (debt < 0 || debt > most) STORE(repaid_at, time + (debt < 0 ? ns : (uint64_t)most));
    else ADD(repaid_at, ns);
}

static int eighths_taken(void) {
    int64_t stacks = (int64_t)(LOAD(&ring->stack_head) - LOAD(&ring->stack_tail)) / (STACK_WORDS / 8);
    int64_t events = (int64_t)(LOAD(&ring->event_head) - LOAD(&ring->event_tail)) / (EVENTS / 16);
    return clamp(max(stacks, events), 0, 8);
}

/* How often periods are doubled because pitot is behind. */
static int backlog_steps(void) {
    static const uint8_t BY_EIGHTHS[9] = {0, 0, 0, 0, 0, 1, 2, 4, 5};
    return BY_EIGHTHS[clamp(max(eighths_taken(), LOAD(&ring->backlog)), 0, 8)];
}

/* The same, or for the program's sake. */
static int doublings(uint64_t time) { return max(backlog_steps(), debt_steps(&ring->repaid_at, time, DEBT_BITS, 0)); }

/* The usual period's logarithm, or that of a shorter one that pitot wants. That doubles with each
 * eighth of the ring but the first, so that the ring lasts through a pause of pitot's. */
static int wanted_bits(unsigned group, int usual_bits, int least_bits) {
    int wanted = LOAD(&ring->wanted_period[group]);
    if (!wanted || backlog_steps()) return usual_bits;
    return clamp(max(wanted - 1, least_bits) + max(eighths_taken() - 1, 0), 0, usual_bits);
}

static int least_period_bits(void) {
    int64_t beyond = LOAD(&marked_count) - EXACT_BLOCKS;
    return beyond < 0 ? 0 : clamp(FIRST_LEAST_PERIOD_BITS + beyond / BLOCKS_PER_DOUBLING, 0, LAST_LEAST_PERIOD_BITS);
}

/* Gives its cost in nanoseconds, less the part that is due to pitot's wishes. */
static uint64_t report(uint64_t time, void *block, size_t size, struct choice choice, uintptr_t caller) {
    struct copy copy = copy_stack();
    report_allocation(time, block, size, choice, caller, copy);
    recent(&ring->recent_bytes, time, choice.weight);
    uint64_t weight = choice.weight, cost = SAMPLE_NS + copy.words;
    if (!(weight >> choice.usual_bits)) cost = cost * weight >> choice.usual_bits;
    spend(&ring->repaid_at, time, cost * TIME_SHARE);
    return cost;
}

/* Each is reported, until their group has had thousands in a second. Then those that matter are. */
void sample_large(void *block, size_t size, uintptr_t caller) {
    if (!is_reporting()) return;
    unsigned group = group_of(size / MIN_PAGE | 1, caller);
    uint64_t time = now(), bytes = recent(&ring->recent_large[group], time, size);
    int usual_bits = clamp(log2_of(bytes) - clamp(SHARE_BITS - doublings(time), 0, SHARE_BITS), 0, RECENT_BITS - 1);
    int is_sure = size >= LOAD(&ring->sure_bytes) && !backlog_steps();
    uint64_t weight = is_sure ? size : (uint64_t)max(size, 1ll << wanted_bits(GROUPS + group, usual_bits, 0));
    if (weight == size || random_bits(time) % weight < size)
        report(time, block, size, (struct choice){weight, GROUPS + group, usual_bits}, caller);
}

/* Moves the group on to the first picked byte after a block of which it has counted the bytes,
 * with periods of 2^bits from here on. Gives the bytes that the block stands for. */
static uint64_t advance(unsigned group, int bits, uint64_t time) {
    int64_t left = thread.left[group], rest = thread.rest[group], period = (1ll << thread.period[group]) / 2;
    uint64_t weight = 0;
    while (left < 0) {
        weight += period;
        period = 1ll << bits;
        int64_t beyond = -left - rest, whole = beyond > 0 ? beyond & -period : 0;
        int64_t picked = random_bits(time) & (period - 1);
        weight += whole;
        left = picked - (beyond - whole);
        rest = period - picked;
        thread.period[group] = bits + 1;
    }
    thread.left[group] = left;
    thread.rest[group] = rest;
    return weight;
}

void sample(void *block, size_t size, uintptr_t caller) {
    if (!ring) open_ring();
    if (size >= LARGE && block) sample_large(block, size, caller);
    if (size >= LARGE || !size) return;
    unsigned group = group_of(size, caller);
    if (!is_reporting()) {
        /* Until there is an environment, every call asks again. */
        thread.left[group] = environ ? 1 << MAX_PERIOD_BITS : 0;
        thread.rest[group] = thread.period[group] = 0;
        return;
    }
    uint64_t time = now(), *own = &ring->recent_small[group];
    int finer_share = SHARE_BITS - debt_steps(&ring->finer_repaid_at, time, FINER_DEBT_BITS, FREE_FINER_STEPS);
    int of_all = log2_of(recent(&ring->recent_bytes, time, 0)) - SHARE_BITS;
    int of_own = log2_of(recent(own, time, 0)) - clamp(finer_share, MIN_FINER_SHARE_BITS, SHARE_BITS);
    int least = least_period_bits(), usual_bits = clamp((of_own < of_all ? of_own : of_all) + doublings(time), least, MAX_PERIOD_BITS);
    int bits = wanted_bits(group, usual_bits, least);
    /* Every block of this size is reported then, and may as well be exact. */
    uint64_t weight = advance(group, bits <= log2_of(size) ? 0 : bits, time);
    if (!block || !weight) return;
    uint64_t cost = report(time, block, size, (struct choice){weight, group, usual_bits}, caller);
    recent(own, time, weight);
    if (of_own < of_all) spend(&ring->finer_repaid_at, time, cost * FINER_TIME_SHARE);
}
