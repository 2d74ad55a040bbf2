/* Functions with equal code, for a linker to fold: a pair, and a crowd of 200. Of each, one runs. */
#include "spin.h"

static double seconds;

#define TWIN(name, times) \
    __attribute__((noipa)) void name(void) { SPIN(times * seconds); }
#define TEN(prefix) \
    TWIN(prefix##0, 2) TWIN(prefix##1, 2) TWIN(prefix##2, 2) TWIN(prefix##3, 2) TWIN(prefix##4, 2) \
    TWIN(prefix##5, 2) TWIN(prefix##6, 2) TWIN(prefix##7, 2) TWIN(prefix##8, 2) TWIN(prefix##9, 2)
#define HUNDRED(prefix) \
    TEN(prefix##0) TEN(prefix##1) TEN(prefix##2) TEN(prefix##3) TEN(prefix##4) \
    TEN(prefix##5) TEN(prefix##6) TEN(prefix##7) TEN(prefix##8) TEN(prefix##9)

TWIN(asleep, 1)
TWIN(awake, 1)
HUNDRED(crowd_0)
HUNDRED(crowd_1)

int main(int argc, char **argv) {
    seconds = SECONDS(0.1);
    awake();
    crowd_173();
    NO_TAIL_CALL();
    return 0;
}
