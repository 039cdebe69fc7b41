/* Counts, pinned arrays, and the frame loop that they make possible. */
#include "common.h"

static int64_t length_of(const kg_array *a) {
    int64_t length = -1;
    CHECK_OK(kg_length(a, &length, test_stream));
    return length;
}

static void setting_and_reading_a_length(void) {
    kg_array *a = new_array(KG_F32, test_device, KG_SHAPE(10, 2));
    uint64_t waits = stats().waits;
    CHECK(length_of(a) == 10 && !a->count);
    CHECK_OK(kg_set_length(a, 10, test_stream));
    const int64_t *count = a->count;
    CHECK_OK(kg_set_length(a, 0, test_stream));
    CHECK(count && a->count == count && stats().waits == waits);
    CHECK(length_of(a) == 0 && a->shape[0] == 10 && kg_size(a) == 20);

    CHECK_REFUSED(kg_set_length(a, 11, test_stream), KG_ERR_SHAPE,
                  "the length is 11, but the capacity of a is 10");
    CHECK_STATUS(kg_set_length(a, -1, test_stream), KG_ERR_SHAPE);
    CHECK_REFUSED(kg_length(a, NULL, test_stream), KG_ERR_ARGUMENT, "length is NULL");
    CHECK_REFUSED(kg_set_length(new_array(KG_F32, test_device, 0, NULL), 0, test_stream), KG_ERR_SHAPE,
                  "0-d");

    kg_array *view = counting_array(DENSE, 4, 0);
    CHECK_REFUSED(kg_set_length(view, 2, test_stream), KG_ERR_ARGUMENT, "a view must bring its own");
    CHECK_OK(kg_set_length(test_counted(view, 4), 2, test_stream));
    CHECK_LIST(view, 0, 1);
}

static void a_count_is_clamped_to_its_capacity(void) {
    FOR_EACH(int64_t, count, INT64_MIN, -1, 6, INT64_MAX) {
        kg_array *a = test_counted(counting_array(DENSE, 5, 0), count), *exact = test_empty();
        kg_array *out = test_counted(test_upload(KG_I32, DENSE, NULL, KG_SHAPE(8)), 1);
        int64_t wanted = count < 0 ? 0 : 5;
        CHECK_EQ(length_of(a), wanted);
        CHECK_OK(kg_copy(a, out, test_stream));
        CHECK_BYTES(out, counting(5, 0), wanted);
        CHECK_OK(kg_to(a, test_device, exact, test_stream));
        CHECK_EQ(exact->shape[0], wanted);
    }
}

static void a_copy_stops_at_the_count(void) {
    enum { CAPACITY = 700, MORE = 705 };
    FOR_EACH(int64_t, columns, 1, 3, 16) FOR_EACH(int64_t, count, 0, 1, 343, CAPACITY) FOR_LAYOUTS(layout) {
        test_context("%d rows of %d, %s", (int)count, (int)columns, test_layout_name(layout));
        real *values = test_random(KG_U8, CAPACITY * columns, 0, 255), *wanted = test_values(MORE * columns);
        kg_array *a = test_counted(test_array(KG_U8, layout, values, KG_SHAPE(CAPACITY, columns)), count);
        kg_array *out =
            test_counted(test_array(KG_U8, count % 2 ? DENSE : layout, wanted, KG_SHAPE(MORE, columns)), 9);
        uint64_t waits = stats().waits;
        CHECK_OK(kg_copy(a, out, test_stream));
        CHECK(stats().waits == waits && length_of(out) == count);
        memcpy(wanted, values, count * columns * sizeof *wanted);
        out->count = NULL;
        CHECK_VALUES(out, wanted, MORE * columns);
        test_release();
    }
}

static void who_gets_a_count(void) {
    kg_array *three = test_counted(counting_array(DENSE, 5, 1), 3);
    FOR_EACH(kg_device, device, test_device, KG_CPU) {
        kg_array *out = new_array(KG_I32, device, KG_SHAPE(6));
        CHECK_OK(kg_copy(three, out, test_stream));
        CHECK(out->count && out->shape[0] == 6);
        CHECK_LIST(out, 1, 2, 3);

        kg_array *back = new_array(KG_I32, test_device, KG_SHAPE(7));
        CHECK_OK(kg_copy(out, back, test_stream));
        CHECK_LIST(back, 1, 2, 3);
        CHECK_OK(kg_copy(TEST_LIST(KG_I32, 8, 9), out, test_stream));
        CHECK_LIST(out, 8, 9);
        CHECK_OK(kg_to(three, device, out, test_stream));
        CHECK(!out->count && out->shape[0] == 3);
        CHECK_REFUSED(kg_copy(three, out, test_stream), KG_ERR_SHAPE, "needs a capacity of (5)");
    }
    CHECK_REFUSED(kg_copy(three, counting_array(DENSE, 5, 0), test_stream), KG_ERR_ARGUMENT,
                  "out needs a count");
}

