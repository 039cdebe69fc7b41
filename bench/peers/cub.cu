// CUB's device algorithms, with their scratch allocated beforehand.
#include "device.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#define HAS_DEVICE_TRANSFORM (CUB_VERSION >= 200800)
#if HAS_DEVICE_TRANSFORM
#include <cub/device/device_transform.cuh>
#endif

using namespace bench;

namespace {

#if HAS_DEVICE_TRANSFORM
template <class T, class Function, int First> void map(bench_job &job) {
    require(cub::DeviceTransform::Transform(input<T>(job) + First, output<T>(job), elements(job),
                                            cuda::proclaim_copyable_arguments(Function()), job.stream));
}

void axpy(bench_job &job) {
    require(cub::DeviceTransform::Transform(cuda::std::make_tuple(input<float>(job), input<float>(job, 1)),
                                            output<float>(job), elements(job),
                                            cuda::proclaim_copyable_arguments(Axpy()), job.stream));
}
#endif

template <class Terms> void sum_terms(bench_job &job, Terms terms) {
    Scratch scratch(job);
    require(cub::DeviceReduce::Sum(scratch.next, scratch.left, terms, output<float>(job), elements(job),
                                   job.stream));
}

void sum(bench_job &job) { sum_terms(job, input<float>(job)); }

void dot(bench_job &job) {
    ProductAt product{input<float>(job), input<float>(job, 1)};
    sum_terms(job, thrust::make_transform_iterator(thrust::counting_iterator<int>(0), product));
}

struct RowStart {
    int width;
    __host__ __device__ int operator()(int row) const { return row * width; }
};

struct SumOfFour {
    __host__ __device__ float operator()(float4 row) const { return row.x + row.y + row.z + row.w; }
};

void row_sums(bench_job &job) {
#if HAS_DEVICE_TRANSFORM
    // A segmented reduction spends a block on each row, so rows of 4 are better written as a map.
    if (job.shape[1] == 4) {
        require(cub::DeviceTransform::Transform(input<float4>(job), output<float>(job), int(job.shape[0]),
                                                cuda::proclaim_copyable_arguments(SumOfFour()), job.stream));
        return;
    }
#endif
    Scratch scratch(job);
    auto starts =
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{int(job.shape[1])});
    require(cub::DeviceSegmentedReduce::Sum(scratch.next, scratch.left, input<float>(job), output<float>(job),
                                            int(job.shape[0]), starts, starts + 1, job.stream));
}

template <class T> void scan(bench_job &job) {
    Scratch scratch(job);
    require(cub::DeviceScan::InclusiveSum(scratch.next, scratch.left, input<T>(job), output<T>(job),
                                          elements(job), job.stream));
}

void filter(bench_job &job) {
    Scratch scratch(job);
    require(cub::DeviceSelect::If(scratch.next, scratch.left, input<float>(job), output<float>(job),
                                  job.out->count, elements(job), Positive(), job.stream));
}

template <int Bits> void distinct(bench_job &job) {
    int n = elements(job);
    Scratch scratch(job);
    auto *sorted = scratch.take<uint32_t>(n);
    require(cub::DeviceRadixSort::SortKeys(scratch.next, scratch.left, input<uint32_t>(job), sorted, n, 0,
                                           Bits, job.stream));
    require(cub::DeviceSelect::Unique(scratch.next, scratch.left, sorted, output<uint32_t>(job),
                                      job.out->count, n, job.stream));
}

} // namespace

const bench_peer bench_cub_peers[] = {
#if HAS_DEVICE_TRANSFORM
    BENCH_UNARY_PEERS("CUB", map),
    {&bench_axpy, "CUB", guarded<axpy>},
#endif
    {&bench_sum, "CUB", guarded<sum>},
    {&bench_dot, "CUB", guarded<dot>},
    {&bench_row_sums, "CUB", guarded<row_sums>},
    {&bench_scan_i32, "CUB", guarded<scan<int32_t>>},
    {&bench_scan_f32, "CUB", guarded<scan<float>>},
    {&bench_filter, "CUB", guarded<filter>},
    {&bench_distinct, "CUB", guarded<distinct<32>>},
    {&bench_distinct_24_bits, "CUB", guarded<distinct<KEY_BITS>>},
    {},
};
