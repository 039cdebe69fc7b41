// The lower bounds (a copy and a bare launch), and the kernels that one writes first: grid-stride loops.
#include "device.cuh"

#include <algorithm>

using namespace bench;

namespace {

__global__ void nothing() {}

template <class Element, class T> __global__ void grid_stride(Element element, T *y, unsigned n) {
    for (unsigned i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) y[i] = element(i);
}

int multiprocessors() {
    int device, count;
    require(cudaGetDevice(&device));
    require(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
    return count;
}

template <class Element, class T> void tabulate(const bench_job &job, Element element, T *y) {
    static const int max_blocks = 32 * multiprocessors();
    int n = elements(job);
    grid_stride<<<std::min(blocks_for(n), max_blocks), BLOCK, 0, job.stream>>>(element, y, n);
    require(cudaGetLastError());
}

template <class T, class Function> struct MapAt {
    const T *x;
    __device__ T operator()(unsigned i) const { return Function()(x[i]); }
};

struct AxpyAt {
    const float *a, *b;
    __device__ float operator()(unsigned i) const { return Axpy()(a[i], b[i]); }
};

// b's strides make it a row or a transpose.
struct AddAt {
    const float *a, *b;
    unsigned width, row_stride, column_stride;
    __device__ float operator()(unsigned i) const {
        return a[i] + b[i / width * row_stride + i % width * column_stride];
    }
};

struct LaplaceAt {
    const double *u;
    unsigned width;
    __device__ double operator()(unsigned i) const {
        const int pitch = int(width) + 2;
        const double *here = u + (i / width + 1) * pitch + i % width + 1;
        constexpr double scale = 1 / (BENCH_GRID_SPACING * BENCH_GRID_SPACING);
        return (here[-pitch] + here[pitch] + here[-1] + here[1] - 4 * here[0]) * scale;
    }
};

struct One {
    __device__ float operator()(unsigned) const { return 1; }
};

template <class T, class Function, int First> void map(bench_job &job) {
    tabulate(job, MapAt<T, Function>{input<T>(job) + First}, output<T>(job));
}

void axpy(bench_job &job) {
    tabulate(job, AxpyAt{input<float>(job), input<float>(job, 1)}, output<float>(job));
}

template <bool Transposed> void add(bench_job &job) {
    AddAt sum{input<float>(job), input<float>(job, 1), unsigned(job.shape[1]), Transposed ? 1U : 0U,
              Transposed ? unsigned(job.shape[0]) : 1U};
    tabulate(job, sum, output<float>(job));
}

void laplace(bench_job &job) {
    tabulate(job, LaplaceAt{input<double>(job), unsigned(job.shape[1])}, output<double>(job));
}

void copy_to_output(bench_job &job, const void *from) {
    require(cudaMemcpyAsync(job.out->data, from, bench_output_bytes(&job, 0), cudaMemcpyDeviceToDevice,
                            job.stream));
}

void copy(bench_job &job) { copy_to_output(job, job.in->data); }

void launch(bench_job &job) {
    nothing<<<1, 1, 0, job.stream>>>();
    require(cudaGetLastError());
}

// By default the pool gives its memory back at every wait.
cudaError_t keep_pooled_memory() {
    int device;
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX;
    require(cudaGetDevice(&device));
    require(cudaDeviceGetDefaultMemPool(&pool, device));
    return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
}

template <bool Async> void fresh_ones(bench_job &job) {
    static const cudaError_t pool_kept = keep_pooled_memory();
    require(pool_kept);
    float *fresh;
    size_t bytes = elements(job) * sizeof *fresh;
    require(Async ? cudaMallocAsync(&fresh, bytes, job.stream) : cudaMalloc(&fresh, bytes));
    tabulate(job, One{}, fresh);
    if (job.checking) {
        copy_to_output(job, fresh);
        require(cudaStreamSynchronize(job.stream));
    }
    require(Async ? cudaFreeAsync(fresh, job.stream) : cudaFree(fresh));
}

} // namespace

const bench_peer bench_plain_peers[] = {
    {&bench_copy, BENCH_COPY, guarded<copy>},
    {&bench_exp_f64, BENCH_BARE_LAUNCH, guarded<launch>},
    {&bench_fresh_ones, BENCH_BARE_LAUNCH, guarded<launch>},
    {&bench_fresh_ones, "cudaMallocAsync", guarded<fresh_ones<true>>},
    {&bench_fresh_ones, "cudaMalloc", guarded<fresh_ones<false>>},
    BENCH_UNARY_PEERS("grid-stride", map),
    {&bench_axpy, "grid-stride", guarded<axpy>},
    {&bench_add_row, "grid-stride", guarded<add<false>>},
    {&bench_add_transposed, "grid-stride", guarded<add<true>>},
    {&bench_laplace, "grid-stride", guarded<laplace>},
    {},
};
