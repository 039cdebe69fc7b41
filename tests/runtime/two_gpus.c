/* Arrays and streams on a GPU that is not the current one. */
#include "common.h"
#include <cuda_runtime_api.h>

enum { N = 500 };

static int current_gpu(void) {
    int index = -1;
    CHECK_EQ(cudaGetDevice(&index), cudaSuccess);
    return index;
}

static void the_current_gpu_is_left_as_it_was(void) {
    need_gpu();
    kg_array *a = counting_array(STRIDED, N, 0), copy = {0};
    size_t in_use = stats().in_use;
    CHECK_EQ(cudaSetDevice(1), cudaSuccess);
    CHECK_EQ(kg_default_device(), KG_CUDA(1));
    CHECK(!kg_to(a, test_device, &copy, test_stream) && current_gpu() == 1);
    CHECK_BYTES(&copy, counting(N, 0), N);
    CHECK(!kg_free(&copy, test_stream) && current_gpu() == 1 && stats().in_use == in_use);
    CHECK(!kg_pool_release(test_device) && current_gpu() == 1);
    CHECK_EQ(kg_get_stats(KG_CUDA(1)).allocations, 0);
    CHECK_EQ(cudaSetDevice(0), cudaSuccess);
}

static void copies_between_gpus_on_a_stream_of_either(void) {
    need_gpu();
    kg_stream far_stream = NULL;
    CHECK_OK(kg_stream_new(KG_CUDA(1), &far_stream));
    const kg_stream streams[] = {test_stream, far_stream, NULL};
    for (int s = 0; s < COUNT_OF(streams); s++) FOR_LAYOUTS(layout) {
            test_context("stream %d, %s", s, test_layout_name(layout));
            kg_array *a = counting_array(layout, N, s), *back = counting_array(layout, N, -N), far = {0};
            uint64_t waits = stats().waits + kg_get_stats(KG_CUDA(1)).waits;
            CHECK_OK(kg_to(a, KG_CUDA(1), &far, streams[s]));
            CHECK_OK(kg_copy(&far, back, streams[s]));
            CHECK(far.device == KG_CUDA(1) && stats().waits + kg_get_stats(KG_CUDA(1)).waits == waits);
            CHECK_OK(kg_sync(streams[s]));
            CHECK_BYTES(back, counting(N, s), N);
            CHECK(!kg_free(&far, far_stream) && current_gpu() == 0);
        }
    CHECK_OK(kg_stream_free(far_stream));
    CHECK_EQ(kg_get_stats(KG_CUDA(1)).in_use, 0);
}

static void a_count_crosses_between_gpus(void) {
    need_gpu();
    kg_array far = {0}, *back = test_empty();
    CHECK_OK(kg_new(KG_I32, KG_CUDA(1), KG_SHAPE(N), &far, NULL));
    CHECK_OK(kg_copy(test_counted(counting_array(DENSE, N, 0), 3), &far, test_stream));
    CHECK_OK(kg_to(&far, test_device, back, test_stream));
    CHECK_LIST(back, 0, 1, 2);
    CHECK_OK(kg_free(&far, NULL));
    CHECK_REFUSED(kg_to(back, KG_CUDA(2), &far, NULL), KG_ERR_NO_GPU, "there is no GPU 2: the last is GPU 1");
}

static void an_array_moves_to_another_gpu_in_place(void) {
    need_gpu();
    kg_array *a = test_empty();
    CHECK_OK(kg_to(counting_array(DENSE, N, 0), test_device, a, test_stream));
    FOR_EACH(kg_device, device, KG_CUDA(1), KG_CUDA(0))
    CHECK(!kg_to(a, device, a, test_stream) && a->device == device);
    CHECK_BYTES(a, counting(N, 0), N);
    CHECK_EQ(kg_get_stats(KG_CUDA(1)).in_use, 0);
}

static void a_stream_of_another_gpu_is_refused(void) {
    need_gpu();
    kg_stream far_stream = NULL;
    CHECK_OK(kg_stream_new(KG_CUDA(1), &far_stream));
    kg_array *a = counting_array(STRIDED, N, 0), *out = test_empty();
    CHECK_REFUSED(kg_to(a, test_device, out, far_stream), KG_ERR_DEVICE,
                  "the stream belongs to GPU 1, but the work is on GPU 0");
    CHECK(!out->data && current_gpu() == 0 && !kg_stream_free(far_stream));
}

TEST_MAIN(TEST(the_current_gpu_is_left_as_it_was), TEST(copies_between_gpus_on_a_stream_of_either),
          TEST(a_count_crosses_between_gpus), TEST(an_array_moves_to_another_gpu_in_place),
          TEST(a_stream_of_another_gpu_is_refused))
