// Single-steps a program with the trap flag and writes a sample at every instruction.
//
// "samples" holds, for each: 17 registers in perf's order, a length, and the whole stack.
// "maps" is /proc/self/maps, and "vdso" is the vDSO's image.

#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

static int samples;
static char *main_stack_top;
static char trap_stack[1 << 16];
static char child_stack[1 << 18] __attribute__((aligned(64)));

// Calls of their own, since pushing inside a C function would falsify its CFI.
void start_stepping(void), stop_stepping(void);
#define CHANGE_FLAGS(name, change)                                                  \
  ".pushsection .text\n.type " name ", @function\n" name ": .cfi_startproc\n"       \
  "pushfq\n.cfi_adjust_cfa_offset 8\n" change ", (%rsp)\n"                          \
  "popfq\n.cfi_adjust_cfa_offset -8\nnop\nret\n"                                    \
  ".cfi_endproc\n.size " name ", . - " name "\n.popsection\n"
__asm__(CHANGE_FLAGS("start_stepping", "orq $0x100") CHANGE_FLAGS("stop_stepping", "andq $~0x100"));

static void put(int file, const void *bytes, size_t length) {
  if (write(file, bytes, length) != (ssize_t)length) _exit(1);
}

static void on_trap(int signal, siginfo_t *info, void *context) {
  static const int order[17] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
  char *sp = (char *)saved[REG_RSP], *child_top = child_stack + sizeof child_stack;
  uint64_t head[18];
  for (int i = 0; i < 17; i++) head[i] = saved[order[i]];
  head[17] = (sp >= child_stack && sp <= child_top ? child_top : main_stack_top) - sp;
  put(samples, head, sizeof head);
  put(samples, sp, head[17]);
}

static void use_trap_stack(void) {
  sigaltstack(&(stack_t){.ss_sp = trap_stack, .ss_size = sizeof trap_stack}, 0);
}

static int create(const char *name) { return open(name, O_WRONLY | O_CREAT | O_APPEND, 0600); }

static void prepare(char **argv) {
  main_stack_top = (char *)argv;
  samples = create("samples");
  use_trap_stack();
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
}

static void save_mappings(void) {
  static char text[4096];
  int from = open("/proc/self/maps", O_RDONLY), to = create("maps");
  for (ssize_t length; (length = read(from, text, sizeof text)) > 0;) put(to, text, length);
  // The section headers end the image.
  Elf64_Ehdr *vdso = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
  put(create("vdso"), vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize);
}
