#include "point_clouds.h"
#include "ordering.h"

#include <math.h>

const lidar_Pose sensor_pose = {{{0.8F, -0.6F, 0, 0.5F}, {0.6F, 0.8F, 0, -0.25F}, {0.01F, 0, 1, 1.5F}}};
const lidar_Box vehicle_body[BODY_BOXES] = {{{-2, -1, 0}, {2, 1, 3}}, {{0, 0, -2}, {5, 3, 1}}};

static float coordinate(void) { return (float)test_random_between(-4, 4); }

lidar_Point *random_points(int64_t n) {
    lidar_Point *p = test_alloc(n, sizeof *p);
    for (int64_t i = 0; i < n; i++) {
        p[i].x = coordinate();
        p[i].y = coordinate();
        p[i].z = coordinate();
        p[i].intensity = (uint8_t)i;
        p[i].echo = (uint8_t)(i >> 8);
        p[i].ring = (uint16_t)(test_random_below(128) * 511);
    }
    return p;
}

lidar_Raw *random_raw(int64_t n) {
    const lidar_Point *p = random_points(n);
    lidar_Raw *raw = test_alloc(n, sizeof *raw);
    for (int64_t i = 0; i < n; i++) {
        raw[i] =
            (lidar_Raw){p[i].x, p[i].y, p[i].z, p[i].intensity, p[i].echo, p[i].ring, 1, 2, 3, (uint32_t)i};
        if (test_random_below(20) == 0) raw[i].y = i % 2 ? NAN : INFINITY;
    }
    return raw;
}

static bool inside(lidar_Point p, lidar_Box box) {
    return box.lo[0] < p.x && p.x < box.hi[0] && box.lo[1] < p.y && p.y < box.hi[1] && box.lo[2] < p.z &&
           p.z < box.hi[2];
}

cloud expected_crop(const lidar_Point *p, int64_t n, lidar_Box box) {
    cloud kept = {.points = test_alloc(n, sizeof *p)};
    for (int64_t i = 0; i < n; i++)
        if (inside(p[i], box)) kept.points[kept.count++] = p[i];
    return kept;
}

static float moved(lidar_Raw p, int axis) {
    const float *m = sensor_pose.m[axis];
    return m[0] * p.x + m[1] * p.y + m[2] * p.z + m[3];
}

cloud expected_clean(const lidar_Raw *raw, int64_t n, int boxes) {
    cloud kept = {.points = test_alloc(n, sizeof(lidar_Point))};
    for (int64_t i = 0; i < n; i++) {
        lidar_Raw r = raw[i];
        lidar_Point p = {moved(r, 0), moved(r, 1), moved(r, 2), r.intensity, r.echo, r.ring};
        bool keep = isfinite(p.x) && isfinite(p.y) && isfinite(p.z);
        kept.broken += !keep;
        for (int b = 0; b < boxes; b++) keep = keep && !inside(p, vehicle_body[b]);
        if (keep) kept.points[kept.count++] = p;
    }
    return kept;
}

lidar_Point *expected_by_ring(const lidar_Point *p, int64_t n) {
    real *rings = test_values(n);
    for (int64_t i = 0; i < n; i++) rings[i] = p[i].ring;
    const int64_t *order = stable_order(rings, n, ASCENDING);
    lidar_Point *sorted = test_alloc(n, sizeof *sorted);
    for (int64_t i = 0; i < n; i++) sorted[i] = p[order[i]];
    return sorted;
}

static real cell(float v, float size) { return fminf(fmaxf(floorf(v / size) + 32768, 0), 65535); }

voxels expected_voxels(const lidar_Point *p, int64_t n, float size) {
    real *keys = test_values(n);
    for (int64_t i = 0; i < n; i++)
        keys[i] = (cell(p[i].z, size) * 65536 + cell(p[i].y, size)) * 65536 + cell(p[i].x, size);
    const int64_t *order = stable_order(keys, n, ASCENDING);
    voxels v = {.centres = test_values(3 * n), .points = test_values(n)};
    for (int64_t i = 0; i < n; i++) {
        v.count += i == 0 || keys[order[i]] != keys[order[i - 1]];
        real *centre = v.centres + 3 * (v.count - 1);
        centre[0] += p[order[i]].x;
        centre[1] += p[order[i]].y;
        centre[2] += p[order[i]].z;
        v.points[v.count - 1]++;
    }
    for (int64_t i = 0; i < 3 * v.count; i++) v.centres[i] /= v.points[i / 3];
    return v;
}

void check_voxels(const kg_array *centre, const kg_array *points, voxels wanted) {
    CHECK_VALUES(points, wanted.points, wanted.count);
    CHECK_SHAPE(centre, wanted.count, 3);
    CHECK_CLOSE(centre, wanted.centres, 3 * wanted.count, 0, 1e-5);
}
