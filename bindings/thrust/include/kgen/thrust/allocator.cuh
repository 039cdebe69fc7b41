// An allocator over kgen's pool, for Thrust's containers and policies.
#ifndef KGEN_THRUST_ALLOCATOR_CUH
#define KGEN_THRUST_ALLOCATOR_CUH
#include <kgen/kgen.h>
#include <stdexcept>
#include <thrust/device_ptr.h>
#include <thrust/device_reference.h>
#include <thrust/memory.h>
#include <thrust/system/cuda/execution_policy.h>
#include <type_traits>

#ifndef KGEN_THRUST
#error "Thrust's headers come before kgen's on the include path: link kgen::thrust before CCCL or Thrust"
#endif

namespace kgen {

// Wraps a stream, so that a literal 0 among a constructor's arguments means a value and not a null stream. It
// defaults to Thrust's default stream.
struct stream_ref {
    stream_ref(cudaStream_t stream = thrust::cuda_cub::default_stream()) : get(stream) {}
    cudaStream_t get;
};

// Allocates and frees in the order of one stream, on the GPU that was current when the allocator was
// constructed. The stream stays the caller's, and must outlive every block.
template <class T> class allocator {
  public:
    using value_type = T;
    using pointer = thrust::device_ptr<T>;
    using const_pointer = thrust::device_ptr<const T>;
    using reference = thrust::device_reference<T>;
    using const_reference = thrust::device_reference<const T>;
    using propagate_on_container_move_assignment = std::true_type;
    using propagate_on_container_swap = std::true_type;
    static_assert(alignof(T) <= 256, "the pool's blocks are aligned to 256 bytes");

    allocator() : allocator(stream_ref()) {}
    explicit allocator(stream_ref stream) : stream_(stream.get), device_(current_device()) {}
    template <class U>
    allocator(const allocator<U> &other) : stream_(other.stream()), device_(other.device()) {}

    // Returns uninitialised memory. It throws std::bad_alloc, with kgen's message, if memory is exhausted or
    // the stream is being captured. It throws std::runtime_error to report a bad index or a length mismatch
    // that an earlier op has met on this GPU. Nothing is allocated in either case.
    pointer allocate(size_t count) {
        void *block = nullptr;
        size_t bytes = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
        kg_status status = kg_alloc(device_, bytes, &block, stream_);
        if (status == KG_ERR_INDEX || status == KG_ERR_SHAPE) throw std::runtime_error(kg_error());
        if (status) throw thrust::system::detail::bad_alloc(kg_error());
        return pointer(static_cast<T *>(block));
    }

    // `count` must be the one that the block was allocated with. The host does not wait.
    void deallocate(pointer block, size_t count) noexcept {
        kg_dealloc(device_, block.get(), count * sizeof(T), stream_);
    }

    cudaStream_t stream() const { return stream_; }
    kg_device device() const { return device_; }

    template <class U> bool operator==(const allocator<U> &other) const {
        return stream_ == other.stream() && device_ == other.device();
    }
    template <class U> bool operator!=(const allocator<U> &other) const { return !(*this == other); }

  private:
    // Without a GPU this still succeeds: the first allocation then fails, with a message that gives the
    // reason.
    static kg_device current_device() {
        int index = 0;
        if (kg_gpu_count() > 1) cudaGetDevice(&index);
        return KG_CUDA(index);
    }

    cudaStream_t stream_;
    kg_device device_;
};

} // namespace kgen

#endif
