// What the CUDA peers share: the job's buffers, scratch, errors as exceptions, and the elementwise functions.
#ifndef BENCH_DEVICE_CUH
#define BENCH_DEVICE_CUH
#include "peers.h"

#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <stdexcept>
#include <string>

namespace bench {

constexpr int BLOCK = 256, KEY_BITS = 24;

template <class T> const T *input(const bench_job &job, int k = 0) {
    return static_cast<const T *>(job.in[k].data);
}
template <class T> T *output(const bench_job &job, int k = 0) { return static_cast<T *>(job.out[k].data); }

// Every row fits 32-bit indices, which suit the peers best.
inline int elements(const bench_job &job) { return int(job.shape[0] * (job.shape[1] ? job.shape[1] : 1)); }
inline int blocks_for(int threads) { return (threads + BLOCK - 1) / BLOCK; }

inline void require(cudaError_t error) {
    if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Makes a bench_peer's function of one that throws.
template <void (*Run)(bench_job &)> const char *guarded(bench_job *job) {
    static std::string message;
    try {
        Run(*job);
        return nullptr;
    } catch (const std::exception &error) {
        cudaGetLastError();
        message = error.what();
        return message.c_str();
    }
}

// Hands out the job's arena, which is kept from one call to the next.
class Scratch {
  public:
    explicit Scratch(bench_job &job) {
        const kg_array *arena = bench_arena(&job);
        if (!arena) throw std::runtime_error(kg_error());
        next = static_cast<char *>(arena->data);
        left = size_t(arena->shape[0]);
    }

    template <class T> T *take(size_t count) {
        size_t bytes = (count * sizeof(T) + 255) / 256 * 256;
        if (bytes > left) throw std::runtime_error("the arena is too small");
        T *taken = reinterpret_cast<T *>(next);
        next += bytes;
        left -= bytes;
        return taken;
    }

    // CUB is given all that is left, which spares it the call that asks for the size.
    char *next;
    size_t left;
};

struct Exp {
    __host__ __device__ double operator()(double x) const { return exp(x); }
};

template <class T, int Factor> struct Scale {
    __host__ __device__ T operator()(T x) const { return T(Factor * x + 1); }
};

struct Axpy {
    __host__ __device__ float operator()(float a, float b) const { return 2 * a + b; }
};

// With the hardware's tanh, which @fastmath allows kgen too.
struct Gelu {
    __host__ __device__ __nv_bfloat16 operator()(__nv_bfloat16 stored) const {
        float x = __bfloat162float(stored), t = 0.79788456F * (x + 0.044715F * x * x * x);
#if __CUDA_ARCH__ >= 750
        asm("tanh.approx.f32 %0, %0;" : "+f"(t));
#else
        t = tanhf(t);
#endif
        return __float2bfloat16(0.5F * x * (1 + t));
    }
};

struct Positive {
    __host__ __device__ bool operator()(float x) const { return x > 0; }
};

struct ProductAt {
    const float *x, *y;
    __host__ __device__ float operator()(int i) const { return x[i] * y[i]; }
};

} // namespace bench

// The maps of one input, for a template Map<T, Function, first element>.
#define BENCH_UNARY_PEERS(name, Map)                                                                         \
    {&bench_exp_f64, name, guarded<Map<double, Exp, 0>>},                                                    \
        {&bench_scale_f32, name, guarded<Map<float, Scale<float, 2>, 0>>},                                   \
        {&bench_unaligned, name, guarded<Map<float, Scale<float, 2>, 1>>},                                   \
        {&bench_scale_u8, name, guarded<Map<uint8_t, Scale<uint8_t, 3>, 0>>}, {                              \
        &bench_gelu_bf16, name, guarded<Map<__nv_bfloat16, Gelu, 0>>                                         \
    }

#endif
