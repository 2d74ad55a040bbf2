/* Waits in known ways, and prints as JSON the seconds that it measured in each function.
 *
 * Usage: waits kinds | lengths SECONDS | locks SECONDS | convoy SECONDS | crowd SECONDS
 *              | pool THREADS SECONDS | idle THREADS SECONDS | spawns | requests COUNT | fiber | frames
 *              | private SECONDS | volley SECONDS WORK_US */
#include "timed.h"
#include <alloca.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define PAUSE_US 100000

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* A call that fails, as with EINTR, fails the program. */
#define CHECK(call) if ((call) < 0) perror(#call), exit(1)
#define TIMED(name, body) \
    static double in_##name; \
    KEEP void name(void) { \
        double start = now(); \
        body; \
        in_##name += now() - start; \
    }
#define SHOW(name) printf("\"%s\": %f, ", #name, in_##name)

static double seconds;
static pthread_t start_thread(void *(*routine)(void *)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, NULL)) exit(2);
    return thread;
}

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int to_wake, descriptor, held_file;
static char byte;
/* A look at a socket reads the kernel's tables, which is slow. */
static void *write_late(void *unused) {
    usleep(3 * PAUSE_US);
    CHECK(write(to_wake, "x", 1));
    return unused;
}
static void *unlock_file_late(void *unused) {
    usleep(PAUSE_US);
    close(held_file);
    return unused;
}
static void *nap(void *unused) {
    pthread_setname_np(pthread_self(), "napper");
    usleep(PAUSE_US);
    return unused;
}
TIMED(on_sleep, CHECK(usleep(PAUSE_US)))
TIMED(on_pipe, CHECK(read(descriptor, &byte, 1)))
TIMED(on_fifo, CHECK(read(descriptor, &byte, 1)))
TIMED(on_socket, CHECK(read(descriptor, &byte, 1)))
TIMED(on_poll, CHECK(poll(&(struct pollfd){descriptor, POLLIN}, 1, PAUSE_US / 1000)))
TIMED(on_epoll, CHECK(epoll_wait(descriptor, &(struct epoll_event){0}, 1, PAUSE_US / 1000)))
TIMED(on_empty_poll, CHECK(poll(NULL, 0, PAUSE_US / 1000)))
TIMED(on_file_lock, CHECK(flock(descriptor, LOCK_EX)))
TIMED(on_child, CHECK(wait(NULL)))
TIMED(on_vfork, if (vfork() == 0) (usleep(PAUSE_US), _exit(0)))
KEEP void on_heap_lock(void) {
    sem_t *never_posted = malloc(sizeof(sem_t));
    struct timespec deadline;
    sem_init(never_posted, 0, 0), clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 1, sem_timedwait(never_posted, &deadline);
}
TIMED(on_thread, pthread_join(start_thread(nap), NULL))

KEEP void kinds(void) {
    on_sleep();
    on_empty_poll();
    on_thread();

    int ends[2];
    CHECK(pipe(ends));
    descriptor = ends[0], to_wake = ends[1], start_thread(write_late), on_pipe();
    CHECK(mkfifo("fifo", 0600));
    descriptor = to_wake = open("fifo", O_RDWR), start_thread(write_late), on_fifo();

    held_file = open("held", O_CREAT | O_RDWR, 0600), descriptor = open("held", O_RDWR);
    CHECK(flock(held_file, LOCK_EX));
    start_thread(unlock_file_late), on_file_lock();

    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof address));
    CHECK(listen(listener, 1));
    CHECK(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}));
    CHECK(connect(client, (void *)&address, sizeof address));
    descriptor = client, to_wake = accept(listener, NULL, NULL), start_thread(write_late);
    on_socket();
    on_poll();
    descriptor = epoll_create1(0);
    CHECK(epoll_ctl(descriptor, EPOLL_CTL_ADD, client, &(struct epoll_event){EPOLLIN}));
    CHECK(epoll_ctl(descriptor, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN}));
    on_epoll();
    printf("\"port\": %d, ", ntohs(address.sin_port));

    fflush(stdout);
    if (fork() == 0) usleep(PAUSE_US / 5), execlp("sleep", "sleep", "0.05", NULL), _exit(1);
    on_child();
}

/* A brief sleep that a stall has drawn out may get no look, and has no like to stand for it. */
static double in_stalls;
static void doze(int us) {
    double due = now() + us / 1e6;
    CHECK(usleep(us));
    if (now() > due + 0.005) in_stalls += now() - due;
}
TIMED(tiny_waits, for (int i = 0; i < 40; i++) doze(50))
TIMED(short_waits, for (int i = 0; i < 8; i++) doze(700))
TIMED(longer_wait, doze(5000))
TIMED(long_wait, CHECK(usleep(seconds * 2.5e5)))
KEEP void lengths(void) {
    for (double end = now() + 0.75 * seconds; now() < end;) tiny_waits(), short_waits(), longer_wait();
    long_wait();
    SHOW(tiny_waits), SHOW(short_waits), SHOW(longer_wait), SHOW(long_wait), SHOW(stalls);
}

