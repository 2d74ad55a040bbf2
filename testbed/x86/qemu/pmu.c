/*
 * A performance-monitoring unit for QEMU 7.2's emulated x86, so that Linux's
 * own Intel and AMD drivers run. ../../README.md lists its settings.
 *
 * Nothing of a real core is modelled. Every event is a constant times the
 * instructions that -icount counts, and the constant depends on the whole
 * encoding, so that a wrong encoding shows as a wrong count: see rate_of().
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "hw/i386/apic_internal.h"
#include "sysemu/cpu-timers.h"
#include "pmu.h"

#define ONE         1000000ULL  /* rates are in millionths */
#define WRAP        BIT_ULL(48) /* counters have 48 bits */
#define FIXED       32          /* counters are numbered as in GLOBAL_CTRL */
#define IBS         (FIXED + 4) /* AMD's sampler of micro-ops is one more */
#define COUNTERS    (IBS + 1)
#define PEBS_FULL   BIT_ULL(62) /* in GLOBAL_STATUS */

/* Bits of an event select. The rest, but for ADAPTIVE, are the encoding. */
#define USR         BIT_ULL(16)
#define OS          BIT_ULL(17)
#define INT         BIT_ULL(20)
#define ANY         BIT_ULL(21)
#define ENABLE      BIT_ULL(22)
#define ADAPTIVE    BIT_ULL(34)

/* Bits of IBS_OP_CTL. */
#define IBS_ENABLE  BIT_ULL(17)
#define IBS_VALID   BIT_ULL(18)
#define IBS_OPS     BIT_ULL(19)

#define PHASE_LEAF  0x70686173  /* CPUID with this leaf makes its subleaf the CPU's phase */

/* Linux's encodings for what the fixed counters and PERF_METRICS count. */
enum { INSTRUCTIONS = 0xc0, CYCLES = 0x3c, REF_CYCLES = 0x300, SLOTS = 0x400, METRICS = 0x8000 };

enum { OFFCORE0, OFFCORE1, LDLAT, FRONTEND, EXTRAS };
static const uint32_t extra_msr[EXTRAS] = { 0x1a6, 0x1a7, 0x3f6, 0x3f7 };

typedef struct {
    int family, model;
    int version;             /* Intel's perfmon version, or AMD's */
    int general, general_smt, fixed;
    uint64_t capabilities;   /* IA32_PERF_CAPABILITIES */
    uint16_t extra[EXTRAS];  /* the event and umask that heed each extra register */
} Model;

static const Model models[] = {
    { 6, 0x1a, 3, 4, 4, 3, 0x01c3, { 0x01b7, 0, 0x100b } },              /* Nehalem-EP */
    { 6, 0x2d, 3, 8, 4, 3, 0x31c3, { 0x01b7, 0x01bb, 0x01cd } },         /* Sandy Bridge-EP */
    { 6, 0x55, 4, 8, 4, 3, 0x33c5, { 0x01b7, 0x01bb, 0x01cd, 0x01c6 } }, /* Skylake-SP */
    { 6, 0x8f, 5, 8, 8, 4, 0xf4c0, { 0x012a, 0x012b, 0x01cd, 0x01c6 } }, /* Sapphire Rapids */
    { 6, 0x97, 5, 8, 8, 4, 0xf4c0, { 0x012a, 0x012b, 0x01cd, 0x01c6 } }, /* Alder Lake */
    { 25, 0x01, 1, 6, 6 },                                               /* Zen 3 */
    { 25, 0x11, 2, 6, 6 },                                               /* Zen 4 */
};
/* The second half of Alder Lake's CPUs. */
static const Model atom = { 6, 0x97, 5, 6, 6, 3, 0x74c0, { 0x01b7, 0x02b7, 0x05d0 } };

typedef struct {
    uint64_t select, value;
    uint64_t rate, fraction; /* of an event, in millionths */
} Counter;

typedef struct {
    CPUState *cs;
    const Model *m;
    bool amd, hybrid, pebs, ibs;
    unsigned phase;
    int general;
    Counter c[COUNTERS];
    uint64_t counting[2];    /* masks of counters, for kernel and user mode */
    uint64_t fixed_ctrl, global_ctrl, status, extra[EXTRAS];
    uint64_t pebs_enable, pebs_data_cfg, ds_area;
    uint64_t ibs_ctl, ibs_ip;
    uint64_t metric_rate[8]; /* PERF_METRICS, as slots for each million instructions */
    double metric[8];        /* and as slots so far */
    bool interrupt;          /* an overflow that has not had its NMI */
    int64_t skid;            /* instructions until it has */
    bool user;               /* the mode, and the address, at x86_pmu_enter() */
    uint64_t ip;
} Pmu;

