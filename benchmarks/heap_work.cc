// Work that does little but allocate. It prints its seconds, and the truth where it knows it.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define APART extern "C" __attribute__((noinline))

static unsigned next(unsigned long &state) { return (state = state * 6364136223846793005u + 1) >> 33; }

template <class T> static T *used(T *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

// Nothing but the two calls.
static void pairs(long rounds) {
    while (rounds--) free(used(malloc(64)));
}

// Small maps of strings are built and dropped: three blocks for each entry.
static void maps(long rounds) {
    unsigned long state = rounds;
    while (rounds--) {
        std::map<std::string, std::vector<int>> map;
        for (int entry = 0; entry < 100; entry++) map["the key of an entry " + std::to_string(next(state) % 1000)].push_back(entry);
        used(&map);
    }
}

// All sites share one caller of malloc and one order of size, so that chance alone parts them.
static size_t truth[4];
APART void *wrapper(int site, size_t size) { return truth[site] += size, used(malloc(size)); }
APART void *sixty(size_t size) { return used(wrapper(0, size)); }
APART void *thirty(size_t size) { return used(wrapper(1, size)); }
APART void *ten(size_t size) { return used(wrapper(2, size)); }

// Keeps one block in `kept` to the end, which is the peak.
static void shares(long rounds, int kept) {
    size_t held[3] = {};
    unsigned long state = std::chrono::steady_clock::now().time_since_epoch().count();
    while (rounds--) {
        unsigned draw = next(state) % 10, site = (draw >= 6) + (draw >= 9), size = 64 + next(state) % 64;
        void *block = site == 0 ? sixty(size) : site == 1 ? thirty(size) : ten(size);
        if (next(state) % kept) free(block);
        else held[site] += size;
    }
    const char *names[] = {"sixty", "thirty", "ten"};
    for (int site = 0; site < 3; site++) printf("\"%s\": [%zu, %zu], ", names[site], truth[site], held[site]);
}

APART void descend(int depth, long rounds) {
    char frame[200];
    used(frame);
    depth ? descend(depth - 1, rounds) : maps(rounds);
    used(frame);
}

int main(int, char **arguments) {
    std::string mode = arguments[1];
    long rounds = atol(arguments[2]);
    auto start = std::chrono::steady_clock::now();
    printf("{");
    if (mode == "pairs") pairs(rounds);
    if (mode == "maps") maps(rounds);
    if (mode == "deep") descend(150, rounds);
    if (mode == "shares") shares(rounds, atoi(arguments[3]));
    if (mode == "threads") {
        std::thread other(maps, rounds);
        maps(rounds);
        other.join();
    }
    printf("\"seconds\": %f}\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
