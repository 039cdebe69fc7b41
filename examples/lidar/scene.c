#include "scene.h"

#include <math.h>

enum { RINGS = 64, PARKED_CARS = 8, SWEEP_MICROSECONDS = 100000 };
static const double HALF_LENGTH = 60, BROKEN_SHARE = 0.01, DUST_SHARE = 0.005, RANGE_NOISE = 0.02;

const cloud_Pose scene_mount = {{{0.8F, -0.6F, 0, 1.2F}, {0.6F, 0.8F, 0, 0}, {0, 0, 1, 1.9F}}};
const cloud_Box scene_body[SCENE_BODY_BOXES] = {
    {{-1, -0.95F, 0.1F}, {3.7F, 0.95F, 1.05F}},
    {{-0.5F, -0.85F, 1}, {2, 0.85F, 1.55F}},
};

struct ray {
    double from[3], along[3];
};

struct hit {
    double distance;
    enum scene_surface surface;
};

struct vehicle {
    double x, y, yaw;
};

/* The next number in [0, 1) of a linear congruential generator. */
static double draw(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

static void keep_nearer(struct hit *hit, double distance, enum scene_surface surface) {
    if (distance > 0 && distance < hit->distance) *hit = (struct hit){distance, surface};
}

/* Infinite if the ray misses the box. */
static double distance_to(const struct ray *ray, const cloud_Box *box) {
    double enter = 0, leave = INFINITY;
    for (int k = 0; k < 3; k++) {
        double a = (box->lo[k] - ray->from[k]) / ray->along[k],
               b = (box->hi[k] - ray->from[k]) / ray->along[k];
        double first = a < b ? a : b, last = a < b ? b : a;
        if (first > enter) enter = first;
        if (last < leave) leave = last;
    }
    return enter <= leave ? enter : INFINITY;
}

static struct ray in_vehicle(const double along[3]) {
    struct ray ray;
    for (int r = 0; r < 3; r++) {
        const float *row = scene_mount.m[r];
        ray.from[r] = row[3];
        ray.along[r] = row[0] * along[0] + row[1] * along[1] + row[2] * along[2];
    }
    return ray;
}

static struct ray in_street(const struct ray *ray, const struct vehicle *at) {
    double c = cos(at->yaw), s = sin(at->yaw);
    const double *p = ray->from, *d = ray->along;
    return (struct ray){{at->x + c * p[0] - s * p[1], at->y + s * p[0] + c * p[1], p[2]},
                        {c * d[0] - s * d[1], s * d[0] + c * d[1], d[2]}};
}

/* The vehicle's surface lies a little inside its bounding boxes, so that its noisy returns do too. */
static cloud_Box shrunk(cloud_Box box) {
    for (int k = 0; k < 3; k++) {
        box.lo[k] += (float)RANGE_NOISE;
        box.hi[k] -= (float)RANGE_NOISE;
    }
    return box;
}

static struct hit cast(const double along[3], const struct vehicle *at, const cloud_Box *cars) {
    struct hit hit = {INFINITY, SCENE_WALL};
    struct ray own = in_vehicle(along), ray = in_street(&own, at);
    for (int b = 0; b < SCENE_BODY_BOXES; b++) {
        cloud_Box paint = shrunk(scene_body[b]);
        keep_nearer(&hit, distance_to(&own, &paint), SCENE_BODY);
    }
    for (int c = 0; c < PARKED_CARS; c++) keep_nearer(&hit, distance_to(&ray, &cars[c]), SCENE_CAR);
    keep_nearer(&hit, -ray.from[2] / ray.along[2], SCENE_ROAD);
    keep_nearer(&hit, (copysign(HALF_LENGTH, ray.along[0]) - ray.from[0]) / ray.along[0], SCENE_WALL);
    keep_nearer(&hit, (copysign(SCENE_HALF_WIDTH, ray.along[1]) - ray.from[1]) / ray.along[1], SCENE_WALL);
    return hit;
}

static void park_cars(cloud_Box *cars, uint64_t *random) {
    for (int c = 0; c < PARKED_CARS; c++) {
        float x = (float)(80 * draw(random) - 40), y = c % 2 ? 5 : -7;
        cars[c] = (cloud_Box){{x, y, 0}, {x + 4.5F, y + 2, 1.5F}};
    }
}

static void plan_motion(cloud_Twist *twists, uint64_t *random) {
    for (uint32_t j = 0; j < SCENE_TWISTS; j++) {
        twists[j].stamp = j * (SWEEP_MICROSECONDS / SCENE_TWISTS);
        twists[j].speed = (float)(12 + 3 * draw(random));
        twists[j].yaw_rate = (float)(0.2 + 0.3 * draw(random));
    }
}

/* Euler steps of a microsecond. */
static void drive(struct vehicle *at, const cloud_Twist *twists, uint32_t from, uint32_t until) {
    for (uint32_t t = from; t < until; t++) {
        const cloud_Twist *twist = &twists[t / (SWEEP_MICROSECONDS / SCENE_TWISTS)];
        at->x += 1e-6 * twist->speed * cos(at->yaw);
        at->y += 1e-6 * twist->speed * sin(at->yaw);
        at->yaw += 1e-6 * twist->yaw_rate;
    }
}

void scene_sweep(uint64_t seed, int64_t count, cloud_Raw *raw, cloud_Twist twists[SCENE_TWISTS]) {
    const double degree = atan(1) / 45;
    uint64_t random = seed * 0x9E3779B97F4A7C15U;
    cloud_Box cars[PARKED_CARS];
    park_cars(cars, &random);
    plan_motion(twists, &random);

    struct vehicle vehicle = {0, 0, 0};
    uint32_t now = 0;
    for (int64_t i = 0; i < count; i++) {
        int ring = (int)(i % RINGS);
        double progress = (double)(i - ring) / (double)count;
        uint32_t stamp = (uint32_t)(progress * SWEEP_MICROSECONDS);
        drive(&vehicle, twists, now, stamp);
        now = stamp;

        double azimuth = 360 * degree * progress, elevation = (-25 + 40.0 * ring / RINGS) * degree;
        double along[3] = {cos(elevation) * cos(azimuth), cos(elevation) * sin(azimuth), sin(elevation)};
        struct hit hit = cast(along, &vehicle, cars);
        double range = hit.distance + RANGE_NOISE * (draw(&random) - 0.5), luck = draw(&random);
        if (luck < BROKEN_SHARE) {
            range = NAN;
        } else if (luck < BROKEN_SHARE + DUST_SHARE && hit.surface != SCENE_BODY) {
            range *= 0.2 + 0.5 * draw(&random);
            hit.surface = SCENE_DUST;
        }
        raw[i] = (cloud_Raw){.x = (float)(range * along[0]),
                             .y = (float)(range * along[1]),
                             .z = (float)(range * along[2]),
                             .intensity = (uint8_t)hit.surface,
                             .ring = (uint16_t)ring,
                             .azimuth = (float)azimuth,
                             .elevation = (float)elevation,
                             .distance = (float)range,
                             .stamp = stamp};
    }
}
