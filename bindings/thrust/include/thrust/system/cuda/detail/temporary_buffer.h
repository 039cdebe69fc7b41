// Thrust includes a header of this name to customise how its CUDA back end allocates temporary storage.
// kgen::thrust puts this one earlier on the include path, so that the storage comes from kgen's pool, in the
// order of the algorithm's stream.
#ifndef KGEN_THRUST_TEMPORARY_BUFFER_H
#define KGEN_THRUST_TEMPORARY_BUFFER_H
#include <thrust/detail/config.h>

#include <cstdlib>
#include <kgen/thrust/temporary.h>
#include <nv/target>
#include <thrust/detail/raw_pointer_cast.h>
#include <thrust/pair.h>
#include <thrust/system/detail/bad_alloc.h>
#include <type_traits>

// Lets kgen's other headers check that Thrust found this header and not its own.
#define KGEN_THRUST 1

#ifdef __CUDACC__
#define KG_THRUST_ANYWHERE __host__ __device__
#else
#define KG_THRUST_ANYWHERE
#endif

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {

// The header that defines these has moved between versions.
struct tag;
struct par_t;
struct par_nosync_t;
struct execute_on_stream;
struct execute_on_stream_nosync;

// Selects Thrust's own policies, which thrust::device and calls with no policy also use. A policy that
// carries an allocator, or that the caller defined, has another type and keeps its own storage.
template <class Policy>
using kg_if_stock_policy =
    std::enable_if_t<std::is_same<Policy, tag>::value || std::is_same<Policy, par_t>::value ||
                         std::is_same<Policy, par_nosync_t>::value ||
                         std::is_same<Policy, execute_on_stream>::value ||
                         std::is_same<Policy, execute_on_stream_nosync>::value,
                     int>;

// Throws std::bad_alloc on failure. Device code cannot reach the pool, so it uses malloc.
template <class T, class Policy, kg_if_stock_policy<Policy> = 0>
KG_THRUST_ANYWHERE pair<T *, std::ptrdiff_t> get_temporary_buffer(Policy &policy, std::ptrdiff_t count) {
    size_t bytes = size_t(count) > SIZE_MAX / sizeof(T) ? SIZE_MAX : size_t(count) * sizeof(T);
    kg_stream on = stream(policy);
    void *block = nullptr;
    NV_IF_TARGET(NV_IS_HOST,
                 (if (kg_temporary_take(bytes, &block, on)) throw system::detail::bad_alloc(kg_error());),
                 ((void)on; block = std::malloc(bytes);));
    return {static_cast<T *>(block), block ? count : 0};
}

// Destructors call this, so it does not throw. It fails only on a broken device, which the next call reports.
template <class Policy, class Pointer, kg_if_stock_policy<Policy> = 0>
KG_THRUST_ANYWHERE void return_temporary_buffer(Policy &policy, Pointer pointer, std::ptrdiff_t count) {
    auto *block = raw_pointer_cast(pointer);
    kg_stream on = stream(policy);
    NV_IF_TARGET(NV_IS_HOST, (kg_temporary_give(block, size_t(count) * sizeof *block, on);),
                 ((void)on; (void)count; std::free(block);));
}

} // namespace cuda_cub
THRUST_NAMESPACE_END

#undef KG_THRUST_ANYWHERE
#endif
