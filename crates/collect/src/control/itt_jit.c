/* The collector that Intel's jitprofiling loads into a program. It writes the code that the program
 * announces to a jitdump in memory, which pitot reads as it does any other. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLING_ON = 1, LOADED = 13, LOADED_V2 = 21, LOADED_V3 = 22 };
enum { MAGIC = 0x4a695444, CODE_LOAD = 0, DEBUG_INFO = 2, MAX_LINES = 1 << 20 };

/* What all three versions of the event start with. */
struct method {
    unsigned id;
    const char *name;
    void *address;
    unsigned size, line_count;
    const struct { unsigned end, line; } *lines;
    /* The first version has a class's number before these. */
    const char *class_and_file[3];
};

/* The id of the process that made the dump, and its descriptor. A child makes its own. */
static uint64_t dump;

static int open_dump(uint32_t pid) {
    uint32_t header[10] = {MAGIC, 1, sizeof header, 0, 0, pid}, found[10];
    uint64_t known = __atomic_load_n(&dump, __ATOMIC_ACQUIRE);
    if (known >> 32 != pid) {
        char name[32];
        snprintf(name, sizeof name, "jit-%u.dump", pid);
        int fd = syscall(SYS_memfd_create, name, MFD_CLOEXEC);
        if (fd < 0) return -1;
        if (write(fd, header, sizeof header) == sizeof header &&
            __atomic_compare_exchange_n(&dump, &known, (uint64_t)pid << 32 | fd, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            /* The kernel tells pitot of executable mappings. */
            mmap(NULL, sizeof header, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
            return fd;
        }
        close(fd);
        if (known >> 32 != pid) return -1;
    }
    /* The program may have closed the descriptor, and opened a file of its own under its number. */
    int fd = (uint32_t)known;
    return pread(fd, found, sizeof found, 0) == sizeof found && !memcmp(found, header, sizeof found) ? fd : -1;
}

static char *put(char *to, const void *bytes, size_t size) { return (char *)memcpy(to, bytes, size) + size; }

#define PUT(to, ...) put(to, (uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})

static int announce(const struct method *method, const char *file) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time = now.tv_sec * 1000000000ull + now.tv_nsec, start = (uintptr_t)method->address, pid = getpid();
    uint64_t count = file && method->lines && method->line_count <= MAX_LINES ? method->line_count : 0;
    /* Only the first line names the file. */
    uint64_t lines_size = count ? 32 + 18 * count - 1 + strlen(file) : 0, load_size = 56 + strlen(method->name) + 1;
    int fd = open_dump(pid);
    char *records = fd < 0 ? NULL : malloc(lines_size + load_size), *end = records;
    if (!records) return 0;
    if (count) end = PUT(end, lines_size << 32 | DEBUG_INFO, time, start, count);
    for (uint64_t i = 0; i < count; i++) {
        end = PUT(end, start + (i ? method->lines[i - 1].end : 0), method->lines[i].line);
        end = i ? put(end, "\xff", 2) : put(end, file, strlen(file) + 1);
    }
    /* pitot reads the code itself, which need not be readable yet. */
    end = PUT(end, load_size << 32 | CODE_LOAD, time, pid, start, start, method->size, method->id);
    end = put(end, method->name, strlen(method->name) + 1);
    int is_written = write(fd, records, end - records) == end - records;
    free(records);
    return is_written;
}

unsigned Initialize(void) { return SAMPLING_ON; }

/* An inlined method's time goes to its holder. Code that is unloaded stands until it is replaced. */
unsigned NotifyEvent(unsigned event, const struct method *method) {
    if (event != LOADED && event != LOADED_V2 && event != LOADED_V3) return 1;
    if (!method || !method->name) return 0;
    int programs_errno = errno, is_written = announce(method, method->class_and_file[event == LOADED ? 2 : 1]);
    errno = programs_errno;
    return is_written;
}
