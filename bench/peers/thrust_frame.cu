// The frame in Thrust: fused through iterators, on its own stream, in buffers made once.
#include "frame.cuh"
#include "thrust_policy.cuh"

#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

using namespace bench;

namespace {

struct MakeKey {
    const Point *points;
    uint64_t *keys;
    int *order;
    __host__ __device__ void operator()(int i) const {
        keys[i] = VoxelKey()(points[i]);
        order[i] = i;
    }
};

struct Gather {
    const Point *points;
    __host__ __device__ Voxel operator()(int i) const {
        Point p = points[i];
        return Voxel::of(p);
    }
};

struct StoreMean {
    const Voxel *sums;
    Means means;
    __host__ __device__ void operator()(int v) const { means.store(v, sums[v]); }
};

void frame(bench_job &job, Temporaries &temporaries) {
    int n = elements(job);
    auto *points = temporaries.scratch.take<Point>(n);
    auto *keys = temporaries.scratch.take<uint64_t>(n);
    auto *order = temporaries.scratch.take<int>(n);
    auto *sums = temporaries.scratch.take<Voxel>(n);
    auto policy = temporaries.policy();
    thrust::counting_iterator<int> index(0);

    auto moved = thrust::make_transform_iterator(input<cloud_Raw>(job), Move{scene_mount});
    int64_t broken = thrust::count_if(policy, moved, moved + n, Broken());
    int kept = int(thrust::copy_if(policy, moved, moved + n, points, Wanted(job)) - points);

    thrust::for_each_n(policy, index, kept, MakeKey{points, keys, order});
    thrust::sort_by_key(policy, keys, keys + kept, order);
    auto ends = thrust::reduce_by_key(policy, keys, keys + kept,
                                      thrust::make_transform_iterator(order, Gather{points}),
                                      thrust::make_discard_iterator(), sums);
    int voxels = int(ends.second - sums);
    thrust::for_each_n(policy, index, voxels, StoreMean{sums, Means(job)});

    job.host_length = voxels;
    if (!job.checking) return;
    require(cudaMemcpyAsync(job.out[2].data, &broken, sizeof broken, cudaMemcpyHostToDevice, job.stream));
    require(cudaStreamSynchronize(job.stream));
}

} // namespace

const bench_peer bench_thrust_frame_peers[] = {
    BENCH_THRUST_PEERS(bench_frame, frame),
    BENCH_THRUST_PEERS(bench_busy_frame, frame),
    {},
};
