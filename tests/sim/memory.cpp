/* Pools, plain and pinned memory, and copies. New and freed memory is filled with garbage in stream order,
 * and each block has guard bytes that must be intact when it is freed. */
#include "machine.h"
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sim/control.h>

using namespace sim;

struct CUmemPoolHandle_st {
    int device;
    size_t used, reserved;
    bool keeps_all;
};

namespace {

constexpr int host = -1;
constexpr size_t fence_bytes = 256, max_scrambled = 8 << 20;
constexpr char scrambled = char(0xCD);

size_t capacity[gpu_count], plain_bytes[gpu_count];

bool has_capacity(int device, size_t bytes) {
    return bytes + plain_bytes[device] <= (capacity[device] ? capacity[device] : gpu_memory);
}

struct allocation {
    char *data;
    size_t bytes;
    int device;
    cudaMemPool_t pool; /* none for plain or pinned memory, or a graph's */
    int home = current_device;
    bool managed = false, registered = false;

    allocation(void *callers, size_t bytes)
        : data(static_cast<char *>(callers)), bytes(bytes), device(host), pool(nullptr), registered(true) {}

    allocation(size_t bytes, int device, cudaMemPool_t pool) : bytes(bytes), device(device), pool(pool) {
        void *raw = nullptr;
        if (posix_memalign(&raw, fence_bytes, bytes + 2 * fence_bytes)) die("the host is out of memory");
        data = static_cast<char *>(raw) + fence_bytes;
        memset(data - fence_bytes, scrambled, fence_bytes);
        memset(data + bytes, scrambled, fence_bytes);
        scramble();
    }
    allocation(const allocation &) = delete;
    allocation &operator=(const allocation &) = delete;
    ~allocation() {
        if (!registered) free(data - fence_bytes);
    }

    void scramble() const {
        for (const char *fence : {data - fence_bytes, data + bytes})
            if (size_t(std::count(fence, fence + fence_bytes, scrambled)) != fence_bytes)
                die("memory just outside an allocation was written");
        memset(data, scrambled, std::min(bytes, max_scrambled));
    }
};

/* The blocks that are allocated and not yet freed. Queued work and graphs keep a block alive after that. The
 * map is never destroyed, since device memory outlasts the program's destructors. */
auto &live = *new std::map<const char *, std::shared_ptr<allocation>, std::greater<>>;

std::shared_ptr<allocation> allocate(size_t bytes, int device, cudaMemPool_t pool) {
    auto made = std::make_shared<allocation>(bytes, device, pool);
    return live[made->data] = made;
}

/* Null for pageable memory. */
const allocation *find(const void *address, size_t bytes) {
    const char *start = static_cast<const char *>(address);
    auto below = live.lower_bound(start);
    if (below == live.end() || size_t(start - below->first) >= below->second->bytes) return nullptr;
    if (size_t(start - below->first) + bytes > below->second->bytes) die("a copy runs past its allocation");
    return below->second.get();
}

std::shared_ptr<allocation> forget(void *data) {
    auto entry = live.extract(static_cast<char *>(data));
    if (!entry) die("memory was freed twice, or was never allocated");
    return entry.mapped();
}

int device_of(const allocation *a) { return a ? a->device : host; }

} // namespace

void sim_set_memory(int gpu, size_t bytes) { capacity[gpu] = bytes; }

/* ---- Pools. */
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
    return call(__func__, [&] {
        if (cudaError_t error = refuse_in_any_capture()) return error;
        if (!has_pools()) return cudaErrorNotSupported;
        *pool = new CUmemPoolHandle_st{properties->location.id, 0, 0, false};
        return cudaSuccess;
    });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    return call(__func__, [&] { return delete pool, cudaSuccess; });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    return call(__func__, [&] {
        pool->keeps_all =
            attribute == cudaMemPoolAttrReleaseThreshold && *static_cast<uint64_t *>(value) == UINT64_MAX;
        return pool->keeps_all ? cudaSuccess : cudaErrorInvalidValue;
    });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    return call(__func__, [&] {
        *static_cast<uint64_t *>(value) = pool->keeps_all ? pool->reserved : pool->used;
        return attribute == cudaMemPoolAttrReservedMemCurrent ? cudaSuccess : cudaErrorInvalidValue;
    });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept) {
    return call(__func__, [&] {
        pool->reserved = std::clamp(kept, pool->used, pool->reserved);
        return cudaSuccess;
    });
}

