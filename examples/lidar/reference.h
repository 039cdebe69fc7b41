/* The steps of cloud.kspec as plain serial C, for checking. Every output must be as long as its input. */
#ifndef LIDAR_REFERENCE_H
#define LIDAR_REFERENCE_H
#include "scene.h"

bool reference_inside(const cloud_Point *p, const cloud_Box *box);

/* With the scene's mount and body. This and the other filters return how many they wrote. */
int64_t reference_clean(const cloud_Raw *raw, int64_t n, cloud_Point *kept, int64_t *broken);

/* Follows exact arcs, in double precision. */
cloud_Point reference_undistort(cloud_Point p, const cloud_Twist twists[SCENE_TWISTS]);

void reference_by_ring(const cloud_Point *p, int64_t n, cloud_Point *sorted);
int64_t reference_drop_outliers(const cloud_Point *p, int64_t n, float gap, cloud_Point *kept);

typedef struct reference_voxel {
    uint64_t key;
    double centre[3];
    int32_t points;
} reference_voxel;

int64_t reference_voxel_mean(const cloud_Point *p, int64_t n, float size, reference_voxel *voxels);

#endif
