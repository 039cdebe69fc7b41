/* New arrays, the pools, their statistics and limits, callers' allocators, and workspaces. */
#include "common.h"
#include <pthread.h>

static void *take(size_t bytes) {
    void *block = NULL;
    CHECK_OK(kg_alloc(test_device, bytes, &block, test_stream));
    CHECK(block && (uintptr_t)block % 256 == 0);
    return block;
}

static void give(void *block, size_t bytes) { CHECK_OK(kg_dealloc(test_device, block, bytes, test_stream)); }

static void new_arrays_are_row_major(void) {
    kg_array *a = new_array(KG_F64, test_device, KG_SHAPE(2, 3, 4));
    CHECK(a->dtype == KG_F64 && a->device == test_device && a->owner && !a->count &&
          (uintptr_t)a->data % 256 == 0);
    CHECK(a->strides[0] == 12 && a->strides[1] == 4 && a->strides[2] == 1);
    CHECK_OK(kg_free(a, test_stream));
    CHECK(is_unchanged(a, &(kg_array){0}) && !kg_free(a, test_stream) && !kg_free(NULL, test_stream));

    size_t in_use = stats().in_use;
    CHECK_SHAPE(new_array(KG_F64, test_device, KG_SHAPE(3, 0, 2)), 3, 0, 2);
    CHECK_EQ(stats().in_use, in_use);
    CHECK_EQ(kg_size(new_array(KG_F64, test_device, 0, NULL)), 1);
}

static void a_similar_array_keeps_the_order_of_axes(void) {
    kg_array *like = test_counted(test_upload(KG_I16, TRANSPOSED, NULL, KG_SHAPE(2, 3, 8)), 1),
             *out = test_empty();
    kg_array gaps = kg_slice(like, 2, 7, -1, -2);
    CHECK_OK(kg_similar(&gaps, out, test_stream));
    CHECK_SHAPE(out, 2, 3, 4);
    CHECK(out->dtype == KG_I16 && out->device == test_device && !out->count);
    CHECK(out->strides[0] == 1 && out->strides[1] == 2 && out->strides[2] == 6);
}

static void impossible_requests(void) {
    const int64_t big = INT64_C(1) << 32;
    kg_array *out = TEST_LIST(KG_I8, 1), before = *out;
    kg_stats counted = stats();
    CHECK_REFUSED(kg_new(KG_U8, test_device, KG_SHAPE(big, big), out, test_stream), KG_ERR_SHAPE,
                  "overflows");
    CHECK_STATUS(kg_new(KG_F64, test_device, KG_SHAPE(big, big >> 3), out, test_stream), KG_ERR_SHAPE);
    CHECK_STATUS(kg_new(KG_U8, test_device, KG_SHAPE(0, -1), out, test_stream), KG_ERR_SHAPE);
    CHECK_REFUSED(kg_new(KG_U8, test_device, KG_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1), out, test_stream),
                  KG_ERR_SHAPE, "9 axes");
    CHECK_STATUS(kg_new(KG_U8, test_device, -1, NULL, out, test_stream), KG_ERR_SHAPE);
    CHECK_STATUS(kg_new(KG_U8, test_device, 1, NULL, out, test_stream), KG_ERR_ARGUMENT);
    CHECK_STATUS(kg_new(KG_U8, test_device, 0, NULL, NULL, test_stream), KG_ERR_ARGUMENT);
    CHECK_STATUS(kg_new(KG_NONE, test_device, 0, NULL, out, test_stream), KG_ERR_TYPE);
    CHECK_STATUS(kg_new(KG_U8, KG_CUDA(1000), 0, NULL, out, test_stream), KG_ERR_NO_GPU);
    CHECK_REFUSED(kg_new(KG_U8, test_device, KG_SHAPE(big, big >> 4), out, test_stream), KG_ERR_MEMORY,
                  "has no free memory");
    CHECK_STATUS(kg_new_pinned(KG_U8, KG_SHAPE(big, big >> 4), out), KG_ERR_MEMORY);
    CHECK_STATUS(kg_alloc(test_device, SIZE_MAX, &out->data, test_stream), KG_ERR_MEMORY);
    CHECK_STATUS(kg_pool_reserve(test_device, SIZE_MAX), KG_ERR_MEMORY);
    CHECK_STATUS(kg_dealloc(test_device, (char *)out->data + 1, 1, test_stream), KG_ERR_ARGUMENT);
    CHECK(is_unchanged(out, &before) && stats().peak == counted.peak &&
          stats().allocations == counted.allocations);
}