static Pmu *running;         /* under -icount one thread runs every CPU in turn */
static int64_t charged;      /* the instruction count that the counters have reached */
static FILE *msr_log;

#define EACH(i, mask) for (uint64_t m_ = (mask), i; i = ctz64(m_), m_; m_ &= m_ - 1)

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static Pmu *pmu_of(CPUState *cs)
{
    static Pmu pmus[256];
    Pmu *p = &pmus[cs->cpu_index];

    if (!p->cs) {
        uint32_t id = X86_CPU(cs)->env.cpuid_version;
        int family = extract32(id, 8, 4) + extract32(id, 20, 8);
        int model = extract32(id, 4, 4) | extract32(id, 16, 4) << 4;

        for (int i = 0; i < ARRAY_SIZE(models); i++) {
            if (models[i].family == family && models[i].model == model) {
                p->m = &models[i];
            }
        }
        assert(p->m && icount_enabled());
        p->cs = cs;
        p->amd = family != 6;
        p->hybrid = !p->amd && model == atom.model;
        if (p->hybrid && cs->cpu_index >= (cs->nr_cores + 1) / 2 * cs->nr_threads) {
            p->m = &atom;
        }
        p->pebs = !p->amd && strcmp(setting("GUEST_PRECISE", "on"), "off");
        p->ibs = p->amd && strcmp(setting("GUEST_PRECISE", "on"), "off");
        p->general = cs->nr_threads > 1 ? p->m->general_smt : p->m->general;
        p->global_ctrl = BIT_ULL(p->general) - 1;
        if (!msr_log && setting("GUEST_MSR_LOG", NULL)) {
            msr_log = fopen(getenv("GUEST_MSR_LOG"), "w");
        }
    }
    return p;
}

/* Reads RATE/RATE/..., one for each phase. The last stands for the later phases too. */
static uint64_t read_rate(const char **text, unsigned phase)
{
    double rate = 0;
    char *end;

    for (unsigned i = 0;; i++, ++*text) {
        double next = strtod(*text, &end);
        rate = i <= phase ? next : rate;
        if (*(*text = end) != '/') {
            return rate * ONE + 0.5;
        }
    }
}

/* Events for each million instructions, by perf's config and config1. */
static uint64_t rate_of(Pmu *p, uint64_t config, uint64_t config1)
{
    /* In 255ths: retiring, bad speculation, front end, back end, and a part of each. */
    static const int shares[8] = { 51, 26, 76, 102, 13, 20, 51, 64 };
    const char *s = setting("GUEST_RATES", ""), *cpi = setting("GUEST_CPI", "2");
    uint64_t c, c1, rate;
    int n;

    while (sscanf(s, "%" SCNx64 ":%" SCNx64 "=%n", &c, &c1, &n) == 2) {
        s += n;
        rate = read_rate(&s, p->phase);
        if (c == config && c1 == config1) {
            return rate;
        }
    }
    switch (config) {
    case INSTRUCTIONS:
        return ONE;
    case CYCLES:
    case CYCLES | ANY:
        return read_rate(&cpi, p->phase);
    case REF_CYCLES: /* the time-stamp counter runs at 1 GHz */
        return icount_to_ns(ONE);
    case SLOTS:
        return 6 * rate_of(p, CYCLES, 0);
    }
    if ((config & ~0x700) == METRICS) {
        return rate_of(p, SLOTS, 0) * shares[config >> 8 & 7] / 255;
    }
    return 1000 + ((config * 0x9e3779b97f4a7c15 + config1 * 0xc2b2ae3d27d4eb4f) >> 32) % 99000;
}

