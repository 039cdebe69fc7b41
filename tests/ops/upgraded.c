/* The ops that kgen --upgrade makes of tests/gen/upgrade/before.kspec give what version 0.1's rules gave. */
#include "after.kg.h"
#include "testing.h"

static void integers(void) {
    kg_array *y = test_empty();
    CHECK_OK(after_comments(TEST_LIST(KG_I64, 20), 4, y, test_stream));
    CHECK_LIST(y, 20);
    CHECK_OK(after_quotients(TEST_LIST(KG_U8, 129, 255), y = test_empty(), test_stream));
    CHECK_LIST(y, -1 + 32 + 32, 1 + 63.5 + 63);
    CHECK_OK(after_generic(TEST_LIST(KG_U8, 255), y = test_empty(), test_stream));
    CHECK_LIST(y, 381);
    CHECK_OK(after_generic(TEST_LIST(KG_F32, 255), y = test_empty(), test_stream));
    CHECK_LIST(y, 382.5);
    CHECK_OK(after_powers(TEST_LIST(KG_I32, -1, 0, 1, 2), y = test_empty(), test_stream));
    CHECK_LIST(y, -1, 0, 1, 0);
    CHECK_OK(after_shifts(TEST_LIST(KG_U8, 255), y = test_empty(), test_stream));
    CHECK_LIST(y, -0x1p24);
}

static void floats(void) {
    kg_array *y = test_empty();
    CHECK_OK(after_bits(TEST_LIST(KG_F32, 26), y, test_stream));
    CHECK_LIST(y, 2);
    CHECK_OK(after_times(TEST_LIST(KG_I64, 1790000003), 0.5F, y = test_empty(), test_stream));
    CHECK_LIST(y, 1790000000);
    CHECK_OK(after_literals(TEST_LIST(KG_F32, 0), y = test_empty(), test_stream));
    CHECK_LIST(y, 0);
    CHECK_OK(after_literals(TEST_LIST(KG_F64, 0), y = test_empty(), test_stream));
    CHECK_LIST(y, 1e-50);
}

static void statements(void) {
    kg_array *y = test_empty(), *c = test_empty(), *small = test_empty();
    CHECK_OK(after_counters(TEST_LIST(KG_F32, 1, 2, 3), y, c, small, test_stream));
    CHECK_LIST(y, 6);
    CHECK_LIST(c, 1);
    CHECK_LIST(small, 1);
    CHECK_OK(after_recurrence(TEST_LIST(KG_F32, 1, 1, 1, 1), y = test_empty(), test_stream));
    CHECK_LIST(y, 1, 2, 2, 2);
}

TEST_MAIN(TEST(integers), TEST(floats), TEST(statements))
