// Counts the distinct words of a made-up text. It is slow on purpose: docs/tutorial.md finds why.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 1000000, VOCABULARY = 20000, LETTERS = 8, BUCKETS = 65521 };

struct entry {
    char word[LETTERS];
    long count;
    struct entry *next;
};

static struct entry *table[BUCKETS];
static long distinct;

static unsigned bucket_of(const char *word) {
    unsigned hash = 0;
    for (int i = 0; i < LETTERS; i++)
        hash = hash + word[i];
    return hash % BUCKETS;
}

struct entry *find_word(const char *word, unsigned bucket) {
    struct entry *entry = table[bucket];
    while (entry && memcmp(entry->word, word, LETTERS) != 0)
        entry = entry->next;
    return entry;
}

void count_word(const char *word) {
    unsigned bucket = bucket_of(word);
    struct entry *entry = find_word(word, bucket);
    if (!entry) {
        entry = calloc(1, sizeof *entry);
        if (!entry)
            abort();
        memcpy(entry->word, word, LETTERS);
        entry->next = table[bucket];
        table[bucket] = entry;
        distinct++;
    }
    entry->count++;
}

void read_word(char *word, long position) {
    unsigned long state = position * 7919 % VOCABULARY;
    for (int i = 0; i < LETTERS; i++) {
        for (int round = 0; round < 8; round++)
            state = (state ^ state >> 29) * 6364136223846793005u + 1;
        word[i] = 'a' + (state >> 33) % 26;
    }
}

int main(void) {
    char word[LETTERS];
    for (long position = 0; position < WORDS; position++) {
        read_word(word, position);
        count_word(word);
    }
    printf("%d words, %ld distinct\n", WORDS, distinct);
}
