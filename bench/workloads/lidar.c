/* The ops, the scene and the reference are those of examples/lidar. */
#include "data.kg.h"
#include "lidar/reference.h"
#include "maps.kg.h"
#include "workloads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* For cropping, a point is four random floats, of which the last is only carried along. */
static const cloud_Box CROP = {{-0.8F, -0.8F, -0.8F}, {0.8F, 0.8F, 0.8F}};
enum { FLOATS = sizeof(cloud_Point) / sizeof(float) };

static bool cropped_in(const bench_job *job, int64_t i) {
    cloud_Point p = {.x = (float)bench_input(job, 0, FLOATS * i),
                     .y = (float)bench_input(job, 0, FLOATS * i + 1),
                     .z = (float)bench_input(job, 0, FLOATS * i + 2)};
    return reference_inside(&p, &CROP);
}
static double crop_at(bench_job *job, int64_t i) {
    while (job->cursor.given <= i / FLOATS) job->cursor.given += cropped_in(job, job->cursor.taken++);
    return bench_input(job, 0, FLOATS * (job->cursor.taken - 1) + i % FLOATS);
}
static kg_status prepare_crop(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F32, (bench_range){-1, 2}, KG_SHAPE(job->shape[0], FLOATS)));
    bench_expectation expect = {crop_at, .read_as = KG_F32};
    BENCH_TRY(bench_add_output(job, cloud_Point_dtype, expect, 1, job->shape));
    int64_t kept = 0;
    for (int64_t i = 0; i < job->shape[0]; i++) kept += cropped_in(job, i);
    return bench_expect_count(job, kept);
}
static kg_status run_crop(bench_job *job) {
    kg_array points = kg_wrap(job->in->data, cloud_Point_dtype, job->device, 1, job->shape, NULL);
    return cloud_crop(&points, CROP, job->out, job->stream);
}
const bench_workload bench_crop = {"crop", prepare_crop, run_crop, NULL};

/* A thread that stands for another model on the GPU: it queues a burst of kernels, waits, and repeats. */
enum { BURST_KERNELS = 100, BURST_ELEMENTS = 1 << 22 };

struct neighbour {
    pthread_t thread;
    bool running;
    atomic_bool stop;
    kg_stream stream;
    kg_array x, y;
};

struct frame_model {
    kg_array cleaned;
    struct neighbour neighbour;
    int64_t broken;
    reference_voxel voxels[];
};

static struct frame_model *model_of(const bench_job *job) { return job->model; }
static double centre_at(bench_job *job, int64_t i) { return model_of(job)->voxels[i / 3].centre[i % 3]; }
static double points_at(bench_job *job, int64_t i) { return model_of(job)->voxels[i].points; }
static double broken_at(bench_job *job, int64_t i) {
    (void)i;
    return (double)model_of(job)->broken;
}

static kg_status prepare_frame_with(bench_job *job, cloud_Raw *raw, cloud_Point *cleaned) {
    int64_t n = job->shape[0];
    struct frame_model *model = model_of(job);
    cloud_Twist twists[SCENE_TWISTS];
    scene_sweep(1, n, raw, twists);
    int64_t kept = reference_clean(raw, n, cleaned, &model->broken);
    int64_t voxels = reference_voxel_mean(cleaned, kept, BENCH_VOXEL_SIZE, model->voxels);

    kg_array body = kg_wrap(scene_body, cloud_Box_dtype, KG_CPU, KG_SHAPE(SCENE_BODY_BOXES), NULL);
    BENCH_TRY(bench_add_given_input(job, kg_wrap(raw, cloud_Raw_dtype, KG_CPU, KG_SHAPE(n), NULL)));
    BENCH_TRY(bench_add_given_input(job, body));
    BENCH_TRY(
        bench_add_output(job, KG_F32, (bench_expectation){centre_at, .absolute = 1e-4}, KG_SHAPE(n, 3)));
    BENCH_TRY(bench_expect_count(job, voxels));
    BENCH_TRY(bench_add_output(job, KG_I32, (bench_expectation){.at = points_at}, KG_SHAPE(n)));
    BENCH_TRY(bench_expect_count(job, voxels));
    return bench_add_output(job, KG_I64, (bench_expectation){.at = broken_at}, 0, NULL);
}

static kg_status prepare_frame(bench_job *job) {
    size_t n = (size_t)job->shape[0];
    cloud_Raw *raw = calloc(n, sizeof *raw);
    cloud_Point *cleaned = calloc(n, sizeof *cleaned);
    job->model = calloc(1, sizeof(struct frame_model) + n * sizeof(reference_voxel));
    kg_status status = raw && cleaned && job->model ? prepare_frame_with(job, raw, cleaned) : KG_ERR_MEMORY;
    free(raw);
    free(cleaned);
    return status;
}

static kg_status run_frame(bench_job *job) {
    kg_array *cleaned = &model_of(job)->cleaned;
    BENCH_TRY(cloud_clean(&job->in[0], scene_mount, &job->in[1], cleaned, &job->out[2], job->stream));
    return cloud_voxel_mean(cleaned, BENCH_VOXEL_SIZE, &job->out[0], &job->out[1], job->stream);
}

static void *keep_busy(void *context) {
    struct neighbour *neighbour = context;
    while (!atomic_load(&neighbour->stop)) {
        /* The same call has succeeded once, and a broken device shows in the timed stream too. */
        for (int k = 0; k < BURST_KERNELS; k++) maps_exp(&neighbour->x, &neighbour->y, neighbour->stream);
        kg_sync(neighbour->stream);
    }
    return NULL;
}

static kg_status prepare_busy_frame(bench_job *job) {
    BENCH_TRY(prepare_frame(job));
    struct neighbour *neighbour = &model_of(job)->neighbour;
    BENCH_TRY(kg_stream_new(job->device, &neighbour->stream));
    BENCH_TRY(data_noise(job->device, KG_F64, BURST_ELEMENTS, 1, 0, 1, &neighbour->x, neighbour->stream));
    BENCH_TRY(maps_exp(&neighbour->x, &neighbour->y, neighbour->stream));
    neighbour->running = pthread_create(&neighbour->thread, NULL, keep_busy, neighbour) == 0;
    return neighbour->running ? KG_OK : KG_ERR_MEMORY;
}

static void finish_frame(bench_job *job) {
    if (!job->model) return;
    struct neighbour *neighbour = &model_of(job)->neighbour;
    atomic_store(&neighbour->stop, true);
    if (neighbour->running) pthread_join(neighbour->thread, NULL);
    kg_free(&neighbour->x, neighbour->stream);
    kg_free(&neighbour->y, neighbour->stream);
    if (neighbour->stream) kg_stream_free(neighbour->stream);
    kg_free(&model_of(job)->cleaned, job->stream);
}

const bench_workload bench_frame = {"frame", prepare_frame, run_frame, finish_frame};
const bench_workload bench_busy_frame = {"busy_frame", prepare_busy_frame, run_frame, finish_frame};
