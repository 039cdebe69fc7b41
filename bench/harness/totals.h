/* The long passes that expected values need, on every thread of the host. */
#ifndef BENCH_TOTALS_H
#define BENCH_TOTALS_H
#include "job.h"

typedef double bench_term(const bench_job *job, int64_t i);

/* The sum of the terms at first, first + stride and so on. */
double bench_total(const bench_job *job, bench_term *term, int64_t first, int64_t count, int64_t stride);
/* The same for the numbers of the first input. */
double bench_input_total(const bench_job *job, int64_t first, int64_t count, int64_t stride);

/* The k-th multiple of `stride` at which `keeps` is 1. It moves the job's cursor, so k must not fall. */
int64_t bench_find_kept(bench_job *job, bench_term *keeps, int64_t k, int64_t stride);

#endif
