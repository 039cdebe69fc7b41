#include "maps.kg.h"
#include "workloads.h"

#include <math.h>

static const bench_range AROUND_ZERO = {-4, 8}, BYTES = {0, 256};

typedef double expected_at(bench_job *job, int64_t i);

static bench_expectation within(kg_dtype dtype, expected_at *at) {
    switch (dtype) {
    case KG_F64: return (bench_expectation){at, .relative = 1e-15};
    case KG_F32: return (bench_expectation){at, .absolute = 1e-6, .relative = 5e-7};
    case KG_BF16: return (bench_expectation){at, .absolute = 4e-3, .relative = 1.2e-2};
    default: return (bench_expectation){.at = at};
    }
}

/* One input and one output of the row's shape. */
static kg_status prepare_map(bench_job *job, kg_dtype dtype, expected_at *at) {
    int ndim = job->shape[1] ? 2 : 1;
    BENCH_TRY(bench_add_input(job, dtype, dtype == KG_U8 ? BYTES : AROUND_ZERO, ndim, job->shape));
    return bench_add_output(job, dtype, within(dtype, at), ndim, job->shape);
}

static kg_status prepare_pair(bench_job *job, kg_dtype dtype, expected_at *at, int ndim,
                              const int64_t *second) {
    BENCH_TRY(prepare_map(job, dtype, at));
    return bench_add_input(job, dtype, AROUND_ZERO, ndim, second);
}

static double same_at(bench_job *job, int64_t i) { return bench_input(job, 0, i); }
static kg_status prepare_copy(bench_job *job) { return prepare_map(job, KG_F32, same_at); }
static kg_status run_copy(bench_job *job) { return kg_copy(job->in, job->out, job->stream); }
const bench_workload bench_copy = {"copy", prepare_copy, run_copy, NULL};

static double exp_at(bench_job *job, int64_t i) { return exp(bench_input(job, 0, i)); }
static kg_status prepare_exp_f64(bench_job *job) { return prepare_map(job, KG_F64, exp_at); }
static kg_status prepare_exp_f32(bench_job *job) { return prepare_map(job, KG_F32, exp_at); }
static kg_status run_exp(bench_job *job) { return maps_exp(job->in, job->out, job->stream); }
const bench_workload bench_exp_f64 = {"exp_f64", prepare_exp_f64, run_exp, NULL};
const bench_workload bench_exp_f32 = {"exp_f32", prepare_exp_f32, run_exp, NULL};

/* The op allocates its output, which is freed at once. */
static kg_status run_fresh(bench_job *job, kg_status (*op)(const kg_array *, kg_array *, kg_stream)) {
    kg_array fresh = {0};
    BENCH_TRY(op(job->in, &fresh, job->stream));
    kg_status copied = job->checking ? kg_copy(&fresh, job->out, job->stream) : KG_OK;
    BENCH_TRY(kg_free(&fresh, job->stream));
    return copied;
}

static kg_status run_fresh_exp(bench_job *job) { return run_fresh(job, maps_exp); }
const bench_workload bench_fresh_exp = {"fresh_exp", prepare_exp_f64, run_fresh_exp, NULL};

static double one_at(bench_job *job, int64_t i) {
    (void)job, (void)i;
    return 1;
}
static kg_status prepare_ones(bench_job *job) { return prepare_map(job, KG_F32, one_at); }
static kg_status run_fresh_ones(bench_job *job) { return run_fresh(job, maps_ones_like); }
const bench_workload bench_fresh_ones = {"fresh_ones", prepare_ones, run_fresh_ones, NULL};

static double scale_f32_at(bench_job *job, int64_t i) { return 2 * bench_input(job, 0, i) + 1; }
static kg_status prepare_scale_f32(bench_job *job) { return prepare_map(job, KG_F32, scale_f32_at); }
static kg_status run_scale_f32(bench_job *job) {
    return maps_scale(kg_real(2), job->in, job->out, job->stream);
}
const bench_workload bench_scale_f32 = {"scale_f32", prepare_scale_f32, run_scale_f32, NULL};

static double scale_u8_at(bench_job *job, int64_t i) { return fmod(3 * bench_input(job, 0, i) + 1, 256); }
static kg_status prepare_scale_u8(bench_job *job) { return prepare_map(job, KG_U8, scale_u8_at); }
static kg_status run_scale_u8(bench_job *job) {
    return maps_scale(kg_int(3), job->in, job->out, job->stream);
}
const bench_workload bench_scale_u8 = {"scale_u8", prepare_scale_u8, run_scale_u8, NULL};

