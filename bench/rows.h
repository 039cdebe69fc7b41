/* The list of what is timed, and the speed that each row aims for. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H
#include "harness/job.h"

#include <string.h>

enum { BENCH_MAX_TARGETS = 3, BENCH_MAX_ROWS = 1024 };

/* Two peers are lower bounds. A copy is timed once and scaled to each row's bytes. A bare launch is an
 * empty kernel, which has no result to check. */
#define BENCH_COPY "copy"
#define BENCH_BARE_LAUNCH "bare launch"
/* A sweep's points are compared with its first row, which is scaled to their bytes as a copy is. */
#define BENCH_HEADLINE "headline"

typedef enum bench_setting { BENCH_GPU, BENCH_ONE_THREAD, BENCH_ALL_THREADS, BENCH_SETTINGS } bench_setting;

typedef struct bench_target {
    const char *peers; /* a name, or several joined by " or ", of which the fastest counts */
    double speed;      /* kgen's speed over theirs */
} bench_target;

typedef struct bench_sweep {
    const struct bench_row *headline; /* NULL outside the sweeps */
    const char *axis;                 /* in what the point differs from the headline; NULL for that itself */
    double at;
} bench_sweep;

typedef struct bench_row {
    bench_setting setting;
    const char *family;
    char name[48];
    const bench_workload *workload;
    int64_t shape[BENCH_MAX_ARRAYS];
    bench_target targets[BENCH_MAX_TARGETS];
    double max_seconds;    /* a target in seconds a call; 0 for none */
    uint64_t max_launches; /* a target too; 0 for none */
    kg_dtype element;      /* this and the next go to the job */
    double kept;
    bench_sweep sweep;
} bench_row;

/* Lists every row, and returns how many there are. A row comes after those that it is compared with. */
int bench_list_rows(const bench_row **rows);

/* Appends a copy of the row, and returns it. The pointer stays valid. */
bench_row *bench_add_row_like(const bench_row *row);
#define bench_name_row(row, ...) snprintf((row)->name, sizeof(row)->name, __VA_ARGS__)
void bench_add_sweeps(void);
void bench_add_functions(void);

/* The row's target against this peer alone, or NULL. */
static inline const bench_target *bench_target_for(const bench_row *row, const char *peer) {
    for (int t = 0; t < BENCH_MAX_TARGETS && row->targets[t].peers; t++) {
        if (strcmp(row->targets[t].peers, peer) == 0) return &row->targets[t];
    }
    return NULL;
}

#endif
