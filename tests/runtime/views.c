/* Views and overlap, against lists of the addresses of their elements. */
#include "common.h"
#include "runtime/core/array.h"

static int32_t memory[4096];

static kg_array block(int ndim, const int64_t *shape) {
    return kg_wrap(memory, KG_I32, KG_CPU, ndim, shape, NULL);
}

/* The address of the element at this position in row-major order. */
static const char *address_of(const kg_array *a, int64_t index) {
    int64_t offset = 0;
    for (int axis = a->ndim - 1; axis >= 0; index /= a->shape[axis--])
        offset += index % a->shape[axis] * a->strides[axis];
    return (const char *)a->data + offset * (int64_t)kg_dtype_size(a->dtype);
}

static int64_t position_of(const kg_array *a, int64_t index) {
    return (const int32_t *)address_of(a, index) - memory;
}

static void check_bad(kg_array view, const char *reason) {
    CHECK_REFUSED(kg_to(&view, KG_CPU, test_empty(), NULL), KG_ERR_ARGUMENT, reason);
    CHECK_OK(kg_free(&view, NULL));
}

static void every_slice_of_a_short_axis(void) {
    kg_array a = block(KG_SHAPE(5));
    for (int64_t start = -2; start <= 7; start++)
        for (int64_t stop = -3; stop <= 7; stop++)
            for (int64_t step = -7; step <= 7; step += step == -1 ? 2 : 1) {
                test_context("%d:%d:%d", (int)start, (int)stop, (int)step);
                kg_array view = kg_slice(&a, 0, start, stop, step);
                int64_t length = 0;
                bool inside = start >= (step > 0 ? 0 : -1) && start <= 5;
                for (int64_t at = start; step > 0 ? at < stop : at > stop; at += step, length++)
                    inside &= at >= 0 && at < 5;
                if (!inside) {
                    check_bad(view, "outside the axis");
                    continue;
                }
                CHECK_SHAPE(&view, length);
                for (int64_t i = 0; i < length; i++) CHECK_EQ(position_of(&view, i), start + i * step);
            }
}

static void extreme_slices_do_not_overflow(void) {
    kg_array a = block(KG_SHAPE(5, 3));
    kg_array up = kg_slice(&a, 0, 2, INT64_MAX, INT64_MAX), down = kg_slice(&a, 0, 2, -1, INT64_MIN);
    CHECK(up.shape[0] == 1 && down.shape[0] == 1 && position_of(&up, 0) == 6 && position_of(&down, 0) == 6);
    check_bad(kg_slice(&a, 0, 4, INT64_MIN, -1), "outside the axis");
}

static void selecting_and_transposing(void) {
    kg_array a = block(KG_SHAPE(2, 3, 4)), plane = kg_select(&a, 1, 2), turned = kg_transpose(&plane, 0, 1);
    CHECK_SHAPE(&turned, 4, 2);
    const int wanted[] = {8, 20, 9, 21, 10, 22, 11, 23};
    for (int i = 0; i < COUNT_OF(wanted); i++) CHECK_EQ(position_of(&turned, i), wanted[i]);
    kg_array row = kg_select(&turned, 0, 3), element = kg_select(&row, 0, 1);
    CHECK(element.ndim == 0 && kg_size(&element) == 1 && element.data == memory + 23);
}

static void freeing_a_view_leaves_its_source(void) {
    kg_array *a = new_array(KG_I32, KG_CPU, KG_SHAPE(4, 4));
    size_t in_use = stats().in_use;
    kg_array views[] = {kg_slice(a, 0, 0, 4, 1), kg_select(a, 0, 0), kg_transpose(a, 0, 0),
                        kg_reshape(a, KG_SHAPE(16))};
    for (int i = 0; i < COUNT_OF(views); i++) {
        CHECK_OK(kg_free(&views[i], NULL));
        CHECK(is_unchanged(&views[i], &(kg_array){0}) && stats().in_use == in_use);
    }
}

