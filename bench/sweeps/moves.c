/* Gathers, scatters, histograms and sorts. */
#include "order.h"
#include "sweep_data.kg.h"
#include "sweep_gathers.kg.h"
#include "sweep_scatters.kg.h"
#include "sweep_sorts.kg.h"
#include "sweeps.h"

#include <math.h>
#include <stdlib.h>

/* The elements or rows, their places, and an output like them. */
static kg_status prepare_move(bench_job *job, bench_expectation expect) {
    BENCH_TRY(bench_add_elements(job, bench_axes(job), job->shape));
    BENCH_TRY(sweep_data_places(job->device, job->shape[0], bench_next_input(job), job->stream));
    return bench_expect_elements(job, expect, bench_axes(job), job->shape);
}

static double gathered_at(bench_job *job, int64_t i) {
    int64_t width = job->shape[1] ? job->shape[1] : bench_fields(job);
    return bench_input(job, 0, bench_nearby(i / width, job->shape[0]) * width + i % width);
}
static kg_status prepare_gather(bench_job *job) {
    return prepare_move(job, (bench_expectation){gathered_at, .stateless = true});
}
static kg_status run_gather(bench_job *job) {
    if (job->shape[1]) return sweep_gathers_take_rows(&job->in[0], &job->in[1], job->out, job->stream);
    return sweep_gathers_take(&job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_swept_gather = {"swept_gather", prepare_gather, run_gather, NULL};

/* The model says where each element of the cursor's neighbourhood came from. */
static double scattered_at(bench_job *job, int64_t i) {
    int64_t *sources = job->model, fields = bench_fields(job), element = i / fields, n = job->shape[0];
    int64_t first = element - element % BENCH_NEIGHBOURHOOD;
    if (element >= job->cursor.taken) {
        job->cursor.taken = first + BENCH_NEIGHBOURHOOD;
        for (int64_t k = first; k < job->cursor.taken && k < n; k++) sources[bench_nearby(k, n) - first] = k;
    }
    return bench_input(job, 0, sources[element - first] * fields + i % fields);
}
static kg_status prepare_scatter(bench_job *job) {
    job->model = calloc(BENCH_NEIGHBOURHOOD, sizeof(int64_t));
    return job->model ? prepare_move(job, (bench_expectation){.at = scattered_at}) : KG_ERR_MEMORY;
}
static kg_status run_scatter(bench_job *job) {
    return sweep_scatters_put(&job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_swept_scatter = {"swept_scatter", prepare_scatter, run_scatter, NULL};

static double count_at(bench_job *job, int64_t i) {
    int64_t n = job->shape[0], bins = job->shape[1];
    return (double)(bench_edge(i + 1, bins, n) - bench_edge(i, bins, n));
}
static kg_status prepare_histogram(bench_job *job) {
    int64_t n = job->shape[0], bins = job->shape[1];
    BENCH_TRY(sweep_data_bins(job->device, job->element, bins, n, bench_next_input(job), job->stream));
    return bench_add_output(job, KG_I32, (bench_expectation){count_at, .stateless = true}, KG_SHAPE(bins));
}
static kg_status run_histogram(bench_job *job) {
    return sweep_scatters_histogram(job->in, job->shape[1], job->out, job->stream);
}
const bench_workload bench_swept_histogram = {"swept_histogram", prepare_histogram, run_histogram, NULL};

/* Keys use every bit of their type, but stay below its highest value, which the check takes for unwritten. */
static double key_span(const bench_job *job) { return ldexp(255, 8 * (int)kg_dtype_size(job->element) - 8); }
static double sorted_at(bench_job *job, int64_t i) {
    int64_t n = job->in->shape[1];
    return floor(bench_ranked(i / n, i % n, n, key_span(job)));
}
static kg_status prepare_sort(bench_job *job) {
    int64_t rows = job->shape[1] ? job->shape[0] : 1, n = job->shape[bench_axes(job) - 1];
    BENCH_TRY(sweep_data_keys(job->device, job->element, rows, n, key_span(job), bench_next_input(job),
                              job->stream));
    return bench_expect_elements(job, (bench_expectation){sorted_at, .stateless = true}, KG_SHAPE(rows, n));
}
static kg_status run_sort(bench_job *job) { return sweep_sorts_sort(job->in, job->out, job->stream); }
const bench_workload bench_swept_sort = {"swept_sort", prepare_sort, run_sort, NULL};
