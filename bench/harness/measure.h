/* Timing and checking one row. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H
#include "check.h"
#include "rows.h"

enum { BENCH_MAX_ENTRIES = 8, BENCH_MAX_ROUNDS = 99, BENCH_SAMPLES = 256 };

typedef enum bench_outcome {
    BENCH_RIGHT,
    BENCH_WRONG,
    BENCH_FAILED, /* an error, a crash or a hang */
    BENCH_SKIPPED /* not enough memory */
} bench_outcome;

/* How kgen or one peer did. */
typedef struct bench_entry {
    const char *name;
    bench_outcome outcome;
    double seconds, spread; /* the median time of a call, and the interquartile range over that */
    char message[BENCH_MESSAGE];
} bench_entry;

/* It lies in memory shared with the supervising process, and so points only to constants. */
typedef struct bench_result {
    const bench_row *row;
    bench_entry entries[BENCH_MAX_ENTRIES]; /* kgen's is the first */
    int entry_count;
    int active; /* the entry to blame for a crash; -1 outside their calls */
    double bytes;
    uint64_t launches, waits; /* of one kgen call */

    /* For the Python peers: the job's shapes, types and tolerances, and a part of its first answer. */
    bench_job job;
    int64_t positions[BENCH_SAMPLES];
    double values[BENCH_SAMPLES];
} bench_result;

typedef struct bench_options {
    int rounds;
    int shrink;        /* divides the first length of each row */
    int timeout;       /* seconds in which each step must end, or SIGALRM ends the process */
    const char *peers; /* names joined by commas; NULL for all. Copy and bare launch always run. */
    const char
        *json; /* rewritten after each row, so that an interrupted run keeps what it has; may be NULL */
} bench_options;

/* Fills in the result, leaving out entries that have failed already. Returns false if a failure has left
 * the device unusable for this process: the row is then to be run again in another. */
bool bench_measure(bench_result *result, const bench_options *options, kg_device device, kg_stream stream);

/* Marks the active entry, or kgen's if there is none. */
void bench_blame(bench_result *result, bench_outcome outcome, const char *message);

#endif
