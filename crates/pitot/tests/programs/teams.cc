// As regions.c without OpenMP: a unit of serial work, then tasks of one unit and of four.
// They run in threads of their own, or with -DWITH_TBB in its pool.
#include <chrono>
#include <cstdio>
#include <thread>
#ifdef WITH_TBB
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#endif

static double useful[2];

static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

__attribute__((noinline)) static double work(int worker, int units) {
    double start = now();
    while (now() < start + units * 0.09)
        for (int i = 0; i < 100000; i++) __asm__ volatile("");
    useful[worker] += now() - start;
    return now() - start;
}

int main() {
    double start = now(), serial = 0;
    for (int round = 0; round < 4; round++) {
        serial += work(0, 1);
#ifdef WITH_TBB
        tbb::task_arena(2).execute([] {
            tbb::parallel_for(0, 2, [](int task) { work(tbb::this_task_arena::current_thread_index(), 1 + 3 * task); });
        });
#else
        std::thread other(work, 1, 4);
        work(0, 1);
        other.join();
#endif
    }
    std::printf("{\"elapsed\": %f, \"serial\": %f, \"useful\": [[%f], [%f]]}\n", now() - start, serial, useful[0], useful[1]);
}
