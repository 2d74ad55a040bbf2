/* Marks tasks and frames through the ITT API. Each function runs in just one task and one frame.
 * With an argument, it has that many empty tasks first. It ends by being killed. */
#include "timed.h"
#include <ittnotify.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

static __itt_domain *domain;

static void begin(const char *name) { __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name)); }

KEEP void outside(void) { spin_for_samples(0.01); }
KEEP void in_outer(void) { spin_for_samples(0.01); }
KEEP void in_inner(void) { spin_for_samples(0.01); }
KEEP void in_worker(void) { spin_for_samples(0.01); }
KEEP void in_child(void) { spin_for_samples(0.01); }
KEEP void in_second(void) { spin_for_samples(0.01); }
KEEP void in_last(void) { spin_for_samples(0.01); }
KEEP void in_short(void) { for (int i = 0; i < 2000; i++) __asm__ volatile(""); }
KEEP void between_short(void) { for (int i = 0; i < 2001; i++) __asm__ volatile(""); }

/* Its task ends with the thread. */
static void *work(void *unused) {
    begin("worker");
    in_worker();
    return unused;
}

int main(int count, char **arguments) {
    /* These two are made before ittnotify loads the collector, and the others after. */
    domain = __itt_domain_create("solver");
    __itt_string_handle *outer = __itt_string_handle_create("outer");
    outside();
    for (int left = count > 1 ? atoi(arguments[1]) : 0; left > 0; left--) {
        begin("empty");
        __itt_task_end(domain);
    }

    __itt_frame_begin_v3(domain, NULL);
    __itt_task_begin(domain, __itt_null, __itt_null, outer);
    begin("inner");
    in_inner();
    __itt_task_end(domain);
    in_outer();
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
    if (!fork()) {
        begin("child");
        in_child();
        _exit(0);
    }
    wait(NULL);
    __itt_task_end(domain);
    __itt_frame_end_v3(__itt_domain_create("solver"), NULL);

    __itt_id first = __itt_id_make(domain, 1), second = __itt_id_make(domain, 2);
    __itt_timestamp start = __itt_get_timestamp();
    __itt_task_begin_overlapped(domain, first, __itt_null, __itt_string_handle_create("first"));
    __itt_task_begin_overlapped(domain, second, __itt_null, __itt_string_handle_create("second"));
    __itt_task_end_overlapped(domain, first);
    in_second();
    __itt_task_end_overlapped(domain, second);
    __itt_frame_submit_v3(__itt_domain_create("submitted"), NULL, start, __itt_timestamp_none);

    __itt_string_handle *brief = __itt_string_handle_create("short");
    for (int step = 0; step < 20000; step++) {
        __itt_task_begin(domain, __itt_null, __itt_null, brief);
        in_short();
        __itt_task_end(domain);
        between_short();
    }
    begin("last");
    in_last();
    raise(SIGKILL);
}
