// Plays the scene that its argument names, one instruction at a time.

#include "stepper.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#define FUNCTION __attribute__((noinline, used))
// Keeps the call before it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

typedef void Callback(void);
void pushes(Callback), aligns(Callback), hides_sp(Callback), switches(Callback, long);
void wrong_cfi(Callback), by_expression(Callback), bare_restorer(void);

volatile int sink, one = 1;

FUNCTION void leaf(void) { sink++; }

FUNCTION void recurse(int depth) {
  if (depth) recurse(depth - 1); else leaf();
  KEEP_FRAME();
}

FUNCTION int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

FUNCTION void realigned(int count) {
  volatile char fixed[64] __attribute__((aligned(64))), sized[count];
  fixed[0] = sized[0] = 1;
  leaf();
  sink += fixed[0] + sized[0];
}

FUNCTION void large_frame(void) {
  volatile char array[5000];
  array[0] = 1;
  leaf();
  sink += array[0];
}

FUNCTION void library(void) {
  int numbers[] = {5, 2, 4, 1, 3};
  char text[64];
  struct timespec now;
  qsort(numbers, 5, sizeof *numbers, compare);
  snprintf(text, sizeof text, "%d %f", numbers[0], 0.5);
  clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION void compiled(void) {
  start_stepping();
  recurse(5);
  realigned(40 * one);
  large_frame();
  library();
  stop_stepping();
  KEEP_FRAME();
}

// Short functions, each with one caller, that follow one another at the same depth.
#define TINY(name, ...) FUNCTION void name(void) { __VA_ARGS__; }
TINY(inner_a, sink += 1; sink += 2)
TINY(inner_b, sink += 3; sink += 4)
TINY(jumped_to, sink += 5; sink += 6)
TINY(pointed_at, sink += 7; sink += 8)
TINY(outer_a, inner_a(); KEEP_FRAME())
TINY(outer_b, inner_b(); KEEP_FRAME())
TINY(jumps, sink += 9; jumped_to())

FUNCTION void tiny_calls(void) {
  Callback *volatile pointer = pointed_at;
  start_stepping();
  for (int round = 0; round < 20 * one; round++) {
    outer_a();
    outer_b();
    jumps();
    pointer();
    sink += getppid();
  }
  stop_stepping();
  KEEP_FRAME();
}

// Two callers take turns with one short function, and one of them gives it most of its work.
FUNCTION void shared(int rounds) {
  while (rounds--) __asm__ volatile("nop");
  sink++;
}
TINY(heavy, shared(12 * one); KEEP_FRAME())
TINY(light, shared(one); KEEP_FRAME())

FUNCTION void taking_turns(void) {
  start_stepping();
  for (int round = 0; round < 100 * one; round++) heavy(), light();
  stop_stepping();
  KEEP_FRAME();
}

FUNCTION void deep(void) {
  start_stepping();
  recurse(150);
  stop_stepping();
  KEEP_FRAME();
}

FUNCTION void assembly(void) {
  // A frame that is found through rbp proves that the assembly's rules restore it.
  volatile char sized[40 * one];
  sized[0] = 1;
  start_stepping();
  pushes(leaf);
  aligns(leaf);
  hides_sp(leaf);
  switches(leaf, 1);
  wrong_cfi(leaf);
  by_expression(leaf);
  stop_stepping();
  sink += sized[0];
}

// Stepping goes on through the trampoline, until it restores the flags.
FUNCTION void handler(int signal) {
  start_stepping();
  leaf();
  KEEP_FRAME();
}

FUNCTION void interrupted(void) {
  long number = SYS_kill;
  __asm__ volatile("syscall" : "+a"(number) : "D"(getpid()), "S"(SIGUSR1) : "rcx", "r11", "memory");
}

FUNCTION void signalled(void) {
  signal(SIGUSR1, handler);
  interrupted();
  KEEP_FRAME();
}

FUNCTION void bare_signalled(void) {
  enum { RESTORER = 0x04000000 };
  long action[4] = {(long)handler, RESTORER, (long)bare_restorer};
  syscall(SYS_rt_sigaction, SIGUSR1, action, 0, 8);
  interrupted();
  KEEP_FRAME();
}

FUNCTION void other_stack(void) {
  sigaltstack(&(stack_t){.ss_sp = child_stack, .ss_size = sizeof child_stack}, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
  interrupted();
  KEEP_FRAME();
}

FUNCTION void *thread_main(void *unused) {
  use_trap_stack();
  start_stepping();
  recurse(3);
  stop_stepping();
  return 0;
}

FUNCTION void threaded(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, child_stack, sizeof child_stack);
  pthread_create(&thread, &attributes, thread_main, 0);
  pthread_join(thread, 0);
}

FUNCTION int child_main(void *unused) { return sink = 0; }

FUNCTION void cloned(void) {
  start_stepping();
  clone(child_main, child_stack + sizeof child_stack, CLONE_VM | CLONE_VFORK | SIGCHLD, 0);
  if (!vfork()) _exit(0);
  stop_stepping();
  while (wait(0) > 0) {}
}

FUNCTION void generated(void) {
  // push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
  static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
  void *page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  ((void (*)(Callback))page)(deep);
  KEEP_FRAME();
}

#ifdef WITH_GMP
#include <gmp.h>

FUNCTION void gmp(void) {
  mpz_t a, b, c;
  mpz_inits(a, b, c, NULL);
  mpz_ui_pow_ui(a, 3, 1500);
  mpz_ui_pow_ui(b, 7, 250);
  start_stepping();
  mpz_mul(c, a, a);
  mpz_mul(c, c, b);
  mpz_tdiv_qr(c, a, c, b);
  mpz_gcd(c, a, b);
  stop_stepping();
  KEEP_FRAME();
}
#endif

#ifdef WITH_OPENSSL
#include <openssl/bn.h>

FUNCTION void openssl(void) {
  BN_CTX *context = BN_CTX_new();
  BN_MONT_CTX *montgomery = BN_MONT_CTX_new();
  BIGNUM *modulus = BN_get_rfc2409_prime_1024(0), *a = BN_new(), *b = BN_new();
  BN_MONT_CTX_set(montgomery, modulus, context);
  BN_rshift1(a, modulus);
  start_stepping();
  BN_mod_mul_montgomery(b, a, a, montgomery, context);
  BN_mod_mul_montgomery(b, b, a, montgomery, context);
  stop_stepping();
  KEEP_FRAME();
}
#endif

int main(int argc, char **argv) {
  prepare(argv);
#define SCENE(name) if (!strcmp(argv[1], #name)) name()
  SCENE(compiled);
  SCENE(tiny_calls);
  SCENE(taking_turns);
  SCENE(deep);
  SCENE(assembly);
  SCENE(signalled);
  SCENE(bare_signalled);
  SCENE(other_stack);
  SCENE(threaded);
  SCENE(cloned);
  SCENE(generated);
#ifdef WITH_GMP
  SCENE(gmp);
#endif
#ifdef WITH_OPENSSL
  SCENE(openssl);
#endif
  save_mappings();
}