/* The kernel's own account of the calling thread. */
static double queued_seconds(void) {
    double running, queued;
    FILE *account = fopen("/proc/thread-self/schedstat", "r");
    if (!account || fscanf(account, "%lf %lf", &running, &queued) != 2) exit(3);
    fclose(account);
    return queued / 1e9;
}

static double off_cpu(void) { return now() - cpu_seconds(); }

/* Only the requests that got a CPU at once count: in the others, a brief wait with a long queue
 * looks like a long wait. Their threads are named "prompt1", after 400 "prompt0" to be seen first. */
static int served = -400;
static double in_early_in_request, in_late_in_request;
KEEP void early_in_request(void) { CHECK(usleep(600)); }
KEEP void late_in_request(void) { CHECK(usleep(1200)); }
static void *serve(void *unused) {
    double queued = queued_seconds(), start = off_cpu();
    early_in_request();
    double middle = off_cpu();
    late_in_request();
    double end = off_cpu();
    if (queued_seconds() < queued + 200e-6 && end < start + 0.003) {
        pthread_setname_np(pthread_self(), served < 0 ? "prompt0" : "prompt1");
        if (served++ >= 0) in_early_in_request += middle - start, in_late_in_request += end - middle;
    }
    return unused;
}
KEEP void requests(int count) {
    for (double end = now() + 120; served < count && now() < end;) pthread_join(start_thread(serve), NULL);
    SHOW(early_in_request), SHOW(late_in_request);
}

/* Sleeps on a stack that has untouched memory above it, and counts what of that is then resident. */
KEEP void fiber(void) {
    static ucontext_t own, other;
    static unsigned char is_resident[256];
    char *memory = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = memory, .ss_size = 1 << 16}, other.uc_link = &own;
    makecontext(&other, on_sleep, 0), swapcontext(&own, &other);
    CHECK(mincore(memory + (1 << 16), 1 << 19, is_resident));
    int pages = 0;
    for (int i = 0; i < 256; i++) pages += is_resident[i] & 1;
    printf("\"pages\": %d, ", pages);
}

/* The main thread holds the lock while another wants it. */
static int wanted[2], taken[2];
TIMED(take_lock, pthread_mutex_lock(&table_lock))
static void *contend(void *unused) {
    while (read(wanted[0], &byte, 1) == 1) {
        take_lock();
        pthread_mutex_unlock(&table_lock);
        CHECK(write(taken[1], "x", 1));
    }
    return unused;
}
#define HOLD(us) \
    pthread_mutex_lock(&table_lock); \
    CHECK(write(wanted[1], "x", 1)); \
    usleep(us); \
    pthread_mutex_unlock(&table_lock); \
    CHECK(read(taken[0], &byte, 1))
TIMED(hold_long, HOLD(30000))
TIMED(hold_briefly, HOLD(10000))
KEEP void locks(void) {
    CHECK(pipe(wanted));
    CHECK(pipe(taken));
    pthread_t other = start_thread(contend);
    for (double end = now() + seconds; now() < end;) hold_long(), hold_briefly();
    close(wanted[1]), pthread_join(other, NULL);
    SHOW(take_lock), SHOW(hold_long), SHOW(hold_briefly);
}

/* Three threads queue for the lock, and each charges its wait to the function that released it.
 * None comes while the lock changes hands: it could jump the queue, and make two waits of one. */
static double in_release_late, in_release_soon, *last_release;
static _Atomic int in_convoy = 3, in_queue, turn;
#define RELEASE(name, us) \
    KEEP void name(void) { \
        usleep(us), last_release = &in_##name; \
        pthread_mutex_unlock(&table_lock); \
        NO_TAIL_CALL(); \
    }
RELEASE(release_late, 60000)
RELEASE(release_soon, 30000)
static void *queue_up(void *unused) {
    for (double end = now() + seconds; now() < end;) {
        double start = now();
        if (pthread_mutex_trylock(&table_lock)) {
            in_queue++, pthread_mutex_lock(&table_lock), in_queue--;
            *last_release += now() - start;
        }
        int own_turn = ++turn;
        while (in_queue < in_convoy - 1) usleep(1000);
        own_turn % 4 == 1 ? release_late() : release_soon();
        while (turn == own_turn && in_convoy > 1) usleep(1000);
    }
    in_convoy--;
    return unused;
}
KEEP void convoy(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) threads[i] = start_thread(queue_up);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    SHOW(release_late), SHOW(release_soon);
}

