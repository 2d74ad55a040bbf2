/* Preloaded into pitot. Its FAULT_AT'th change to a result fails in the way that FAULT names:
 * `once`, `forever`, or `fatal`, which writes half and kills pitot. Leaves a file called `hit`.
 * With `slow`, the thread that writes the samples waits until there is a file called `ended`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_int changes;

static int is(const char *fault) { return !strcmp(getenv("FAULT"), fault); }

static int strikes(const char *path) {
    if (!strstr(path, "/part-")) return 0;
    if (is("slow")) {
        char thread[16] = "";
        prctl(PR_GET_NAME, thread);
        while (!strcmp(thread, "pitot-write") && access("ended", F_OK)) usleep(10000);
        return 0;
    }
    int change = ++changes, at = atoi(getenv("FAULT_AT"));
    if (change == at) close(creat("hit", 0666));
    return change == at || (change > at && is("forever"));
}

static int strikes_file(int fd) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strikes(path);
}

static int fail(void) {
    if (is("fatal")) raise(SIGKILL);
    errno = EIO;
    return -1;
}

ssize_t write(int fd, const void *bytes, size_t size) {
    if (!strikes_file(fd)) return REAL(write)(fd, bytes, size);
    REAL(write)(fd, bytes, size / 2);
    return fail();
}

int ftruncate64(int fd, off64_t size) { return strikes_file(fd) ? fail() : REAL(ftruncate64)(fd, size); }
int fsync(int fd) { return strikes_file(fd) ? fail() : REAL(fsync)(fd); }
int fdatasync(int fd) { return strikes_file(fd) ? fail() : REAL(fdatasync)(fd); }
int rename(const char *from, const char *to) { return strikes(to) ? fail() : REAL(rename)(from, to); }
