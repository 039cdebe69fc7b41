/* A bool in the caller's memory is true for every byte but 0. */
#include "bools.kg.h"
#include "testing.h"

#include <stddef.h>
#include <string.h>

static const uint8_t bytes[] = {0, 255, 2, 1};
enum { N = 1000 }; /* long enough for vector loops */

/* Switch i has the id i, and the same byte in each of its bools. */
static void write_switch(void *place, int32_t i) {
    memcpy(place, &i, sizeof i);
    memset((char *)place + offsetof(bools_Switch, on), bytes[i % 4], 4);
}

static kg_array *switches(int64_t n) {
    bools_Switch *all = test_alloc(n, sizeof *all);
    for (int32_t i = 0; i < n; i++) write_switch(&all[i], i);
    return test_upload(bools_Switch_dtype, DENSE, all, KG_SHAPE(n));
}

static kg_array *mask_of(int64_t n) {
    uint8_t *mask = test_alloc(n, 1);
    for (int i = 0; i < n; i++) mask[i] = bytes[i % 4];
    return test_upload(KG_BOOL, DENSE, mask, KG_SHAPE(n));
}

static void fields_of_structs(void) {
    bools_Switch value;
    write_switch(&value, 2);
    kg_array *y = test_empty(), *total = test_empty(), *first = test_empty(), *kept = test_empty();
    CHECK_OK(
        bools_fields(switches(N), TEST_LIST(KG_I32, 10, 20), 2, value, y, total, first, kept, test_stream));
    const real *got = test_read(y);
    real *ids = test_values(N);
    int count = 0;
    for (int i = 0; i < N; i++) {
        bool on = i % 4;
        const real wanted[] = {on ? 20 : 10, !on, on, on, (N - 1 - i) % 4 != 0, 2, on};
        for (int k = 0; k < COUNT_OF(wanted); k++) CHECK_EQ(*got++, wanted[k]);
        if (on) ids[count++] = i;
    }
    CHECK_LIST(total, count);
    CHECK_LIST(first, 1);
    CHECK_VALUES(kept, ids, count);
}

static void fields_of_packed_structs(void) {
    char *panels = test_alloc(4, sizeof(bools_Panel));
    for (int32_t i = 0; i < 4; i++)
        write_switch(panels + i * sizeof(bools_Panel) + offsetof(bools_Panel, inner), i);
    kg_array *y = test_empty();
    CHECK_OK(bools_nested(test_upload(bools_Panel_dtype, DENSE, panels, KG_SHAPE(4)), y, test_stream));
    CHECK_LIST(y, 0, 2, 2, 2);
}

static void arrays_of_bools(void) {
    real *at = test_values(N), *wanted = test_values(N), *sums = test_values(N), *places = test_values(N),
         *runs = test_values(N);
    int count = 0, falses = 0;
    for (int i = 0; i < N; i++) {
        bool on = i % 4, next = (i + 1) % 4;
        at[i] = (i + 1) % N;
        wanted[i] = on + 2 * next + 4 * !on + 8 * (on && next);
        places[on ? N / 4 + count++ : falses++] = i;
        sums[i] = count;
        runs[i] = i % 2;
    }
    kg_array *y = test_empty(), *running = test_empty(), *order = test_empty(), *distinct = test_empty();
    CHECK_OK(bools_plain(mask_of(N), test_array(KG_I64, DENSE, at, KG_SHAPE(N)),
                         test_upload(KG_BOOL, DENSE, &bytes[2], 0, NULL), y, running, order, distinct,
                         test_stream));
    CHECK_VALUES(y, wanted, N);
    CHECK_VALUES(running, sums, N);
    CHECK_VALUES(order, places, N);
    CHECK_VALUES(distinct, runs, N / 2);
}

static void targets_of_scatters(void) {
    kg_array *mask = mask_of(4), *p = switches(4);
    CHECK_OK(bools_merged(mask, p, TEST_LIST(KG_I64, 0, 1, 2, 3), test_stream));
    const uint8_t *merged = test_download(mask), *fields = test_download(p);
    for (int i = 0; i < 4; i++) {
        CHECK_EQ(merged[i] != 0, i != 0);
        CHECK_EQ(fields[i * sizeof(bools_Switch) + offsetof(bools_Switch, on)] != 0, i == 0);
    }
}

TEST_MAIN(TEST(fields_of_structs), TEST(fields_of_packed_structs), TEST(arrays_of_bools),
          TEST(targets_of_scatters))
