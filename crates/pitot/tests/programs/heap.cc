// A function that is named after its bytes allocates just so many. It also serves as a plugin.
#include <cstdlib>
#include <new>
#include <vector>

#define APART extern "C" __attribute__((noinline))

template <class T> static T *used(T *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

struct alignas(256) Aligned { char bytes[2048]; };

APART void after_throw_2000() { std::free(used(std::malloc(2000))); }
APART void array_2001() { delete[] used(new char[2001]); }
APART void nothrow_2002() { delete[] used(new (std::nothrow) char[2002]); }
APART void aligned_2048() { delete used(new Aligned); }
APART void vector_4000000() { used(std::vector<int>(1000000).data()); }
APART void last_5000000() { delete[] used(new char[5000000]); }

int main() {
    volatile size_t too_much = size_t(1) << 60;
    try {
        if (!std::getenv("NO_THROW")) return used(new char[too_much]), 1;
    } catch (const std::bad_alloc &) {
    }
    after_throw_2000(), array_2001(), nothrow_2002(), aligned_2048(), vector_4000000(), last_5000000();
    return 0;
}