static void statistics_follow_each_block(void) {
    kg_stats before = stats();
    size_t bytes = before.peak + 1001;
    void *large = take(bytes), *small = take(1), *none = &none;
    CHECK(!kg_alloc(test_device, 0, &none, test_stream) && !none);
    kg_stats during = stats();
    CHECK(during.in_use == before.in_use + bytes + 1 && during.peak == during.in_use);
    CHECK(during.allocations == before.allocations + 2 && during.reserved >= during.in_use);
    give(large, bytes), give(small, 1), give(NULL, 0);
    CHECK(stats().in_use == before.in_use && stats().peak == during.peak && stats().waits == before.waits);
    FOR_EACH(kg_device, absent, -1, KG_CUDA(1000)) CHECK_EQ(kg_get_stats(absent).allocations, 0);
}

static void a_freed_block_serves_again(void) {
    FOR_EACH(size_t, bytes, 1, 256, 5000, 100000, 3 * MIB, 40 * MIB) {
        give(take(bytes), bytes);
        size_t reserved = stats().reserved;
        for (int turn = 0; turn < 20; turn++) {
            give(take(bytes), bytes);
            CHECK_OK(kg_sync(test_stream));
        }
        CHECK_EQ(stats().reserved, reserved);
    }
}

static void small_blocks_of_new_sizes_need_no_more_memory(void) {
    give(take(1), 1);
    CHECK_OK(kg_pool_release(test_device));
    CHECK_OK(kg_pool_reserve(test_device, 8 * MIB));
    size_t reserved = stats().reserved;
    for (size_t bytes = 1; bytes < 100000; bytes += bytes / 8 + 1) give(take(bytes), bytes);
    CHECK_EQ(stats().reserved, reserved);
}

static void the_host_keeps_only_some_of_a_flood_of_small_blocks(void) {
    enum { COUNT = 10000, BYTES = 30000 };
    if (test_device != KG_CPU) test_skip("a GPU keeps all");
    char **blocks = test_alloc(COUNT, sizeof *blocks);
    for (int i = 0; i < COUNT; i++) blocks[i] = take(BYTES);
    char *survivor = memset(blocks[COUNT / 2], 7, BYTES);
    for (int i = 0; i < COUNT; i++)
        if (blocks[i] != survivor) give(blocks[i], BYTES);
    CHECK(stats().reserved < COUNT * (size_t)BYTES / 2);
    CHECK_OK(kg_pool_release(KG_CPU));
    CHECK(stats().reserved == 2 * MIB && survivor[0] == 7 && survivor[BYTES - 1] == 7);
    give(memset(take(BYTES), 0, BYTES), BYTES), give(survivor, BYTES);
}

/* ---- Many blocks at once. */
typedef struct churn {
    kg_stream stream;
    uint64_t random;
    int turns, faults;
} churn;

static size_t next_random(churn *c) { return (c->random = c->random * 6364136223846793005U + 1) >> 33; }

static bool stamp(churn *c, kg_array *a, uint8_t value, bool check) {
    int64_t n = a->shape[0];
    kg_array ends = kg_slice(a, 0, 0, n, n - 1);
    uint8_t pair[] = {value, value};
    kg_array host = kg_wrap(pair, KG_U8, KG_CPU, KG_SHAPE(2), NULL);
    if (check ? kg_copy(&ends, &host, c->stream) : kg_copy(&host, &ends, c->stream)) return false;
    return pair[0] == value && pair[1] == value;
}

static bool share_bytes(const kg_array *a, const kg_array *b) {
    return (uintptr_t)a->data < (uintptr_t)b->data + b->shape[0] &&
           (uintptr_t)b->data < (uintptr_t)a->data + a->shape[0];
}

