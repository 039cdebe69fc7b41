/* CUB's radix sort, compiled once for the few types that sort.cu hands it. */
#include "core/launch.h"
#include "cuda/sort.h"
#include <cub/device/device_radix_sort.cuh>

namespace {

template <class T> cub::DoubleBuffer<T> buffers(void *const sides[2], int current) {
    return {static_cast<T *>(sides[current]), static_cast<T *>(sides[1 - current])};
}

template <class Key> cudaError_t sort_directly(kg_radix_job &job, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortKeys(job.scratch, job.scratch_bytes,
                                          static_cast<const Key *>(job.keys[0]),
                                          static_cast<Key *>(job.keys[1]), job.count, 0, job.bits, stream);
}

template <class Key> cudaError_t sort_keys(kg_radix_job &job, cudaStream_t stream) {
    auto keys = buffers<Key>(job.keys, job.current);
    cudaError_t error =
        cub::DeviceRadixSort::SortKeys(job.scratch, job.scratch_bytes, keys, job.count, 0, job.bits, stream);
    job.current ^= keys.selector;
    return error;
}

template <class Key, class Value> cudaError_t sort_pairs(kg_radix_job &job, cudaStream_t stream) {
    auto keys = buffers<Key>(job.keys, job.current);
    auto values = buffers<Value>(job.values, job.current);
    cudaError_t error = cub::DeviceRadixSort::SortPairs(job.scratch, job.scratch_bytes, keys, values,
                                                        job.count, 0, job.bits, stream);
    job.current ^= keys.selector;
    return error;
}

template <class Unsigned, class Signed> cudaError_t sort_width(kg_radix_job &job, cudaStream_t stream) {
    if (job.direct)
        return job.is_signed ? sort_directly<Signed>(job, stream) : sort_directly<Unsigned>(job, stream);
    if (job.value_bytes == 0) return sort_keys<Unsigned>(job, stream);
    if (job.value_bytes == 4) return sort_pairs<Unsigned, uint32_t>(job, stream);
    return sort_pairs<uint64_t, uint64_t>(job, stream);
}

} // namespace

kg_status kg_cuda_radix_sort(kg_scope *scope, kg_radix_job *job) {
    /* CUB would take an error that the caller left behind for its own. */
    (void)cudaGetLastError();
    cudaStream_t stream = static_cast<cudaStream_t>(scope->stream);
    cudaError_t error = job->key_bytes == 4 ? sort_width<uint32_t, int32_t>(*job, stream)
                                            : sort_width<uint64_t, int64_t>(*job, stream);
    /* A histogram, its sums, and a sweep for each byte. CUB does not say when it has needed fewer. */
    return kg_launched(scope, 2 + (job->bits + 7) / 8, error);
}
