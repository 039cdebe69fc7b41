#include "sweeps.h"

#include <math.h>

kg_dtype bench_field(const bench_job *job) {
    switch (job->element) {
    case records_Rgb_dtype: return KG_U8;
    case records_Xyz_dtype:
    case records_Xyzw_dtype: return KG_F32;
    case records_Wide_dtype: return KG_F64;
    default: return job->element;
    }
}

int bench_fields(const bench_job *job) {
    return (int)(kg_dtype_size(job->element) / kg_dtype_size(bench_field(job)));
}

bool bench_is_integer(kg_dtype dtype) { return dtype != KG_BF16 && dtype != KG_F32 && dtype != KG_F64; }

double bench_wrapped(const bench_job *job, double value) {
    kg_dtype field = bench_field(job);
    if (!bench_is_integer(field)) return value;
    return (double)((uint64_t)(int64_t)value & UINT64_MAX >> (64 - 8 * kg_dtype_size(field)));
}

double bench_sum_tolerance(const bench_job *job, int64_t terms) {
    kg_dtype field = bench_field(job);
    if (bench_is_integer(field)) return 0;
    return (field == KG_F64 ? 1e-11 : 5e-5) * sqrt((double)terms);
}

kg_status bench_add_elements(bench_job *job, int ndim, const int64_t *shape) {
    kg_dtype field = bench_field(job);
    bench_range range = bench_is_integer(field) ? (bench_range){0, 256} : (bench_range){-1, 2};
    return bench_add_records(job, job->element, field, range, ndim, shape);
}

kg_status bench_expect_elements(bench_job *job, bench_expectation expect, int ndim, const int64_t *shape) {
    expect.read_as = bench_field(job);
    return bench_add_output(job, job->element, expect, ndim, shape);
}
