/* Each kernel touches only the arrays that start with its name. Others lie between them. */
#include "spin.h"
#include <string.h>

enum { SIZE = 1 << 20 };
#define ARRAY(type, name) type name[SIZE], beside_##name[4096]
#define FOR_EACH(i) for (double end = cpu_seconds() + 0.1; cpu_seconds() < end;) for (long i = 0; i < SIZE; i++)

struct body { double x, y, z, mass; };
struct node { struct node *next; long value; };

ARRAY(double, stream_a); ARRAY(double, stream_b); ARRAY(double, stream_c);
ARRAY(int, gather_index); ARRAY(long, gather_table);
ARRAY(unsigned, histogram_counts);
ARRAY(struct body, field_bodies);
ARRAY(struct node, chase_nodes);
ARRAY(char, copy_from); ARRAY(char, copy_to);
ARRAY(unsigned char, branches_code); ARRAY(long, branches_cells);

KEEP void stream(void) { FOR_EACH(i) stream_a[i] = stream_b[i] + 3 * stream_c[i]; }
KEEP long gather(void) { long sum = 0; FOR_EACH(i) sum += gather_table[gather_index[i]]; return sum; }
KEEP void histogram(void) { FOR_EACH(i) histogram_counts[i * 2654435761 >> 8 & (SIZE - 1)]++; }
KEEP void field(void) { FOR_EACH(i) field_bodies[i].mass += 1; }
KEEP void *chase(void) { struct node *at = chase_nodes; FOR_EACH(i) at = at->next; return at; }
KEEP void copy(void) { FOR_EACH(i) { memcpy(copy_to, copy_from, SIZE); break; } }

KEEP long branches(void) {
    long sum = 0;
    FOR_EACH(i) switch (branches_code[i]) {
        case 0: sum += branches_cells[i]; /* Falls through. */
        case 1: sum ^= i; break;
        case 2: branches_cells[i] = sum; /* Falls through. */
        case 3: sum *= 3; break;
        case 4: sum -= 7; break;
        case 5: sum >>= 1; break;
    }
    return sum;
}

int main(void) {
    for (long i = 0; i < SIZE; i++) {
        gather_index[i] = rand() % SIZE;
        branches_code[i] = rand() % 6;
        chase_nodes[i].next = &chase_nodes[(i * 1664525 + 1013904223) % SIZE];
    }
    stream(), histogram(), field(), copy();
    return gather() + branches() + (long)chase() == 1;
}