static double unaligned_at(bench_job *job, int64_t i) { return scale_f32_at(job, i + 1); }
static kg_status prepare_unaligned(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, AROUND_ZERO, KG_SHAPE(job->shape[0] + 1)));
    return bench_add_output(job, KG_F32, within(KG_F32, unaligned_at), 1, job->shape);
}
static kg_status run_unaligned(bench_job *job) {
    kg_array rest = kg_slice(job->in, 0, 1, job->shape[0] + 1, 1);
    return maps_scale(kg_real(2), &rest, job->out, job->stream);
}
const bench_workload bench_unaligned = {"unaligned", prepare_unaligned, run_unaligned, NULL};

static double axpy_at(bench_job *job, int64_t i) {
    return 2 * bench_input(job, 0, i) + bench_input(job, 1, i);
}
static kg_status prepare_axpy(bench_job *job) { return prepare_pair(job, KG_F32, axpy_at, 2, job->shape); }
static kg_status run_axpy(bench_job *job) {
    return maps_axpy(2, &job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_axpy = {"axpy", prepare_axpy, run_axpy, NULL};

static double add_row_at(bench_job *job, int64_t i) {
    return bench_input(job, 0, i) + bench_input(job, 1, i % job->shape[1]);
}
static kg_status prepare_add_row(bench_job *job) {
    return prepare_pair(job, KG_F32, add_row_at, KG_SHAPE(job->shape[1]));
}
static kg_status run_add_row(bench_job *job) {
    return maps_add(&job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_add_row = {"add_row", prepare_add_row, run_add_row, NULL};

static double add_transposed_at(bench_job *job, int64_t i) {
    int64_t row = i / job->shape[1], column = i % job->shape[1];
    return bench_input(job, 0, i) + bench_input(job, 1, column * job->shape[0] + row);
}
static kg_status prepare_add_transposed(bench_job *job) {
    return prepare_pair(job, KG_F32, add_transposed_at, KG_SHAPE(job->shape[1], job->shape[0]));
}
static kg_status run_add_transposed(bench_job *job) {
    kg_array transposed = kg_transpose(&job->in[1], 0, 1);
    return maps_add(&job->in[0], &transposed, job->out, job->stream);
}
const bench_workload bench_add_transposed = {"add_transposed", prepare_add_transposed, run_add_transposed,
                                             NULL};

static double log_or_exp_at(bench_job *job, int64_t i) {
    double x = bench_input(job, 0, i);
    return x > 0 ? log(x) : exp(x);
}
static kg_status prepare_log_or_exp(bench_job *job) { return prepare_map(job, KG_F64, log_or_exp_at); }
static kg_status run_log_or_exp(bench_job *job) { return maps_log_or_exp(job->in, job->out, job->stream); }
const bench_workload bench_log_or_exp = {"log_or_exp", prepare_log_or_exp, run_log_or_exp, NULL};

static double gelu(double x) { return 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }
static double gelu_at(bench_job *job, int64_t i) { return gelu(bench_input(job, 0, i)); }
static double bias_gelu_at(bench_job *job, int64_t i) { return gelu(add_row_at(job, i)); }

static kg_status prepare_gelu_f32(bench_job *job) { return prepare_map(job, KG_F32, gelu_at); }
static kg_status run_gelu_f32(bench_job *job) { return maps_gelu(job->in, job->out, job->stream); }
const bench_workload bench_gelu_f32 = {"gelu_f32", prepare_gelu_f32, run_gelu_f32, NULL};

static kg_status prepare_gelu_bf16(bench_job *job) { return prepare_map(job, KG_BF16, gelu_at); }
static kg_status run_gelu_bf16(bench_job *job) { return maps_fast_gelu(job->in, job->out, job->stream); }
const bench_workload bench_gelu_bf16 = {"gelu_bf16", prepare_gelu_bf16, run_gelu_bf16, NULL};

static kg_status prepare_bias_gelu(bench_job *job) {
    return prepare_pair(job, KG_BF16, bias_gelu_at, KG_SHAPE(job->shape[1]));
}
static kg_status run_bias_gelu(bench_job *job) {
    return maps_bias_gelu(&job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_bias_gelu = {"bias_gelu", prepare_bias_gelu, run_bias_gelu, NULL};