static uint64_t rate_of_select(Pmu *p, uint64_t select)
{
    uint64_t config = select & (p->amd ? 0xfff84ffff : 0x3ffa4ffff);

    if (p->amd) {
        return rate_of(p, config == 0x76 ? CYCLES : config, 0);
    }
    switch (config) {
    case 0x108000c0: case 0x108001c0: case 0x108001c2: /* Linux's stand-ins for cycles:p */
        return rate_of(p, CYCLES, 0);
    case 0x1c0: /* INST_RETIRED.ANY_P on Nehalem, then .PREC_DIST until Skylake */
        return rate_of(p, p->m->version < 5 ? INSTRUCTIONS : config, 0);
    case 0x40ad: case 0x04c2: /* Golden Cove's other users of the front-end register */
        return rate_of(p, config, p->m->fixed == 4 ? p->extra[FRONTEND] : 0);
    }
    for (int i = 0; i < EXTRAS; i++) {
        if (p->m->extra[i] && p->m->extra[i] == (config & 0xffff)) {
            /* Linux moves an offcore event to whichever register is free. */
            return rate_of(p, deposit64(config, 0, 16, p->m->extra[i == OFFCORE1 ? OFFCORE0 : i]),
                           p->extra[i]);
        }
    }
    return rate_of(p, config, 0);
}

static void reconfigure(Pmu *p)
{
    static const uint64_t fixed[] = { INSTRUCTIONS, CYCLES, REF_CYCLES, SLOTS };

    for (int i = 0; i < p->m->fixed; i++) {
        uint64_t f = p->fixed_ctrl >> 4 * i;
        p->c[FIXED + i].select = fixed[i] | ENABLE | (f & 1 ? OS : 0) | (f & 2 ? USR : 0) |
            (f & 4 ? ANY : 0) | (f & 8 ? INT : 0) | (f >> 32 & 1 ? ADAPTIVE : 0);
    }
    p->counting[0] = p->counting[1] = 0;
    for (int i = 0; i < 8 && p->m->fixed == 4; i++) {
        p->metric_rate[i] = rate_of(p, METRICS + (i << 8), 0);
    }
    /* IBS knows no modes, and rests while it holds a sample. */
    if ((p->ibs_ctl & (IBS_ENABLE | IBS_VALID)) == IBS_ENABLE) {
        p->c[IBS].rate = rate_of(p, p->ibs_ctl & IBS_OPS ? 0xc1 : CYCLES, 0);
        p->counting[0] = p->counting[1] = p->c[IBS].rate ? BIT_ULL(IBS) : 0;
    }
    EACH(i, p->global_ctrl & (BIT_ULL(IBS) - 1)) {
        Counter *c = &p->c[i];
        if (c->select & ENABLE && (c->rate = rate_of_select(p, c->select))) {
            p->counting[0] |= c->select & OS ? BIT_ULL(i) : 0;
            p->counting[1] |= c->select & USR ? BIT_ULL(i) : 0;
        }
    }
}

static void raise_interrupt(Pmu *p)
{
    if (!p->interrupt) {
        p->interrupt = true;
        p->skid = atoi(setting("GUEST_SKID", "0"));
    }
}

static uint64_t ibs_period(Pmu *p)
{
    return (p->ibs_ctl & 0xffff) << 4 | (p->ibs_ctl & 0x7f << 20);
}

/* Appends a record for counter i to the PEBS buffer. Its memory fields are 0. */
static void write_pebs(Pmu *p, int i)
{
    static const int old_order[8] = { R_EAX, R_EBX, R_ECX, R_EDX, R_ESI, R_EDI, R_EBP, R_ESP };
    CPUX86State *env = p->cs->env_ptr;
    int format = extract64(p->m->capabilities, 8, 4), n = 0;
    struct { uint64_t bts[4], base, index, end, threshold, reset[12]; } ds = {};
    uint64_t groups = p->c[i].select & ADAPTIVE ? p->pebs_data_cfg & 7 : 0, r[58] = {};

    if (format >= 4) {
        r[1] = p->ip, r[2] = BIT_ULL(i), r[3] = cpu_get_tsc(env);
        n = groups & 1 ? 8 : 4;
    }
    if (format < 4 || groups & 2) {
        r[n++] = cpu_compute_eflags(env);
        r[n++] = env->eip;
        for (int reg = 0; reg < 16; reg++) {
            r[n++] = env->regs[format < 4 && reg < 8 ? old_order[reg] : reg];
        }
    }
    if (format >= 4) {
        n += groups & 4 ? 32 : 0;
        r[0] = (uint64_t)n * 8 << 48 | groups;
    } else {
        r[18] = BIT_ULL(i), r[22] = p->ip, r[24] = cpu_get_tsc(env);
        n = format == 1 ? 22 : 25;
    }
    cpu_memory_rw_debug(p->cs, p->ds_area, &ds, sizeof(ds), false);
    if (ds.index + n * 8 <= ds.end) {
        cpu_memory_rw_debug(p->cs, ds.index, r, n * 8, true);
        ds.index += n * 8;
        cpu_memory_rw_debug(p->cs, p->ds_area + offsetof(typeof(ds), index), &ds.index, 8, true);
    }
    p->c[i].value = (p->c[i].value + ds.reset[i < FIXED ? i : 8 + i - FIXED]) % WRAP;
    if (ds.index >= ds.threshold) {
        p->status |= PEBS_FULL;
        raise_interrupt(p);
    }
}

