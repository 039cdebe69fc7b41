// Tests of the simulated device itself: it must expose the races that it exists to catch, and none in correct
// kernels.
#include "common.h"
#include "runtime/core/launch.h"
#include <kgen/kernel/device.h>

enum { THREADS = 128, BLOCKS = 40, SIZE = THREADS * BLOCKS };

struct job {
    const int32_t *in;
    int32_t *out;
    uint64_t *state; // a ticket, then a word for each block
    bool careful;
};

KG_KERNEL(THREADS) swap_through_shared(KG_PARAMETERS(job) j) {
    KG_SHARED(tile, int32_t[THREADS]);
    unsigned first = kg_block_x() * THREADS, mirror = THREADS - 1 - kg_thread();
    tile[mirror] = j.in[first + mirror];
    if (j.careful) kg_sync_block();
    j.out[first + kg_thread()] = tile[kg_thread()];
}

// Each block learns where it starts from the one before it.
KG_KERNEL(THREADS) look_back(KG_PARAMETERS(job) j) {
    KG_SHARED(block, uint32_t);
    KG_SHARED(first, uint32_t);
    if (kg_thread() == 0) {
        block = uint32_t(kg_atomic_add(j.state, uint64_t(1)));
        while (block && j.careful && !kg_load_relaxed(&j.state[block])) kg_pause();
        first = block ? uint32_t(kg_load_relaxed(&j.state[block])) : 0;
        kg_store_relaxed(&j.state[block + 1], first + THREADS);
    }
    kg_sync_block();
    j.out[block * THREADS + kg_thread()] = int32_t(first + kg_thread());
}

KG_KERNEL(THREADS) scan_by_shuffles(KG_PARAMETERS(job) j) {
    unsigned lane = kg_thread() % KG_WARP, ones = 1;
    for (unsigned delta = 1; delta < KG_WARP; delta *= 2) {
        unsigned before = kg_shuffle_up(ones, delta);
        if (lane >= delta || !j.careful) ones += before;
    }
    unsigned at = kg_block_x() * THREADS + kg_thread();
    j.out[at] = int32_t(kg_shuffle(at, 0) + ones - 1);
}

static int wrong_runs(const void *kernel, bool careful) {
    int wrong = 0;
    for (int run = 0; run < 20; run++) {
        kg_array *out = test_upload(KG_I32, DENSE, nullptr, KG_SHAPE(SIZE));
        void *state = test_array(KG_U64, DENSE, test_values(BLOCKS + 1), KG_SHAPE(BLOCKS + 1))->data;
        job j = {static_cast<int32_t *>(counting_array(DENSE, SIZE, 0)->data),
                 static_cast<int32_t *>(out->data), static_cast<uint64_t *>(state), careful};
        kg_scope scope;
        CHECK_OK(kg_scope_enter(&scope, "test", test_device, test_stream));
        CHECK_OK(kg_launch(&scope, kernel, {BLOCKS, 1, THREADS, 0, false}, &j));
        kg_scope_leave(&scope);
        wrong += memcmp(test_download(out), counting(SIZE, 0), SIZE * sizeof(int32_t)) != 0;
        test_release();
    }
    return wrong;
}

static void check_care_matters(const void *kernel) {
    need_gpu();
    CHECK_EQ(wrong_runs(kernel, true), 0);
    CHECK(wrong_runs(kernel, false) > 0);
}

static void a_missing_barrier_shows() { check_care_matters(KG_KERNEL_HANDLE(swap_through_shared)); }
static void a_look_back_that_does_not_wait_shows() { check_care_matters(KG_KERNEL_HANDLE(look_back)); }
static void a_lane_with_no_source_keeps_its_value() {
    check_care_matters(KG_KERNEL_HANDLE(scan_by_shuffles));
}

TEST_MAIN(TEST(a_missing_barrier_shows), TEST(a_look_back_that_does_not_wait_shows),
          TEST(a_lane_with_no_source_keeps_its_value))
