#include "harness/totals.h"
#include "reductions.kg.h"
#include "workloads.h"

#include <math.h>

/* Terms of both signs keep a sum small, so that a dropped tile cannot hide in its rounding. */
static const bench_range TERMS = {-1, 2}, LOGITS = {-3, 8};
static const float EPSILON = 1e-5F;

static bench_expectation sum_of(int64_t terms, double (*at)(bench_job *, int64_t)) {
    return (bench_expectation){at, .absolute = 5e-5 * sqrt((double)terms), .stateless = true};
}

static double sum_at(bench_job *job, int64_t i) { return bench_input_total(job, i, job->shape[0], 1); }
static kg_status prepare_sum(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, TERMS, 1, job->shape));
    return bench_add_output(job, KG_F32, sum_of(job->shape[0], sum_at), 0, NULL);
}
static kg_status run_sum(bench_job *job) { return reductions_total(job->in, job->out, job->stream); }
const bench_workload bench_sum = {"sum", prepare_sum, run_sum, NULL};

static double product(const bench_job *job, int64_t i) {
    return bench_input(job, 0, i) * bench_input(job, 1, i);
}
static double dot_at(bench_job *job, int64_t i) { return bench_total(job, product, i, job->shape[0], 1); }
static kg_status prepare_dot(bench_job *job) {
    for (int k = 0; k < 2; k++) BENCH_TRY(bench_add_input(job, KG_F32, TERMS, 1, job->shape));
    return bench_add_output(job, KG_F32, sum_of(job->shape[0], dot_at), 0, NULL);
}
static kg_status run_dot(bench_job *job) {
    return reductions_dot(&job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_dot = {"dot", prepare_dot, run_dot, NULL};

double bench_row_sum_at(bench_job *job, int64_t i) {
    return bench_input_total(job, i * job->shape[1], job->shape[1], 1);
}
static kg_status prepare_row_sums(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, TERMS, 2, job->shape));
    return bench_add_output(job, KG_F32, sum_of(job->shape[1], bench_row_sum_at), KG_SHAPE(job->shape[0]));
}
static kg_status run_row_sums(bench_job *job) { return reductions_row_sums(job->in, job->out, job->stream); }
const bench_workload bench_row_sums = {"row_sums", prepare_row_sums, run_row_sums, NULL};

double bench_column_sum_at(bench_job *job, int64_t i) {
    return bench_input_total(job, i, job->shape[0], job->shape[1]);
}
static kg_status prepare_column_sums(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, TERMS, 2, job->shape));
    return bench_add_output(job, KG_F32, sum_of(job->shape[0], bench_column_sum_at), KG_SHAPE(job->shape[1]));
}
static kg_status run_column_sums(bench_job *job) {
    return reductions_column_sums(job->in, job->out, job->stream);
}
const bench_workload bench_column_sums = {"column_sums", prepare_column_sums, run_column_sums, NULL};

/* Moves the cursor to the end of element i's row, and says whether that is a new row. */
static bool enter_row(bench_job *job, int64_t i) {
    if (i < job->cursor.taken) return false;
    job->cursor.taken = i - i % job->shape[1] + job->shape[1];
    job->cursor.total = 0;
    return true;
}

static double exp_of_input(const bench_job *job, int64_t i) { return exp(bench_input(job, 0, i)); }
double bench_softmax_at(bench_job *job, int64_t i) {
    int64_t n = job->shape[1];
    if (enter_row(job, i)) job->cursor.total = bench_total(job, exp_of_input, job->cursor.taken - n, n, 1);
    return exp_of_input(job, i) / job->cursor.total;
}
static kg_status prepare_softmax(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, LOGITS, 2, job->shape));
    return bench_add_output(job, KG_F32, (bench_expectation){bench_softmax_at, .relative = 1e-5}, 2,
                            job->shape);
}
static kg_status run_softmax(bench_job *job) { return reductions_softmax(job->in, job->out, job->stream); }
const bench_workload bench_softmax = {"softmax", prepare_softmax, run_softmax, NULL};

static double layer_norm_at(bench_job *job, int64_t i) {
    int64_t n = job->shape[1], column = i % n;
    if (enter_row(job, i)) {
        job->cursor.centre = bench_input_total(job, i - column, n, 1) / (double)n;
        for (int64_t k = i - column; k < job->cursor.taken; k++) {
            job->cursor.total += pow(bench_input(job, 0, k) - job->cursor.centre, 2);
        }
    }
    double normal =
        (bench_input(job, 0, i) - job->cursor.centre) / sqrt(job->cursor.total / (double)n + EPSILON);
    return normal * bench_input(job, 1, column) + bench_input(job, 2, column);
}
static kg_status prepare_layer_norm(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, LOGITS, 2, job->shape));
    for (int k = 0; k < 2; k++) BENCH_TRY(bench_add_input(job, KG_F32, TERMS, KG_SHAPE(job->shape[1])));
    return bench_add_output(job, KG_F32, (bench_expectation){layer_norm_at, .absolute = 1e-5}, 2, job->shape);
}
static kg_status run_layer_norm(bench_job *job) {
    return reductions_layer_norm(&job->in[0], &job->in[1], &job->in[2], EPSILON, job->out, job->stream);
}
const bench_workload bench_layer_norm = {"layer_norm", prepare_layer_norm, run_layer_norm, NULL};
