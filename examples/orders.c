// Totals made-up orders by customer. It wastes memory on purpose: docs/allocations.md finds where.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef NOTE
#define NOTE 400
#endif
enum { ORDERS = 100000, CUSTOMERS = 250000, REPORTS = 5 };

struct order {
    long customer, cents;
    char note[NOTE];
};

static void *checked(void *block) {
    if (!block)
        abort();
    return block;
}

struct order *read_order(long number) {
    struct order *order = checked(malloc(sizeof *order));
    order->customer = number * 7919 % CUSTOMERS;
    order->cents = number % 1000;
    strcpy(order->note, "paid");
    return order;
}

long *make_totals(void) {
    return checked(calloc(CUSTOMERS, sizeof(long)));
}

char *describe(const struct order *order) {
    char *line = checked(malloc(256));
    snprintf(line, 256, "%ld %s", order->customer, order->note);
    return line;
}

int main(void) {
    struct order **orders = checked(malloc(ORDERS * sizeof *orders));
    long *totals = make_totals(), letters = 0;
    for (long number = 0; number < ORDERS; number++) {
        orders[number] = read_order(number);
        totals[orders[number]->customer] += orders[number]->cents;
    }
    for (long number = 0; number < REPORTS * ORDERS; number++) {
        char *line = describe(orders[number % ORDERS]);
        letters += strlen(line);
        free(line);
    }
    printf("%ld letters, %ld cents from the first customer\n", letters, totals[7919]);
}
