/* A GPU that is full, and what the caches save. tests/stress/ fails each call in turn. */
#include "common.h"
#include <cuda_runtime_api.h>
#include <sim/control.h>

static void a_full_gpu_empties_every_cache_first(void) {
    need_gpu();
    kg_stream other = NULL;
    void *block = NULL, *more = NULL;
    CHECK(!kg_pool_release(test_device) && !kg_stream_new(test_device, &other));
    sim_set_memory(0, 4 * MIB);
    CHECK(!kg_alloc(test_device, 2 * MIB, &block, other) && !kg_dealloc(test_device, block, 2 * MIB, other));
    CHECK_OK(kg_alloc(test_device, 3 * MIB, &block, test_stream));
    CHECK_REFUSED(kg_alloc(test_device, 2 * MIB, &more, test_stream), KG_ERR_MEMORY,
                  "GPU 0 has no free memory for 2097152 bytes");
    sim_set_memory(0, 0);
    CHECK(!kg_dealloc(test_device, block, 3 * MIB, test_stream) && !kg_stream_free(other));
    CHECK_EQ(cudaGetLastError(), cudaSuccess);
}

static void a_full_gpu_spoils_no_capture(void) {
    need_gpu();
    kg_stream first = NULL, second = NULL;
    void *block = NULL, *more = NULL;
    CHECK(!kg_pool_release(test_device) && !kg_stream_new(test_device, &first) &&
          !kg_stream_new(test_device, &second));
    sim_set_memory(0, 4 * MIB);
    CHECK(!kg_alloc(test_device, 2 * MIB, &block, first) && !kg_dealloc(test_device, block, 2 * MIB, first));
    test_begin_capture();
    CHECK_OK(kg_alloc(test_device, 3 * MIB, &block, second));
    CHECK_STATUS(kg_alloc(test_device, 2 * MIB, &more, second), KG_ERR_MEMORY);
    test_end_capture();
    sim_set_memory(0, 0);
    CHECK(!kg_dealloc(test_device, block, 3 * MIB, second) && !kg_stream_free(first) &&
          !kg_stream_free(second));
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

TEST_MAIN(TEST(a_full_gpu_spoils_no_capture), TEST(a_full_gpu_empties_every_cache_first),
          TEST(a_cached_block_costs_cuda_nothing))