static kg_array random_view(kg_dtype dtype) {
    int64_t shape[4], strides[4];
    int ndim = (int)test_random_below(5);
    for (int axis = 0; axis < ndim; axis++) {
        shape[axis] = 1 + test_random_below(4);
        strides[axis] = test_random_below(25) - 12;
    }
    return kg_wrap(memory + 2048 + 2 * test_random_below(20), dtype, KG_CPU, ndim, shape, strides);
}

/* Whether any strides express the new shape. The only candidates are the distances from the first element to
 * its neighbours. */
static bool strides_exist(const kg_array *a, const int64_t shape[3]) {
    kg_array guess = kg_wrap(a->data, a->dtype, KG_CPU, 3, shape, NULL);
    for (int axis = 0; axis < 3; axis++)
        if (shape[axis] > 1) guess.strides[axis] = position_of(a, guess.strides[axis]) - position_of(a, 0);
    for (int64_t i = 0; i < kg_size(a); i++)
        if (position_of(&guess, i) != position_of(a, i)) return false;
    return true;
}

static int64_t random_factor(int64_t n) {
    int64_t factor = 1 + test_random_below(n);
    while (n % factor) factor--;
    return factor;
}

static void reshaping_works_whenever_strides_exist(void) {
    int worked = 0, refused = 0;
    for (int turn = 0; turn < 20000; turn++) {
        kg_array a = random_view(KG_I32);
        if (a.ndim > 1 && turn % 2) a.strides[a.ndim - 2] = a.strides[a.ndim - 1] * a.shape[a.ndim - 1];
        int64_t shape[3] = {random_factor(kg_size(&a))};
        shape[1] = random_factor(kg_size(&a) / shape[0]);
        shape[2] = kg_size(&a) / shape[0] / shape[1];
        kg_array view = kg_reshape(&a, 3, shape);
        if (!strides_exist(&a, shape)) {
            check_bad(view, "without a copy");
            refused++;
            continue;
        }
        CHECK_AXES(&view, 3, shape);
        for (int64_t i = 0; i < kg_size(&a); i++) CHECK_EQ(position_of(&view, i), position_of(&a, i));
        worked++;
    }
    CHECK(worked > 1000 && refused > 1000);
    kg_array nothing = block(KG_SHAPE(3, 0, 2)), flat = kg_reshape(&nothing, KG_SHAPE(0, 7));
    CHECK_SHAPE(&flat, 0, 7);
}

/* Marks the bytes of `a`, and says whether any was marked before. */
static bool mark(const kg_array *a, bool *bytes, bool value) {
    bool met = false;
    for (int64_t i = 0; i < kg_size(a); i++)
        for (size_t k = 0; k < kg_dtype_size(a->dtype); k++) {
            bool *byte = bytes + (address_of(a, i) + k - (const char *)memory);
            met |= *byte;
            *byte |= value;
        }
    return met;
}

static void overlap_is_exact(void) {
    const kg_dtype dtypes[] = {KG_U8, KG_I16, KG_I32, KG_C64, KG_C128};
    int overlapping = 0;
    for (int turn = 0; turn < 20000; turn++) {
        kg_array a = random_view(dtypes[test_random_below(5)]), b = random_view(dtypes[test_random_below(5)]);
        bool bytes[sizeof memory] = {false};
        CHECK_EQ(kg_overlaps_itself(&a), mark(&a, bytes, true));
        CHECK_EQ(kg_arrays_overlap(&a, &b), mark(&b, bytes, false));
        overlapping += kg_arrays_overlap(&b, &a);
    }
    CHECK(overlapping > 2000 && overlapping < 18000);

    kg_array huge = block(KG_SHAPE(INT64_C(1) << 40, 2)), left = kg_select(&huge, 1, 0),
             right = kg_select(&huge, 1, 1);
    CHECK(!kg_arrays_overlap(&left, &right) && kg_arrays_overlap(&huge, &right));
}