static void a_counted_copy_may_overlap(void) {
    kg_array *a = counting_array(DENSE, 6, 0), head = kg_slice(a, 0, 0, 5, 1), tail = kg_slice(a, 0, 1, 6, 1);
    CHECK_OK(kg_copy(test_counted(&head, 3), test_counted(&tail, 0), test_stream));
    CHECK_EQ(length_of(&tail), 3);
    CHECK_LIST(a, 0, 0, 1, 2, 4, 5);
}

/* ---- Pinned arrays. */
enum { FRAME_CAPACITY = 5000 };

typedef struct frame_loop {
    kg_array *in, *on_device, *out;
} frame_loop;

static frame_loop new_frame_loop(void) {
    return (frame_loop){new_pinned(KG_I32, KG_SHAPE(FRAME_CAPACITY)),
                        new_array(KG_I32, test_device, KG_SHAPE(FRAME_CAPACITY)),
                        new_pinned(KG_I32, KG_SHAPE(FRAME_CAPACITY))};
}

static void load_frame(const frame_loop *loop, int64_t length) {
    memcpy(loop->in->data, counting(length, (int32_t)length), length * sizeof(int32_t));
    CHECK_OK(kg_set_length(loop->in, length, test_stream));
}

static void queue_frame(const frame_loop *loop) {
    CHECK_OK(kg_copy(loop->in, loop->on_device, test_stream));
    CHECK_OK(kg_copy(loop->on_device, loop->out, test_stream));
}

static void check_frame(const frame_loop *loop, int64_t length) {
    CHECK_OK(kg_sync(test_stream));
    CHECK_EQ(*loop->out->count, length);
    CHECK(memcmp(loop->out->data, counting(length, (int32_t)length), length * sizeof(int32_t)) == 0);
}

static void frames_need_no_wait_and_no_memory(void) {
    frame_loop loop = new_frame_loop();
    load_frame(&loop, 1);
    queue_frame(&loop);
    check_frame(&loop, 1);
    FOR_LENGTHS(n, FRAME_CAPACITY) {
        kg_stats before = stats();
        load_frame(&loop, n);
        queue_frame(&loop);
        CHECK(stats().waits == before.waits && stats().allocations == before.allocations);
        check_frame(&loop, n);
    }
}

static void a_captured_frame_follows_its_count(void) {
    frame_loop loop = new_frame_loop();
    load_frame(&loop, 1);
    CHECK_OK(kg_set_length(loop.on_device, 0, test_stream));
    test_begin_capture();
    queue_frame(&loop);
    test_end_capture();
    FOR_EACH(int64_t, n, FRAME_CAPACITY, 0, 1027, 3) {
        load_frame(&loop, n);
        test_replay();
        check_frame(&loop, n);
    }
}

static void strided_pinned_views_need_no_wait(void) {
    kg_array *pinned = new_pinned(KG_I32, KG_SHAPE(3, 2)), column = kg_select(pinned, 1, 1);
    kg_array *a = counting_array(REVERSED, 3, 1), *back = counting_array(DENSE, 3, 0);
    memset(pinned->data, 0, 6 * sizeof(int32_t));
    uint64_t waits = stats().waits;
    CHECK_OK(kg_copy(a, &column, test_stream));
    CHECK_OK(kg_copy(&column, back, test_stream));
    CHECK_EQ(stats().waits, waits);
    CHECK_LIST(back, 1, 2, 3);
    CHECK_LIST(pinned, 0, 1, 0, 2, 0, 3);
}

static void reading_a_pinned_array_awaits_its_copy(void) {
    kg_array *pinned = new_pinned(KG_I32, KG_SHAPE(9)), first = kg_select(pinned, 0, 0), *host = test_empty();
    int32_t value = 0;
    CHECK_OK(kg_copy(counting_array(DENSE, 9, 10), pinned, test_stream));
    CHECK(!kg_item(&first, KG_I32, &value, test_stream) && value == 10);
    CHECK_OK(kg_copy(counting_array(DENSE, 9, 20), pinned, test_stream));
    CHECK(!kg_to(pinned, KG_CPU, host, test_stream) && *(int32_t *)host->data == 20);
    CHECK_OK(kg_copy(test_counted(counting_array(DENSE, 9, 30), 4), pinned, test_stream));
    CHECK_EQ(length_of(pinned), 4);

    uint64_t waits = stats().waits;
    CHECK(length_of(pinned) == 4 && stats().waits == waits);
}

static void a_pinned_array_stays_pinned_as_it_grows(void) {
    kg_array *pinned = new_pinned(KG_I32, KG_SHAPE(2)), *a = counting_array(DENSE, 3000, 0);
    CHECK_OK(kg_to(a, KG_CPU, pinned, test_stream));
    uint64_t waits = stats().waits;
    CHECK_OK(kg_copy(pinned, a, test_stream));
    CHECK_EQ(stats().waits, waits);
    CHECK_BYTES(a, counting(3000, 0), 3000);
}

