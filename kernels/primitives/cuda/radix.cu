/* CUB's radix sort, compiled once for the few types that sort.cu hands it. */
#include "kernels/primitives/cuda/sort.h"
#include "runtime/core/launch.h"
#include <cuda_runtime_api.h>

/* CUB detects a failed launch through the thread's last CUDA error, which it also clears. It would mistake an
 * error that the caller has not yet read for its own, and lose it. These two replacements hide that error
 * from CUB. */
[[maybe_unused]] static thread_local cudaError_t callers_error;

[[maybe_unused]] static __host__ __device__ cudaError_t kg_peek_at_new_error() {
#ifdef __CUDA_ARCH__
    return cudaSuccess;
#else
    cudaError_t error = cudaPeekAtLastError();
    return error == callers_error ? cudaSuccess : error;
#endif
}

[[maybe_unused]] static __host__ __device__ cudaError_t kg_get_new_error() {
#ifdef __CUDA_ARCH__
    return cudaSuccess;
#else
    return kg_peek_at_new_error() == cudaSuccess ? cudaSuccess : cudaGetLastError();
#endif
}

/* The namespace keeps the linker from merging this CUB with the program's own. */
#define THRUST_CUB_WRAPPED_NAMESPACE kg_radix
#define cudaPeekAtLastError kg_peek_at_new_error
#define cudaGetLastError kg_get_new_error
#include <cub/device/device_radix_sort.cuh>
#undef cudaPeekAtLastError
#undef cudaGetLastError

namespace cub = kg_radix::cub;

namespace {

template <class T> cub::DoubleBuffer<T> buffers(void *const sides[2], int current) {
    return {static_cast<T *>(sides[current]), static_cast<T *>(sides[1 - current])};
}

template <class Key> cudaError_t sort_directly(kg_radix_job &job, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortKeys(job.scratch, job.scratch_bytes,
                                          static_cast<const Key *>(job.keys[0]),
                                          static_cast<Key *>(job.keys[1]), job.count, 0, job.bits, stream);
}

template <class Key, class Value> cudaError_t sort_pairs_directly(kg_radix_job &job, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortPairs(
        job.scratch, job.scratch_bytes, static_cast<const Key *>(job.keys[0]),
        static_cast<Key *>(job.keys[1]), static_cast<const Value *>(job.values[0]),
        static_cast<Value *>(job.values[1]), job.count, 0, job.bits, stream);
}

template <class Key> cudaError_t sort_keys(kg_radix_job &job, cudaStream_t stream) {
    auto keys = buffers<Key>(job.keys, job.current);
    cudaError_t error =
        cub::DeviceRadixSort::SortKeys(job.scratch, job.scratch_bytes, keys, job.count, 0, job.bits, stream);
    job.current ^= keys.selector;
    return error;
}

template <class Key, class Value> cudaError_t sort_pairs(kg_radix_job &job, cudaStream_t stream) {
    if (job.direct) return sort_pairs_directly<Key, Value>(job, stream);
    auto keys = buffers<Key>(job.keys, job.current);
    auto values = buffers<Value>(job.values, job.current);
    cudaError_t error = cub::DeviceRadixSort::SortPairs(job.scratch, job.scratch_bytes, keys, values,
                                                        job.count, 0, job.bits, stream);
    job.current ^= keys.selector;
    return error;
}

template <class Unsigned, class Signed> cudaError_t sort_width(kg_radix_job &job, cudaStream_t stream) {
    if (job.direct && job.value_bytes == 0)
        return job.is_signed ? sort_directly<Signed>(job, stream) : sort_directly<Unsigned>(job, stream);
    if (job.value_bytes == 0) return sort_keys<Unsigned>(job, stream);
    if (job.value_bytes == 4) return sort_pairs<Unsigned, uint32_t>(job, stream);
    return sort_pairs<uint64_t, uint64_t>(job, stream);
}

} // namespace

kg_status kg_cuda_radix_sort(kg_scope *scope, kg_radix_job *job) {
    callers_error = cudaPeekAtLastError();
    cudaStream_t stream = static_cast<cudaStream_t>(scope->stream);
    cudaError_t error = job->key_bytes == 4 ? sort_width<uint32_t, int32_t>(*job, stream)
                                            : sort_width<uint64_t, int64_t>(*job, stream);
    /* A histogram, its sums, and a sweep for each byte. CUB does not say when it has needed fewer. */
    return kg_launched(scope, 2 + (job->bits + 7) / 8, error);
}
