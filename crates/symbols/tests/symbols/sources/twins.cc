// Pairs of functions with equal code, and functions with several symbols.
#define KEEP __attribute__((noipa))
volatile long sink;

static inline void inlined_in_unused(long n) { sink += n; }
static inline void inlined_in_used(long n) { sink += n; }
KEEP void first(short n) { sink ^= n; }
KEEP void second(short n) { sink ^= n; }

struct Grid {
    int size;
    KEEP Grid(int);
};
Grid::Grid(int n) : size(3 * n) {}

extern "C" {
KEEP void unused(long n) { inlined_in_unused(n); }
KEEP void used(long n) { inlined_in_used(n); }

KEEP void __lib_grab(long n) { sink -= n; }
void grab(long) __attribute__((alias("__lib_grab")));
KEEP void PMPI_Send(long n) { sink |= n; }
void MPI_Send(long) __attribute__((weak, alias("PMPI_Send")));
}

int main() {}
