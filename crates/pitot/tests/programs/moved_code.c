// Spins for SECONDS in code that is not where the loader put it.
//   moved_code stay|move SECONDS          its own code, perhaps copied to anonymous memory
//   moved_code move|reuse SECONDS LIBRARY the library's, or other code in its place once it is gone
//   moved_code inside SECONDS ARCHIVE START OFFSET   code at OFFSET of the library that is at START
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define ALL (PROT_READ | PROT_WRITE | PROT_EXEC)
typedef void Spin(volatile long *);

__attribute__((noipa)) void spin(volatile long *left) {
    while (*left > 0) --*left;
}

// As programs do that want huge pages. The last step is what the kernel reports.
static void move(void *function) {
    char *page = (char *)((long)function & -PAGE);
    char *copy = mmap(0, PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, page, PAGE);
    if (mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) != page) exit(1);
    mprotect(page, PAGE, PROT_READ | PROT_EXEC);
}

// Puts this program's `spin` where the library's was, among other bytes than the library's.
static void reuse(void *library, void *function) {
    char *page = (char *)((long)function & -PAGE);
    dlclose(library);
    if (mmap(page, PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != page) exit(1);
    memset(page, 0xcc, PAGE);
    memcpy(function, spin, 64);
    __builtin___clear_cache(page, page + PAGE);
}

int main(int argc, char **argv) {
    Spin *run = spin;
    void *library = 0;
    if (!strcmp(argv[1], "inside")) {
        long offset = strtol(argv[5], 0, 16), page = offset & -PAGE;
        char *code = mmap(0, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(argv[3], O_RDONLY), atol(argv[4]) + page);
        run = (Spin *)(code + offset - page);
    } else if (argc > 3 && strchr(argv[3], '/')) {
        run = dlsym(library = dlopen(argv[3], RTLD_NOW), "spin");
    }
    if (!strcmp(argv[1], "move")) move(run);
    if (!strcmp(argv[1], "reuse")) reuse(library, run);
    puts("ready");
    fflush(stdout);
    while (clock() < atof(argv[2]) * CLOCKS_PER_SEC) run(&(long){2000000});
    // A recorder that waits for a CPU must still find the process in /proc.
    usleep(500000);
}
