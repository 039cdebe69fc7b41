/* Reductions, fused rows, scans and filters. */
#include "harness/totals.h"
#include "order.h"
#include "sweep_axes.kg.h"
#include "sweep_data.kg.h"
#include "sweep_filters.kg.h"
#include "sweep_rows.kg.h"
#include "sweep_scans.kg.h"
#include "sweep_segments.kg.h"
#include "sweep_sums.kg.h"
#include "sweeps.h"
#include "workloads/workloads.h"

#include <stdlib.h>

static bool has_records(const bench_job *job) { return job->element != bench_field(job); }

/* Plain integers are summed in 64 bits. */
static kg_status expect_sums(bench_job *job, double (*at)(bench_job *, int64_t), int64_t terms, int ndim,
                             const int64_t *shape) {
    bench_expectation expect = {at, .absolute = bench_sum_tolerance(job, terms), .stateless = true};
    if (has_records(job) || !bench_is_integer(job->element))
        return bench_expect_elements(job, expect, ndim, shape);
    return bench_add_output(job, KG_U64, expect, ndim, shape);
}

static double sum_at(bench_job *job, int64_t field) {
    double total = bench_input_total(job, field, job->shape[0], bench_fields(job));
    return has_records(job) ? bench_wrapped(job, total) : total;
}
static kg_status prepare_sum(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, 1, job->shape));
    return expect_sums(job, sum_at, job->shape[0], 0, NULL);
}
static kg_status run_sum(bench_job *job) {
    if (job->element == records_Rgb_dtype) return sweep_sums_total_rgb(job->in, job->out, job->stream);
    return (has_records(job) ? sweep_sums_total_vectors : sweep_sums_total)(job->in, job->out, job->stream);
}
const bench_workload bench_swept_sum = {"swept_sum", prepare_sum, run_sum, NULL};

static kg_status prepare_rows(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, 2, job->shape));
    return expect_sums(job, bench_row_sum_at, job->shape[1], KG_SHAPE(job->shape[0]));
}
static kg_status run_rows(bench_job *job) { return sweep_axes_row_sums(job->in, job->out, job->stream); }
const bench_workload bench_swept_rows = {"swept_rows", prepare_rows, run_rows, NULL};

static kg_status prepare_columns(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, 2, job->shape));
    return expect_sums(job, bench_column_sum_at, job->shape[0], KG_SHAPE(job->shape[1]));
}
static kg_status run_columns(bench_job *job) {
    return sweep_axes_column_sums(job->in, job->out, job->stream);
}
const bench_workload bench_swept_columns = {"swept_columns", prepare_columns, run_columns, NULL};

static int64_t segments(const bench_job *job) { return (job->shape[0] + job->shape[1] - 1) / job->shape[1]; }
static double segment_at(bench_job *job, int64_t i) {
    int64_t start = bench_edge(i, segments(job), job->shape[0]);
    return bench_input_total(job, start, bench_edge(i + 1, segments(job), job->shape[0]) - start, 1);
}
static kg_status prepare_segments(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, 1, job->shape));
    BENCH_TRY(
        sweep_data_edges(job->device, segments(job), job->shape[0], bench_next_input(job), job->stream));
    return expect_sums(job, segment_at, job->shape[1], KG_SHAPE(segments(job)));
}
static kg_status run_segments(bench_job *job) {
    return sweep_segments_sums(&job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_swept_segments = {"swept_segments", prepare_segments, run_segments, NULL};

static kg_status prepare_softmax(bench_job *job) {
    double relative = job->element == KG_F64 ? 1e-12 : job->element == KG_F32 ? 1e-5 : 4e-3;
    BENCH_TRY(bench_add_elements(job, 2, job->shape));
    return bench_expect_elements(job, (bench_expectation){bench_softmax_at, .relative = relative}, 2,
                                 job->shape);
}
static kg_status run_softmax(bench_job *job) { return sweep_rows_softmax(job->in, job->out, job->stream); }
const bench_workload bench_swept_softmax = {"swept_softmax", prepare_softmax, run_softmax, NULL};

/* The model has each field's total, from the start of the row up to the cursor. */
static double running_at(bench_job *job, int64_t i) {
    double *totals = job->model;
    int64_t fields = bench_fields(job), element = i / fields;
    int64_t row_start = element - element % job->shape[bench_axes(job) - 1];
    bool new_row = job->cursor.taken <= row_start;
    int64_t first = new_row ? row_start : job->cursor.taken;
    for (int f = 0; f < fields; f++) {
        double more = bench_input_total(job, first * fields + f, element + 1 - first, fields);
        totals[f] = new_row ? more : totals[f] + more;
    }
    job->cursor.taken = element + 1;
    return bench_wrapped(job, totals[i % fields]);
}
static kg_status prepare_scan(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, bench_axes(job), job->shape));
    job->model = calloc((size_t)bench_fields(job), sizeof(double));
    if (!job->model) return KG_ERR_MEMORY;
    bench_expectation expect = {running_at,
                                .absolute = 4 * bench_sum_tolerance(job, job->shape[bench_axes(job) - 1])};
    return bench_expect_elements(job, expect, bench_axes(job), job->shape);
}
static kg_status run_scan(bench_job *job) {
    if (job->element == records_Rgb_dtype) return sweep_scans_running_rgb(job->in, job->out, job->stream);
    return (has_records(job) ? sweep_scans_running_vectors : sweep_scans_running)(job->in, job->out,
                                                                                  job->stream);
}
const bench_workload bench_swept_scan = {"swept_scan", prepare_scan, run_scan, NULL};

static float limit_of(const bench_job *job) {
    return (float)(job->ranges[0].low + job->ranges[0].span * job->kept);
}
static double passes(const bench_job *job, int64_t i) { return bench_input(job, 0, i) < limit_of(job); }
static double kept_at(bench_job *job, int64_t i) {
    int64_t fields = bench_fields(job);
    return bench_input(job, 0, bench_find_kept(job, passes, i / fields, fields) + i % fields);
}
static kg_status prepare_filter(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, 1, job->shape));
    BENCH_TRY(bench_expect_elements(job, (bench_expectation){.at = kept_at}, 1, job->shape));
    return bench_expect_count(job, (int64_t)bench_total(job, passes, 0, job->shape[0], bench_fields(job)));
}
static kg_status run_filter(bench_job *job) {
    if (has_records(job)) return sweep_filters_records_below(job->in, limit_of(job), job->out, job->stream);
    return sweep_filters_below(job->in, limit_of(job), job->out, job->stream);
}
const bench_workload bench_swept_filter = {"swept_filter", prepare_filter, run_filter, NULL};
