/* The memory that all the program's processes share with pitot. A writer takes the next index and
 * fills that event, or gives up if there is no room. Nothing read from here is trusted as an index. */
#include "library.h"

#include <fcntl.h>
#include <pthread.h>
#include <time.h>

struct ring *ring;

static int has_opened, has_stopped;
static int (*read_clock)(clockid_t, struct timespec *);
static int (*clock_of_thread)(pthread_t, clockid_t *);
/* In a page that a fork clears, so that the child asks for its ids again. */
static uint32_t *known_pid;

/* Not by libc, whose clock another preloaded library may fake. */
uint64_t now(void) {
    struct timespec time = {0, 0};
    if (read_clock) read_clock(CLOCK_MONOTONIC, &time);
    else SYSTEM_CALL(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

/* As libc knows it, or 0. A thread's clock is named after it. */
static uint32_t own_tid(void) {
    clockid_t clock;
    return clock_of_thread && !clock_of_thread(pthread_self(), &clock) ? ~clock >> 3 : 0;
}

/* The process and the thread, or 0. The child of a `vfork` uses its parent's heap, and so its ids. */
uint64_t own_ids(void) {
    uint64_t pid = LOAD(known_pid);
    if (pid && thread.ids >> 32 == pid) return thread.ids;
    /* A thread that had other ids has forked, and leads the child. After a raw `clone`, libc does
     * not know that. */
    uint32_t tid = own_tid(), has_forked = thread.ids != 0;
    if (!pid) {
        if (has_forked && tid && tid != thread.libc_tid) pid = tid;
        else if (may_call(ASK_IDS)) pid = SYSTEM_CALL(SYS_getpid), has_forked |= SYSTEM_CALL(SYS_gettid) != tid;
        else return 0;
        STORE(known_pid, pid);
    }
    thread.libc_tid = tid;
    return thread.ids = pid << 32 | (has_forked || !tid ? pid : tid);
}

static int put(int64_t room, uint64_t time, uint64_t what, void *address, uint64_t size, uint64_t choice, uintptr_t caller) {
    uint64_t words[7] = {time, own_ids(), what, (uintptr_t)address, size, choice, caller};
    uint64_t index = LOAD(&ring->event_head);
    do {
        if ((int64_t)(index - LOAD(&ring->event_tail)) >= room) return 0;
    } while (!SWAP(&ring->event_head, &index, index + 1));
    uint64_t *event = ring->events[index % EVENTS], check = index + 1;
    map_around(event);
    for (int word = 0; word < 7; word++) {
        STORE(event + word, words[word]);
        check = (check ^ check >> 32) * 0x9e3779b97f4a7c15 + words[word];
    }
    __atomic_store_n(event + 7, check, __ATOMIC_RELEASE);
    return 1;
}

int is_reporting(void) { return ring && !LOAD(&has_stopped) && LOAD(&ring->is_recording); }

void stop_reporting(void) {
    /* From here on its blocks are freed unseen. */
    if (is_reporting()) ADD(&ring->lost_frees, 1);
    STORE(&has_stopped, 1);
}

/* Half of the ring is kept for releases: a block whose release is lost would stay for ever. */
void report_allocation(uint64_t time, void *block, uint64_t size, struct choice choice, uintptr_t caller, struct copy copy) {
    uint64_t what = ALLOCATED | copy.is_cut << 3 | copy.words << 4 | copy.position << 20;
    uint64_t how = choice.weight | (uint64_t)choice.group << 48 | (uint64_t)choice.usual_bits << 56;
    if (mark(block) && put(EVENTS / 2, time, what, block, size, how, caller)) return;
    unmark(block);
    ADD(&ring->lost_allocations, 1);
}

void report_release(enum kind kind, void *start, uint64_t size) {
    if (is_reporting() && !put(EVENTS, now(), kind, start, size, 0, 0)) ADD(&ring->lost_frees, 1);
}

/* Seccomp's mode plus its number of filters. It is read with calls that the loader has made too. */
static long seccomp_level(const char *status) {
    static const char KEY[] = "\nSeccomp";
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, status, O_RDONLY | O_CLOEXEC), length, level = 0, number = 0;
    if (fd < 0) return 0;
    char text[1024];
    size_t matched = 0;
    while ((length = SYSTEM_CALL(SYS_read, fd, text, sizeof text)) > 0) {
        for (const char *next = text; next < text + length; next++) {
            if (*next == '\n') level += number, number = 0, matched = 1;
            else if (KEY[matched]) matched = *next == KEY[matched] ? matched + 1 : 0;
            else if (*next >= '0' && *next <= '9') number = 10 * number + *next - '0';
        }
    }
    SYSTEM_CALL(SYS_close, fd);
    return level;
}

/* A filter that was added before an `exec` may kill for any call that this library needs. */
static int has_more_filters_than_pitot(const char *descriptor) {
    char path[64];
    size_t length = 0;
    for (; length < sizeof path - sizeof "/status" && *descriptor && !after(descriptor, "/fd/"); length++) path[length] = *descriptor++;
    for (const char *name = "/status"; (path[length++] = *name++);) {}
    long own = seccomp_level("/proc/self/status");
    return own && own > seccomp_level(path);
}

/* The variable has the path of pitot's descriptor, a space, and what that must link to. pitot may
 * have ended, and its id be another process's. */
static struct ring *map_ring(const char *variable) {
    char path[64], link[128];
    size_t length = 0;
    for (; length < sizeof path - 1 && *variable && *variable != ' '; length++) path[length] = *variable++;
    path[length] = 0;
    long linked = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, path, link, sizeof link - 1);
    if (linked < 0 || *variable != ' ') return NULL;
    link[linked] = 0;
    if (!after(link, variable + 1)) return NULL;
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), mapped = -1;
    if (fd < 0) return NULL;
    if (SYSTEM_CALL(SYS_lseek, fd, 0, SEEK_END) == sizeof *ring)
        mapped = SYSTEM_CALL(SYS_mmap, 0, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    SYSTEM_CALL(SYS_close, fd);
    return mapped < 0 ? NULL : (struct ring *)mapped;
}

/* The loader may allocate before there is an environment, so this is tried until there is one. */
void open_ring(void) {
    if (has_opened || !environ) return;
    has_opened = 1;
    const char *variable = NULL;
    for (char **next = environ; *next && !variable; next++) variable = after(*next, "PITOT_ALLOCATIONS=");
    struct ring *shared = variable && !has_more_filters_than_pitot(variable) ? map_ring(variable) : NULL;
    if (!shared) return;
    SYSTEM_CALL(SYS_madvise, shared, sizeof *shared, MADV_DONTDUMP);
    long page = SYSTEM_CALL(SYS_mmap, 0, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page < 0 || SYSTEM_CALL(SYS_madvise, page, 1, MADV_WIPEONFORK)) return;
    known_pid = (uint32_t *)page;
    *known_pid = SYSTEM_CALL(SYS_getpid);
#if defined(__x86_64__)
    read_clock = any_function("__vdso_clock_gettime");
#else
    read_clock = any_function("__kernel_clock_gettime");
#endif
    clock_of_thread = next_function("pthread_getcpuclockid");
    if (SYSTEM_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS)) forbid(ANY_OTHER);
    prepare_marks();
    find_main_stack();
    ring = shared;
    if (is_reporting()) put(EVENTS, now(), is_defined_earlier("malloc") ? STARTED_BEHIND_ANOTHER : STARTED, NULL, 0, 0, 0);
}
