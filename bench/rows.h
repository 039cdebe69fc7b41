/* The list of what is timed, and the speed that each row aims for. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H
#include "harness/job.h"

#include <string.h>

enum { BENCH_MAX_TARGETS = 3 };

/* Two peers are floors. A copy is timed once and scaled to a row's bytes, and an empty kernel has no result.
 */
#define BENCH_COPY "copy"
#define BENCH_BARE_LAUNCH "bare launch"

typedef enum bench_setting { BENCH_GPU, BENCH_ONE_THREAD, BENCH_ALL_THREADS, BENCH_SETTINGS } bench_setting;

typedef struct bench_target {
    const char *peers; /* a name, or several joined by " or ", of which the fastest counts */
    double speed;      /* kgen's speed over theirs */
} bench_target;

typedef struct bench_row {
    bench_setting setting;
    const char *family, *name;
    const bench_workload *workload;
    int64_t shape[BENCH_MAX_ARRAYS];
    bench_target targets[BENCH_MAX_TARGETS];
    double longest;         /* a target in seconds a call; 0 for none */
    uint64_t most_launches; /* a target too; 0 for none */
} bench_row;

/* A setting's copy row comes before the rows that are compared with it. */
extern const bench_row bench_rows[];
extern const int bench_row_count;

/* The row's target against this peer alone, or NULL. */
static inline const bench_target *bench_target_for(const bench_row *row, const char *peer) {
    for (int t = 0; t < BENCH_MAX_TARGETS && row->targets[t].peers; t++) {
        if (strcmp(row->targets[t].peers, peer) == 0) return &row->targets[t];
    }
    return NULL;
}

#endif
