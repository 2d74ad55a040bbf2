// Copied to each unit of a program, as C or as C++.
#include "shared.h"

#ifdef __cplusplus
namespace {
#define LOCAL
#else
#define LOCAL static
#endif
LOCAL __attribute__((noinline)) void scan(void) { sink = STEP; shared(STEP); }
#ifdef __cplusplus
}
#endif

// gcc moves the unlikely branch to a piece of its own, which is local.
void RUN(void) {
    scan();
    if (sink == 5) { sink = 6; fail(); }
    shared(1);
}
