/* Sorting as the language defines it, over qsort. */
#ifndef ORDERING_H
#define ORDERING_H
#include "testing.h"

typedef enum sort_direction { ASCENDING = 1, DESCENDING = -1 } sort_direction;

/* The positions that sort the keys. Ties keep their order, -0 equals 0, and NaN comes last. */
int64_t *stable_order(const real *keys, int64_t n, sort_direction direction);
/* Sorts the values and drops repeated ones, in place. Returns how many are left. */
int64_t keep_distinct(real *values, int64_t n);

#endif
