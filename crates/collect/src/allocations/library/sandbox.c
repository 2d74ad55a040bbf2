/* Which of its few system calls this library may still make. A seccomp filter may kill for one that
 * the program itself never makes, so each filter that the program adds is run here on those calls. */
#include "library.h"

#include <stdarg.h>

struct rule { uint16_t code; uint8_t if_true, if_false; uint32_t constant; };
struct filter { unsigned short length; const struct rule *rules; };

enum { LOAD_WORD = 0x20, LOAD_SLOT = 0x60, STORE_SLOT = 0x02, AND = 0x54, RETURN = 0x06, SLOTS = 16 };
enum { JUMP = 0x05, IF_EQUAL = 0x15, IF_ABOVE = 0x25, IF_AT_LEAST = 0x35, IF_ANY_BIT = 0x45 };
enum { ALLOW = 0x7fff0000, SECCOMP_STRICT = 1, SECCOMP_FILTER = 2 };
#if defined(__x86_64__)
static const uint32_t ARCHITECTURE = 0xc000003e;
#else
static const uint32_t ARCHITECTURE = 0xc00000b7;
#endif
/* An argument that differs from call to call. */
#define ANY 0x5555555555555555

/* What a filter sees: two words, the place of the call, and its arguments. */
static const struct { enum call call; uint32_t number; uint64_t values[7]; } CALLS[] = {
    {PROBE_PAGE, SYS_futex, {ANY, ANY, PROBE_OPERATION, PROBE_VALUE, ANY}},
    {MAP_REGION, SYS_mmap, {ANY, 0, REGION_BYTES, PROT_READ | PROT_WRITE, REGION_FLAGS, -1}},
    {ASK_IDS, SYS_getpid, {ANY}},
    {ASK_IDS, SYS_gettid, {ANY}},
};

static int forbidden, changes_under_way;

int may_call(enum call call) { return !__atomic_load_n(&changes_under_way, __ATOMIC_ACQUIRE) && !(LOAD(&forbidden) & call); }

void forbid(int calls) { __atomic_fetch_or(&forbidden, calls, __ATOMIC_RELAXED); }

/* False if in doubt. The kernel has checked the rules. */
static int allows(const struct filter *filter, uint32_t number, const uint64_t *values) {
    uint32_t value = 0, slots[SLOTS];
    for (const struct rule *rule = filter->rules; rule < filter->rules + filter->length; rule++) {
        uint32_t constant = rule->constant;
        switch (rule->code) {
        case LOAD_WORD:
            if (constant >= 8 && values[constant / 8 - 1] == ANY) return 0;
            value = constant >= 8 ? values[constant / 8 - 1] >> constant % 8 * 8 : constant ? ARCHITECTURE : number;
            break;
        case LOAD_SLOT: value = slots[constant % SLOTS]; break;
        case STORE_SLOT: slots[constant % SLOTS] = value; break;
        case AND: value &= constant; break;
        case JUMP: rule += constant; break;
        case IF_EQUAL: rule += value == constant ? rule->if_true : rule->if_false; break;
        case IF_ABOVE: rule += value > constant ? rule->if_true : rule->if_false; break;
        case IF_AT_LEAST: rule += value >= constant ? rule->if_true : rule->if_false; break;
        case IF_ANY_BIT: rule += value & constant ? rule->if_true : rule->if_false; break;
        case RETURN: return constant == ALLOW;
        default: return 0;
        }
    }
    return 0;
}

/* Before the call, since a filter may take hold of the other threads at once. */
static void begin_change(void) { __atomic_fetch_add(&changes_under_way, 1, __ATOMIC_SEQ_CST); }

static long end_change(long outcome, int mode, const struct filter *filter) {
    if (outcome >= 0) forbid(ANY_OTHER);
    /* Reading the clock would kill the program. */
    if (outcome >= 0 && mode == SECCOMP_STRICT) stop_reporting();
    for (size_t index = 0; outcome >= 0 && index < sizeof CALLS / sizeof *CALLS; index++)
        if (mode != SECCOMP_FILTER || !allows(filter, CALLS[index].number, CALLS[index].values)) forbid(CALLS[index].call);
    __atomic_fetch_sub(&changes_under_way, 1, __ATOMIC_RELEASE);
    return outcome;
}

/* Gives the mode of seccomp that it asks for, or 0. */
static int note_prctl(int option, int value) {
    /* A filter is likely to follow, and may not pass through here. */
    if (option == PR_SET_NO_NEW_PRIVS) forbid(ANY_OTHER);
    if (option == PR_SET_TSC && value != PR_TSC_ENABLE) stop_reporting();
    return option == PR_SET_SECCOMP ? value : 0;
}

EXPORT int prctl(int option, ...) {
    start_once();
    va_list more;
    va_start(more, option);
    unsigned long given[4];
    for (int index = 0; index < 4; index++) given[index] = va_arg(more, unsigned long);
    va_end(more);
    int mode = note_prctl(option, given[0]);
    if (mode) begin_change();
    int outcome = next.prctl(option, given[0], given[1], given[2], given[3]);
    return mode ? end_change(outcome, mode, (const void *)given[1]) : outcome;
}

static __attribute__((noinline)) long watched_call(long number, long a, long b, long c, long d, long e) {
    /* `seccomp` counts the modes from 0. */
    int mode = number == SYS_prctl ? note_prctl(a, b) : (unsigned)a < SECCOMP_FILTER ? (int)a + 1 : 0;
    if (mode) begin_change();
    long outcome = next.syscall(number, a, b, c, d, e, 0);
    return mode ? end_change(outcome, mode, (const void *)c) : outcome;
}

/* It ends in a jump, so that a call which returns on another stack finds no frame of its own. */
EXPORT long any_call(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long any_call(long number, long a, long b, long c, long d, long e, long f) {
    start_once();
    if (number == SYS_seccomp || number == SYS_prctl) return watched_call(number, a, b, c, d, e);
    return next.syscall(number, a, b, c, d, e, f);
}
