// Functions for which gcc writes no linkage name. INLINE says whether they are inlined.
volatile long sink;

namespace geo {
struct Point { double x; };
typedef struct { int id; } Tag;
typedef unsigned long Count;
enum Axis { X };

static inline INLINE void shift(const Point &p, Count n, const char *const s, Tag *t, Axis a,
                                void (*f)(int), int (&v)[3]) {
    sink = p.x + n + *s + t->id + a + v[0] + !f;
}

namespace {
struct Cell {
    int value;
    INLINE int get(long long key) const { sink = key; return value; }
};
template <class T> inline INLINE T twice(T x) { sink = x; return x + sink; }
}

inline INLINE void scale(int n) { sink = n; }
inline INLINE void scale(double x) { sink = x; }
}

extern "C" inline INLINE void plain(int n) { sink = n + 9; }

int main(int argc, char **argv) {
    int v[3] = {argc};
    geo::Tag tag{argc};
    geo::shift({1.0}, argc, *argv, &tag, geo::X, nullptr, v);
    sink = geo::Cell{argc}.get(argc);
    sink = geo::twice<unsigned long>(argc);
    geo::scale(argc);
    geo::scale(argc * 0.5);
    plain(argc);
    auto first = [&](int x) INLINE { sink = x + argc; };
    auto second = [&](int x) INLINE { sink = x * argc; };
    second(argc);
    first(argc);
}
