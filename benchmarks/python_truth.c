// Notes the true stack of Python 3.11's main thread from a timer's signal, wherever that falls.
#define Py_BUILD_CORE
#include <Python.h>
#include <internal/pycore_frame.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { MAX_BYTES = 1 << 28, MAX_DEPTH = 500, MAX_NAME = 200, PAGE_BYTES = 4096, MICROS = 730 };

static char text[MAX_BYTES], *end = text, *pages;
static PyThreadState *thread;
static sigjmp_buf torn;

// Its page fault gives a sample of the stack that was just noted.
__attribute__((noipa)) void mark(void) {
    *pages = 1;
    pages += PAGE_BYTES;
}

// For a few instructions of each call, the chain of frames leads nowhere.
static void give_up(int signal) { siglongjmp(torn, signal); }

static void note(int signal) {
    if (end > text + MAX_BYTES - MAX_DEPTH * (MAX_NAME + 1) || sigsetjmp(torn, 0)) return;
    char *at = end;
    int depth = 0;
    for (_PyInterpreterFrame *frame = thread->cframe->current_frame; frame; frame = frame->previous) {
        if (++depth > MAX_DEPTH || !PyCode_Check(frame->f_code)) return;
        at = stpncpy(at, PyUnicode_DATA(frame->f_code->co_qualname), MAX_NAME);
        *at++ = frame->previous ? ' ' : '\n';
    }
    if (at == end) return;
    end = at;
    mark();
}

void start(void) {
    thread = PyThreadState_Get();
    pages = mmap(NULL, 1L << 32, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(pages, 1L << 32, MADV_NOHUGEPAGE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_NODEFER}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, MICROS}, {0, MICROS}}, NULL);
}

// Prints a line for each stack, innermost function first.
void stop(void) {
    signal(SIGALRM, SIG_IGN);
    signal(SIGSEGV, SIG_DFL);
    fwrite(text, 1, end - text, stdout);
    fflush(stdout);
}
