#include "thrust_policy.cuh"

#include <thrust/copy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/unique.h>

using namespace bench;

namespace {

template <class T, class Function, int First> void map(bench_job &job) {
    const T *x = input<T>(job) + First;
    thrust::transform(thrust::cuda::par_nosync.on(job.stream), x, x + elements(job), output<T>(job),
                      Function());
}

void axpy(bench_job &job) {
    const float *a = input<float>(job), *b = input<float>(job, 1);
    thrust::transform(thrust::cuda::par_nosync.on(job.stream), a, a + elements(job), b, output<float>(job),
                      Axpy());
}

// Thrust's reductions give their result to the host.
template <class Terms> void sum_terms(bench_job &job, Temporaries &temporaries, Terms terms) {
    float total = thrust::reduce(temporaries.policy(), terms, terms + elements(job), 0.0F);
    if (!job.checking) return;
    require(cudaMemcpyAsync(job.out->data, &total, sizeof total, cudaMemcpyHostToDevice, job.stream));
    require(cudaStreamSynchronize(job.stream));
}

void sum(bench_job &job, Temporaries &temporaries) { sum_terms(job, temporaries, input<float>(job)); }

void dot(bench_job &job, Temporaries &temporaries) {
    ProductAt product{input<float>(job), input<float>(job, 1)};
    sum_terms(job, temporaries, thrust::make_transform_iterator(thrust::counting_iterator<int>(0), product));
}

template <class T> void scan(bench_job &job, Temporaries &temporaries) {
    thrust::inclusive_scan(temporaries.policy(), input<T>(job), input<T>(job) + elements(job),
                           output<T>(job));
}

void filter(bench_job &job, Temporaries &temporaries) {
    const float *x = input<float>(job);
    float *kept = output<float>(job);
    job.host_length = thrust::copy_if(temporaries.policy(), x, x + elements(job), kept, Positive()) - kept;
}

// Thrust sorts in place, so the keys are copied first.
void distinct(bench_job &job, Temporaries &temporaries) {
    int n = elements(job);
    uint32_t *sorted = temporaries.scratch.take<uint32_t>(n), *values = output<uint32_t>(job);
    require(cudaMemcpyAsync(sorted, job.in->data, n * sizeof *sorted, cudaMemcpyDeviceToDevice, job.stream));
    thrust::sort(temporaries.policy(), sorted, sorted + n);
    job.host_length = thrust::unique_copy(temporaries.policy(), sorted, sorted + n, values) - values;
}

} // namespace

const bench_peer bench_thrust_peers[] = {
    BENCH_UNARY_PEERS("Thrust", map),
    {&bench_axpy, "Thrust", guarded<axpy>},
    BENCH_THRUST_PEERS(bench_sum, sum),
    BENCH_THRUST_PEERS(bench_dot, dot),
    BENCH_THRUST_PEERS(bench_scan_i32, scan<int32_t>),
    BENCH_THRUST_PEERS(bench_scan_f32, scan<float>),
    BENCH_THRUST_PEERS(bench_filter, filter),
    BENCH_THRUST_PEERS(bench_distinct, distinct),
    {},
};
