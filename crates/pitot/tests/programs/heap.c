// Allocates in known ways. A function that is named after its bytes allocates just so many.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <ucontext.h>
#endif

#define APART __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d fails\n", __LINE__), _exit(1)))
// clang takes malloc to leave it alone.
#define ERRNO (*(volatile int *)&errno)
enum { KIB = 1 << 10, MIB = 1 << 20 };

// Keeps the compiler from leaving the call out, or making it a jump.
static void *used(void *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    CHECK(block && block != MAP_FAILED);
    return block;
}

static void *map(size_t size, int protection) { return used(mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }
static void succeeds(pid_t child) { int status; CHECK(waitpid(child, &status, 0) == child && status == 0); }

APART void *malloc_1001(void) { return used(malloc(1001)); }
APART void *calloc_1002(void) { return used(calloc(2, 501)); }
APART void *realloc_1003(void *old) { return used(realloc(old, 1003)); }
APART void *memalign_1004(void) { return used(memalign(64, 1004)); }
APART void *posix_memalign_1005(void) { void *block; CHECK(!posix_memalign(&block, 64, 1005)); return used(block); }
APART void *aligned_alloc_1024(void) { return used(aligned_alloc(64, 1024)); }
APART void *strdup_1006(void) { char text[1006] = ""; return used(strdup(used(memset(text, 'x', 1005)))); }
APART void *large_5000000(void) { return used(malloc(5000000)); }
APART void *mmap_4194304(void) { return used(mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }
APART void *mremap_8388608(void *old) { return used(mremap(old, 4 * MIB, 8 * MIB, MREMAP_MAYMOVE)); }
APART void *reserve_0(void) { return used(mmap(NULL, 64 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }
APART void fail_0(void) { volatile size_t size = -4096; ERRNO = 0; void *volatile none = malloc(size); CHECK(!none && ERRNO == ENOMEM); }
APART void *thread_1007(void *unused) { (void)unused; return used(malloc(1007)); }
APART void handler_1008(int signal) { (void)signal; free(used(malloc(1008))); }
APART void fork_1009(void) { free(used(malloc(1009))); }
APART void *vfork_1010(void) { return used(malloc(1010)); }
APART void exec_1011(void) { free(used(malloc(1011))); }
APART void *last_1000000(void) { return used(malloc(1000000)); }

// Its stack is twice what the kernel would copy.
APART void *deep_1012(int depth) {
    char frame[KIB];
    used(frame);
    return used(depth ? deep_1012(depth - 1) : malloc(1012));
}

static void exact(char *self) {
    for (int fd = 3; fd < 1024; fd++) close(fd);
    pid_t child = fork();
    if (!child) {
        fork_1009();
        execl(self, self, "exec", NULL);
        _exit(1);
    }
    succeeds(child);
    static void *volatile shared;
    if (!(child = vfork())) {
        shared = vfork_1010();
        _exit(0);
    }
    succeeds(child);
    pthread_t thread;
    void *of_thread;
    CHECK(!pthread_create(&thread, NULL, thread_1007, NULL) && !pthread_join(thread, &of_thread));
    free(of_thread);
    signal(SIGUSR1, handler_1008);
    raise(SIGUSR1);
    ERRNO = EDOM;
    void *kept[] = {realloc_1003(malloc_1001()), calloc_1002(), memalign_1004(), posix_memalign_1005(), aligned_alloc_1024()};
    CHECK(ERRNO == EDOM);
    free(strdup_1006());
    free(deep_1012(128));
    free(large_5000000());
    reserve_0();
    fail_0();
    // A quarter of it makes way for the block that brings the peak.
    CHECK(!munmap((char *)mremap_8388608(mmap_4194304()) + MIB, 2 * MIB));
    void *last[] = {last_1000000(), last_1000000(), last_1000000()};
    for (int index = 0; index < 3; index++) free(last[index]);
    for (int index = 0; index < 5; index++) free(kept[index]);
    free(shared);
    puts("done");
}

APART void *held(void) { return used(malloc(200)); }
APART void sixty(void) { free(used(malloc(600))); }
APART void thirty(void) { free(used(malloc(300))); }
APART void ten(void) { free(used(malloc(100))); }

static void churn(int rounds) {
    while (rounds--) sixty(), thirty(), ten();
}

static void busy(void) {
    for (int block = 0; block < 100000; block++) held();
    churn(300000);
    // For a reading of its memory.
    usleep(100000);
}

// One block of many like it stays.
APART void *either(void) { return used(malloc(30000000)); }
APART void passing(void) { free(either()); }
APART void *kept_30000000(void) { return used(either()); }

static void brief(void) {
    for (int round = 0; round < 12000; round++) passing();
    kept_30000000(), last_1000000();
}

// Prints whether it could lock its memory. A locked page cannot be dropped.
static void lock(void) {
    void *before = map(64 * KIB, PROT_READ | PROT_WRITE);
    if (mlockall(MCL_CURRENT | MCL_FUTURE)) return (void)puts("refused");
    CHECK(madvise(before, 64 * KIB, MADV_DONTNEED) && madvise(map(64 * KIB, PROT_READ), 64 * KIB, MADV_DONTNEED));
    free(malloc_1001());
    long pages;
    CHECK(fscanf(used(fopen("/proc/self/statm", "r")), "%*d %ld", &pages) == 1 && pages * getpagesize() < 16 * MIB);
    puts("locked");
}

static void *slots[256];
static int is_over;

static void map_in_handler(int signal) {
    (void)signal;
    int saved = errno;
    CHECK(!munmap(map(64 * KIB, PROT_READ | PROT_WRITE), 64 * KIB));
    errno = saved;
}

// Each block is full of its own size, and is freed by whichever thread takes its slot next.
static void *trade(void *seed) {
    unsigned state = (size_t)seed;
    for (int round = 0; round < 2000; round++) {
        size_t count = 1 + rand_r(&state) % (round % 100 ? 64 : 20000), *block = used(malloc(8 * count));
        for (size_t index = 0; index < count; index++) block[index] = count;
        size_t *old = __atomic_exchange_n(&slots[rand_r(&state) % 256], block, __ATOMIC_ACQ_REL);
        if (old) CHECK(old[old[0] - 1] == old[0]);
        free(old);
    }
    return NULL;
}

static void *start_threads(void *unused) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 * KIB);
    for (size_t seed = 0; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); seed++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, &small, trade, (void *)seed) && !pthread_join(thread, NULL));
    }
    return unused;
}