static void refusals_leave_a_capture_valid(void) {
    need_gpu();
    frame_loop loop = new_frame_loop();
    kg_array *a = counting_array(DENSE, 1, 5), *b = counting_array(DENSE, 1, 0), *fresh = test_empty();
    kg_array *counted = test_counted(counting_array(DENSE, 1, 0), 1),
             *host = new_array(KG_I32, KG_CPU, KG_SHAPE(1));
    load_frame(&loop, 1);
    int64_t length = 0;
    void *block = NULL;

    test_begin_capture();
    const kg_status refused[] = {kg_new(KG_I32, test_device, KG_SHAPE(1), fresh, test_stream),
                                 kg_similar(a, fresh, test_stream),
                                 kg_to(a, test_device, fresh, test_stream),
                                 kg_to(a, KG_CPU, fresh, test_stream),
                                 kg_to(counted, test_device, b, test_stream),
                                 kg_copy(a, host, test_stream),
                                 kg_copy(host, a, test_stream),
                                 kg_copy(loop.in, loop.on_device, test_stream),
                                 kg_set_length(loop.on_device, 1, test_stream),
                                 kg_length(counted, &length, test_stream),
                                 kg_item(a, KG_I32, &length, test_stream),
                                 kg_print(stdout, a, test_stream),
                                 kg_alloc(test_device, 1, &block, test_stream),
                                 kg_sync(test_stream),
                                 kg_stream_free(test_stream)};
    CHECK_OK(kg_copy(a, b, test_stream));
    test_end_capture();
    for (int i = 0; i < COUNT_OF(refused); i++) {
        test_context("call %d", i);
        CHECK_EQ(refused[i], KG_ERR_CAPTURE);
    }
    CHECK(!fresh->data && !loop.on_device->count && !block);
    test_replay();
    CHECK_LIST(b, 5);
}

static void kg_to_cuts_an_array_where_it_lies(void) {
    kg_array *a = test_empty();
    CHECK_OK(kg_to(counting_array(DENSE, 6, 0), test_device, a, test_stream));
    CHECK_OK(kg_set_length(a, 3, test_stream));
    CHECK_OK(kg_to(a, test_device, a, test_stream));
    CHECK(!a->count && a->shape[0] == 3);
    CHECK_LIST(a, 0, 1, 2);
}

static void a_cut_array_keeps_memory_in_proportion(void) {
    FOR_EACH(bool, pinned, false, true) FOR_EACH(int64_t, rows, 0, 3) {
        kg_device device = pinned ? KG_CPU : test_device;
        kg_array *source = test_upload(KG_I32, DENSE, counting(20000, 0), KG_SHAPE(10000, 2));
        size_t before = kg_get_stats(device).in_use;
        kg_array *a =
            pinned ? new_pinned(KG_I32, KG_SHAPE(10000, 2)) : new_array(KG_I32, device, KG_SHAPE(10000, 2));
        CHECK(!kg_set_length(a, rows, test_stream) && !kg_copy(source, a, test_stream) &&
              !kg_sync(test_stream));
        CHECK(!kg_set_length(a, rows, test_stream) && !kg_to(a, device, a, test_stream));
        CHECK_EQ(kg_get_stats(device).in_use - before, rows * 8);
        CHECK_SHAPE(a, rows, 2);
        CHECK_BYTES(a, counting(rows * 2, 0), rows * 2);
    }
}

static void a_cut_needs_no_memory(void) {
    kg_array *a = test_empty();
    CHECK(!kg_to(counting_array(DENSE, 10000, 0), test_device, a, test_stream) &&
          !kg_set_length(a, 2, test_stream));
    CHECK_OK(kg_pool_limit(test_device, stats().in_use));
    kg_status status = kg_to(a, test_device, a, test_stream);
    CHECK(!kg_pool_limit(test_device, 0) && status == KG_OK && !a->count);
    CHECK_LIST(a, 0, 1);
}

TEST_MAIN(TEST(a_cut_array_keeps_memory_in_proportion), TEST(a_cut_needs_no_memory),
          TEST(setting_and_reading_a_length), TEST(kg_to_cuts_an_array_where_it_lies),
          TEST(a_count_is_clamped_to_its_capacity), TEST(a_copy_stops_at_the_count), TEST(who_gets_a_count),
          TEST(a_counted_copy_may_overlap), TEST(frames_need_no_wait_and_no_memory),
          TEST(a_captured_frame_follows_its_count), TEST(strided_pinned_views_need_no_wait),
          TEST(reading_a_pinned_array_awaits_its_copy), TEST(a_pinned_array_stays_pinned_as_it_grows),
          TEST(refusals_leave_a_capture_valid))
