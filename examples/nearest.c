// Finds each point's nearest neighbour. docs/loops.md makes it faster.
#include <stdio.h>
#include <stdlib.h>

#define POINTS 1000
#define DIMENSIONS 256

static float points[POINTS][DIMENSIONS];

__attribute__((noinline)) int nearest(int own, int dimensions) {
    int best = -1;
    float least = 1e30f;
    for (int other = 0; other < POINTS; other++) {
        float sum = 0;
        for (int d = 0; d < dimensions; d++) {
            float gap = points[own][d] - points[other][d];
            sum += gap * gap;
        }
        if (other != own && sum < least)
            least = sum, best = other;
    }
    return best;
}

int main(int argc, char **argv) {
    int dimensions = argc > 1 ? abs(atoi(argv[1])) % (DIMENSIONS + 1) : DIMENSIONS;
    for (int i = 0; i < POINTS; i++)
        for (int d = 0; d < DIMENSIONS; d++)
            points[i][d] = rand() % 100;
    long check = 0;
    for (int i = 0; i < 2 * POINTS; i++)
        check += nearest(i % POINTS, dimensions);
    printf("%ld\n", check);
}
