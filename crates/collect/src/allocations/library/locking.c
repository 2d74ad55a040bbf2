/* `mlockall`, for all but this library's large mappings. The kernel would count them against
 * `ulimit -l` and refuse, or else make them all resident. */
#include "library.h"

#include <fcntl.h>
#include <sys/resource.h>

enum { ON_FAULT = 4, MLOCK_ON_FAULT = 1, OWN_RANGES = 2, ONLY_COUNT = -1 };

/* Locks what lies outside the library's ranges from `first` on, and gives its bytes. */
static uint64_t lock_range(uintptr_t start, uintptr_t end, int first, int flags) {
    if (start >= end) return 0;
    if (first == OWN_RANGES) {
        /* As for `mlockall`, it is no failure if a page cannot be had. */
        if (flags != ONLY_COUNT) SYSTEM_CALL(SYS_mlock2, start, end - start, flags);
        return end - start;
    }
    uintptr_t low = first ? (uintptr_t)ring : (uintptr_t)&marks, high = low + (first ? sizeof *ring : sizeof marks);
    return lock_range(start, end < low ? end : low, first + 1, flags) + lock_range(start > high ? start : high, end, first + 1, flags);
}

/* Gives 0 if the mappings cannot be listed. */
static uint64_t lock_mappings(int flags) {
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), length;
    if (fd < 0) return 0;
    char text[1024];
    uint64_t bytes = 0, start = 0, number = 0;
    int is_in_range = 1;
    while ((length = SYSTEM_CALL(SYS_read, fd, text, sizeof text)) > 0) {
        for (const char *letter = text; letter < text + length; letter++) {
            if (*letter == '\n') is_in_range = 1, number = 0;
            else if (!is_in_range) continue;
            else if (*letter == '-') start = number, number = 0;
            else if (*letter != ' ') number = 16 * number + (*letter <= '9' ? *letter - '0' : *letter - 'a' + 10);
            /* `[vsyscall]` is the kernel's. */
            else is_in_range = 0, bytes += start >> 63 ? 0 : lock_range(start, number, 0, flags);
        }
    }
    SYSTEM_CALL(SYS_close, fd);
    return bytes;
}

static int lock_all(int flags, int had_future) {
    int is_current = (flags & ~(MCL_FUTURE | ON_FAULT)) == MCL_CURRENT;
    /* A sanitizer's does nothing, since its mappings are vast. */
    int is_libcs = is_next_in("mlockall", "libc.") || is_next_in("mlockall", "ld-musl");
    uint64_t bytes = is_current && is_libcs && ring && may_call(ANY_OTHER) ? lock_mappings(ONLY_COUNT) : 0;
    if (!bytes) return next.mlockall(flags);
    struct rlimit limit = {0, 0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    if (bytes > limit.rlim_cur) {
        /* Only the kernel knows whether the program may pass the limit. */
        if (next.mlockall(flags | ON_FAULT)) return -1;
        SYSTEM_CALL(SYS_munlock, ring, sizeof *ring);
        SYSTEM_CALL(SYS_munlock, &marks, sizeof marks);
    } else if (had_future && !(flags & MCL_FUTURE)) {
        SYSTEM_CALL(SYS_munlockall);
    }
    /* This leaves the mappings as they are. It comes first, so that none made meanwhile is missed. */
    if (flags & MCL_FUTURE && next.mlockall(flags & ~MCL_CURRENT)) return -1;
    lock_mappings(flags & ON_FAULT ? MLOCK_ON_FAULT : 0);
    return 0;
}

EXPORT int mlockall(int flags) {
    static int has_future;
    start_once();
    int outcome = lock_all(flags, LOAD(&has_future));
    if (!outcome) STORE(&has_future, flags & MCL_FUTURE);
    return outcome;
}