static void bad_views_say_why(void) {
    kg_array a = block(KG_SHAPE(4, 6)), empty = {0};
    check_bad(kg_slice(&a, 2, 0, 1, 1), "kg_slice was given an axis");
    check_bad(kg_slice(&a, 0, 0, 1, 0), "a step of 0");
    check_bad(kg_select(&a, -1, 0), "kg_select was given an axis");
    check_bad(kg_select(&a, 0, 4), "an index outside");
    check_bad(kg_select(&a, 0, -1), "an index outside");
    check_bad(kg_transpose(&a, 0, 2), "kg_transpose was given an axis");
    check_bad(kg_reshape(&a, KG_SHAPE(5, 5)), "another size");
    check_bad(kg_reshape(&a, KG_SHAPE(-4, -6)), "malformed");
    check_bad(block(KG_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1)), "outside 0 to 8");
    check_bad(block(2, NULL), "no shape");
    check_bad(block(KG_SHAPE(INT64_C(1) << 32, INT64_C(1) << 32)), "overflows");
    check_bad(kg_select(NULL, 0, 0), "NULL, empty or malformed");
    check_bad(kg_select(&empty, 0, 0), "NULL, empty or malformed");

    kg_array first = kg_slice(&a, 0, 0, 1, 0);
    check_bad(kg_transpose(&first, 0, 1), "a step of 0");
    CHECK_EQ(kg_size(&first) + kg_size(&empty) + kg_size(NULL), 0);
    CHECK_REFUSED(kg_to(&a, KG_CPU, &first, NULL), KG_ERR_ARGUMENT, "out is a bad view");
}

static void a_counted_axis_stays_whole_and_first(void) {
    int64_t count = 3;
    kg_array a = block(KG_SHAPE(4, 2, 3));
    a.count = &count;
    check_bad(kg_slice(&a, 0, 1, 4, 1), "cannot cut a counted axis");
    check_bad(kg_slice(&a, 0, 3, -1, -1), "cannot cut a counted axis");
    check_bad(kg_select(&a, 0, 0), "cannot drop a counted axis");
    check_bad(kg_transpose(&a, 2, 0), "cannot move a counted axis");
    check_bad(kg_reshape(&a, KG_SHAPE(8, 3)), "cannot change a counted axis");
    CHECK(kg_slice(&a, 1, 1, 2, 1).count == &count && kg_select(&a, 2, 1).count == &count);
    CHECK(kg_transpose(&a, 1, 2).count == &count && kg_reshape(&a, KG_SHAPE(4, 6)).count == &count);
}

static void malformed_arrays_are_refused(void) {
    const kg_array good = block(KG_SHAPE(4, 6));
    kg_array a;
    check_bad((a = good, a.data = NULL, a), "its data is NULL");
    check_bad((a = good, a.data = (char *)memory + 2, a), "i32 must be aligned to 4 bytes");
    check_bad((a = good, a.dtype = 7, a), "not a type");
    check_bad((a = good, a.device = -1, a), "not a device");
    check_bad((a = good, a.ndim = 9, a), "has 9 axes");
    check_bad((a = good, a.shape[1] = -1, a), "shape (4, -1)");
    check_bad((a = good, a.ndim = 0, a.count = a.shape, a), "a count but no axis");
    check_bad((kg_array){0}, "a is empty");
    FOR_EACH(int64_t, stride, INT64_MAX / 4, INT64_MIN) {
        a = good, a.strides[0] = stride;
        CHECK_REFUSED(kg_to(&a, KG_CPU, test_empty(), NULL), KG_ERR_SHAPE, "past 2^63 bytes");
    }
}

TEST_MAIN(TEST(every_slice_of_a_short_axis), TEST(extreme_slices_do_not_overflow),
          TEST(selecting_and_transposing), TEST(freeing_a_view_leaves_its_source),
          TEST(reshaping_works_whenever_strides_exist), TEST(overlap_is_exact), TEST(bad_views_say_why),
          TEST(a_counted_axis_stays_whole_and_first), TEST(malformed_arrays_are_refused))
