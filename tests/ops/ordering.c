#include "ordering.h"

#include <math.h>
#include <stdlib.h>

typedef struct entry {
    real key;
    int64_t position;
} entry;

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (!isnan(a->key) != !isnan(b->key)) return isnan(a->key) ? 1 : -1;
    if (a->key < b->key) return -1;
    if (a->key > b->key) return 1;
    return (a->position > b->position) - (a->position < b->position);
}

static entry *sorted_entries(const real *keys, int64_t n, sort_direction direction) {
    entry *entries = test_alloc(n, sizeof *entries);
    for (int64_t i = 0; i < n; i++) entries[i] = (entry){keys[i] * direction, i};
    qsort(entries, n, sizeof *entries, compare_entries);
    return entries;
}

int64_t *stable_order(const real *keys, int64_t n, sort_direction direction) {
    const entry *entries = sorted_entries(keys, n, direction);
    int64_t *order = test_alloc(n, sizeof *order);
    for (int64_t i = 0; i < n; i++) order[i] = entries[i].position;
    return order;
}

int64_t keep_distinct(real *values, int64_t n) {
    const entry *entries = sorted_entries(values, n, ASCENDING);
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++)
        if (count == 0 || (entries[i].key != values[count - 1] && !isnan(values[count - 1])))
            values[count++] = entries[i].key;
    return count;
}
