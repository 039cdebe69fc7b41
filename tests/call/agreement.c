/* Inputs that share a length must agree on it, whichever of them have counts. */
#include "agreement.kg.h"
#include "testing.h"

static kg_array *plain(int64_t n) { return test_array(KG_I32, DENSE, VALUES(1, 2, 3, 4, 5), KG_SHAPE(n)); }
static kg_array *counted(int64_t n, int64_t capacity) { return test_counted(plain(capacity), n); }

/* Expects a length mismatch: from the call itself on the CPU, and on a GPU from the next wait, only once. */
static void check_differ(kg_status status, const char *message) {
    if (test_device != KG_CPU) {
        CHECK_OK(status);
        status = kg_sync(test_stream);
    }
    CHECK_STATUS(status, KG_ERR_SHAPE);
    CHECK_ERROR_SAYS(message);
    CHECK_OK(kg_sync(test_stream));
}

static void check_dot(const kg_array *x, const kg_array *y, bool agree) {
    kg_array *total = test_empty();
    uint64_t waits = kg_get_stats(test_device).waits;
    kg_status status = agreement_dot(x, y, total, test_stream);
    CHECK_EQ(kg_get_stats(test_device).waits, waits);
    if (!agree) {
        check_differ(status, "agreement_dot: the lengths of ");
        return;
    }
    CHECK_OK(status);
    CHECK_LIST(total, 14);
}

static void a_named_length(void) {
    FOR_EACH(int64_t, n, 0, 1, 3, 4) {
        test_context("a length of %d", (int)n);
        check_dot(counted(3, 4), counted(n, 5), n == 3);
        check_dot(counted(n, 4), counted(3, 5), n == 3);
        check_dot(counted(3, 4), plain(n), n == 3);
        check_dot(plain(n), counted(3, 5), n == 3);
    }
    check_dot(counted(3, 3), counted(5, 5), false);
    check_dot(counted(99, 3), counted(3, 5), true);
}

static void a_shared_count_needs_no_launch(void) {
    kg_array *x = counted(3, 5), *y = plain(5), *total = test_empty();
    y->count = x->count;
    CHECK_OK(agreement_dot(x, x, total, test_stream));
    uint64_t before = kg_get_stats(test_device).launches;
    CHECK_OK(agreement_dot(x, y, total, test_stream));
    CHECK_EQ(kg_get_stats(test_device).launches - before, 1);
    CHECK_LIST(total, 14);

    kg_array *shorter = plain(2);
    shorter->count = x->count;
    check_dot(x, shorter, false);
}

static void a_batch(void) {
    check_differ(agreement_add(counted(3, 4), counted(1, 4), test_empty(), test_stream), "of x and y differ");
    check_differ(agreement_add(counted(3, 4), plain(4), test_empty(), test_stream), "of x and y differ");
    kg_array *z = test_empty();
    CHECK_OK(agreement_add(counted(3, 4), plain(1), z, test_stream));
    CHECK_LIST(z, 2, 3, 4);
    CHECK_OK(agreement_add(plain(2), counted(2, 4), z, test_stream));
    CHECK_LIST(z, 2, 4);

    kg_array *x = counted(3, 4);
    check_differ(agreement_add(x, counted(2, 4), x, test_stream), "of x and y differ");
}

static void an_inout(void) {
    kg_array *x = counted(3, 4);
    check_differ(agreement_bump(x, counted(2, 4), test_stream), "of x and by differ");
    if (test_device == KG_CPU) CHECK_LIST(x, 1, 2, 3);
    check_differ(agreement_bump(plain(4), counted(2, 4), test_stream), "of by and x differ");
    x = plain(2);
    CHECK_OK(agreement_bump(x, counted(2, 4), test_stream));
    CHECK_LIST(x, 2, 4);
}

static void a_computed_length(void) {
    check_differ(agreement_steps(counted(3, 5), plain(4), test_empty(), test_stream), "of gaps is not n - 1");
    check_differ(agreement_steps(counted(3, 5), counted(3, 4), test_empty(), test_stream), "of gaps is not");
    CHECK_STATUS(agreement_steps(plain(5), counted(4, 4), test_empty(), test_stream), KG_ERR_SHAPE);
    kg_array *y = test_empty();
    CHECK_OK(agreement_steps(counted(3, 5), counted(2, 4), y, test_stream));
    CHECK_LIST(y, 3, 5);
    CHECK_OK(agreement_steps(counted(0, 5), counted(0, 4), y, test_stream));
    CHECK_SHAPE(y, 0);
}

static void a_copy_carries_its_length(void) {
    kg_array *y = counted(1, 5);
    CHECK_OK(kg_copy(counted(3, 4), y, test_stream));
    check_dot(y, plain(3), true);
    CHECK_STATUS(kg_copy(counted(3, 4), plain(4), test_stream), KG_ERR_ARGUMENT);
}

static void each_replay_compares(void) {
    kg_array *x = counted(3, 4), *y = counted(3, 4), *total = test_array(KG_I64, DENSE, NULL, 0, NULL);
    test_begin_capture();
    CHECK_OK(agreement_dot(x, y, total, test_stream));
    test_end_capture();
    test_replay();
    CHECK_LIST(total, 14);
    CHECK_OK(kg_set_length(y, 1, test_stream));
    test_replay();
    check_differ(KG_OK, "of x and y differ");
}

TEST_MAIN(TEST(a_named_length), TEST(a_shared_count_needs_no_launch), TEST(a_batch), TEST(an_inout),
          TEST(a_computed_length), TEST(a_copy_carries_its_length), TEST(each_replay_compares))
