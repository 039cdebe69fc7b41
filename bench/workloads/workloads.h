/* Each workload: its inputs, its call through a wrapper, and what the result must be. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H
#include "harness/job.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const bench_workload bench_copy, bench_exp_f64, bench_exp_f32, bench_fresh_exp, bench_fresh_ones,
    bench_scale_f32, bench_scale_u8, bench_unaligned, bench_axpy, bench_add_row, bench_add_transposed,
    bench_log_or_exp, bench_gelu_f32, bench_gelu_bf16, bench_bias_gelu;

extern const bench_workload bench_laplace, bench_to_planes;

/* The standard library's finite differences, on the CPU only. */
extern const bench_workload bench_std_laplace, bench_gradient, bench_gradient_squared, bench_divergence;

extern const bench_workload bench_sum, bench_dot, bench_row_sums, bench_column_sums, bench_softmax,
    bench_layer_norm;
/* Their expected values, which the sweeps share. */
double bench_row_sum_at(bench_job *job, int64_t i);
double bench_column_sum_at(bench_job *job, int64_t i);
double bench_softmax_at(bench_job *job, int64_t i);

extern const bench_workload bench_scan_i32, bench_scan_f32, bench_filter, bench_distinct,
    bench_distinct_24_bits;

extern const bench_workload bench_black_scholes, bench_heat_step, bench_resize, bench_rotary, bench_k_means;

/* A frame is `clean` then `voxel_mean`. Its inputs are the returns and the body's boxes, and its outputs the
 * centres, their numbers of points, and the number of broken returns. */
extern const bench_workload bench_crop, bench_frame, bench_busy_frame;

#define BENCH_VOXEL_SIZE 0.2F
#define BENCH_GRID_SPACING 0.25

#ifdef __cplusplus
}
#endif
#endif
