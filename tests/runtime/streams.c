/* Memory in stream order. Each case delays a stream, so that any work which is not ordered after it gives a
 * wrong result. */
#include "common.h"
#include <pthread.h>

/* Weak, since a build without CUDA links these tests too. */
__attribute__((weak)) int cudaStreamDestroy(kg_stream stream);
__attribute__((weak)) int cudaSetDevice(int index);
__attribute__((weak)) int cudaGetLastError(void);
#define PER_THREAD_STREAM ((kg_stream)2) /* NOLINT(performance-no-int-to-ptr) */

enum { N = 1000 };

static kg_stream new_stream(void) {
    need_gpu();
    kg_stream stream = NULL;
    CHECK_OK(kg_stream_new(test_device, &stream));
    return stream;
}

static kg_array copy_on(const kg_array *source, kg_stream stream) {
    kg_array copy = {0};
    CHECK_OK(kg_to(source, test_device, &copy, stream));
    return copy;
}

static void freeing_across_streams(void) {
    kg_stream reader = new_stream();
    kg_array *old = counting_array(DENSE, N, 0), *new = counting_array(DENSE, N, N),
             *seen = counting_array(DENSE, N, -N);
    test_hold_up(reader);
    kg_array shared = copy_on(old, test_stream);
    void *block = shared.data;
    uint64_t waits = stats().waits;
    CHECK_OK(kg_stream_after(reader, test_stream));
    CHECK_OK(kg_copy(&shared, seen, reader));
    CHECK_OK(kg_stream_after(test_stream, reader));
    CHECK_OK(kg_free(&shared, test_stream));
    shared = copy_on(new, test_stream);
    CHECK(shared.data == block && stats().waits == waits);
    CHECK_BYTES(seen, counting(N, 0), N);
    CHECK(!kg_free(&shared, test_stream) && !kg_stream_free(reader));
}

static void check_a_destroyed_streams_block_stays_its_own(bool behind_our_back) {
    kg_stream doomed = new_stream(), observer = new_stream();
    kg_array *old = counting_array(DENSE, N, 0), *new = counting_array(DENSE, N, N);
    test_hold_up(doomed);
    kg_array first = copy_on(old, doomed);
    CHECK_OK(kg_free(&first, doomed));
    CHECK_OK(kg_stream_after(observer, doomed));
    CHECK_EQ(behind_our_back ? cudaStreamDestroy(doomed) : (int)kg_stream_free(doomed), 0);

    /* If the new stream got the same block, the destroyed stream's pending write would corrupt it. */
    kg_stream heir = new_stream();
    kg_array second = copy_on(new, heir);
    CHECK(!kg_sync(heir) && !kg_sync(observer));
    CHECK_BYTES(&second, counting(N, N), N);
    CHECK(!kg_free(&second, heir) && !kg_stream_free(heir) && !kg_stream_free(observer));
}

static void a_reused_handle_is_a_new_stream(void) {
    check_a_destroyed_streams_block_stays_its_own(false);
    check_a_destroyed_streams_block_stays_its_own(true);
}

static void thousands_of_abandoned_streams_keep_little(void) {
    need_gpu();
    CHECK_OK(kg_pool_release(test_device));
    for (int turn = 0; turn < 2000; turn++) {
        kg_stream stream = new_stream();
        void *block = NULL;
        CHECK(!kg_alloc(test_device, MIB / 4, &block, stream) &&
              !kg_dealloc(test_device, block, MIB / 4, stream));
        if (turn % 2) CHECK_OK(kg_sync(stream));
        CHECK_EQ(cudaStreamDestroy(stream), 0);
    }
    CHECK(stats().reserved <= 128 * MIB);
    CHECK_OK(kg_pool_release(test_device));
    CHECK_EQ(stats().reserved, 0);
}

typedef struct filler {
    const kg_array *source;
    kg_array *results;
    int faults;
} filler;

static void *fill_on_own_stream(void *argument) {
    filler *f = argument;
    for (int64_t turn = 0; turn < f->results->shape[0]; turn++) {
        kg_array between = {0}, row = kg_select(f->results, 0, turn);
        f->faults += kg_to(f->source, test_device, &between, PER_THREAD_STREAM) ||
                     kg_copy(&between, &row, PER_THREAD_STREAM) || kg_free(&between, PER_THREAD_STREAM);
    }
    f->faults += kg_sync(PER_THREAD_STREAM) != KG_OK;
    return NULL;
}