// Forks, and is killed, while other threads and signal handlers are in the library.
static void crowd(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = map_in_handler, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    pthread_t threads[2];
    for (int index = 0; index < 2; index++) CHECK(!pthread_create(&threads[index], NULL, start_threads, NULL));
    for (size_t round = 0; round < 10; round++) {
        pid_t child = fork();
        if (!child) {
            do trade((void *)round);
            while (round % 2);
            _exit(0);
        }
        trade((void *)round);
        if (round % 2) CHECK(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
        else succeeds(child);
    }
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
}

#ifdef __GLIBC__
APART void coroutine_1013(void) { free(used(malloc(1013))); }
APART void carved_1014(void) { free(used(malloc(1014))); }
APART void covered_1016(void) { free(used(malloc(1016))); }
APART void array_1017(void) { free(used(reallocarray(NULL, 9, 113))); }
APART void pages_1018(void) { free(used(pvalloc(1018))); }
APART void sandboxed_1015(void) { free(used(malloc(1015))); }
APART void guarded_twice(void) { free(used(malloc(1019))); }
APART void filtered_thread_1020(void) { free(used(malloc(1020))); }
APART void filtered_child_1021(void) { free(used(malloc(1021))); }
APART void filtered_2097152(void) { used(malloc(2 * MIB)); }

// Past libc, and so past the library.
static long raw_call(long number, long a, long b, long c, long d) {
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = 0;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8) : "rcx", "r11", "memory");
    return number;
#else
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = 0, x8 __asm__("x8") = number;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x8) : "memory");
    return x0;
#endif
}

static void *make_guard(void *pages) {
    CHECK(!raw_call(SYS_mprotect, (long)pages, 64 * KIB, PROT_NONE, 0));
    return NULL;
}

// Another thread puts a guard in this one's frame.
APART void *guard_frame(void *unused) {
    char room[128 * KIB], *pages = (char *)((size_t)used(room) / (64 * KIB) * (64 * KIB) + 64 * KIB);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, make_guard, pages) && !pthread_join(thread, NULL));
    guarded_twice();
    CHECK(!mprotect(pages, 64 * KIB, PROT_READ | PROT_WRITE));
    return unused;
}

// The stack ends at a page that cannot be read.
static void run_on(char *stack, void (*function)(void)) {
    static ucontext_t own, other;
    if (function == covered_1016) used(mmap(stack + 64 * KIB, 64 * KIB, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    else CHECK(!mprotect(stack + 64 * KIB, 64 * KIB, PROT_NONE));
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 64 * KIB};
    other.uc_link = &own;
    makecontext(&other, function, 0);
    swapcontext(&own, &other);
    CHECK(!mprotect(stack + 64 * KIB, 64 * KIB, PROT_READ | PROT_WRITE));
}

APART void *carve(void *function) {
    char room[192 * KIB];
    run_on((char *)((size_t)used(room) / (64 * KIB) * (64 * KIB) + 64 * KIB), function);
    return NULL;
}

enum way { BY_PRCTL, BY_SYSCALL, UNSEEN };

static void forbid(int call, enum way way) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    CHECK(!raw_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0));
    if (way == BY_PRCTL) CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    if (way == BY_SYSCALL) CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
    if (way == UNSEEN) CHECK(!raw_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter, 0));
}

