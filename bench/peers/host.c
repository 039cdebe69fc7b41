/* What a C programmer would write on the CPU: loops over libm, malloc and memcpy. */
#include "maps.kg.h"
#include "peers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *exp_f64(bench_job *job) {
    const double *x = job->in->data;
    double *y = job->out->data;
    for (int64_t i = 0, n = job->shape[0]; i < n; i++) y[i] = exp(x[i]);
    return NULL;
}

static const char *log_or_exp(bench_job *job) {
    const double *x = job->in->data;
    double *y = job->out->data;
    for (int64_t i = 0, n = job->shape[0]; i < n; i++) y[i] = x[i] > 0 ? log(x[i]) : exp(x[i]);
    return NULL;
}

static const char *exp_f32(bench_job *job) {
    const float *x = job->in->data;
    float *y = job->out->data;
    for (int64_t i = 0, n = job->shape[0]; i < n; i++) y[i] = expf(x[i]);
    return NULL;
}

static const char *gelu_f32(bench_job *job) {
    const float *x = job->in->data;
    float *y = job->out->data;
    for (int64_t i = 0, n = job->shape[0]; i < n; i++) {
        y[i] = 0.5F * x[i] * (1 + tanhf(0.79788456F * (x[i] + 0.044715F * x[i] * x[i] * x[i])));
    }
    return NULL;
}

/* kgen's own op fills the block, so only the source of the memory differs. */
static const char *fresh_ones(bench_job *job) {
    size_t bytes = (size_t)bench_output_bytes(job, 0);
    float *block = malloc(bytes);
    if (!block) return "malloc failed";
    kg_array fresh = *job->out;
    fresh.data = block;
    fresh.owner = NULL;
    kg_status status = maps_ones_like(job->in, &fresh, job->stream);
    if (!status && job->checking) memcpy(job->out->data, block, bytes);
    free(block);
    return status ? kg_error() : NULL;
}

/* One piece for each thread, since memcpy bypasses the cache only for large ones. */
static const char *threaded_copy(bench_job *job) {
    int64_t bytes = bench_output_bytes(job, 0), pieces = 0;
#pragma omp parallel
    {
#pragma omp atomic
        pieces++;
#pragma omp barrier
#pragma omp for schedule(static)
        for (int64_t piece = 0; piece < pieces; piece++) {
            int64_t start = bytes * piece / pieces, end = bytes * (piece + 1) / pieces;
            memcpy((char *)job->out->data + start, (const char *)job->in->data + start,
                   (size_t)(end - start));
        }
    }
    return NULL;
}

static const bench_peer SERIAL[] = {
    {&bench_exp_f64, "libm", exp_f64},         {&bench_exp_f32, "libm", exp_f32},
    {&bench_gelu_f32, "libm", gelu_f32},       {&bench_log_or_exp, "libm", log_or_exp},
    {&bench_fresh_ones, "malloc", fresh_ones}, {0},
};

static const bench_peer THREADED[] = {{&bench_copy, BENCH_COPY, threaded_copy}, {0}};

const bench_peer *const *bench_peers(bench_setting setting) {
    static const bench_peer *const lists[BENCH_SETTINGS][6] = {
#ifdef BENCH_CUDA_PEERS
        [BENCH_GPU] = {bench_plain_peers, bench_cub_peers, bench_thrust_peers, bench_cub_frame_peers,
                       bench_thrust_frame_peers},
#endif
        [BENCH_ONE_THREAD] = {SERIAL},
        [BENCH_ALL_THREADS] = {THREADED},
    };
    return lists[setting];
}
