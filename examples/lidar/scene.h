/* A seeded simulation of a spinning lidar on a car that drives down a street. */
#ifndef LIDAR_SCENE_H
#define LIDAR_SCENE_H
#include "cloud.kg.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SCENE_TWISTS = 10, SCENE_BODY_BOXES = 2 };

/* What a return hit. The simulation gives it as the return's intensity. */
enum scene_surface { SCENE_ROAD = 10, SCENE_DUST = 20, SCENE_WALL = 80, SCENE_CAR = 160, SCENE_BODY = 200 };

/* The street's walls stand this many metres to each side of where the sweep begins. */
#define SCENE_HALF_WIDTH 12.0

extern const cloud_Pose scene_mount;                 /* from the sensor's frame to the vehicle's */
extern const cloud_Box scene_body[SCENE_BODY_BOXES]; /* the vehicle, in its own frame */

/* Writes one sweep of `count` returns in the order of firing, and the vehicle's motion during it. */
void scene_sweep(uint64_t seed, int64_t count, cloud_Raw *raw, cloud_Twist twists[SCENE_TWISTS]);

#ifdef __cplusplus
}
#endif
#endif