static void *run_churn(void *argument) {
    enum { SLOTS = 40 };
    churn *c = argument;
    kg_array held[SLOTS] = {{0}};
    for (int turn = 0; turn < c->turns; turn++) {
        size_t slot = next_random(c) % SLOTS, range = (size_t)2 << next_random(c) % (test_small ? 18 : 23);
        uint8_t value = (uint8_t)(slot + (uintptr_t)c);
        kg_array *a = &held[slot];
        if (a->data) c->faults += !stamp(c, a, value, true) + !!kg_free(a, c->stream);
        int64_t bytes = (int64_t)(2 + next_random(c) % range);
        c->faults += kg_new(KG_U8, test_device, KG_SHAPE(bytes), a, c->stream) || !stamp(c, a, value, false);
        for (size_t other = 0; other < SLOTS; other++)
            c->faults += other != slot && share_bytes(a, &held[other]);
    }
    for (int slot = 0; slot < SLOTS; slot++) c->faults += !!kg_free(&held[slot], c->stream);
    return NULL;
}

/* Two of the threads share a stream. */
static void threads_never_get_the_same_bytes(void) {
    churn work[3];
    pthread_t threads[3];
    kg_stream other = NULL;
    CHECK_OK(kg_stream_new(test_device, &other));
    for (int t = 0; t < 3; t++) {
        work[t] = (churn){t ? test_stream : other, test_random_bits(), test_device == KG_CPU ? 5000 : 500, 0};
        CHECK(!pthread_create(&threads[t], NULL, run_churn, &work[t]));
    }
    for (int t = 0; t < 3; t++) pthread_join(threads[t], NULL);
    CHECK_OK(kg_stream_free(other));
    CHECK_EQ(work[0].faults + work[1].faults + work[2].faults, 0);
}

/* ---- Managing a pool. */
static void the_limit_counts_only_what_is_in_use(void) {
    size_t unit = test_small ? MIB : 256 * MIB;
    CHECK_OK(kg_pool_limit(test_device, stats().in_use + 4 * unit));
    give(take(2 * unit), 2 * unit);
    void *max = take(3 * unit), *rest = take(unit), *more = NULL;
    kg_status status = kg_alloc(test_device, 1, &more, test_stream);
    CHECK_OK(kg_pool_limit(test_device, 0));
    CHECK_REFUSED(status, KG_ERR_MEMORY, "would pass the limit");
    give(take(1), 1), give(max, 3 * unit), give(rest, unit);
}

static void reserving_and_releasing(void) {
    give(take(1000), 1000);
    CHECK_OK(kg_free(new_pinned(KG_U8, KG_SHAPE(1000)), test_stream));
    CHECK_OK(kg_sync(test_stream));
    CHECK_OK(kg_pool_release(test_device));
    CHECK_EQ(stats().reserved, 0);

    CHECK_OK(kg_pool_reserve(test_device, 100 * MIB));
    size_t reserved = stats().reserved;
    CHECK(reserved >= 100 * MIB && stats().in_use == 0);
    void *first = take(50 * MIB), *second = take(40 * MIB);
    give(first, 50 * MIB), give(second, 40 * MIB), give(take(95 * MIB), 95 * MIB);
    CHECK_EQ(stats().reserved, reserved);

    kg_array *kept = counting_array(DENSE, 100000, 0);
    CHECK_OK(kg_pool_release(test_device));
    CHECK(stats().reserved < reserved);
    CHECK_BYTES(kept, counting(100000, 0), 100000);
}

/* ---- A caller's allocator, which hands out pieces of one pinned array: every device can use them. */
typedef struct arena {
    char *next, *end;
    size_t lent;
    bool right_stream;
} arena;

static void *arena_alloc(void *context, size_t bytes, kg_stream stream) {
    arena *a = context;
    if (bytes > (size_t)(a->end - a->next)) return NULL;
    char *block = a->next;
    a->next += (bytes + 255) / 256 * 256;
    a->lent += bytes;
    a->right_stream &= stream == test_stream;
    return block;
}

static void arena_dealloc(void *context, void *block, size_t bytes, kg_stream stream) {
    arena *a = context;
    a->lent -= bytes;
    a->right_stream &= stream == test_stream && (char *)block < a->next;
}

