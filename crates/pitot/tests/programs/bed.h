/* What a program can ask of the x86 test bed. */
#include <cpuid.h>

/* From here on, this CPU counts at the rates of that phase. A real CPU ignores it. */
static inline __attribute__((always_inline)) void set_phase(unsigned phase) {
    unsigned a, b, c, d;
    __cpuid_count(0x70686173, phase, a, b, c, d);
}
