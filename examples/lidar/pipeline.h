/* The path of one frame, from the sensor's buffer to another stream. Every array is allocated once, for the
 * largest frame, and carries a count. */
#ifndef LIDAR_PIPELINE_H
#define LIDAR_PIPELINE_H
#include "scene.h"

/* In metres: how far a point may lie from its nearest neighbour in its ring, and a voxel's side. */
#define PIPELINE_GAP 0.5F
#define PIPELINE_VOXEL 0.2F

typedef struct pipeline {
    kg_stream stream, consumer;
    kg_array host_raw, host_twists, host_survey; /* pinned */
    kg_array raw, twists, body;
    kg_array cleaned, broken, still, sorted, kept, centre, points, survey;
    kg_array workspace; /* on a GPU only */
} pipeline;

/* `capacity` is the most returns that a frame has. Call pipeline_free even after a failure. */
kg_status pipeline_new(kg_device device, int64_t capacity, pipeline *p);
void pipeline_free(pipeline *p);

/* Stands in for the sensor's driver: simulates a sweep into the pinned arrays. */
kg_status pipeline_receive(pipeline *p, uint64_t seed, int64_t count);

/* Queues the upload and every step up to the voxels on p->stream. It never waits. */
kg_status pipeline_queue(pipeline *p);

/* The same while p->stream is being captured. Scratch comes from the workspace, so that the graph has no
 * memory of its own to set up when it is launched. */
kg_status pipeline_queue_for_graph(pipeline *p);

/* Hands the voxels to the consumer's stream, and waits for what it finds: the frame's only wait. */
kg_status pipeline_hand_over(pipeline *p, cloud_Survey *found);

#endif
