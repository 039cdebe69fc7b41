/* CUDA's functions fail, each at every one of its calls in turn. */
#include "common.h"
#include <cuda_runtime_api.h>
#include <sim/control.h>

enum { N = 300 };

typedef struct job {
    kg_array *source;
    kg_array made[5];
    kg_stream other;
} job;

static kg_status run(job *j) {
    kg_array *made = j->made;
    kg_status status = kg_stream_new(test_device, &j->other);
    if (!status) status = kg_to(j->source, KG_CPU, &made[0], test_stream);
    if (!status) status = kg_to(&made[0], test_device, &made[1], test_stream);
    kg_array reversed = kg_slice(&made[1], 0, N - 1, -1, -1);
    if (!status) status = kg_to(&reversed, KG_CUDA(1), &made[2], test_stream);
    if (!status) status = kg_to(&made[2], test_device, &reversed, test_stream);
    if (!status) status = kg_new_pinned(KG_I32, KG_SHAPE(N), &made[3]);
    if (!status) status = kg_set_length(&made[1], N - 1, test_stream);
    if (!status) status = kg_stream_after(j->other, test_stream);
    if (!status) status = kg_copy(&made[1], &made[3], j->other);
    if (!status) status = kg_to(&made[3], KG_CPU, &made[4], j->other);
    return status;
}

static void clean_up(job *j) {
    CHECK_EQ(cudaDeviceSynchronize(), cudaSuccess);
    for (int i = 0; i < COUNT_OF(j->made); i++) CHECK_OK(kg_free(&j->made[i], NULL));
    CHECK_OK(kg_stream_free(j->other));
    test_release();
    for (int gpu = 0; gpu < 2; gpu++) {
        CHECK_OK(kg_pool_release(KG_CUDA(gpu)));
        CHECK_EQ(kg_get_stats(KG_CUDA(gpu)).in_use + sim_allocated(gpu), 0);
    }
    CHECK_OK(kg_pool_release(KG_CPU));
    CHECK_EQ(kg_get_stats(KG_CPU).reserved, 0);
}

/* Gives whether the job made that many calls. */
static bool check_failure(const char *function, int spared) {
    test_context("call %d of %s failing", spared, function);
    job j = {.source = counting_array(STRIDED, N, 0)};
    sim_fail(function, spared, 1, cudaErrorLaunchFailure);
    kg_status status = run(&j);
    bool struck = sim_stop_failing();
    int current = -1;
    CHECK(cudaGetLastError() == cudaSuccess && !cudaGetDevice(&current) && current == 0);
    if (status)
        CHECK(struck && status == KG_ERR_CUDA && strstr(kg_error(), " failed: "));
    else
        CHECK_BYTES(&j.made[4], counting(N, 0), N - 1);
    clean_up(&j);
    return struck;
}

/* Left out are the questions that freeing must ask too, which fail only on a device that is lost for good. */
static void a_failure_is_reported_and_leaks_nothing(void) {
    need_gpu();
    static const char *const functions[] = {"cudaMemPoolCreate",        "cudaStreamCreateWithFlags",
                                            "cudaStreamGetId",          "cudaStreamSynchronize",
                                            "cudaStreamQuery",          "cudaStreamWaitEvent",
                                            "cudaEventCreateWithFlags", "cudaEventRecord",
                                            "cudaMallocFromPoolAsync",  "cudaHostAlloc",
                                            "cudaMemcpyAsync",          "cudaMemcpyPeerAsync",
                                            "cudaLaunchKernel"};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        int spared = 0;
        while (check_failure(functions[i], spared)) spared++;
        CHECK(spared > 0);
    }
}

static void a_full_gpu_empties_every_cache_first(void) {
    need_gpu();
    kg_stream other = NULL;
    void *block = NULL, *more = NULL;
    CHECK(!kg_pool_release(test_device) && !kg_stream_new(test_device, &other));
    sim_set_memory(0, 4 * MIB);
    CHECK(!kg_alloc(test_device, 2 * MIB, &block, other) && !kg_dealloc(test_device, block, 2 * MIB, other));
    CHECK_OK(kg_alloc(test_device, 3 * MIB, &block, test_stream));
    CHECK_REFUSED(kg_alloc(test_device, 2 * MIB, &more, test_stream), KG_ERR_MEMORY,
                  "GPU 0 has no room for 2097152 bytes");
    sim_set_memory(0, 0);
    CHECK(!kg_dealloc(test_device, block, 3 * MIB, test_stream) && !kg_stream_free(other));
    CHECK_EQ(cudaGetLastError(), cudaSuccess);
}

static void a_cached_block_costs_cuda_nothing(void) {
    need_gpu();
    kg_array a = {0};
    long calls = 0;
    for (int turn = 0; turn < 100; turn++) {
        CHECK(!kg_new(KG_F32, test_device, KG_SHAPE(32, 32, 3, 32), &a, test_stream) &&
              !kg_free(&a, test_stream));
        if (turn == 0) calls = sim_calls("cudaMallocFromPoolAsync") + sim_calls("cudaFreeAsync");
    }
    CHECK_EQ(sim_calls("cudaMallocFromPoolAsync") + sim_calls("cudaFreeAsync"), calls);
}

TEST_MAIN(TEST(a_failure_is_reported_and_leaks_nothing), TEST(a_full_gpu_empties_every_cache_first),
          TEST(a_cached_block_costs_cuda_nothing))
