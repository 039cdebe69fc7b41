/* Stands in for CUB's radix sort on the simulated device. */
#include "kernels/primitives/cuda/sort.h"
#include "runtime/core/launch.h"
#include <algorithm>
#include <kgen/kernel/device.h>
#include <numeric>
#include <vector>

static void permute(void *to, const void *from, size_t bytes, const std::vector<size_t> &order) {
    for (size_t i = 0; i < order.size(); i++)
        memcpy(static_cast<char *>(to) + i * bytes, static_cast<const char *>(from) + order[i] * bytes,
               bytes);
}

KG_KERNEL(1) stable_sort(KG_PARAMETERS(kg_radix_job) job) {
    size_t count = size_t(job.count), key_bytes = size_t(job.key_bytes);
    int from = job.current, to = 1 - from;
    std::vector<uint64_t> codes(count);
    for (size_t i = 0; i < count; i++) {
        memcpy(&codes[i], static_cast<const char *>(job.keys[from]) + i * key_bytes, key_bytes);
        codes[i] = (codes[i] ^ uint64_t(job.is_signed) << (8 * key_bytes - 1)) << (64 - job.bits);
    }
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return codes[a] < codes[b]; });

    permute(job.keys[to], job.keys[from], key_bytes, order);
    if (job.value_bytes) permute(job.values[to], job.values[from], size_t(job.value_bytes), order);
    memset(job.scratch, 0xA5, job.scratch_bytes);
}

kg_status kg_cuda_radix_sort(kg_scope *scope, kg_radix_job *job) {
    kg_status status = kg_launch(scope, KG_KERNEL_HANDLE(stable_sort), {1, 1, 1, 0, false}, job);
    job->current ^= 1;
    return status;
}
