/* Also C++. Each variable has a value, so that it is in the file. */
typedef struct { int x, y; } point;

struct grid {
    long id;                                         /* 0 */
    struct { point at; long visits; } cells[2][2];   /* 8 */
    union { int whole; char bytes[4]; } either;      /* 72 */
    unsigned low : 4, high : 4, wide : 12;           /* 76 */
    struct { long value; } wrapped;                  /* 80 */
} grid = {1};

const volatile point points[3] = {{1}};
long plain[4] = {1};

#ifdef __cplusplus
namespace app {
struct Empty {};
struct Base { long first, second; };
struct Derived : Empty, Base { static int count; long third; } derived = {{}, {1}};
}
#endif

int use(int i) { return points[i].x; }

__thread point cursor = {1};
struct node { struct node *next; point at; };

int sum(const struct node *list) {
    int all = 0;
    for (; list; list = list->next) all += list->at.x;
    return all;
}

int main(void) { return cursor.y; }
