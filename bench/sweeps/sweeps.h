/* The sweeps' workloads, one for each kind of stage. Each takes its element type from the job. */
#ifndef BENCH_SWEEPS_H
#define BENCH_SWEEPS_H
#include "records.kg.h"
#include "rows.h"

/* The shape is {elements} or {rows, their length}. */
extern const bench_workload bench_swept_map, bench_swept_scan, bench_swept_gather, bench_swept_sort;
/* The shape is {elements}. A filter keeps the share job->kept. */
extern const bench_workload bench_swept_sum, bench_swept_filter, bench_swept_scatter;
/* The shape is {rows, their length}. */
extern const bench_workload bench_swept_transpose, bench_swept_stencil, bench_swept_rows, bench_swept_columns,
    bench_swept_softmax;
/* The shape is {elements, bins} or {elements, the mean length of a segment}. */
extern const bench_workload bench_swept_histogram, bench_swept_segments;

/* The type of the numbers in the job's elements, and how many each holds. */
kg_dtype bench_field(const bench_job *job);
int bench_fields(const bench_job *job);
bool bench_is_integer(kg_dtype dtype);
/* What is left of a whole number that is stored in such a field. Floats keep it all. */
double bench_wrapped(const bench_job *job, double value);
/* A tolerance for a sum of so many fields, which is 0 for integers. */
double bench_sum_tolerance(const bench_job *job, int64_t terms);

/* 1 or 2, for a shape that may leave out its rows. */
static inline int bench_axes(const bench_job *job) { return job->shape[1] ? 2 : 1; }

/* Adds an input of the job's elements: floats lie in [-1, 1), and integers in [0, 256). */
kg_status bench_add_elements(bench_job *job, int ndim, const int64_t *shape);
/* Adds an output of the job's elements. `at` counts fields. */
kg_status bench_expect_elements(bench_job *job, bench_expectation expect, int ndim, const int64_t *shape);

#endif
