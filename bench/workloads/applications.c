#include "applications.kg.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>

/* python/applications.py has the same. */
static const float RATE = 0.02F, VOLATILITY = 0.3F, DIFFUSION = 0.125F;
static const bench_range SIGNED = {-1, 2};
enum { HALF_HEAD = 64, HEAD = 2 * HALF_HEAD };

/* `side` is 1 for a call and -1 for a put. */
static double option_price(const bench_job *job, int64_t i, double side) {
    double spot = bench_input(job, 0, i), strike = bench_input(job, 1, i), years = bench_input(job, 2, i);
    double spread = VOLATILITY * sqrt(years), middle = (log(spot / strike) + RATE * years) / spread;
    double first = (1 + erf(side * (middle + spread / 2) / M_SQRT2)) / 2;
    double second = (1 + erf(side * (middle - spread / 2) / M_SQRT2)) / 2;
    return side * (spot * first - strike * exp(-RATE * years) * second);
}
static double call_at(bench_job *job, int64_t i) { return option_price(job, i, 1); }
static double put_at(bench_job *job, int64_t i) { return option_price(job, i, -1); }
static kg_status prepare_options(bench_job *job) {
    const bench_range ranges[] = {{5, 32}, {1, 64}, {0.25, 8}};
    for (int k = 0; k < 3; k++) BENCH_TRY(bench_add_input(job, KG_F32, ranges[k], 1, job->shape));
    bench_expectation expect = {call_at, .absolute = 5e-5, .stateless = true};
    BENCH_TRY(bench_add_output(job, KG_F32, expect, 1, job->shape));
    expect.at = put_at;
    return bench_add_output(job, KG_F32, expect, 1, job->shape);
}
static kg_status run_options(bench_job *job) {
    return applications_black_scholes(&job->in[0], &job->in[1], &job->in[2], RATE, VOLATILITY, &job->out[0],
                                      &job->out[1], job->stream);
}
const bench_workload bench_black_scholes = {"black_scholes", prepare_options, run_options, NULL};

static double heat_at(bench_job *job, int64_t i) {
    const int64_t *strides = job->in->strides;
    int64_t centre = 0;
    for (int axis = 2; axis >= 0; i /= job->shape[axis--])
        centre += (i % job->shape[axis] + 1) * strides[axis];
    double here = bench_input(job, 0, centre), flow = 0;
    for (int axis = 0; axis < 3; axis++) {
        flow += bench_input(job, 0, centre - strides[axis]) + bench_input(job, 0, centre + strides[axis]) -
                2 * here;
    }
    return here + DIFFUSION * flow;
}
static kg_status prepare_heat(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, SIGNED,
                              KG_SHAPE(job->shape[0] + 2, job->shape[1] + 2, job->shape[2] + 2)));
    return bench_add_output(job, KG_F32, (bench_expectation){heat_at, .absolute = 1e-6}, 3, job->shape);
}
static kg_status run_heat(bench_job *job) {
    return applications_heat_step(job->in, DIFFUSION, job->out, job->stream);
}
const bench_workload bench_heat_step = {"heat_step", prepare_heat, run_heat, NULL};

/* The row's shape is the output's, which is half as large again as the input each way. */
static double resized_at(bench_job *job, int64_t i) {
    int64_t height = job->in->shape[1], width = job->in->shape[2];
    int64_t column = i % job->shape[2], row = i / job->shape[2] % job->shape[1],
            plane = i / job->shape[2] / job->shape[1];
    double y = fmin(fmax(((double)row + 0.5) / 1.5 - 0.5, 0), (double)height - 1);
    double x = fmin(fmax(((double)column + 0.5) / 1.5 - 0.5, 0), (double)width - 1), value = 0;
    for (int64_t r = (int64_t)y; r <= (int64_t)ceil(y); r++) {
        for (int64_t c = (int64_t)x; c <= (int64_t)ceil(x); c++) {
            double weight = (1 - fabs(y - (double)r)) * (1 - fabs(x - (double)c));
            value += weight * bench_input(job, 0, (plane * height + r) * width + c);
        }
    }
    return value;
}
static kg_status prepare_resize(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, (bench_range){0, 1},
                              KG_SHAPE(job->shape[0], job->shape[1] * 2 / 3, job->shape[2] * 2 / 3)));
    return bench_add_output(job, KG_F32, (bench_expectation){resized_at, .absolute = 5e-4}, 3, job->shape);
}
static kg_status run_resize(bench_job *job) {
    return applications_resize(job->in, job->shape[1], job->shape[2], job->out, job->stream);
}
const bench_workload bench_resize = {"resize", prepare_resize, run_resize, NULL};