static void a_callers_allocator_serves_arrays_counts_and_scratch(void) {
    static _Alignas(256) char host_memory[8192];
    static arena mine;
    char *memory =
        test_device == KG_CPU ? host_memory : new_pinned(KG_U8, KG_SHAPE(sizeof host_memory))->data;
    mine = (arena){memory, memory + sizeof host_memory, 0, true};
    CHECK_REFUSED(kg_set_allocator(test_device, &(kg_allocator){arena_alloc, NULL, NULL}), KG_ERR_ARGUMENT,
                  "both");
    CHECK_OK(kg_set_allocator(test_device, &(kg_allocator){arena_alloc, arena_dealloc, &mine}));

    kg_array *a = new_array(KG_I32, test_device, KG_SHAPE(4)), reversed = kg_slice(a, 0, 3, -1, -1);
    kg_array host = kg_wrap(counting(4, 1), KG_I32, KG_CPU, KG_SHAPE(4), NULL);
    CHECK(!kg_copy(&host, a, test_stream) && !kg_copy(&reversed, a, test_stream) &&
          !kg_set_length(a, 3, test_stream));
    CHECK_LIST(a, 4, 3, 2);
    CHECK(a->data == memory && mine.next >= memory + 512 && mine.lent == stats().in_use);
    CHECK_REFUSED(kg_set_allocator(test_device, NULL), KG_ERR_ARGUMENT, "still in use");
    CHECK_STATUS(kg_new(KG_U8, test_device, KG_SHAPE(8192), test_empty(), test_stream), KG_ERR_MEMORY);
    mine.next += 8;
    CHECK_REFUSED(kg_new(KG_U8, test_device, KG_SHAPE(1), test_empty(), test_stream), KG_ERR_ARGUMENT,
                  "not aligned");

    CHECK_OK(kg_free(a, test_stream));
    CHECK_OK(kg_set_allocator(test_device, NULL));
    CHECK(mine.lent == 0 && mine.right_stream);
}

/* ---- Workspaces. Reversing an array in place takes scratch of its size. */
static kg_status reverse(kg_array *a) {
    kg_array reversed = kg_slice(a, 0, a->shape[0] - 1, -1, -1);
    return kg_copy(&reversed, a, test_stream);
}

static void *reverse_elsewhere(void *a) { return reverse(a) ? NULL : a; }

static void a_workspace_serves_one_thread_and_stream(void) {
    need_gpu();
    kg_array *a = counting_array(DENSE, 3, 1), *large = counting_array(DENSE, 100, 0);
    kg_array *workspace = test_upload(KG_U8, DENSE, NULL, KG_SHAPE(12));
    CHECK_REFUSED(kg_set_workspace(test_stream, (char *)workspace->data + 4, 8), KG_ERR_ARGUMENT,
                  "not aligned");
    CHECK_OK(kg_set_workspace(test_stream, workspace->data, 12));
    CHECK_OK(kg_set_workspace(NULL, workspace->data, 0));
    uint64_t allocations = stats().allocations;
    CHECK_OK(reverse(a));
    CHECK_REFUSED(reverse(large), KG_ERR_MEMORY,
                  "the workspace has 12 bytes, but the call needs at least 400");
    CHECK_EQ(stats().allocations, allocations);
    CHECK_LIST(a, 3, 2, 1);

    pthread_t thread;
    void *done = NULL;
    CHECK(!pthread_create(&thread, NULL, reverse_elsewhere, large) && !pthread_join(thread, &done) && done);
    CHECK(!kg_set_workspace(test_stream, NULL, 0) && !kg_set_workspace(NULL, NULL, 0));
    CHECK_OK(reverse(large));
    CHECK_BYTES(large, counting(100, 0), 100);
}

static void a_graph_has_scratch_of_its_own(void) {
    kg_array *a = counting_array(DENSE, 3, 1);
    test_begin_capture();
    CHECK_OK(reverse(a));
    test_end_capture();
    CHECK_OK(kg_pool_release(test_device));
    kg_stats before = stats();
    for (int replay = 0; replay < 1001; replay++) test_replay();
    CHECK_LIST(a, 3, 2, 1);
    CHECK(stats().in_use == before.in_use && stats().reserved == before.reserved);
}

TEST_MAIN(TEST(new_arrays_are_row_major), TEST(a_similar_array_keeps_the_order_of_axes),
          TEST(impossible_requests), TEST(statistics_follow_each_block), TEST(a_freed_block_serves_again),
          TEST(small_blocks_of_new_sizes_need_no_more_memory),
          TEST(the_host_keeps_only_some_of_a_flood_of_small_blocks), TEST(threads_never_get_the_same_bytes),
          TEST(the_limit_counts_only_what_is_in_use), TEST(reserving_and_releasing),
          TEST(a_callers_allocator_serves_arrays_counts_and_scratch),
          TEST(a_workspace_serves_one_thread_and_stream), TEST(a_graph_has_scratch_of_its_own))
