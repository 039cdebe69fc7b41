/* Checking a job's outputs. A small output is compared whole. A large one is compared in evenly spread
 * windows, both ends included, and searched on its device for elements that were never written. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H
#include "job.h"

enum { BENCH_MESSAGE = 240 };

/* The right values of one output. */
typedef struct bench_answer {
    int64_t elements, windows, width;
    double *values; /* windows * width of them, from malloc; NULL if that failed */
} bench_answer;

bench_answer bench_find_answer(bench_job *job, int output);
/* Where in the output the k-th of the answer's values belongs. */
int64_t bench_answer_position(const bench_answer *answer, int64_t k);

/* Overwrites every output, so that no result is left from an earlier call. */
kg_status bench_poison(bench_job *job);

/* Waits for the outputs. If one is wrong, says how in `fault`, which is otherwise left alone. */
kg_status bench_check(bench_job *job, const bench_answer *answers, char fault[BENCH_MESSAGE]);

#endif
