#include "pipeline.h"

#include "example.h"

static kg_status new_counted(kg_dtype dtype, kg_device device, int ndim, const int64_t *shape, kg_array *out,
                             kg_stream stream) {
    TRY_KG(kg_new(dtype, device, ndim, shape, out, stream));
    return kg_set_length(out, 0, stream);
}

/* The ops could allocate these in the first frame, but would take memory that earlier ops had used as
 * scratch, and the pool would grow again in the second. */
static kg_status new_results(kg_device device, int64_t capacity, pipeline *p) {
    kg_array *clouds[] = {&p->cleaned, &p->still, &p->sorted, &p->kept};
    for (size_t i = 0; i < sizeof clouds / sizeof(kg_array *); i++) {
        TRY_KG(new_counted(cloud_Point_dtype, device, KG_SHAPE(capacity), clouds[i], p->stream));
    }
    TRY_KG(new_counted(KG_F32, device, KG_SHAPE(capacity, 3), &p->centre, p->stream));
    TRY_KG(new_counted(KG_I32, device, KG_SHAPE(capacity), &p->points, p->stream));
    TRY_KG(kg_new(KG_I64, device, 0, NULL, &p->broken, p->stream));
    return kg_new(cloud_Survey_dtype, device, 0, NULL, &p->survey, p->consumer);
}

/* The ops run one after another, so the one that needs the most scratch decides. */
static int64_t scratch_bytes(int64_t capacity) {
    size_t max = 0;
    const size_t needs[] = {cloud_clean_cuda_scratch(capacity, SCENE_BODY_BOXES),
                            cloud_undistort_cuda_scratch(capacity, SCENE_TWISTS),
                            cloud_by_ring_cuda_scratch(capacity), cloud_drop_outliers_cuda_scratch(capacity),
                            cloud_voxel_mean_cuda_scratch(capacity)};
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++) max = needs[i] > max ? needs[i] : max;
    return (int64_t)max;
}

kg_status pipeline_new(kg_device device, int64_t capacity, pipeline *p) {
    *p = (pipeline){0};
    TRY_KG(kg_stream_new(device, &p->stream));
    TRY_KG(kg_stream_new(device, &p->consumer));
    TRY_KG(kg_new_pinned(cloud_Raw_dtype, KG_SHAPE(capacity), &p->host_raw));
    TRY_KG(kg_new_pinned(cloud_Twist_dtype, KG_SHAPE(SCENE_TWISTS), &p->host_twists));
    TRY_KG(kg_new_pinned(cloud_Survey_dtype, 0, NULL, &p->host_survey));
    TRY_KG(new_counted(cloud_Raw_dtype, device, KG_SHAPE(capacity), &p->raw, p->stream));
    TRY_KG(kg_new(cloud_Twist_dtype, device, KG_SHAPE(SCENE_TWISTS), &p->twists, p->stream));
    TRY_KG(new_results(device, capacity, p));
    if (device != KG_CPU) {
        TRY_KG(kg_new(KG_U8, device, KG_SHAPE(scratch_bytes(capacity)), &p->workspace, p->stream));
        /* Reserve twice that, because a small block that the first frame leaves behind may fragment the
         * pool. */
        TRY_KG(kg_pool_reserve(device, 2 * (size_t)scratch_bytes(capacity)));
    }
    kg_array body = kg_wrap(scene_body, cloud_Box_dtype, KG_CPU, KG_SHAPE(SCENE_BODY_BOXES), NULL);
    return kg_to(&body, device, &p->body, p->stream);
}

void pipeline_free(pipeline *p) {
    kg_array *arrays[] = {&p->host_raw, &p->host_twists, &p->raw,      &p->twists, &p->body,
                          &p->cleaned,  &p->broken,      &p->still,    &p->sorted, &p->kept,
                          &p->centre,   &p->points,      &p->workspace};
    for (size_t i = 0; i < sizeof arrays / sizeof(kg_array *); i++) kg_free(arrays[i], p->stream);
    kg_free(&p->survey, p->consumer);
    kg_free(&p->host_survey, p->consumer);
    kg_stream_free(p->stream);
    kg_stream_free(p->consumer);
}

kg_status pipeline_receive(pipeline *p, uint64_t seed, int64_t count) {
    TRY_KG(kg_set_length(&p->host_raw, count, p->stream));
    scene_sweep(seed, count, p->host_raw.data, p->host_twists.data);
    return KG_OK;
}

kg_status pipeline_queue(pipeline *p) {
    kg_stream stream = p->stream;
    TRY_KG(kg_copy(&p->host_raw, &p->raw, stream));
    TRY_KG(kg_copy(&p->host_twists, &p->twists, stream));
    TRY_KG(cloud_clean(&p->raw, scene_mount, &p->body, &p->cleaned, &p->broken, stream));
    TRY_KG(cloud_undistort(&p->cleaned, &p->twists, &p->still, stream));
    TRY_KG(cloud_by_ring(&p->still, &p->sorted, stream));
    TRY_KG(cloud_drop_outliers(&p->sorted, PIPELINE_GAP, &p->kept, stream));
    return cloud_voxel_mean(&p->kept, PIPELINE_VOXEL, &p->centre, &p->points, stream);
}

kg_status pipeline_queue_for_graph(pipeline *p) {
    TRY_KG(kg_set_workspace(p->stream, p->workspace.data, (size_t)kg_size(&p->workspace)));
    kg_status queued = pipeline_queue(p);
    TRY_KG(kg_set_workspace(p->stream, NULL, 0));
    return queued;
}

kg_status pipeline_hand_over(pipeline *p, cloud_Survey *found) {
    TRY_KG(kg_stream_after(p->consumer, p->stream));
    TRY_KG(cloud_survey(&p->centre, &p->points, &p->survey, p->consumer));
    TRY_KG(kg_copy(&p->survey, &p->host_survey, p->consumer));
    TRY_KG(kg_sync(p->consumer));
    *found = *(const cloud_Survey *)p->host_survey.data;
    return KG_OK;
}
