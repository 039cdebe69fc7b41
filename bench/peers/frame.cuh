// The per-point steps of `clean` and `voxel_mean`, for Thrust and CUB. They are compiled without fused
// multiply-add, so that a point falls into the same voxel for everyone.
#ifndef BENCH_FRAME_CUH
#define BENCH_FRAME_CUH
#include "device.cuh"
#include "lidar/scene.h"

namespace bench {

// The alignment lets a point move in one 16-byte access.
struct alignas(16) Point {
    float x, y, z;
    uint8_t intensity, ring;
    uint16_t tick;
};

struct Move {
    cloud_Pose pose;

    __host__ __device__ float along(int axis, const cloud_Raw &p) const {
        return pose.m[axis][0] * p.x + pose.m[axis][1] * p.y + pose.m[axis][2] * p.z + pose.m[axis][3];
    }
    __host__ __device__ Point operator()(const cloud_Raw &p) const {
        return {along(0, p), along(1, p),     along(2, p),
                p.intensity, uint8_t(p.ring), uint16_t(p.stamp / cloud_TICK)};
    }
};

struct Broken {
    __host__ __device__ bool operator()(const Point &p) const {
        return !(isfinite(p.x) && isfinite(p.y) && isfinite(p.z));
    }
};

struct Wanted {
    const cloud_Box *body;
    int boxes;

    explicit Wanted(const bench_job &job) : body(input<cloud_Box>(job, 1)), boxes(int(job.in[1].shape[0])) {}

    __host__ __device__ bool operator()(const Point &p) const {
        bool wanted = !Broken()(p);
        for (int b = 0; b < boxes; b++) {
            const float *lo = body[b].lo, *hi = body[b].hi;
            wanted &=
                !(lo[0] < p.x && p.x < hi[0] && lo[1] < p.y && p.y < hi[1] && lo[2] < p.z && p.z < hi[2]);
        }
        return wanted;
    }
};

struct VoxelKey {
    static constexpr int BITS = 48;

    __host__ __device__ static uint64_t cell(float v) {
        return uint64_t(fminf(fmaxf(floorf(v / BENCH_VOXEL_SIZE) + 32768, 0), 65535));
    }
    __host__ __device__ uint64_t operator()(const Point &p) const {
        return cell(p.z) << 32 | cell(p.y) << 16 | cell(p.x);
    }
};

struct alignas(16) Voxel {
    float x, y, z;
    int points;

    __host__ __device__ static Voxel of(const Point &p) { return {p.x, p.y, p.z, 1}; }
    __host__ __device__ Voxel operator+(const Voxel &other) const {
        return {x + other.x, y + other.y, z + other.z, points + other.points};
    }
};

// Where the frame's results go.
struct Means {
    float *centre;
    int32_t *points;

    explicit Means(const bench_job &job) : centre(output<float>(job)), points(output<int32_t>(job, 1)) {}

    __host__ __device__ void store(int v, const Voxel &sum) const {
        centre[3 * v] = sum.x / sum.points;
        centre[3 * v + 1] = sum.y / sum.points;
        centre[3 * v + 2] = sum.z / sum.points;
        points[v] = sum.points;
    }
};

} // namespace bench

#endif