cudaError_t cudaMallocFromPoolAsync(void **out, size_t bytes, cudaMemPool_t pool, cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        if (cudaError_t error = s.capture ? cudaSuccess : refuse_in_any_capture()) return error;
        if (!has_capacity(pool->device, bytes + pool->used)) return cudaErrorMemoryAllocation;
        std::shared_ptr<allocation> made = allocate(bytes, pool->device, s.capture ? nullptr : pool);
        s.add([made] { made->scramble(); });
        if (s.capture)
            s.capture->unfreed++;
        else
            pool->reserved = std::max(pool->reserved, pool->used += bytes);
        *out = made->data;
        return cudaSuccess;
    });
}

cudaError_t cudaFreeAsync(void *data, cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        if (cudaError_t error = s.capture ? cudaSuccess : refuse_in_any_capture()) return error;
        std::shared_ptr<allocation> freed = forget(data);
        if (freed->device == host || !freed->pool != bool(s.capture))
            die("cudaFreeAsync was given pinned memory, or memory from the other side of a capture");
        s.add([freed] { freed->scramble(); });
        if (s.capture)
            s.capture->unfreed--;
        else
            freed->pool->used -= freed->bytes;
        return cudaSuccess;
    });
}

/* ---- Plain and managed memory. */
cudaError_t cudaMalloc(void **out, size_t bytes) {
    return call(__func__, [&] {
        if (cudaError_t error = refuse_in_any_capture()) return error;
        if (!has_capacity(current_device, bytes)) return cudaErrorMemoryAllocation;
        plain_bytes[current_device] += bytes;
        *out = allocate(bytes, current_device, nullptr)->data;
        return cudaSuccess;
    });
}

cudaError_t cudaMallocManaged(void **out, size_t bytes, unsigned) {
    if (cudaError_t error = cudaMalloc(out, bytes)) return error;
    return call(__func__, [&] { return live.at(static_cast<char *>(*out))->managed = true, cudaSuccess; });
}

cudaError_t cudaFree(void *data) {
    return call(__func__, [&] {
        if (cudaError_t error = refuse_in_any_capture()) return error;
        run_everything();
        std::shared_ptr<allocation> freed = forget(data);
        freed->scramble();
        plain_bytes[freed->device] -= freed->bytes;
        return cudaSuccess;
    });
}

/* ---- Pinned memory. */
cudaError_t cudaHostRegister(void *data, size_t bytes, unsigned) {
    return call(__func__, [&] {
        live[static_cast<char *>(data)] = std::make_shared<allocation>(data, bytes);
        return cudaSuccess;
    });
}

cudaError_t cudaHostUnregister(void *data) {
    return call(__func__, [&] { return forget(data), cudaSuccess; });
}

cudaError_t cudaHostAlloc(void **out, size_t bytes, unsigned) {
    return call(__func__, [&] {
        if (cudaError_t error = refuse_in_any_capture()) return error;
        if (bytes > gpu_memory) return cudaErrorMemoryAllocation;
        *out = allocate(bytes, host, nullptr)->data;
        return cudaSuccess;
    });
}

cudaError_t cudaFreeHost(void *data) {
    return call(__func__, [&] {
        if (cudaError_t error = refuse_in_any_capture()) return error;
        run_everything();
        forget(data)->scramble();
        return cudaSuccess;
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *address) {
    return call(__func__, [&] {
        const allocation *a = find(address, 1);
        *attributes = {cudaMemoryTypeUnregistered, host, nullptr};
        if (a)
            *attributes = {a->managed          ? cudaMemoryTypeManaged
                           : a->device == host ? cudaMemoryTypeHost
                                               : cudaMemoryTypeDevice,
                           a->home, const_cast<void *>(address)};
        return cudaSuccess;
    });
}

/* ---- Copies. */
cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        if (!find(to, bytes)) return cudaErrorInvalidValue;
        s.add([=] { memset(to, byte, bytes); });
        return cudaSuccess;
    });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        const allocation *target = find(to, bytes), *source = find(from, bytes);
        if (device_of(target) != host && device_of(source) != host && target->device != source->device)
            return cudaErrorInvalidValue;
        if (!target && !source)
            die("neither end of a copy is memory that CUDA knows: it may have been freed");
        if (s.capture && !(target && source)) die("a copy of pageable memory was captured");

        /* Pageable memory is read before the call returns, and written before it too. */
        const char *first = static_cast<const char *>(from);
        if (source)
            s.add([=] { memcpy(to, from, bytes); });
        else
            s.add([to, staged = std::vector<char>(first, first + bytes)] {
                memcpy(to, staged.data(), staged.size());
            });
        if (!target) s.run_until(s.end());
        return cudaSuccess;
    });
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes,
                                cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        if (device_of(find(to, bytes)) != to_device || device_of(find(from, bytes)) != from_device)
            return cudaErrorInvalidValue;
        s.add([=] { memcpy(to, from, bytes); });
        return refuse_in_capture(s);
    });
}
