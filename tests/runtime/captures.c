/* Freeing during a capture, and what other streams may do meanwhile. */
#include "common.h"
#include <kgen/kernel/embed.h>
#include <pthread.h>

/* Weak, since a build without CUDA links these tests too. */
__attribute__((weak)) int cudaStreamQuery(kg_stream stream);
__attribute__((weak)) int cudaStreamBeginCapture(kg_stream stream, int mode);
__attribute__((weak)) int cudaStreamEndCapture(kg_stream stream, void **graph);
__attribute__((weak)) int cudaGraphDestroy(void *graph);

enum { N = 1000 };

static kg_array filled(bool pinned, int32_t first) {
    kg_array a = {0}, host = kg_wrap(counting(N, first), KG_I32, KG_CPU, KG_SHAPE(N), NULL);
    CHECK_OK(pinned ? kg_new_pinned(KG_I32, KG_SHAPE(N), &a)
                    : kg_new(KG_I32, test_device, KG_SHAPE(N), &a, test_stream));
    CHECK_OK(kg_copy(&host, &a, test_stream));
    return a;
}

static void the_graph_keeps_what_is_freed(void) {
    need_gpu();
    FOR_EACH(bool, pinned, false, true) {
        kg_device device = pinned ? KG_CPU : test_device;
        kg_array *out = counting_array(DENSE, N, -N);
        size_t before = kg_get_stats(device).in_use;
        kg_array doomed = filled(pinned, 0);
        void *block = NULL;
        CHECK_OK(kg_alloc(device, N, &block, test_stream));
        test_begin_capture();
        CHECK(!kg_copy(&doomed, out, test_stream) && !kg_free(&doomed, test_stream) && !doomed.data);
        CHECK_OK(kg_dealloc(device, block, N, test_stream));
        test_end_capture();

        CHECK_OK(kg_pool_release(test_device));
        kg_array heir = filled(pinned, N);
        test_replay();
        CHECK_BYTES(out, counting(N, 0), N);
        CHECK_OK(kg_free(&heir, test_stream));
        test_await_graph_memory(device, before);
    }
}

/* The graph is never launched, so only the stream's earlier work still uses the block. */
static void a_freed_block_outlasts_its_streams_earlier_work(void) {
    need_gpu();
    kg_stream stream = NULL;
    void *graph = NULL;
    kg_array *out = counting_array(DENSE, N, -N), *other = counting_array(DENSE, N, N);
    CHECK_OK(kg_stream_new(test_device, &stream));
    test_hold_up(stream);
    size_t before = stats().in_use;
    kg_array doomed = filled(false, 0), heir = {0};
    CHECK(!kg_stream_after(stream, test_stream) && !kg_copy(&doomed, out, stream));
    CHECK(!cudaStreamBeginCapture(stream, 0) && !kg_free(&doomed, stream) &&
          !cudaStreamEndCapture(stream, &graph));
    CHECK(!kg_stream_free(stream) && !cudaGraphDestroy(graph));

    CHECK(!kg_to(other, test_device, &heir, test_stream) && !kg_sync(test_stream) &&
          !kg_free(&heir, test_stream));
    CHECK_OK(kg_drain_gpu(test_device, test_stream));
    CHECK_BYTES(out, counting(N, 0), N);
    test_await_graph_memory(test_device, before);
}

typedef struct bystander {
    kg_stream own;
    bool works;
} bystander;

static void *use_the_gpu(void *argument) {
    bystander *b = argument;
    kg_array a = {0};
    b->works =
        !kg_drain_gpu(test_device, b->own) && !kg_new(KG_U8, test_device, KG_SHAPE(64 * MIB), &a, b->own) &&
        !kg_free(&a, b->own) && !kg_new_pinned(KG_U8, KG_SHAPE(MIB), &a) && !kg_free(&a, b->own) &&
        !kg_pool_release(test_device) && !kg_pool_release(KG_CPU) && !kg_pool_reserve(test_device, 8 * MIB);
    return NULL;
}

static void another_thread_spoils_no_capture(void) {
    need_gpu();
    bystander b = {0};
    kg_array *from = counting_array(DENSE, N, 0), *to = counting_array(DENSE, N, N);
    CHECK_OK(kg_stream_new(test_device, &b.own));
    test_begin_capture();
    CHECK_OK(kg_copy(from, to, test_stream));
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, use_the_gpu, &b) && !pthread_join(thread, NULL) && b.works);
    test_end_capture();
    test_replay();
    CHECK_BYTES(to, counting(N, 0), N);
    CHECK_OK(kg_stream_free(b.own));
}

/* The runtime reuses memory after this wait, which relies on behaviour that CUDA's manual allows but does not
 * promise. */
static void draining_waits_for_every_stream(void) {
    need_gpu();
    FOR_EACH(bool, beside_capture, false, true) {
        kg_stream busy = NULL, own = NULL;
        kg_array *from = counting_array(DENSE, N, 0), *to = counting_array(DENSE, N, N);
        CHECK(!kg_stream_new(test_device, &busy) && !kg_stream_new(test_device, &own));
        for (int turn = 0; turn < 5; turn++) test_hold_up(busy);
        CHECK_OK(kg_copy(from, to, busy));
        if (beside_capture) test_begin_capture();
        CHECK_OK(kg_drain_gpu(test_device, own));
        if (beside_capture) test_end_capture();
        CHECK_EQ(cudaStreamQuery(busy), 0);
        CHECK(!kg_stream_free(busy) && !kg_stream_free(own));
    }
}

TEST_MAIN(TEST(the_graph_keeps_what_is_freed), TEST(a_freed_block_outlasts_its_streams_earlier_work),
          TEST(another_thread_spoils_no_capture), TEST(draining_waits_for_every_stream))
