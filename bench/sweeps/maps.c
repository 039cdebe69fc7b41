/* Maps, transposes and stencils. */
#include "sweep_maps.kg.h"
#include "sweep_stencils.kg.h"
#include "sweeps.h"

static kg_status expect_values(bench_job *job, double (*at)(bench_job *, int64_t)) {
    bench_expectation expect = {at, .absolute = bench_sum_tolerance(job, 1) / 10, .stateless = true};
    return bench_expect_elements(job, expect, bench_axes(job), job->shape);
}

static double scaled_at(bench_job *job, int64_t i) {
    return bench_wrapped(job, 2 * bench_input(job, 0, i) + 1);
}
static kg_status scale(bench_job *job, const kg_array *x) {
    if (job->element == records_Rgb_dtype) return sweep_maps_scale_rgb(x, job->out, job->stream);
    if (job->element != bench_field(job)) return sweep_maps_scale_vectors(x, job->out, job->stream);
    return sweep_maps_scale(x, job->out, job->stream);
}

/* Dense rows would merge into one axis, so a map over rows adds a row to each. */
static double plus_row_at(bench_job *job, int64_t i) {
    return bench_input(job, 0, i) + bench_input(job, 1, i % job->shape[1]);
}
static kg_status prepare_map(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, bench_axes(job), job->shape));
    if (!job->shape[1]) return expect_values(job, scaled_at);
    BENCH_TRY(bench_add_elements(job, KG_SHAPE(job->shape[1])));
    return expect_values(job, plus_row_at);
}
static kg_status run_map(bench_job *job) {
    if (!job->shape[1]) return scale(job, job->in);
    return sweep_maps_add(&job->in[0], &job->in[1], job->out, job->stream);
}
const bench_workload bench_swept_map = {"swept_map", prepare_map, run_map, NULL};

static double transposed_at(bench_job *job, int64_t i) {
    int64_t fields = bench_fields(job), row = i / fields / job->shape[1], column = i / fields % job->shape[1];
    return scaled_at(job, (column * job->shape[0] + row) * fields + i % fields);
}
static kg_status prepare_transpose(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, KG_SHAPE(job->shape[1], job->shape[0])));
    return expect_values(job, transposed_at);
}
static kg_status run_transpose(bench_job *job) {
    kg_array transposed = kg_transpose(job->in, 0, 1);
    return scale(job, &transposed);
}
const bench_workload bench_swept_transpose = {"swept_transpose", prepare_transpose, run_transpose, NULL};

static double stencil_at(bench_job *job, int64_t i) {
    int64_t width = job->shape[1] + 2, centre = (i / job->shape[1] + 1) * width + i % job->shape[1] + 1;
    double around = bench_input(job, 0, centre - width) + bench_input(job, 0, centre + width) +
                    bench_input(job, 0, centre - 1) + bench_input(job, 0, centre + 1);
    return bench_wrapped(job, around - 4 * bench_input(job, 0, centre));
}
static kg_status prepare_stencil(bench_job *job) {
    BENCH_TRY(bench_add_elements(job, KG_SHAPE(job->shape[0] + 2, job->shape[1] + 2)));
    return expect_values(job, stencil_at);
}
static kg_status run_stencil(bench_job *job) {
    return sweep_stencils_laplace(job->in, job->out, job->stream);
}
const bench_workload bench_swept_stencil = {"swept_stencil", prepare_stencil, run_stencil, NULL};
