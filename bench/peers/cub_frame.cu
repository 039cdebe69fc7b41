// The frame in CUB and two kernels. The counts stay on the device, so it never waits.
#include "frame.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

using namespace bench;

namespace {

struct CountBroken {
    Move move;
    __host__ __device__ int64_t operator()(const cloud_Raw &raw) const { return Broken()(move(raw)); }
};

struct StartsVoxel {
    const uint64_t *keys;
    const int *kept;
    __host__ __device__ bool operator()(int i) const {
        return i < *kept && (i == 0 || keys[i] != keys[i - 1]);
    }
};

// Elements past the count get the highest key, and the sort is stable, so they stay last.
__global__ void make_keys(const Point *points, const int *kept, int capacity, uint64_t *keys, int *order) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i >= capacity) return;
    keys[i] = i < *kept ? VoxelKey()(points[i]) : UINT64_MAX;
    order[i] = i;
}

__global__ void average(const Point *points, const int *kept, const int *order, const int *first,
                        const int64_t *voxels, Means means) {
    int v = blockIdx.x * BLOCK + threadIdx.x;
    if (v >= *voxels) return;
    Voxel sum{};
    for (int k = first[v], end = v + 1 < *voxels ? first[v + 1] : *kept; k < end; k++) {
        Point p = points[order[k]];
        sum = sum + Voxel::of(p);
    }
    means.store(v, sum);
}

void frame(bench_job &job) {
    int n = elements(job);
    cudaStream_t stream = job.stream;
    Scratch scratch(job);
    auto *points = scratch.take<Point>(n);
    int *kept = scratch.take<int>(1), *first = scratch.take<int>(n);
    cub::DoubleBuffer<uint64_t> keys(scratch.take<uint64_t>(n), scratch.take<uint64_t>(n));
    cub::DoubleBuffer<int> order(scratch.take<int>(n), scratch.take<int>(n));

    Move move{scene_mount};
    auto moved = thrust::make_transform_iterator(input<cloud_Raw>(job), move);
    auto broken = thrust::make_transform_iterator(input<cloud_Raw>(job), CountBroken{move});
    require(cub::DeviceSelect::If(scratch.next, scratch.left, moved, points, kept, n, Wanted(job), stream));
    require(cub::DeviceReduce::Sum(scratch.next, scratch.left, broken, output<int64_t>(job, 2), n, stream));

    make_keys<<<blocks_for(n), BLOCK, 0, stream>>>(points, kept, n, keys.Current(), order.Current());
    require(cub::DeviceRadixSort::SortPairs(scratch.next, scratch.left, keys, order, n, 0, VoxelKey::BITS,
                                            stream));
    require(cub::DeviceSelect::If(scratch.next, scratch.left, thrust::counting_iterator<int>(0), first,
                                  job.out->count, n, StartsVoxel{keys.Current(), kept}, stream));
    average<<<blocks_for(n), BLOCK, 0, stream>>>(points, kept, order.Current(), first, job.out->count,
                                                 Means(job));
    require(cudaGetLastError());
}

} // namespace

const bench_peer bench_cub_frame_peers[] = {
    {&bench_frame, "CUB", guarded<frame>},
    {&bench_busy_frame, "CUB", guarded<frame>},
    {},
};
