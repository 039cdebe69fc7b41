/* Software prefetching for loops over large arrays. One core keeps too few loads in flight to saturate the
 * memory, and its hardware prefetcher stops at page boundaries and idles while the core computes. So a driver
 * calls its loop on short pieces, and prefetches a later piece before each. */
#ifndef KGEN_KERNELS_CPU_PREFETCH_H
#define KGEN_KERNELS_CPU_PREFETCH_H
#include "kernels/cpu/drivers.h"

#define KG_MAX_PREFETCHED 8

/* The loads that sweep through uncached memory. */
typedef struct kg_prefetcher {
    int count;
    int64_t piece; /* the elements to process between two rounds of prefetches */
    struct kg_prefetched_load {
        int access;
        int64_t step;     /* the bytes by which it advances for each element */
        int64_t pitch;    /* from one row of a tile to the next, if a loop sees them singly */
        int64_t distance; /* how many bytes ahead to prefetch */
    } loads[KG_MAX_PREFETCHED];
} kg_prefetcher;

/* A smaller array is likely to be cached, and then prefetching only costs time. */
#define KG_UNCACHED_BYTES (INT64_C(16) << 20)

/* Plans the prefetches for a tiling that has been cut. Only accesses that span at least `large` bytes get
 * any. Interleaved channels are left to the cursor, which moves them before the loop runs. */
void kg_plan_prefetcher(kg_prefetcher *prefetcher, const kg_job *job, kg_tiling *tiling, int64_t large);

/* Call it before processing elements [first, first + n) of the cursor's tile, or of that row of the tile. */
static inline void kg_prefetch_ahead(const kg_prefetcher *prefetcher, const kg_cursor *cursor, int64_t row,
                                     int64_t first, int64_t n) {
    for (const struct kg_prefetched_load *load = prefetcher->loads;
         load < prefetcher->loads + prefetcher->count; load++)
        kg_prefetch(cursor->states[load->access].at + row * load->pitch + first * load->step + load->distance,
                    n * load->step);
}

/* The same for so many whole rows of a tile by rows. */
static inline void kg_prefetch_rows(const kg_prefetcher *prefetcher, const kg_cursor *cursor, int64_t row,
                                    int64_t rows) {
    for (const struct kg_prefetched_load *load = prefetcher->loads;
         load < prefetcher->loads + prefetcher->count; load++) {
        int64_t bytes = cursor->columns * load->step, left = rows;
        if (load->pitch > 0 && load->pitch <= bytes + KG_CACHE_LINE) {
            bytes += (rows - 1) * load->pitch;
            left = 1;
        }
        for (int64_t at = cursor->states[load->access].at + row * load->pitch; left > 0;
             left--, at += load->pitch)
            kg_prefetch(at + load->distance, bytes);
    }
}

#endif
