/* Each function touches only the data that its name says. Atomic additions take long on any CPU,
   so some samples are sure to follow them. */
#include "spin.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ADD(place) __atomic_fetch_add(place, 1, __ATOMIC_SEQ_CST)
#define REPEAT(body) \
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) \
        for (long i = 0; i < 100000; i++) body

enum { WORDS = 1 << 17, PAGES = 64, PAGE = 1 << 16, HITS = 50 };
static double seconds = 0.03;

long table[WORDS], decoy[WORDS];
struct { long id; struct { int x, y; } at; long visits[2]; } particles[1024];
struct node { struct node *next; long pad[7]; } nodes[4096];

#define LINE _Alignas(128)
LINE struct { long first, second; } packed;
LINE struct { long first; LINE long second; } padded;
LINE struct { long total; char rest[120]; } common;
_Alignas(PAGE) char by_main[PAGES][PAGE], by_worker[PAGES][PAGE], by_both[PAGES][PAGE];
pthread_barrier_t barrier;
__thread struct { long id, count, words[64]; } own;
struct order { long price, id; };

KEEP void in_table(void) { REPEAT(ADD(&table[i])); }
KEEP void in_particles(void) { REPEAT(ADD(&particles[i % 1024].at.y)); }
KEEP void in_file(long *words) { REPEAT(ADD(&words[i])); }
KEEP void in_heap(long *words) { REPEAT(ADD(&words[i % 512])); NO_TAIL_CALL(); }
KEEP void in_stack(long *words) { REPEAT(ADD(&words[i % 64])); }

/* Its caller reads the thread pointer, which is thread-local memory too. */
KEEP void in_own(long *count) { REPEAT(ADD(count)); NO_TAIL_CALL(); }
KEEP void in_order(struct order *order) { REPEAT(ADD(&order->price)); }

KEEP long gathers_table(void) {
    unsigned long sum = 0, state = 1;
    REPEAT(sum += table[(state = state * 6364136223846793005 + 1) >> 47]);
    return sum;
}

/* The load overwrites its own base with a pointer to the other array. */
KEEP void *chases(void *volatile *from_table) {
    void *volatile *next = from_table;
    REPEAT(next = *next);
    return (void *)next;
}

/* The load before the loop never runs, and its register stays good. */
KEEP void jumps_over_decoy(void) {
#ifdef __x86_64__
    REPEAT(__asm__ volatile("mov $20, %%ecx; test %0, %0; jnz 1f; mov (%0), %%rax; 1: dec %%ecx; jnz 1b"
                            :: "r"(decoy) : "rax", "rcx", "cc"));
#endif
}

static void *on_own_stack(void *unused) {
    long words[64] = {0};
    in_stack(words);
    return unused;
}

static void objects(void) {
    pthread_t thread;
    int file = open("mapped", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, sizeof table)) exit(1);
    in_table();
    in_particles();
    in_file(mmap(NULL, sizeof table, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0));
    in_heap(calloc(WORDS, sizeof(long)));
    in_order(calloc(WORDS, sizeof(long)));
    in_own(&own.count);
    pthread_create(&thread, NULL, on_own_stack, NULL);
    pthread_join(thread, NULL);
    if (gathers_table() == 1) puts("");
    table[0] = (long)&nodes[0].next, nodes[0].next = (struct node *)table;
    if (!chases((void **)table)) puts("");
    jumps_over_decoy();
}

static void *counts(void *is_second) {
    long *counters[] = {is_second ? &packed.second : &packed.first,
                        is_second ? &padded.second : &padded.first, &common.total};
    for (int counter = 0; counter < 3; counter++)
        for (int round = 0; round < 2; round++) {
            /* Each thread has samples before and after some of the other's, however they are run. */
            pthread_barrier_wait(&barrier);
            if (seconds > 0) REPEAT(ADD(counters[counter]));
            for (int hit = 0; hit < HITS; hit++) ADD(counters[counter]);
        }
    for (int page = 0; page < PAGES; page++) {
        (is_second ? by_worker : by_main)[page][0] = 1;
        if (page % 2 == !is_second) by_both[page][0] = 1;
    }
    return NULL;
}

static void sharing(void) {
    pthread_t thread;
    madvise(by_main, sizeof by_main, MADV_NOHUGEPAGE);
    madvise(by_worker, sizeof by_worker, MADV_NOHUGEPAGE);
    madvise(by_both, sizeof by_both, MADV_NOHUGEPAGE);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, counts, &thread);
    pthread_setname_np(thread, "worker");
    counts(NULL);
    pthread_join(thread, NULL);
}

/* `realloc` moves a block into the place of a file, and the kernel reports neither step. */
static void replaced(void) {
    int file = open("mapped", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, sizeof table)) exit(1);
    void *block = mmap(NULL, sizeof table, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *place = mmap(NULL, sizeof table, PROT_READ, MAP_PRIVATE, file, 0);
    long *moved = mremap(block, sizeof table, sizeof table, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    close(open("ready", O_WRONLY | O_CREAT, 0600));
    for (;;) in_heap(moved), in_table(), in_stack(own.words);
}

/* The second block is likely to take the place of the first. */
KEEP long *first_block(void) { long *block = malloc(sizeof table); NO_TAIL_CALL(); return block; }
KEEP long *second_block(void) { long *block = malloc(sizeof table); NO_TAIL_CALL(); return block; }
KEEP void in_first(long *words) { REPEAT(ADD(&words[i])); }
KEEP void in_second(long *words) { REPEAT(ADD(&words[i + 1])); }

static void blocks(void) {
    for (int round = 0; round < 2; round++) {
        long *block = first_block();
        in_first(block);
        free(block);
        in_second(block = second_block());
        free(block);
    }
}

int main(int argc, char **argv) {
    if (argc > 2) seconds = atof(argv[2]);
    if (!strcmp(argv[1], "objects")) objects();
    if (!strcmp(argv[1], "sharing")) sharing();
    if (!strcmp(argv[1], "replaced")) replaced();
    if (!strcmp(argv[1], "blocks")) blocks();
    if (!strcmp(argv[1], "where")) printf("%p %p %p\n", &packed.first, &packed.second, &common.total);
    return 0;
}
