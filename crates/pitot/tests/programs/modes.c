// Spends so many seconds in user mode, in the kernel and asleep: modes USER KERNEL SLEEP
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;
static char buffer[1 << 20];

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    double user = atof(argv[1]), kernel = atof(argv[2]);
    int zero = open("/dev/zero", O_RDONLY);
    while (cpu_seconds() < user)
        for (int i = 0; i < 100000; i++) sink += i;
    while (cpu_seconds() < user + kernel) sink += read(zero, buffer, sizeof buffer);
    return usleep(atof(argv[3]) * 1e6);
}