/* Four threads on one CPU. Each prints its time in the queue and off the CPU, and then how much
 * more of those its start and its end may hold. */
struct life {
    pthread_t thread;
    int tid;
    double born, start, end, queued, off_cpu;
};
static void *jostle(void *own) {
    struct life *life = own;
    long long running_ns;
    life->tid = gettid(), life->start = now();
    int clock = open_task_clock();
    while (now() < life->start + seconds) {
        SPIN(0.002);
        usleep(1000);
    }
    CHECK(read(clock, &running_ns, sizeof running_ns));
    life->end = now();
    life->queued = queued_seconds(), life->off_cpu = life->end - life->start - running_ns / 1e9;
    /* Time for a look, which is when the kernel's account is read. */
    usleep(PAUSE_US / 2);
    life->end += PAUSE_US / 2e6, life->off_cpu += PAUSE_US / 2e6;
    return NULL;
}
KEEP void crowd(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one));
    struct life lives[4];
    for (struct life *life = lives; life < lives + 4; life++) {
        life->born = now();
        if (pthread_create(&life->thread, NULL, jostle, life)) exit(2);
    }
    for (struct life *life = lives; life < lives + 4; life++) {
        pthread_join(life->thread, NULL);
        double untimed = life->start - life->born + now() - life->end;
        printf("\"%d\": [%f, %f, %f], ", life->tid, life->queued, life->off_cpu, untimed);
    }
}

KEEP void *idle_worker(void *unused) {
    pause();
    return unused;
}
static double in_running;
TIMED(work, in_running = spin_for_samples(seconds / 2) / 1e9)
TIMED(rest, CHECK(usleep(seconds * 5e5)))
KEEP void pool(int threads) {
    while (threads--) start_thread(idle_worker);
    work(), rest();
    in_stalls = in_running - seconds / 2;
    SHOW(work), SHOW(rest), SHOW(running), SHOW(stalls);
}

/* With frame pointers, these need a register that a blocked thread does not show. */
KEEP void fixed_frame(void) {
    volatile char room[200];
    room[0] = 0;
    CHECK(poll(NULL, room[0], PAUSE_US / 1000));
}
KEEP void varying_frame(int size) {
    volatile char *room = alloca(size);
    room[0] = 0;
    CHECK(poll(NULL, room[0], PAUSE_US / 1000));
}
KEEP void untouched_frame(void) {
    volatile char room[100000];
    room[0] = 0;
    CHECK(poll(NULL, room[0], PAUSE_US / 1000));
}
KEEP void frames(int depth) {
    if (depth) frames(depth - 1);
    else fixed_frame(), untouched_frame(), varying_frame(500 + getpid() % 2);
    NO_TAIL_CALL();
}

/* Two threads hand a byte to and fro, with some work at each turn. */
static double work_us;
static long turns;
static void play(int from, int to) {
    for (long turn = 0; turn < turns; turn++) {
        CHECK(read(from, &byte, 1));
        for (double end = now() + work_us / 1e6; now() < end;) {}
        CHECK(write(to, "x", 1));
    }
}
static void *partner(void *unused) {
    play(wanted[0], taken[1]);
    return unused;
}
TIMED(volley, play(taken[0], wanted[1]))

int main(int argc, char **argv) {
    seconds = argc > 2 ? atof(argv[2]) : 0;
    printf("{");
    if (!strcmp(argv[1], "kinds")) kinds();
    if (!strcmp(argv[1], "lengths")) lengths();
    if (!strcmp(argv[1], "locks")) locks();
    if (!strcmp(argv[1], "convoy")) convoy();
    if (!strcmp(argv[1], "crowd")) crowd();
    if (!strcmp(argv[1], "private")) prctl(PR_SET_DUMPABLE, 0), rest(), SHOW(rest);
    if (!strcmp(argv[1], "frames")) frames(3);
    if (!strcmp(argv[1], "pool")) seconds = atof(argv[3]), pool(atoi(argv[2]));
    if (!strcmp(argv[1], "requests")) requests(atoi(argv[2]));
    if (!strcmp(argv[1], "fiber")) fiber();
    if (!strcmp(argv[1], "spawns")) on_vfork(), on_heap_lock();
    if (!strcmp(argv[1], "idle")) {
        for (int threads = atoi(argv[2]); threads--;) start_thread(idle_worker);
        sleep(atoi(argv[3]));
    }
    if (!strcmp(argv[1], "volley")) {
        work_us = atof(argv[3]), turns = seconds * 1e6 / (2 * work_us);
        CHECK(pipe(wanted));
        CHECK(pipe(taken));
        CHECK(write(taken[1], "x", 1));
        start_thread(partner), volley(), SHOW(volley);
        printf("\"turns\": %ld, ", 2 * turns);
    }
    puts("\"\": 0}");
    return 0;
}
