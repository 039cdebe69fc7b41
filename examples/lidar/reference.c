#include "reference.h"

#include <math.h>
#include <stdlib.h>

bool reference_inside(const cloud_Point *p, const cloud_Box *box) {
    return box->lo[0] < p->x && p->x < box->hi[0] && box->lo[1] < p->y && p->y < box->hi[1] &&
           box->lo[2] < p->z && p->z < box->hi[2];
}

static float mounted(const cloud_Raw *raw, int axis) {
    const float *row = scene_mount.m[axis];
    return row[0] * raw->x + row[1] * raw->y + row[2] * raw->z + row[3];
}

int64_t reference_clean(const cloud_Raw *raw, int64_t n, cloud_Point *kept, int64_t *broken) {
    int64_t m = 0;
    *broken = 0;
    for (const cloud_Raw *r = raw; r < raw + n; r++) {
        cloud_Point p = {mounted(r, 0), mounted(r, 1),    mounted(r, 2),
                         r->intensity,  (uint8_t)r->ring, (uint16_t)(r->stamp / cloud_TICK)};
        bool keep = isfinite(p.x) && isfinite(p.y) && isfinite(p.z);
        *broken += !keep;
        for (int b = 0; b < SCENE_BODY_BOXES; b++) keep = keep && !reference_inside(&p, &scene_body[b]);
        if (keep) kept[m++] = p;
    }
    return m;
}

cloud_Point reference_undistort(cloud_Point p, const cloud_Twist twists[SCENE_TWISTS]) {
    double stamp = (double)p.tick * cloud_TICK, x = 0, y = 0, yaw = 0;
    for (int j = 0; j < SCENE_TWISTS && twists[j].stamp < stamp; j++) {
        double until = j + 1 < SCENE_TWISTS ? fmin(twists[j + 1].stamp, stamp) : stamp;
        double radius = (double)twists[j].speed / twists[j].yaw_rate;
        double turned = yaw + twists[j].yaw_rate * 1e-6 * (until - twists[j].stamp);
        x += radius * (sin(turned) - sin(yaw));
        y -= radius * (cos(turned) - cos(yaw));
        yaw = turned;
    }
    cloud_Point still = p;
    still.x = (float)(x + cos(yaw) * p.x - sin(yaw) * p.y);
    still.y = (float)(y + sin(yaw) * p.x + cos(yaw) * p.y);
    return still;
}

void reference_by_ring(const cloud_Point *p, int64_t n, cloud_Point *sorted) {
    int64_t next[UINT8_MAX + 2] = {0};
    for (int64_t i = 0; i < n; i++) next[p[i].ring + 1]++;
    for (int ring = 1; ring <= UINT8_MAX; ring++) next[ring] += next[ring - 1];
    for (int64_t i = 0; i < n; i++) sorted[next[p[i].ring]++] = p[i];
}

static bool near(const cloud_Point *a, const cloud_Point *b, float gap) {
    float dx = a->x - b->x, dy = a->y - b->y, dz = a->z - b->z;
    return a->ring == b->ring && dx * dx + dy * dy + dz * dz < gap * gap;
}

int64_t reference_drop_outliers(const cloud_Point *p, int64_t n, float gap, cloud_Point *kept) {
    int64_t m = 0;
    bool near_previous = false;
    for (int64_t i = 0; i < n; i++) {
        bool near_next = i + 1 < n && near(&p[i], &p[i + 1], gap);
        if (near_previous || near_next) kept[m++] = p[i];
        near_previous = near_next;
    }
    return m;
}

static uint64_t cell(float v, float size) {
    return (uint64_t)fminf(fmaxf(floorf(v / size) + 32768, 0), 65535);
}

static int by_key(const void *a, const void *b) {
    uint64_t left = ((const reference_voxel *)a)->key, right = ((const reference_voxel *)b)->key;
    return (left > right) - (left < right);
}

int64_t reference_voxel_mean(const cloud_Point *p, int64_t n, float size, reference_voxel *voxels) {
    for (int64_t i = 0; i < n; i++) {
        uint64_t key = cell(p[i].z, size) << 32 | cell(p[i].y, size) << 16 | cell(p[i].x, size);
        voxels[i] = (reference_voxel){key, {p[i].x, p[i].y, p[i].z}, 1};
    }
    qsort(voxels, (size_t)n, sizeof *voxels, by_key);
    int64_t m = 0;
    for (int64_t i = 0; i < n; i++) {
        if (m == 0 || voxels[m - 1].key != voxels[i].key) {
            voxels[m++] = voxels[i];
            continue;
        }
        reference_voxel *v = &voxels[m - 1];
        v->points++;
        for (int c = 0; c < 3; c++) v->centre[c] += (voxels[i].centre[c] - v->centre[c]) / v->points;
    }
    return m;
}
