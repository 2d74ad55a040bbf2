/* ITT's tasks and frames. Each start and end goes into a ring that pitot shares with all the
 * program's processes, so it takes no lock and no system call, and outlives a crash.
 * `ingest/src/read/itt_ring.rs` reads it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define TAKE(place, count) __atomic_fetch_add(place, count, __ATOMIC_ACQ_REL)
#define SWAP(place, old, new) __atomic_compare_exchange_n(place, old, new, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

enum { RECORDS = 1 << 19, NAME_BYTES = 1 << 22, MAX_NAME = 255, BUCKETS = 1 << 12 };
enum action { BEGIN_TASK, END_TASK, BEGIN_FRAME, END_FRAME };

static struct ring {
    uint64_t head, name_bytes, unused[6];
    /* The time; the process and the thread; the action, the name and the id; and a check. */
    uint64_t records[RECORDS][4];
    char names[NAME_BYTES];
} *ring;

/* pitot writes the ring's path over this before it offers the library. */
static volatile char ring_path[64] = "the path of pitot's ring of tasks";

/* In a page that a fork clears, so that the child asks for its ids again. */
static uint32_t *known_pid;

/* The types that ittnotify.h declares. A text's place in the ring goes in a field that they leave
 * to the collector. */
struct domain { int is_enabled; const char *name; void *wide; uint32_t place; void *unused[2]; };
struct string { const char *text; void *wide; uint32_t place; void *unused[2]; };
struct id { uint64_t parts[3]; };

/* Never freed, since the program keeps its handles. */
static struct name {
    struct name *next;
    struct domain domain;
    struct string string;
    char text[];
} *buckets[BUCKETS];

/* 0 if there is no room. */
static uint32_t publish(const char *text) {
    size_t size = strnlen(text, MAX_NAME);
    uint64_t place = 1 + TAKE(&ring->name_bytes, size + 1);
    if (place >= NAME_BYTES - MAX_NAME) return 0;
    memcpy(ring->names + place, text, size);
    return place;
}

static struct name *intern(const char *text) {
    if (!text) return NULL;
    uint32_t hash = 0;
    for (const char *next = text; *next; next++) hash = 31 * hash + (unsigned char)*next;
    struct name **bucket = &buckets[hash % BUCKETS], *first = LOAD(bucket), *new = NULL;
    do {
        for (struct name *name = first; name; name = name->next)
            if (!strcmp(name->text, text)) return free(new), name;
        if (!new) {
            if (!(new = calloc(1, sizeof *new + strlen(text) + 1))) return NULL;
            strcpy(new->text, text);
            uint32_t place = publish(text);
            new->domain = (struct domain){.is_enabled = 1, .name = new->text, .place = place};
            new->string = (struct string){.text = new->text, .place = place};
        }
        new->next = first;
    } while (!SWAP(bucket, &first, new));
    return new;
}

/* ittnotify has made handles of its own before it loaded this library. */
static uint32_t place_of(const char *text, uint32_t *place) {
    struct name *name = LOAD(place) ? NULL : intern(text);
    if (name) STORE(place, name->string.place);
    return LOAD(place);
}

static uint32_t domain_name(struct domain *domain) { return domain ? place_of(domain->name, &domain->place) : 0; }

static uint32_t task_name(struct domain *domain, struct string *name) {
    return name && name->text ? place_of(name->text, &name->place) : domain_name(domain);
}