/* Brings the counters up to date. Call it between blocks, or at the end of one. */
static void charge(CPUState *cs)
{
    Pmu *p = running;
    int64_t n;

    cs->can_do_io = 1;
    n = icount_get_raw() - charged;
    charged += n;
    if (!p || !n) {
        return;
    }
    p->skid -= MIN(n, p->skid);
    EACH(i, p->counting[p->user]) {
        Counter *c = &p->c[i];
        for (int m = 0; m < 8 && i == FIXED + 3; m++) {
            p->metric[m] += (double)n * p->metric_rate[m] / ONE;
        }
        c->fraction += n * c->rate;
        c->value += c->fraction / ONE;
        c->fraction %= ONE;
        if (c->value >= WRAP) {
            c->value -= WRAP;
            if (i == IBS) {
                p->ibs_ctl |= IBS_VALID;
                p->ibs_ip = p->ip;
                reconfigure(p);
                raise_interrupt(p);
            } else if (p->pebs_enable & BIT_ULL(i)) {
                write_pebs(p, i);
            } else {
                p->status |= BIT_ULL(i);
                if (c->select & INT) {
                    raise_interrupt(p);
                }
            }
        }
    }
}

/*
 * Translated code is about to run. It comes back at each change of mode and at
 * each access to a counter; this makes it come back at the next overflow too.
 */
void x86_pmu_enter(CPUState *cs)
{
    CPUX86State *env = cs->env_ptr;
    Pmu *p = running = pmu_of(cs);
    /* Short turns, or QEMU lets one CPU run until the next timer while the rest starve. */
    uint64_t left = CPU_NEXT(first_cpu) ? 20000 : INT32_MAX;

    p->user = env->hflags & HF_CPL_MASK;
    p->ip = env->eip;
    EACH(i, p->counting[p->user]) {
        Counter *c = &p->c[i];
        uint64_t n = DIV_ROUND_UP(MIN(WRAP - c->value, BIT_ULL(40)) * ONE - c->fraction, c->rate);
        /* PEBS and IBS name the instruction that overflows, so stop before it as well. */
        left = MIN(left, n - (n > 1 && (i == IBS || p->pebs_enable & BIT_ULL(i))));
    }
    if (p->skid) {
        left = MIN(left, p->skid);
    }
    icount_update(cs);
    if (left < cs->icount_budget) {
        cs->icount_budget = left;
        cpu_neg(cs)->icount_decr.u16.low = MIN(left, 0xffff);
        cs->icount_extra = left - MIN(left, 0xffff);
    }
}

/* Translated code has stopped. An NMI waits until it can be taken, so none is lost or spurious. */
void x86_pmu_leave(CPUState *cs)
{
    X86CPU *cpu = X86_CPU(cs);
    Pmu *p = pmu_of(cs);

    charge(cs);
    if (p->interrupt && !p->skid && !(cpu->env.hflags2 & HF2_NMI_MASK) &&
        (APIC_COMMON(cpu->apic_state)->lvt[APIC_LVT_PERFORM] & (APIC_LVT_MASKED | 0x700)) ==
            APIC_DM_NMI << 8) {
        p->interrupt = false;
        qemu_mutex_lock_iothread();
        cpu_interrupt(cs, CPU_INTERRUPT_NMI);
        qemu_mutex_unlock_iothread();
    }
}

