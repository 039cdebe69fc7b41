/* Scatters into elements of 1 and 2 bytes, whose words hold bytes of others at the target's edges. */
#include "scatters.kg.h"
#include "testing.h"

#include <string.h>

enum { BLOCK_BYTES = 512 };

/* The block in which the target lies, and which of its bytes are the target's. */
static struct {
    uintptr_t start;
    bool owned[BLOCK_BYTES];
    int64_t own_bytes_swapped, other_bytes_swapped;
} watched;

/* The simulated device calls this. */
void sim_observe_atomic(const void *at, size_t bytes);
void sim_observe_atomic(const void *at, size_t bytes) {
    for (uintptr_t byte = (uintptr_t)at - watched.start; bytes && byte < BLOCK_BYTES; bytes--, byte++)
        ++*(watched.owned[byte] ? &watched.own_bytes_swapped : &watched.other_bytes_swapped);
}

typedef struct view {
    int64_t first, h, w, strides[2];
    bool has_whole_words;
} view;

static void check_tally(kg_dtype dtype, view v, int64_t k) {
    int64_t size = dtype == KG_U8 ? 1 : 2, length = BLOCK_BYTES / size;
    test_context("%s, %d by %d from %d", kg_dtype_name(dtype), (int)v.h, (int)v.w, (int)v.first);
    real *row = test_random(KG_I32, k, 0, (real)v.h - 1), *column = test_random(KG_I32, k, 0, (real)v.w - 1);
    real *wanted = test_random(dtype, length, 0, 255);
    kg_array *block = test_array(dtype, DENSE, wanted, KG_SHAPE(length));
    kg_array y =
        kg_wrap((char *)block->data + v.first * size, dtype, test_device, KG_SHAPE(v.h, v.w), v.strides);
    for (int64_t i = 0; i < k; i++) {
        real *cell = wanted + v.first + (int64_t)row[i] * v.strides[0] + (int64_t)column[i] * v.strides[1];
        *cell = test_round(dtype, *cell + 1);
    }

    memset(&watched, 0, sizeof watched);
    watched.start = (uintptr_t)block->data;
    for (int64_t i = 0; i < v.h * v.w; i++)
        memset(watched.owned + (v.first + i / v.w * v.strides[0] + i % v.w * v.strides[1]) * size, true,
               (size_t)size);
    CHECK_OK(scatters_tally(test_array(KG_I32, DENSE, row, KG_SHAPE(k)),
                            test_array(KG_I32, DENSE, column, KG_SHAPE(k)), &y, test_stream));
    CHECK_VALUES(block, wanted, length);
    CHECK_EQ(watched.other_bytes_swapped, 0);
    if (test_simulated) CHECK_EQ(watched.own_bytes_swapped > 0, v.has_whole_words);
}

static void no_atomic_covers_a_byte_of_another(void) {
    const view views[] = {{0, 1, 1, {1, 1}, false},    {1, 1, 1, {1, 1}, false}, {0, 1, 9, {9, 1}, true},
                          {3, 1, 10, {10, 1}, true},   {0, 2, 4, {4, 1}, true},  {1, 3, 5, {1, 3}, true},
                          {1, 4, 9, {13, 1}, true},    {0, 3, 8, {12, 1}, true}, {2, 3, 5, {11, 2}, false},
                          {61, 4, 9, {-13, -1}, true}, {0, 1, 8, {16, 2}, false}};
    FOR_EACH(kg_dtype, dtype, KG_U8, KG_U16) {
        /* With many updates a small dense target is combined in shared memory first. */
        FOR_EACH(int64_t, k, 50, 1500) {
            for (int i = 0; i < COUNT_OF(views); i++) check_tally(dtype, views[i], k);
        }
    }
}

static void any_byte_but_zero_is_a_true_flag(void) {
    kg_array *flags = test_upload(KG_BOOL, DENSE, (uint8_t[]){0, 1, 2, 255, 2, 255}, KG_SHAPE(6));
    CHECK_OK(scatters_toggle(TEST_LIST(KG_I32, 0, 1, 2, 3, 4, 5, 5), flags, test_stream));
    CHECK_BYTES(flags, ((uint8_t[]){1, 0, 0, 0, 0, 1}), 6);
}

TEST_MAIN(TEST(no_atomic_covers_a_byte_of_another), TEST(any_byte_but_zero_is_a_true_flag))
