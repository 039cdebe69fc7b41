/* Asking for memory a little before a loop needs it. One core keeps too few loads in flight by itself, and
 * its own prefetcher loses the trail at each page and rests while the core computes. */
#ifndef KGEN_KERNELS_CPU_LOOKAHEAD_H
#define KGEN_KERNELS_CPU_LOOKAHEAD_H
#include "kernels/cpu/drivers.h"

#define KG_MAX_LEADS 8

/* The loads that come from memory, in order. */
typedef struct kg_lookahead {
    int count;
    int64_t piece; /* the elements to work on between two requests */
    struct kg_lead {
        int access;
        int64_t step;     /* bytes passed for each element of a block */
        int64_t pitch;    /* from one row of a tile to the next, if a loop sees them singly */
        int64_t distance; /* how far ahead to ask */
    } leads[KG_MAX_LEADS];
} kg_lookahead;

/* A smaller array is likely to be in a cache, and then asking only costs time. */
#define KG_UNCACHED_BYTES (INT64_C(16) << 20)

/* Once the tiles are cut. Only streams over `large` bytes or more get leads. */
void kg_plan_lookahead(kg_lookahead *look, const kg_job *job, const kg_tiling *tiling, int64_t large);

/* Before working on elements [first, first + n) of the cursor's tile, or of that row of it. */
static inline void kg_look_ahead(const kg_lookahead *look, const kg_cursor *cursor, int64_t row,
                                 int64_t first, int64_t n) {
    for (const struct kg_lead *lead = look->leads; lead < look->leads + look->count; lead++)
        kg_prefetch(cursor->feeds[lead->access].at + row * lead->pitch + first * lead->step + lead->distance,
                    n * lead->step);
}

#endif
