#include "totals.h"

enum { MIN_SHARED = 1 << 15 };

double bench_total(const bench_job *job, bench_term *term, int64_t first, int64_t count, int64_t stride) {
    double total = 0;
    if (count < MIN_SHARED) {
        for (int64_t k = 0; k < count; k++) total += term(job, first + k * stride);
        return total;
    }
#pragma omp parallel for reduction(+ : total)
    for (int64_t k = 0; k < count; k++) total += term(job, first + k * stride);
    return total;
}

static double first_input(const bench_job *job, int64_t i) { return bench_input(job, 0, i); }

double bench_input_total(const bench_job *job, int64_t first, int64_t count, int64_t stride) {
    return bench_total(job, first_input, first, count, stride);
}

/* A block no longer than the number of hits still missing cannot pass the k-th, so it can be counted in
 * parallel. */
int64_t bench_find_kept(bench_job *job, bench_term *keeps, int64_t k, int64_t stride) {
    while (job->cursor.given <= k) {
        int64_t count = job->cursor.given < k ? k - job->cursor.given : 1;
        job->cursor.given += (int64_t)bench_total(job, keeps, job->cursor.taken * stride, count, stride);
        job->cursor.taken += count;
    }
    return (job->cursor.taken - 1) * stride;
}
