#include "harness/totals.h"
#include "prefixes.kg.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>

enum { KEYS = 1 << 24 };
static const bench_range SIGNED = {-1, 2};

static double running_sum_at(bench_job *job, int64_t i) {
    job->cursor.total += bench_input_total(job, job->cursor.taken, i + 1 - job->cursor.taken, 1);
    job->cursor.taken = i + 1;
    return job->cursor.total;
}
static kg_status prepare_scan_i32(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_I32, (bench_range){0, 16}, 1, job->shape));
    return bench_add_output(job, KG_I32, (bench_expectation){.at = running_sum_at}, 1, job->shape);
}
static kg_status prepare_scan_f32(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, SIGNED, 1, job->shape));
    bench_expectation expect = {running_sum_at, .absolute = 2e-4 * sqrt((double)job->shape[0])};
    return bench_add_output(job, KG_F32, expect, 1, job->shape);
}
static kg_status run_scan(bench_job *job) { return prefixes_cumsum(job->in, job->out, job->stream); }
const bench_workload bench_scan_i32 = {"scan_i32", prepare_scan_i32, run_scan, NULL};
const bench_workload bench_scan_f32 = {"scan_f32", prepare_scan_f32, run_scan, NULL};

static double is_positive(const bench_job *job, int64_t i) { return bench_input(job, 0, i) > 0; }
static double positive_at(bench_job *job, int64_t i) {
    return bench_input(job, 0, bench_find_kept(job, is_positive, i, 1));
}
static kg_status prepare_filter(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, SIGNED, 1, job->shape));
    BENCH_TRY(bench_add_output(job, KG_F32, (bench_expectation){.at = positive_at}, 1, job->shape));
    return bench_expect_count(job, (int64_t)bench_total(job, is_positive, 0, job->shape[0], 1));
}
static kg_status run_filter(bench_job *job) { return prefixes_positive(job->in, job->out, job->stream); }
const bench_workload bench_filter = {"filter", prepare_filter, run_filter, NULL};

/* The model has a bit for each key that occurs. */
static int occurs(const bench_job *job, int64_t key) {
    return ((const uint8_t *)job->model)[key / 8] >> key % 8 & 1;
}

static double distinct_at(bench_job *job, int64_t i) {
    while (job->cursor.given <= i) job->cursor.given += occurs(job, job->cursor.taken++);
    return (double)(job->cursor.taken - 1);
}
static kg_status prepare_distinct(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_U32, (bench_range){0, KEYS}, 1, job->shape));
    BENCH_TRY(bench_add_output(job, KG_U32, (bench_expectation){.at = distinct_at}, 1, job->shape));
    uint8_t *bits = job->model = calloc(KEYS / 8, 1);
    if (!bits) return KG_ERR_MEMORY;
    int64_t distinct = 0;
    for (int64_t i = 0; i < job->shape[0]; i++) {
        int64_t key = (int64_t)bench_input(job, 0, i);
        distinct += !occurs(job, key);
        bits[key / 8] |= 1 << key % 8;
    }
    return bench_expect_count(job, distinct);
}
static kg_status run_distinct(bench_job *job) { return prefixes_distinct(job->in, job->out, job->stream); }
static kg_status run_24_bits(bench_job *job) {
    return prefixes_distinct_24_bits(job->in, job->out, job->stream);
}
const bench_workload bench_distinct = {"distinct", prepare_distinct, run_distinct, NULL};
const bench_workload bench_distinct_24_bits = {"distinct_24_bits", prepare_distinct, run_24_bits, NULL};