/* The row's shape is {sequences, tokens, heads}. */
static double rotated_at(bench_job *job, int64_t i) {
    int64_t angle = i / HEAD / job->shape[2] % job->shape[1] * HALF_HEAD + i % HALF_HEAD;
    double partner =
        i % HEAD < HALF_HEAD ? -bench_input(job, 0, i + HALF_HEAD) : bench_input(job, 0, i - HALF_HEAD);
    return bench_input(job, 0, i) * bench_input(job, 1, angle) + partner * bench_input(job, 2, angle);
}
static kg_status prepare_rotary(bench_job *job) {
    int64_t shape[] = {job->shape[0], job->shape[1], job->shape[2], HEAD};
    BENCH_TRY(bench_add_input(job, KG_BF16, SIGNED, 4, shape));
    for (int k = 0; k < 2; k++)
        BENCH_TRY(bench_add_input(job, KG_F32, SIGNED, KG_SHAPE(shape[1], HALF_HEAD)));
    return bench_add_output(job, KG_BF16, (bench_expectation){rotated_at, .absolute = 4e-3, .relative = 4e-3},
                            4, shape);
}
static kg_status run_rotary(bench_job *job) {
    return applications_rotary(&job->in[0], &job->in[1], &job->in[2], job->out, job->stream);
}
const bench_workload bench_rotary = {"rotary", prepare_rotary, run_rotary, NULL};

enum { CLUSTERS = 16, DIMENSIONS = 8, COORDINATES = CLUSTERS * DIMENSIONS };

static int nearest_centre(const double *centres, const double *point) {
    int nearest = 0;
    double min = INFINITY;
    for (int c = 0; c < CLUSTERS; c++) {
        double distance = 0;
        for (int j = 0; j < DIMENSIONS; j++) distance += pow(point[j] - centres[c * DIMENSIONS + j], 2);
        if (distance < min) min = distance, nearest = c;
    }
    return nearest;
}

/* The model has the sums of the clusters' coordinates, and then their sizes. */
static void gather_clusters(const bench_job *job, double *model) {
    double centres[COORDINATES];
    for (int k = 0; k < COORDINATES; k++) centres[k] = bench_input(job, 1, k);
#pragma omp parallel for reduction(+ : model[:COORDINATES + CLUSTERS])
    for (int64_t i = 0; i < job->shape[0]; i++) {
        double point[DIMENSIONS];
        for (int j = 0; j < DIMENSIONS; j++) point[j] = bench_input(job, 0, i * DIMENSIONS + j);
        int nearest = nearest_centre(centres, point);
        for (int j = 0; j < DIMENSIONS; j++) model[nearest * DIMENSIONS + j] += point[j];
        model[COORDINATES + nearest]++;
    }
}
static double size_at(bench_job *job, int64_t c) { return ((const double *)job->model)[COORDINATES + c]; }
static double centre_at(bench_job *job, int64_t i) {
    double size = size_at(job, i / DIMENSIONS);
    return size > 0 ? ((const double *)job->model)[i] / size : bench_input(job, 1, i);
}
/* In f32, a few points that are almost as near to a second centre go to that one. */
static kg_status prepare_k_means(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, SIGNED, KG_SHAPE(job->shape[0], DIMENSIONS)));
    BENCH_TRY(bench_add_input(job, KG_F32, SIGNED, KG_SHAPE(CLUSTERS, DIMENSIONS)));
    job->model = calloc(COORDINATES + CLUSTERS, sizeof(double));
    if (!job->model) return KG_ERR_MEMORY;
    gather_clusters(job, job->model);
    BENCH_TRY(bench_add_output(job, KG_F32, (bench_expectation){centre_at, .absolute = 2e-4},
                               KG_SHAPE(CLUSTERS, DIMENSIONS)));
    return bench_add_output(job, KG_I32, (bench_expectation){size_at, .absolute = 8}, KG_SHAPE(CLUSTERS));
}
static kg_status run_k_means(bench_job *job) {
    return applications_k_means(&job->in[0], &job->in[1], &job->out[0], &job->out[1], job->stream);
}
const bench_workload bench_k_means = {"k_means", prepare_k_means, run_k_means, NULL};