static void *filtered_thread(void *unused) { return filtered_thread_1020(), unused; }

static void filters(void) {
    mallopt(M_ARENA_MAX, 1), mallopt(M_MMAP_MAX, 0);
    forbid(SYS_gettid, UNSEEN), forbid(SYS_getpid, UNSEEN), forbid(SYS_munmap, UNSEEN);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, filtered_thread, NULL) && !pthread_join(thread, NULL));
    forbid(SYS_mmap, UNSEEN);
    // The heap moves on to addresses that have no marks yet.
    CHECK(sbrk(256 * MIB) != (void *)-1);
    filtered_2097152();
    pid_t child = fork();
    if (!child) filtered_child_1021(), _exit(0);
    succeeds(child);
    // The first leaves the stacks whole.
    forbid(SYS_process_vm_readv, BY_SYSCALL);
    free(deep_1012(8));
    forbid(SYS_futex, BY_SYSCALL);
    free(deep_1012(9));
}

APART void stacks(char *self) {
    char *mapped = map(128 * KIB, PROT_READ | PROT_WRITE);
    run_on(mapped, coroutine_1013);
    carve(covered_1016);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, carve, carved_1014) && !pthread_join(thread, NULL));
    guard_frame(NULL);
    CHECK(!pthread_create(&thread, NULL, guard_frame, NULL) && !pthread_join(thread, NULL));
    array_1017(), pages_1018();
    forbid(SYS_process_vm_readv, BY_PRCTL);
    run_on(mapped, sandboxed_1015);
    forbid(SYS_readlinkat, BY_PRCTL);
    execl(self, self, "exec", NULL);
}
#endif

static void await_reader(pid_t pitot, const char *status) {
    char command[200];
    sprintf(command, "until grep -A2 pitot-heap /proc/%d/task/*/status | grep -q %s; do sleep 0.01; done", pitot, status);
    CHECK(!system(command));
}

// More releases than the ring holds.
static void flood(void) {
    void *start = map(4 * KIB, PROT_NONE);
    for (int round = 0; round < 300000; round++) munmap(start, 4 * KIB);
    churn(10000);
}

int main(int count, char **arguments) {
    const char *mode = arguments[1];
    pid_t pitot = getppid();
    if (!strcmp(mode, "exact")) exact(arguments[0]);
    if (!strcmp(mode, "exec")) exec_1011();
    if (!strcmp(mode, "busy")) busy();
    if (!strcmp(mode, "brief")) brief();
    if (!strcmp(mode, "half-deep")) {
        free(deep_1012(8));
        for (int block = 0; block < 11; block++) free(used(malloc(92)));
    }
    if (!strcmp(mode, "lock")) lock();
    if (!strcmp(mode, "churn")) churn(atoi(arguments[2]));
    if (!strcmp(mode, "crowd")) crowd();
#ifdef __GLIBC__
    if (!strcmp(mode, "stacks")) stacks(arguments[0]);
    if (!strcmp(mode, "filters")) filters();
#endif
    if (!strcmp(mode, "plugin")) {
        void *plugin = used(dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL));
        CHECK(!((int (*)(void))used(dlsym(plugin, "main")))() && !dlclose(plugin));
    }
    if (!strcmp(mode, "window")) {
        void *early = large_5000000();
        CHECK(!system("\"$PITOT\" control resume >/dev/null"));
        free(last_1000000());
        free(early);
    }
    if (!strcmp(mode, "stop-pitot")) {
        await_reader(pitot, "Name:");
        kill(pitot, SIGSTOP);
        await_reader(pitot, "State:.T");
        flood();
        kill(pitot, SIGCONT);
    }
    if (!strcmp(mode, "kill-pitot")) {
        const char *preload = getenv("LD_PRELOAD");
        free(large_5000000());
        CHECK(!unsetenv("LD_PRELOAD") && !system("until \"$PITOT\" report --event peak-bytes 2>&1 | grep -q large_; do sleep 0.05; done"));
        CHECK(!setenv("LD_PRELOAD", preload, 1));
        kill(pitot, SIGKILL);
        while (getppid() == pitot) usleep(1000);
        flood();
        execl(arguments[0], arguments[0], "exact", NULL);
    }
    return count < 2;
}
