/* A library with one busy function, which -DNAME names. */
#include "spin.h"

KEEP void NAME(void) { SPIN(0.2); }