/* An end belongs to the latest start with the same key. */
static uint32_t key(struct domain *domain, const struct id *id) {
    uint64_t hash = domain_name(domain);
    for (int part = 0; id && part < 3; part++) hash = (hash ^ id->parts[part] ^ hash >> 29) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static uint64_t caller(void) {
    static __thread uint64_t ids;
    uint32_t pid = known_pid ? LOAD(known_pid) : 0;
    if (!pid) {
        pid = getpid();
        if (known_pid) STORE(known_pid, pid);
    }
    if (ids >> 32 != pid) ids = (uint64_t)pid << 32 | syscall(SYS_gettid);
    return ids;
}

static void put(uint64_t time, enum action action, uint32_t name, uint32_t key) {
    uint64_t words[3] = {time, caller(), (uint64_t)key << 32 | name << 8 | action};
    uint64_t index = TAKE(&ring->head, 1), *record = ring->records[index % RECORDS], check = index + 1;
    for (int word = 0; word < 3; word++) {
        __atomic_store_n(record + word, words[word], __ATOMIC_RELAXED);
        check = (check ^ check >> 32) * 0x9e3779b97f4a7c15 + words[word];
    }
    STORE(record + 3, check);
}

static struct domain *domain_create(const char *text) {
    struct name *name = intern(text);
    return name ? &name->domain : NULL;
}

static struct string *string_handle_create(const char *text) {
    struct name *name = intern(text);
    return name ? &name->string : NULL;
}

static void task_begin(struct domain *domain, struct id id, struct id parent, struct string *name) {
    (void)id, (void)parent;
    put(now(), BEGIN_TASK, task_name(domain, name), key(domain, NULL));
}

static void task_begin_fn(struct domain *domain, struct id id, struct id parent, void *function) {
    (void)function;
    task_begin(domain, id, parent, NULL);
}

static void task_end(struct domain *domain) { put(now(), END_TASK, 0, key(domain, NULL)); }

static void task_begin_overlapped(struct domain *domain, struct id id, struct id parent, struct string *name) {
    (void)parent;
    put(now(), BEGIN_TASK, task_name(domain, name), key(domain, &id));
}

static void task_end_overlapped(struct domain *domain, struct id id) { put(now(), END_TASK, 0, key(domain, &id)); }

static void frame_begin(struct domain *domain, struct id *id) {
    put(now(), BEGIN_FRAME, domain_name(domain), key(domain, id));
}

static void frame_end(struct domain *domain, struct id *id) { put(now(), END_FRAME, 0, key(domain, id)); }

static void frame_submit(struct domain *domain, struct id *id, uint64_t begin, uint64_t end) {
    (void)id;
    uint64_t time = now();
    /* An end of all ones stands for now. */
    if (end > time) end = time;
    if (begin > end) return;
    uint32_t own = key(domain, &(struct id){{begin, end, time}});
    put(begin, BEGIN_FRAME, domain_name(domain), own);
    put(end, END_FRAME, 0, own);
}

static int map_ring(void) {
    if (LOAD(&ring)) return 1;
    char path[sizeof ring_path];
    for (size_t index = 0; index < sizeof path; index++) path[index] = ring_path[index];
    int programs_errno = errno, fd = *path == '/' ? open(path, O_RDWR | O_CLOEXEC) : -1;
    /* If pitot has ended, its id may be another process's. */
    int is_ring = fd >= 0 && lseek(fd, 0, SEEK_END) == sizeof *ring && fcntl(fd, F_GET_SEALS) > F_SEAL_SEAL;
    struct ring *shared = is_ring ? mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (fd >= 0) close(fd);
    if (shared != MAP_FAILED) {
        madvise(shared, sizeof *ring, MADV_DONTDUMP);
        void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page != MAP_FAILED && !madvise(page, 1, MADV_WIPEONFORK)) STORE(&known_pid, page);
        STORE(&ring, shared);
    }
    errno = programs_errno;
    return shared != MAP_FAILED;
}

/* LLVM's and Intel's runtimes would time every barrier, and their regions are in the stacks anyway. */
static int is_openmp_runtime(void *client) {
    Dl_info module;
    return dladdr(client, &module) && module.dli_fname &&
           (strstr(module.dli_fname, "/libomp") || strstr(module.dli_fname, "/libiomp"));
}

/* What stands for one of ittnotify's functions in a client's table, if anything. */
__attribute__((visibility("hidden"))) void *task_function(const char *name, void *client) {
    static const struct { const char *name; void *function; } all[] = {
        {"__itt_domain_create", domain_create},
        {"__itt_string_handle_create", string_handle_create},
        {"__itt_task_begin", task_begin},
        {"__itt_task_begin_fn", task_begin_fn},
        {"__itt_task_end", task_end},
        {"__itt_task_begin_overlapped", task_begin_overlapped},
        {"__itt_task_end_overlapped", task_end_overlapped},
        {"__itt_frame_begin_v3", frame_begin},
        {"__itt_frame_end_v3", frame_end},
        {"__itt_frame_submit_v3", frame_submit},
        {"__itt_get_timestamp", now},
    };
    for (size_t index = 0; index < sizeof all / sizeof *all; index++)
        if (!strcmp(name, all[index].name)) return !is_openmp_runtime(client) && map_ring() ? all[index].function : NULL;
    return NULL;
}
