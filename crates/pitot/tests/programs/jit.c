// A JIT in miniature. It runs "first" for 0.3 s, then "second" at the same address for 0.6 s.
//
// usage: jit map|dump [buffered] [foreign] [private] [leftover] [damaged] [cut|cut-early] [silent] [LIBRARY.so]
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef uint64_t code_t(uint64_t rounds);

// Has a frame and no frame pointer, so that only its instructions show where its caller is.
__attribute__((section("pattern"), used, no_stack_protector)) static uint64_t original(uint64_t rounds) {
    volatile uint64_t cells[64];
    cells[0] = 3;
    for (uint64_t i = 1; i < rounds; i++) cells[i % 64] = cells[(i - 1) % 64] * i;
    return cells[1];
}
extern char __start_pattern[], __stop_pattern[];

static FILE *file;
static int is_dump, is_silent;

static uint64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void announce(const char *name, char *code, uint64_t size) {
    if (is_silent) return;
    if (!is_dump) {
        fprintf(file, "%lx %lx %s\n", (unsigned long)code, (unsigned long)size, name);
        return;
    }
    uint64_t length = 56 + strlen(name) + 1 + size, time = now(CLOCK_MONOTONIC);
    uint64_t load[] = {length << 32, time, getpid(), (uint64_t)code, (uint64_t)code, size, time};
    fwrite(load, sizeof load, 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, size, 1, file);
}

#define RUNNER(name, end_ns)                                        \
    __attribute__((noinline)) void name(code_t *code) {             \
        while (now(CLOCK_THREAD_CPUTIME_ID) < end_ns) code(500000); \
    }
RUNNER(run_first, 300000000)
RUNNER(run_second, 900000000)

int main(int count, char **words) {
    int is_buffered = 0, is_foreign = 0, is_leftover = 0, is_damaged = 0, is_cut = 0, is_cut_early = 0;
    for (int i = 1; i < count; i++) {
        is_dump |= !strcmp(words[i], "dump");
        is_buffered |= !strcmp(words[i], "buffered");
        is_foreign |= !strcmp(words[i], "foreign");
        is_leftover |= !strcmp(words[i], "leftover");
        is_damaged |= !strcmp(words[i], "damaged");
        is_cut |= !strcmp(words[i], "cut");
        is_cut_early |= !strcmp(words[i], "cut-early");
        is_silent |= !strcmp(words[i], "silent");
        if (!strcmp(words[i], "private")) prctl(PR_SET_DUMPABLE, 0);
        if (strstr(words[i], ".so") && !dlopen(words[i], RTLD_NOW)) return 1;
    }
    char path[64];
    sprintf(path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    if (!(file = fopen(path, "w+")) || (is_foreign && fchown(fileno(file), 54321, 54321))) return 1;
    puts(path);
    if (is_dump) {
        uint64_t header[] = {1ull << 32 | 0x4a695444, 40, (uint64_t)getpid() << 32, 0, 0};
        fwrite(header, sizeof header, 1, file);
    }
    uint64_t size = __stop_pattern - __start_pattern;
    char *code = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, __start_pattern, size);
    __builtin___clear_cache(code, code + size);

    announce(is_leftover ? "earlier" : "first", code, size);
    // As if a process with the same id had written that a minute ago.
    if (is_leftover) {
        struct timespec then = {time(0) - 60, 0};
        fflush(file);
        futimens(fileno(file), (struct timespec[]){then, then});
    }
    if (is_dump) mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
    mprotect(code, size, PROT_READ | PROT_EXEC);
    if (!is_buffered) fflush(file);
    run_first((code_t *)code);
    // Too long for a line, and too short for a record.
    for (int i = 0; is_damaged && i < 3 << 20; i++) putc(0, file);
    if (is_cut_early) code = memcpy(mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), code, size);
    if (is_cut || is_cut_early) {
        // The record lacks the end of its code, or of its name.
        FILE *real = file;
        char record[4096];
        file = fmemopen(record, sizeof record, "w");
        announce("second", code, size);
        fflush(file);
        fwrite(record, is_cut ? ftell(file) - 3 : 58, 1, real);
        file = real;
    } else {
        announce("second", code, size);
    }
    if (!is_buffered) fflush(file);
    run_second((code_t *)code);
}