/* Amends the answer that QEMU has put in the registers. */
void x86_pmu_cpuid(CPUState *cs, uint32_t leaf, uint32_t subleaf)
{
    target_ulong *r = X86_CPU(cs)->env.regs;
    Pmu *p = pmu_of(cs);
    const Model *m = p->hybrid ? &atom : p->m; /* a hybrid reports what its cores share */

    if (leaf == PHASE_LEAF) {
        charge(cs);
        p->phase = subleaf;
        reconfigure(p);
    } else if (p->amd) {
        if (leaf == 0x80000001) {
            r[R_ECX] |= CPUID_EXT3_PERFCORE | CPUID_EXT3_TOPOEXT | (p->ibs ? CPUID_EXT3_IBS : 0);
        } else if (leaf == 0x8000001b && p->ibs) {
            r[R_EAX] = 0xdd; /* micro-ops but no fetches, with the long and readable counter */
        } else if (leaf == 0x80000022 && m->version == 2) {
            r[R_EAX] = 1, r[R_EBX] = p->general;
        }
    } else if (leaf == 1) {
        r[R_ECX] |= CPUID_EXT_PDCM | (p->pebs ? CPUID_EXT_DTES64 : 0);
        r[R_EDX] |= p->pebs ? CPUID_DTS : 0;
    } else if (leaf == 7 && subleaf == 0 && p->hybrid) {
        r[R_EDX] |= BIT(15);
    } else if (leaf == 0x1a && p->hybrid) {
        r[R_EAX] = (p->m == &atom ? 0x20 : 0x40) << 24 | 1;
    } else if (leaf == 0xa) {
        r[R_EAX] = (m->fixed == 4 ? 8 : 7) << 24 | 48 << 16 |
            (p->hybrid ? m->general : p->general) << 8 | m->version;
        r[R_EBX] = m->model == 0x1a ? 0x44 : 0; /* the events that Nehalem disowns */
        r[R_ECX] = m->version >= 5 ? BIT(m->fixed) - 1 : 0;
        r[R_EDX] = (m->version >= 5 ? BIT(15) : 0) | 48 << 5 | m->fixed;
    }
}

/* Each byte is a share of the slots that the fixed counter holds. */
static uint64_t perf_metrics(Pmu *p)
{
    uint64_t value = 0, slots = MAX(p->c[FIXED + 3].value, 1);

    for (int i = 0; i < 8; i++) {
        value |= (uint64_t)MIN(p->metric[i] * 255 / slots + 0.5, 255) << 8 * i;
    }
    return value;
}

/* Nehalem's uncore, which all CPUs share. Its rates are for each nanosecond, busy or not. */
static Counter uncore[8];
static uint64_t uncore_ctrl;

static void charge_uncore(Pmu *p)
{
    static int64_t then;
    int64_t now = icount_get();

    EACH(i, uncore_ctrl & 0xff) {
        Counter *c = &uncore[i];
        c->fraction += c->select & ENABLE ? (now - then) * rate_of(p, c->select & 0xffff, 0) : 0;
        c->value = (c->value + c->fraction / ONE) % WRAP;
        c->fraction %= ONE;
    }
    then = now;
}

typedef enum { PLAIN, COUNT, COUNT32, CONFIG, CLEAR, CONSTANT } Kind;

