#include "job.h"

#include "data.kg.h"
#include "noise.h"

#include <math.h>
#include <stdlib.h>

static int64_t bytes_of(const kg_array *a) { return kg_size(a) * (int64_t)kg_dtype_size(a->dtype); }

static uint64_t seed_of(int input) { return (uint64_t)input + 1; }

kg_status bench_add_records(bench_job *job, kg_dtype dtype, kg_dtype field, bench_range range, int ndim,
                            const int64_t *shape) {
    int input = job->inputs;
    kg_array *array = bench_next_input(job);
    job->ranges[input] = range;
    job->fields[input] = field;
    BENCH_TRY(kg_new(dtype, job->device, ndim, shape, array, job->stream));
    int64_t n = bytes_of(array) / (int64_t)kg_dtype_size(field);
    kg_array flat = kg_wrap(array->data, field, job->device, KG_SHAPE(n), NULL);
    return data_noise(job->device, field, n, seed_of(input), range.low, range.span, &flat, job->stream);
}

kg_status bench_add_input(bench_job *job, kg_dtype dtype, bench_range range, int ndim, const int64_t *shape) {
    return bench_add_records(job, dtype, dtype, range, ndim, shape);
}

kg_status bench_add_given_input(bench_job *job, kg_array host) {
    return kg_to(&host, job->device, bench_next_input(job), job->stream);
}

kg_status bench_add_output(bench_job *job, kg_dtype dtype, bench_expectation expect, int ndim,
                           const int64_t *shape) {
    int output = job->outputs++;
    if (!expect.read_as) expect.read_as = dtype;
    expect.length = ndim ? shape[0] : 1;
    job->expect[output] = expect;
    return kg_new(dtype, job->device, ndim, shape, &job->out[output], job->stream);
}

kg_status bench_expect_count(bench_job *job, int64_t length) {
    job->expect[job->outputs - 1].length = length;
    return kg_set_length(&job->out[job->outputs - 1], 0, job->stream);
}

static double rounded_to_bf16(double value) {
    int exponent;
    double fraction = frexp(value, &exponent);
    return ldexp(rint(fraction * 256), exponent - 8);
}

double bench_input(const bench_job *job, int input, int64_t i) {
    bench_range range = job->ranges[input];
    double value = range.low + range.span * bench_noise(seed_of(input), (uint64_t)i);
    switch (job->fields[input]) {
    case KG_F64: return value;
    case KG_F32: return (float)value;
    case KG_BF16: return rounded_to_bf16(value);
    default: return (double)(int64_t)value;
    }
}

const kg_array *bench_arena(bench_job *job) {
    if (job->arena.data) return &job->arena;
    int64_t bytes = 4 * bytes_of(&job->in[0]) + (64 << 20);
    return kg_new(KG_U8, job->device, KG_SHAPE(bytes), &job->arena, job->stream) ? NULL : &job->arena;
}

int64_t bench_output_bytes(const bench_job *job, int output) {
    const kg_array *array = &job->out[output];
    return bytes_of(array) / (array->ndim ? array->shape[0] : 1) * job->expect[output].length;
}

double bench_traffic(const bench_job *job) {
    int64_t bytes = 0;
    for (int k = 0; k < job->inputs; k++) bytes += bytes_of(&job->in[k]);
    for (int k = 0; k < job->outputs; k++) bytes += bench_output_bytes(job, k);
    return (double)bytes;
}

void bench_free_job(bench_job *job) {
    for (int k = 0; k < BENCH_MAX_ARRAYS; k++) {
        kg_free(&job->in[k], job->stream);
        kg_free(&job->out[k], job->stream);
    }
    kg_free(&job->arena, job->stream);
    free(job->model);
}
