/* Seeded point clouds, and what the ops of lidar.kspec should make of them. */
#ifndef POINT_CLOUDS_H
#define POINT_CLOUDS_H
#include "lidar.kg.h"
#include "testing.h"

enum { BODY_BOXES = 2 };
extern const lidar_Pose sensor_pose;
extern const lidar_Box vehicle_body[BODY_BOXES];

typedef struct cloud {
    lidar_Point *points;
    int64_t count, broken;
} cloud;

typedef struct voxels {
    real *centres, *points;
    int64_t count;
} voxels;

/* Coordinates lie within 4 of the origin. Some of the raw ones are not finite. */
lidar_Point *random_points(int64_t n);
lidar_Raw *random_raw(int64_t n);

cloud expected_crop(const lidar_Point *p, int64_t n, lidar_Box box);
cloud expected_clean(const lidar_Raw *raw, int64_t n, int boxes);
lidar_Point *expected_by_ring(const lidar_Point *p, int64_t n);
voxels expected_voxels(const lidar_Point *p, int64_t n, float size);
void check_voxels(const kg_array *centre, const kg_array *points, voxels wanted);

#endif
