// Announces the same loop through each version of ITT's JIT API, the last in a child, and runs it.
#include <jitprofiling.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// push %rbp; mov %rdi, %rbp; 1: dec %rbp; jnz 1b; pop %rbp; ret
static const char loop[] = "\x55\x48\x89\xfd\x48\xff\xcd\x75\xfb\x5d\xc3";
static LineNumberInfo lines[] = {{4, 10}, {9, 11}, {11, 12}};

__attribute__((noipa)) void run(void *code) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;) ((void (*)(long))code)(2000000);
}

int main(void) {
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    puts(iJIT_IsProfilingActive() == iJIT_SAMPLING_ON ? "active" : "inactive");
    fflush(stdout);
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED,
                     &(iJIT_Method_Load){1000, "first", memcpy(code, loop, 11), 11, 3, lines, 7, "class", "a.src"});
    run(code);
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V2,
                     &(iJIT_Method_Load_V2){1001, "second", code, 11, 3, lines, "class", "b.src", "module"});
    run(code);
    if (fork()) return wait(0) < 0;
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V3,
                     &(iJIT_Method_Load_V3){1002, "third", memcpy(code + 64, loop, 11), 11});
    run(code + 64);
}
