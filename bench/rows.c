#include "rows.h"

#include "workloads/workloads.h"

#include <stdlib.h>

#define GPU BENCH_GPU
#define ONE BENCH_ONE_THREAD
#define ALL BENCH_ALL_THREADS

/* A row's targets, as kgen's speed over a peer's. */
#define AIM(...) .targets = {__VA_ARGS__}
#define NO_TARGET AIM({0})
/* clang-format off */
#define COPY(share) {BENCH_COPY, share}
#define LAUNCH(cost) {BENCH_BARE_LAUNCH, 1 / (cost)}
#define COMPILE {"torch.compile", 1}
#define TORCH {"PyTorch", 1}
/* clang-format on */

#define GIB (1 << 30)
#define LARGE (1 << 27)
#define MATRIX 16384, 8192

static const bench_row WRITTEN[] = {
    /* The GPU, on arrays far larger than its cache. */
    {GPU, "maps", "copy 1 GiB", &bench_copy, {GIB / 4}, NO_TARGET},
    {GPU, "maps", "exp f64 1e7", &bench_exp_f64, {10000000}, NO_TARGET},
    {GPU, "maps", "exp f64 1e8", &bench_exp_f64, {100000000}, AIM(COPY(0.98))},
    {GPU, "maps", "2x+1 f32 1 GiB", &bench_scale_f32, {GIB / 4}, AIM(COPY(0.98))},
    {GPU, "maps", "3x+1 u8 1 GiB", &bench_scale_u8, {GIB}, AIM(COPY(0.98))},
    {GPU, "maps", "2a+b f32", &bench_axpy, {MATRIX}, AIM(COPY(0.97))},
    {GPU, "maps", "a+row f32", &bench_add_row, {MATRIX}, AIM(COPY(0.97))},
    {GPU, "maps", "a+transpose f32", &bench_add_transposed, {MATRIX}, AIM(COPY(0.97))},
    {GPU, "maps", "unaligned slice f32", &bench_unaligned, {LARGE}, AIM(COPY(0.97))},
    {GPU, "maps", "gelu bf16", &bench_gelu_bf16, {MATRIX}, AIM(COPY(0.93))},
    {GPU, "maps", "gelu bf16 with bias", &bench_bias_gelu, {MATRIX}, AIM(COPY(0.93))},
    {GPU, "indexed", "laplace f64 8192x8192", &bench_laplace, {8192, 8192}, AIM(COPY(0.97), COMPILE)},
    {GPU, "indexed", "to planes 32x1080p", &bench_to_planes, {32, 1080, 1920}, AIM(COPY(0.95), COMPILE)},
    {GPU, "reductions", "sum f32 2^27", &bench_sum, {LARGE}, AIM(COPY(1), COMPILE)},
    {GPU, "reductions", "dot f32 2^27", &bench_dot, {LARGE}, AIM(COPY(1), COMPILE)},
    {GPU, "reductions", "rows of 8192", &bench_row_sums, {MATRIX}, AIM(COPY(1), COMPILE)},
    {GPU, "reductions", "rows of 4", &bench_row_sums, {LARGE / 4, 4}, AIM(COPY(0.97), COMPILE)},
    {GPU, "reductions", "columns", &bench_column_sums, {MATRIX}, AIM(COPY(0.97), COMPILE)},
    {GPU, "reductions", "softmax", &bench_softmax, {MATRIX}, AIM(COPY(0.97), COMPILE)},
    {GPU, "reductions", "layer norm", &bench_layer_norm, {MATRIX}, AIM(COPY(0.97), COMPILE)},
    {GPU, "prefixes", "scan i32 2^27", &bench_scan_i32, {LARGE}, AIM({"CUB", 1.1})},
    {GPU, "prefixes", "scan f32 2^27", &bench_scan_f32, {LARGE}, AIM({"CUB", 1.1})},
    {GPU, "prefixes", "filter f32 2^27", &bench_filter, {LARGE}, AIM({"CUB", 1.15})},
    {GPU, "prefixes", "sort+unique 2^27", &bench_distinct, {LARGE}, AIM({"CUB", 0.95}, {"Thrust", 1.4})},
    {GPU, "prefixes", "sort+unique 2^27 by 24 bits", &bench_distinct_24_bits, {LARGE}, AIM({"CUB", 0.95})},
    {GPU, "applications", "Black-Scholes 2^25", &bench_black_scholes, {LARGE / 4}, AIM(COPY(0.7), COMPILE)},
    {GPU, "applications", "3-d stencil 512^3", &bench_heat_step, {512, 512, 512}, AIM(COPY(0.7), COMPILE)},
    {GPU,
     "applications",
     "resize 16x720p to 1080p",
     &bench_resize,
     {48, 1080, 1920},
     AIM(COPY(0.7), COMPILE)},
    {GPU, "applications", "rotary embedding bf16", &bench_rotary, {8, 4096, 32}, AIM(COPY(0.7), COMPILE)},
    {GPU, "applications", "k-means step 2^23", &bench_k_means, {LARGE / 16}, AIM(COMPILE)},

    /* The GPU, where the cost of a call is what counts. */
    {GPU, "small", "exp f64 1e4", &bench_exp_f64, {10000}, AIM(LAUNCH(1.05))},
    {GPU, "small", "exp f64 1e5", &bench_exp_f64, {100000}, AIM(LAUNCH(1.05))},
    {GPU, "small", "exp f64 1e6", &bench_exp_f64, {1000000}, AIM(LAUNCH(1.05))},
    {GPU, "small", "allocate, fill, free", &bench_fresh_ones, {32 * 32 * 3 * 32}, AIM(LAUNCH(1.15))},
    {GPU, "small", "sum f32 2e5", &bench_sum, {200000}, AIM({"CUB", 1.5}), .max_launches = 1},
    {GPU, "small", "scan f32 2e5", &bench_scan_f32, {200000}, AIM({"CUB", 1.5}), .max_launches = 1},
    {GPU, "small", "filter f32 2e5", &bench_filter, {200000}, AIM({"CUB", 1.5}), .max_launches = 1},
    {GPU, "small", "crop 2e5", &bench_crop, {200000}, AIM({"PyTorch", 10})},
    {GPU, "small", "sort+unique 2e5", &bench_distinct, {200000}, AIM({"CUB", 0.95})},
    {GPU, "lidar", "frame 2e5", &bench_frame, {200000}, AIM({"Thrust", 1.5})},
    {GPU, "lidar", "frame 2e5 on a busy GPU", &bench_busy_frame, {200000}, AIM({"Thrust", 1.5})},
    {GPU, "lidar", "frame 7e5", &bench_frame, {700000}, AIM({"Thrust", 1.5})},
    {GPU, "lidar", "frame 7e5 on a busy GPU", &bench_busy_frame, {700000}, AIM({"Thrust", 1.5})},

    /* One CPU thread. */
    {ONE, "maps", "exp f64 1e2", &bench_exp_f64, {100}, NO_TARGET},
    {ONE, "maps", "exp f64 1e4", &bench_exp_f64, {10000}, AIM({"NumPy or numba", 3})},
    {ONE, "maps", "exp f64 1e6", &bench_exp_f64, {1000000}, NO_TARGET},
    {ONE, "maps", "exp f64 1e8", &bench_exp_f64, {100000000}, NO_TARGET},
    {ONE, "maps", "exp f32 1e4", &bench_exp_f32, {10000}, AIM({"NumPy or numba", 2.5})},
    {ONE, "maps", "gelu f32 1e4", &bench_gelu_f32, {10000}, AIM({"NumPy or numba", 3})},
    {ONE, "maps", "log or exp f64 1e4", &bench_log_or_exp, {10000}, AIM({"NumPy or numba", 2.5})},
    {ONE, "reductions", "sum f32 65536", &bench_sum, {65536}, AIM({"NumPy", 3})},
    {ONE, "prefixes", "scan f32 1e6", &bench_scan_f32, {1000000}, NO_TARGET},
    {ONE, "prefixes", "filter f32 1e6", &bench_filter, {1000000}, AIM({"NumPy", 6})},
    {ONE, "prefixes", "sort+unique 1e6", &bench_distinct, {1000000}, NO_TARGET},
    {ONE, "fields", "laplace 64x64", &bench_std_laplace, {64, 64}, NO_TARGET},
    {ONE, "fields", "laplace 1024x1024", &bench_std_laplace, {1024, 1024}, AIM({"py-pde", 1})},
    {ONE, "fields", "gradient 64x64", &bench_gradient, {64, 64}, NO_TARGET},
    {ONE, "fields", "gradient 1024x1024", &bench_gradient, {1024, 1024}, NO_TARGET},
    {ONE, "fields", "gradient squared 64x64", &bench_gradient_squared, {64, 64}, NO_TARGET},
    {ONE, "fields", "gradient squared 1024x1024", &bench_gradient_squared, {1024, 1024}, NO_TARGET},
    {ONE, "fields", "divergence 64x64", &bench_divergence, {64, 64}, NO_TARGET},
    {ONE, "fields", "divergence 1024x1024", &bench_divergence, {1024, 1024}, NO_TARGET},
    {ONE, "small", "2x+1 f32 16", &bench_scale_f32, {16}, .max_seconds = 100e-9},
    {ONE, "small", "allocate, fill, free 16", &bench_fresh_ones, {16}, .max_seconds = 150e-9},
    {ONE, "maps", "allocate, fill, free 1 MiB", &bench_fresh_ones, {1 << 18}, NO_TARGET},
    {ONE, "maps", "allocate, fill, free 64 MiB", &bench_fresh_ones, {1 << 24}, AIM({"malloc", 1})},

    /* Every CPU thread. */
    {ALL, "maps", "copy 1 GiB", &bench_copy, {GIB / 4}, NO_TARGET},
    {ALL, "maps", "exp f64 1e4", &bench_exp_f64, {10000}, AIM(TORCH)},
    {ALL, "maps", "exp f64 1e5", &bench_exp_f64, {100000}, AIM(TORCH)},
    {ALL, "maps", "exp f64 1e6", &bench_exp_f64, {1000000}, AIM(TORCH)},
    {ALL, "maps", "exp f64 1e7", &bench_exp_f64, {10000000}, AIM(TORCH)},
    {ALL, "maps", "exp f64 1e8 into new memory", &bench_fresh_exp, {100000000}, AIM(TORCH)},
    {ALL, "maps", "exp f64 1e8", &bench_exp_f64, {100000000}, AIM(TORCH)},
    {ALL, "maps", "2x+1 f32 1 GiB", &bench_scale_f32, {GIB / 4}, AIM(COPY(0.9), TORCH)},
    {ALL, "maps", "3x+1 u8 1 GiB", &bench_scale_u8, {GIB}, AIM(COPY(0.9), TORCH)},
    {ALL, "maps", "2a+b f32", &bench_axpy, {MATRIX}, AIM(COPY(0.9), TORCH)},
    {ALL, "maps", "a+row f32", &bench_add_row, {MATRIX}, AIM(COPY(0.9), TORCH)},
    {ALL, "maps", "a+transpose f32", &bench_add_transposed, {MATRIX}, AIM(COPY(0.9), TORCH)},
    {ALL, "maps", "unaligned slice f32", &bench_unaligned, {LARGE}, AIM(COPY(0.9), TORCH)},
    {ALL, "maps", "gelu bf16", &bench_gelu_bf16, {MATRIX}, AIM(TORCH)},
    {ALL, "maps", "gelu bf16 with bias", &bench_bias_gelu, {MATRIX}, AIM(TORCH)},
    {ALL, "indexed", "laplace f64 8192x8192", &bench_laplace, {8192, 8192}, AIM(COPY(0.9), TORCH)},
    {ALL, "indexed", "to planes 32x1080p", &bench_to_planes, {32, 1080, 1920}, AIM(COPY(0.9), TORCH)},
    {ALL, "reductions", "sum f32 2^27", &bench_sum, {LARGE}, AIM(COPY(0.9), TORCH)},
    {ALL, "reductions", "dot f32 2^27", &bench_dot, {LARGE}, AIM(COPY(0.9), TORCH)},
    {ALL, "reductions", "rows of 8192", &bench_row_sums, {MATRIX}, AIM(COPY(0.9), TORCH)},
    {ALL, "reductions", "rows of 4", &bench_row_sums, {LARGE / 4, 4}, AIM(COPY(0.9), TORCH)},
    {ALL, "reductions", "columns", &bench_column_sums, {MATRIX}, AIM(COPY(0.9), TORCH)},
    {ALL, "reductions", "softmax", &bench_softmax, {MATRIX}, AIM(TORCH)},
    {ALL, "reductions", "layer norm", &bench_layer_norm, {MATRIX}, AIM(COPY(0.9), TORCH)},
    {ALL, "prefixes", "scan f32 2^27", &bench_scan_f32, {LARGE}, AIM(TORCH)},
    {ALL, "prefixes", "filter f32 2^27", &bench_filter, {LARGE}, AIM(TORCH)},
    {ALL, "prefixes", "sort+unique 2^24", &bench_distinct, {LARGE / 8}, AIM(TORCH)},
    {ALL, "applications", "Black-Scholes 2^25", &bench_black_scholes, {LARGE / 4}, AIM(COMPILE, TORCH)},
    {ALL,
     "applications",
     "3-d stencil 512^3",
     &bench_heat_step,
     {512, 512, 512},
     AIM(COPY(0.7), COMPILE, TORCH)},
    {ALL, "applications", "resize 16x720p to 1080p", &bench_resize, {48, 1080, 1920}, AIM(COMPILE, TORCH)},
    {ALL,
     "applications",
     "rotary embedding bf16",
     &bench_rotary,
     {8, 4096, 32},
     AIM(COPY(0.7), COMPILE, TORCH)},
    {ALL, "applications", "k-means step 2^23", &bench_k_means, {LARGE / 16}, AIM(COMPILE, TORCH)},
    {ALL, "lidar", "frame 7e5", &bench_frame, {700000}, NO_TARGET},
};

static bench_row listed[BENCH_MAX_ROWS];
static int count;

bench_row *bench_add_row_like(const bench_row *row) {
    if (count == BENCH_MAX_ROWS) {
        fputs("kgen_bench: BENCH_MAX_ROWS is too small\n", stderr);
        abort();
    }
    listed[count] = *row;
    return &listed[count++];
}

int bench_list_rows(const bench_row **rows) {
    count = 0;
    for (size_t r = 0; r < sizeof WRITTEN / sizeof *WRITTEN; r++) bench_add_row_like(&WRITTEN[r]);
#ifdef BENCH_SWEEPS
    bench_add_functions();
    bench_add_sweeps();
#endif
    *rows = listed;
    return count;
}