/* Where an MSR is kept, or NULL if it is not the PMU's. */
static uint64_t *locate(Pmu *p, uint32_t msr, Kind *kind)
{
    static uint64_t constant;
#define AT(first, count, how, place) \
    do { uint32_t i = msr - (first); if (i < (count)) { *kind = how; return &(place); } } while (0)

    if (p->amd) {
        AT(0xc0010200, 2 * p->general, i & 1 ? COUNT : CONFIG,
           *(i & 1 ? &p->c[i / 2].value : &p->c[i / 2].select));
        AT(0xc0000300, 1, CONSTANT, p->status);
        AT(0xc0000301, 1, PLAIN, p->global_ctrl);
        AT(0xc0000302, 1, CLEAR, p->status);
        AT(0xc0011033, 1, CONFIG, p->ibs_ctl);
        AT(0xc0011034, 1, CONSTANT, p->ibs_ip);
        constant = BIT(8); /* IBS_CTL: the firmware has chosen an interrupt vector */
        AT(0xc001103a, 1, CONSTANT, constant);
        return NULL;
    }
    AT(0x0c1, p->general, COUNT32, p->c[i].value);
    AT(0x4c1, p->general, COUNT, p->c[i].value);
    AT(0x186, p->general, CONFIG, p->c[i].select);
    AT(0x309, p->m->fixed, COUNT, p->c[FIXED + i].value);
    AT(0x38d, 1, CONFIG, p->fixed_ctrl);
    AT(0x38e, 1, CONSTANT, p->status);
    AT(0x38f, 1, PLAIN, p->global_ctrl);
    AT(0x390, 1, CLEAR, p->status);
    AT(0x3f1, 1, PLAIN, p->pebs_enable);
    AT(0x3f2, 1, CONFIG, p->pebs_data_cfg);
    AT(0x600, 1, PLAIN, p->ds_area);
    AT(0x329, 1, PLAIN, constant);
    if (p->m->model == 0x1a) {
        AT(0x391, 1, PLAIN, uncore_ctrl);
        AT(0x3b0, 8, COUNT, uncore[i].value);
        AT(0x3c0, 8, CONFIG, uncore[i].select);
    }
    for (int e = 0; e < EXTRAS; e++) {
        AT(extra_msr[e], 1, CONFIG, p->extra[e]);
    }
    *kind = CONSTANT;
    switch (msr) {
    case 0x1a0: /* MISC_ENABLE: a PMU, but no branch trace store */
        constant = X86_CPU(p->cs)->env.msr_ia32_misc_enable | BIT(7) | BIT(11);
        return &constant;
    case 0x345:
        constant = p->m->capabilities;
        return &constant;
    }
    return NULL;
}

static bool answer(CPUState *cs, uint32_t msr)
{
    Pmu *p = pmu_of(cs);
    Kind kind;
    uint64_t *place = locate(p, msr, &kind);

    if (place) {
        charge(cs);
        charge_uncore(p);
        if (msr == 0x329) {
            *place = perf_metrics(p);
        } else if (place == &p->ibs_ctl && !(*place & IBS_VALID)) {
            *place = deposit64(*place, 32, 27, p->c[IBS].value + ibs_period(p) - WRAP);
        }
        X86_CPU(cs)->env.regs[R_EAX] = (uint32_t)*place;
        X86_CPU(cs)->env.regs[R_EDX] = *place >> 32;
    }
    return place;
}

bool x86_pmu_rdmsr(CPUState *cs)
{
    return answer(cs, X86_CPU(cs)->env.regs[R_ECX]);
}

bool x86_pmu_rdpmc(CPUState *cs)
{
    uint32_t n = X86_CPU(cs)->env.regs[R_ECX], i = n & 0xff;
    Pmu *p = pmu_of(cs);

    if (n < p->general) {
        return answer(cs, p->amd ? 0xc0010201 + 2 * n : 0x4c1 + n);
    }
    return n == (BIT(30) | i) ? i < p->m->fixed && answer(cs, 0x309 + i)
                              : n == BIT(29) && answer(cs, 0x329);
}

bool x86_pmu_wrmsr(CPUState *cs, uint32_t msr, uint64_t value)
{
    Pmu *p = pmu_of(cs);
    Kind kind;
    uint64_t *place = locate(p, msr, &kind);

    if (!place || kind == CONSTANT) {
        return false;
    }
    charge(cs);
    charge_uncore(p);
    if (kind == CLEAR) {
        p->status &= ~value;
        p->interrupt &= p->status || p->ibs_ctl & IBS_VALID;
    } else if (msr == 0x329) {
        for (int i = 0; i < 8; i++) {
            p->metric[i] = (double)extract64(value, 8 * i, 8) * p->c[FIXED + 3].value / 255;
        }
    } else if (kind == COUNT || kind == COUNT32) {
        *place = (kind == COUNT ? value : (uint64_t)(int32_t)value) % WRAP;
    } else {
        if (kind == CONFIG && msr_log && *place != value) {
            fprintf(msr_log, "%d %#x %#" PRIx64 "\n", cs->cpu_index, msr, value);
        }
        *place = value;
        if (place == &p->ibs_ctl) {
            p->c[IBS].value = MIN(WRAP - ibs_period(p) + extract64(value, 32, 27), WRAP - 1);
        }
        /* Before Ice Lake the high bits ask for load latency; they are not fixed counters. */
        p->pebs_enable &= p->m->version < 5 ? 0xf : -1;
        reconfigure(p);
    }
    return true;
}
