/* A field's row gives its shape without the ghost cells. */
#include "indexed.kg.h"
#include "kg_field.kg.h"
#include "workloads.h"

static const bench_range FIELD = {-1, 2};

static int64_t cells(const bench_job *job) { return job->shape[0] * job->shape[1]; }

/* A component of the input, `steps` cells from the i-th inner cell along `axis`. */
static double tap(const bench_job *job, int component, int64_t i, int axis, int steps) {
    int64_t height = job->shape[0] + 2, width = job->shape[1] + 2;
    int64_t row = i / job->shape[1] + 1, column = i % job->shape[1] + 1;
    return bench_input(job, 0, (component * height + row) * width + column + steps * (axis == 0 ? width : 1));
}

static double slope(const bench_job *job, int component, int64_t i, int axis) {
    return (tap(job, component, i, axis, 1) - tap(job, component, i, axis, -1)) / (2 * BENCH_GRID_SPACING);
}

static double curvature(const bench_job *job, int64_t i, int axis) {
    double ahead = tap(job, 0, i, axis, 1), here = tap(job, 0, i, axis, 0), behind = tap(job, 0, i, axis, -1);
    return (ahead - 2 * here + behind) / (BENCH_GRID_SPACING * BENCH_GRID_SPACING);
}

/* A rank is 0 for a scalar field and 1 for a vector field. */
static kg_status prepare_field(bench_job *job, int rank_in, int rank_out,
                               double (*at)(bench_job *, int64_t)) {
    int64_t padded[] = {2, job->shape[0] + 2, job->shape[1] + 2}, inner[] = {2, job->shape[0], job->shape[1]};
    BENCH_TRY(bench_add_input(job, KG_F64, FIELD, 2 + rank_in, padded + 1 - rank_in));
    return bench_add_output(job, KG_F64, (bench_expectation){at, .absolute = 1e-12}, 2 + rank_out,
                            inner + 1 - rank_out);
}

static double laplace_at(bench_job *job, int64_t i) { return curvature(job, i, 0) + curvature(job, i, 1); }
static kg_status prepare_laplace(bench_job *job) { return prepare_field(job, 0, 0, laplace_at); }
static kg_status run_laplace(bench_job *job) {
    return indexed_laplace(job->in, BENCH_GRID_SPACING, job->out, job->stream);
}
const bench_workload bench_laplace = {"laplace", prepare_laplace, run_laplace, NULL};

static kg_status run_std_laplace(bench_job *job) {
    return kg_field_laplace_2d(job->in, BENCH_GRID_SPACING, BENCH_GRID_SPACING, job->out, job->stream);
}
const bench_workload bench_std_laplace = {"laplace", prepare_laplace, run_std_laplace, NULL};

static double gradient_at(bench_job *job, int64_t i) {
    return slope(job, 0, i % cells(job), i >= cells(job));
}
static kg_status prepare_gradient(bench_job *job) { return prepare_field(job, 0, 1, gradient_at); }
static kg_status run_gradient(bench_job *job) {
    return kg_field_gradient_2d(job->in, BENCH_GRID_SPACING, BENCH_GRID_SPACING, job->out, job->stream);
}
const bench_workload bench_gradient = {"gradient", prepare_gradient, run_gradient, NULL};

static double squared_at(bench_job *job, int64_t i) {
    double down = slope(job, 0, i, 0), across = slope(job, 0, i, 1);
    return down * down + across * across;
}
static kg_status prepare_squared(bench_job *job) { return prepare_field(job, 0, 0, squared_at); }
static kg_status run_squared(bench_job *job) {
    return kg_field_gradient_squared_2d(job->in, BENCH_GRID_SPACING, BENCH_GRID_SPACING, job->out,
                                        job->stream);
}
const bench_workload bench_gradient_squared = {"gradient_squared", prepare_squared, run_squared, NULL};

static double divergence_at(bench_job *job, int64_t i) { return slope(job, 0, i, 0) + slope(job, 1, i, 1); }
static kg_status prepare_divergence(bench_job *job) { return prepare_field(job, 1, 0, divergence_at); }
static kg_status run_divergence(bench_job *job) {
    return kg_field_divergence_2d(job->in, BENCH_GRID_SPACING, BENCH_GRID_SPACING, job->out, job->stream);
}
const bench_workload bench_divergence = {"divergence", prepare_divergence, run_divergence, NULL};

static double planes_at(bench_job *job, int64_t i) {
    int64_t pixels = job->shape[1] * job->shape[2], plane = i / pixels, channel = plane % 3;
    double byte = bench_input(job, 0, (plane / 3 * pixels + i % pixels) * 3 + channel);
    return (byte - bench_input(job, 1, channel)) * bench_input(job, 2, channel);
}
static kg_status prepare_planes(bench_job *job) {
    int64_t frames = job->shape[0], height = job->shape[1], width = job->shape[2];
    BENCH_TRY(bench_add_input(job, KG_U8, (bench_range){0, 256}, KG_SHAPE(frames, height, width, 3)));
    BENCH_TRY(bench_add_input(job, KG_F32, (bench_range){100, 32}, KG_SHAPE(3)));
    BENCH_TRY(bench_add_input(job, KG_F32, (bench_range){0x1p-6, 0x1p-8}, KG_SHAPE(3)));
    bench_expectation expect = {planes_at, .absolute = 1e-6, .relative = 5e-4};
    return bench_add_output(job, KG_F16, expect, KG_SHAPE(frames, 3, height, width));
}
static kg_status run_planes(bench_job *job) {
    return indexed_to_planes(&job->in[0], &job->in[1], &job->in[2], job->out, job->stream);
}
const bench_workload bench_to_planes = {"to_planes", prepare_planes, run_planes, NULL};