static void per_thread_streams_do_not_mix(void) {
    enum { TURNS = 700 };
    need_gpu();
    filler work[2];
    pthread_t threads[2];
    for (int t = 0; t < 2; t++)
        work[t] = (filler){counting_array(DENSE, N, t * N),
                           test_upload(KG_I32, DENSE, NULL, KG_SHAPE(TURNS, N)), 0};
    for (int t = 0; t < 2; t++) CHECK(!pthread_create(&threads[t], NULL, fill_on_own_stream, &work[t]));
    for (int t = 0; t < 2; t++) pthread_join(threads[t], NULL);
    for (int t = 0; t < 2; t++) {
        const int32_t *got = test_download(work[t].results);
        CHECK_EQ(work[t].faults, 0);
        for (int i = 0; i < TURNS * N; i++) CHECK(got[i] == t * N + i % N);
    }
}

static void a_freed_pinned_block_waits_for_its_copy(void) {
    need_gpu();
    kg_array *out = counting_array(DENSE, N, -N), *first = new_pinned(KG_I32, KG_SHAPE(N));
    memcpy(first->data, counting(N, 0), N * sizeof(int32_t));
    test_hold_up(test_stream);
    CHECK(!kg_copy(first, out, test_stream) && !kg_free(first, test_stream));
    memset(new_pinned(KG_I32, KG_SHAPE(N))->data, 0, N * sizeof(int32_t));
    CHECK_BYTES(out, counting(N, 0), N);

    size_t reserved = kg_get_stats(KG_CPU).reserved;
    new_pinned(KG_I32, KG_SHAPE(N));
    CHECK_EQ(kg_get_stats(KG_CPU).reserved, reserved);
}

static void other_streams_work_during_a_capture(void) {
    kg_stream other = new_stream();
    kg_array *a = counting_array(DENSE, N, 0), *b = counting_array(DENSE, N, N), *host = test_empty();
    test_begin_capture();
    CHECK_OK(kg_copy(a, b, test_stream));
    kg_array large = {0};
    CHECK(!kg_new(KG_U8, test_device, KG_SHAPE(64 * MIB), &large, other) && !kg_free(&large, other));
    CHECK(!kg_new_pinned(KG_U8, KG_SHAPE(MIB), &large) && !kg_free(&large, other));
    CHECK(!kg_to(b, KG_CPU, host, other) && stats().reserved > 0 && !kg_stream_free(other));
    test_end_capture();
    test_replay();
    CHECK_BYTES(host, counting(N, N), N);
    CHECK_BYTES(b, counting(N, 0), N);
}

static void a_capture_may_fork_and_join(void) {
    kg_stream side = new_stream();
    kg_array *a = counting_array(DENSE, N, 0), *b = counting_array(STRIDED, N, N),
             *c = counting_array(DENSE, N, N);
    test_begin_capture();
    CHECK(!kg_stream_after(side, test_stream) && !kg_copy(a, b, side));
    CHECK(!kg_stream_after(test_stream, side) && !kg_copy(b, c, test_stream));
    test_end_capture();
    test_replay();
    CHECK_BYTES(c, counting(N, 0), N);
    CHECK_OK(kg_stream_free(side));
}

static void the_callers_stale_error_is_not_ours(void) {
    need_gpu();
    kg_array *a = counting_array(STRIDED, N, 0), *out = test_empty();
    CHECK(cudaSetDevice(1000) != 0);
    CHECK_OK(kg_to(a, test_device, out, test_stream));
    CHECK_BYTES(out, counting(N, 0), N);
    CHECK(cudaGetLastError() != 0);
    CHECK_STATUS(kg_new_pinned(KG_U8, KG_SHAPE(INT64_C(1) << 60), test_empty()), KG_ERR_MEMORY);
    CHECK_EQ(cudaGetLastError(), 0);
}

static void default_streams_are_used_but_never_destroyed(void) {
    need_gpu();
    kg_array *a = counting_array(STRIDED, N, 0), copy = copy_on(a, NULL);
    CHECK(!kg_stream_after(test_stream, NULL) && !kg_stream_free(NULL));
    CHECK_REFUSED(kg_stream_free(PER_THREAD_STREAM), KG_ERR_ARGUMENT, "default streams");
    CHECK_BYTES(&copy, counting(N, 0), N);
    CHECK(!kg_free(&copy, NULL) && !kg_sync(NULL));
}

TEST_MAIN(TEST(freeing_across_streams), TEST(a_reused_handle_is_a_new_stream),
          TEST(thousands_of_abandoned_streams_keep_little), TEST(per_thread_streams_do_not_mix),
          TEST(a_freed_pinned_block_waits_for_its_copy), TEST(other_streams_work_during_a_capture),
          TEST(a_capture_may_fork_and_join), TEST(the_callers_stale_error_is_not_ours),
          TEST(default_streams_are_used_but_never_destroyed))
