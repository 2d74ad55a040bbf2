/* Needs no library, so that any x86-64 compiler can build it with -m32. */
__attribute__((noinline)) void count(void) {
    for (unsigned i = 0; i < 300000000; i++) __asm__ volatile("");
}

void _start(void) {
    count();
    __asm__ volatile("int $0x80" ::"a"(1), "b"(0));
}
