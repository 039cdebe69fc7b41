/* kg_to, kg_copy and kg_item, on arrays with no count. */
#include "common.h"
#include <kgen/kernel/record.h>

static const kg_dtype three_bytes = KG_RECORD_BIT | 3, forty_bytes = KG_RECORD_BIT | 3 << 24 | 40;

static void *random_elements(kg_dtype dtype, int64_t count) {
    uint8_t *bytes = test_alloc(count, kg_dtype_size(dtype));
    for (size_t i = 0; i < (size_t)count * kg_dtype_size(dtype); i++) bytes[i] = (uint8_t)test_random_bits();
    return bytes;
}

static kg_array *place(kg_device device, kg_dtype dtype, test_layout layout, const void *elements,
                       const kg_array *shape) {
    kg_device under_test = test_device;
    test_device = device;
    kg_array *a = test_upload(dtype, layout, elements, shape->ndim, shape->shape);
    test_device = under_test;
    return a;
}

static void check_every_layout(kg_dtype dtype, kg_device from, kg_device to, const kg_array *shape) {
    int64_t size = kg_size(shape);
    FOR_LAYOUTS(in) {
        const void *elements = random_elements(dtype, size);
        kg_array *a = place(from, dtype, in, elements, shape), *fresh = test_empty();
        FOR_LAYOUTS(out) {
            test_context("%d axes, %d elements of %d bytes, %s on %d to %s on %d", shape->ndim, (int)size,
                         (int)kg_dtype_size(dtype), test_layout_name(in), from, test_layout_name(out), to);
            kg_array *target = place(to, dtype, out, NULL, shape);
            CHECK_OK((in + out) % 2 ? kg_copy(a, target, test_stream) : kg_to(a, to, target, test_stream));
            CHECK_BYTES(target, elements, size);
        }
        CHECK_OK(kg_to(a, to, fresh, test_stream));
        CHECK(fresh->device == to && fresh->owner && (!fresh->ndim || fresh->strides[fresh->ndim - 1] == 1));
        CHECK_AXES(fresh, shape->ndim, shape->shape);
        CHECK_BYTES(fresh, elements, size);
        test_release();
    }
}

static void between_any_layouts_and_devices(void) {
    static const kg_array shapes[] = {{.ndim = 0},
                                      {.ndim = 3, .shape = {3, 0, 2}},
                                      {.ndim = 1, .shape = {1031}},
                                      {.ndim = 2, .shape = {33, 20}},
                                      {.ndim = 8, .shape = {2, 1, 3, 2, 1, 2, 2, 3}}};
    FOR_EACH(kg_dtype, dtype, KG_U8, KG_F16, KG_I32, KG_C64, KG_C128, three_bytes, forty_bytes) {
        for (int i = 0; i < COUNT_OF(shapes); i++) {
            kg_array shape = shapes[i];
            shape.dtype = dtype;
            check_every_layout(dtype, test_device, test_device, &shape);
            if (test_device == KG_CPU) continue;
            check_every_layout(dtype, KG_CPU, test_device, &shape);
            check_every_layout(dtype, test_device, KG_CPU, &shape);
        }
    }
}

static void more_than_one_pass_of_the_grid(void) {
    int64_t n = test_small ? 70001 : 3000001;
    kg_array *out = test_upload(KG_I32, STRIDED, NULL, KG_SHAPE(n));
    CHECK_OK(kg_copy(counting_array(REVERSED, n, 0), out, test_stream));
    CHECK_BYTES(out, counting(n, 0), n);
}

static void a_broadcast_is_spelt_out(void) {
    kg_array *row = TEST_LIST(KG_I16, 1, 2, 3), *out = test_empty();
    kg_array twice = kg_wrap(row->data, KG_I16, test_device, KG_SHAPE(2, 3), (int64_t[]){0, 1});
    CHECK_OK(kg_to(&twice, KG_CPU, out, test_stream));
    CHECK_LIST(out, 1, 2, 3, 1, 2, 3);
    CHECK_REFUSED(kg_copy(out, &twice, test_stream), KG_ERR_OVERLAP, "shares memory with itself");
}

static void overlapping_copies_read_first(void) {
    kg_array *a = counting_array(DENSE, 9, 0);
    kg_array square = kg_reshape(a, KG_SHAPE(3, 3)), turned = kg_transpose(&square, 0, 1);
    CHECK_OK(kg_to(&turned, test_device, &square, test_stream));
    CHECK_LIST(a, 0, 3, 6, 1, 4, 7, 2, 5, 8);
    kg_array head = kg_slice(a, 0, 0, 8, 1), tail = kg_slice(a, 0, 1, 9, 1);
    CHECK_OK(kg_copy(&head, &tail, test_stream));
    CHECK_LIST(a, 0, 0, 3, 6, 1, 4, 7, 2, 5);

    uint64_t allocations = stats().allocations;
    CHECK_OK(kg_copy(a, a, test_stream));
    CHECK_EQ(stats().allocations, allocations);
}

static void kg_to_resizes_what_owns_its_memory(void) {
    kg_array *out = new_array(KG_F64, test_device, KG_SHAPE(2, 3));
    void *block = out->data;
    CHECK_OK(kg_to(TEST_LIST(KG_I8, 1, 2), test_device, out, test_stream));
    CHECK(out->data == block && out->dtype == KG_I8);
    CHECK_LIST(out, 1, 2);
    CHECK_OK(kg_to(counting_array(DENSE, 12, 0), test_device, out, test_stream));
    CHECK(out->data == block);
    CHECK_OK(kg_to(counting_array(DENSE, 1000, 0), test_device, out, test_stream));

    /* An array may move in place. */
    FOR_EACH(kg_device, device, KG_CPU, test_device) {
        CHECK_OK(kg_to(out, device, out, test_stream));
        CHECK(out->device == device);
        CHECK_BYTES(out, counting(1000, 0), 1000);
    }
    kg_array part = kg_slice(out, 0, 0, 10, 1);
    CHECK_REFUSED(kg_to(&part, test_device, out, test_stream), KG_ERR_SHAPE,
                  "out has shape (1000), but a has (10)");
}

static void a_refused_copy_changes_nothing(void) {
    kg_array *out = TEST_LIST(KG_I32, 7, 8, 9), before = *out, *two = TEST_LIST(KG_I32, 1, 2);
    CHECK_REFUSED(kg_copy(TEST_LIST(KG_U32, 1, 2, 3), out, test_stream), KG_ERR_TYPE,
                  "kg_copy: out has type i32, but a has u32");
    CHECK_REFUSED(kg_copy(two, out, test_stream), KG_ERR_SHAPE, "out has shape (3), but a has (2)");
    CHECK_STATUS(kg_to(two, test_device, out, test_stream), KG_ERR_SHAPE);
    CHECK_REFUSED(kg_to(out, KG_CUDA(1000), out, test_stream), KG_ERR_NO_GPU, "there is no GPU");
    CHECK_REFUSED(kg_to(out, -1, out, test_stream), KG_ERR_ARGUMENT, "-1 is not a device");
    if (test_device != KG_CPU)
        CHECK_REFUSED(kg_to(out, KG_CPU, out, test_stream), KG_ERR_DEVICE, "a view on GPU 0");
    CHECK_REFUSED(kg_copy(two, test_empty(), test_stream), KG_ERR_ARGUMENT, "out is empty");
    CHECK_REFUSED(kg_to(two, test_device, NULL, test_stream), KG_ERR_ARGUMENT, "out is NULL");
    CHECK_REFUSED(kg_copy(NULL, out, test_stream), KG_ERR_ARGUMENT, "a is NULL");
    CHECK(is_unchanged(out, &before));
    CHECK_LIST(out, 7, 8, 9);

    kg_array *owner = test_empty(), *large = counting_array(DENSE, 1000, 0);
    CHECK_OK(kg_to(two, test_device, owner, test_stream));
    before = *owner;
    CHECK_OK(kg_pool_limit(test_device, stats().in_use));
    kg_status status = kg_to(large, test_device, owner, test_stream);
    CHECK_OK(kg_pool_limit(test_device, 0));
    CHECK(status == KG_ERR_MEMORY && is_unchanged(owner, &before));
    CHECK_LIST(owner, 1, 2);
}

static void only_a_copy_to_or_from_the_host_waits(void) {
    need_gpu();
    kg_array *a = counting_array(STRIDED, 100, 0), *b = test_empty(), *host = test_empty();
    kg_stats before = stats();
    CHECK_OK(kg_to(a, test_device, b, test_stream));
    CHECK_OK(kg_copy(b, a, test_stream));
    CHECK(stats().waits == before.waits && stats().launches == before.launches + 2);
    CHECK_OK(kg_to(a, KG_CPU, host, test_stream));
    CHECK(memcmp(host->data, counting(100, 0), 400) == 0);
    CHECK_OK(kg_copy(host, b, test_stream));
    CHECK_EQ(stats().waits, before.waits + 2);
}

static void single_elements(void) {
    kg_array *a = TEST_LIST(KG_F64, 1.5, 2.5), second = kg_select(a, 0, 1), first = kg_slice(a, 0, 0, 1, 1);
    double value = 0;
    CHECK(!kg_item(&first, KG_F64, &value, test_stream) && value == 1.5);
    CHECK(!kg_item(&second, KG_F64, &value, test_stream) && value == 2.5);
    CHECK_REFUSED(kg_item(&first, KG_F32, &value, test_stream), KG_ERR_TYPE, "a has type f64, but f32");
    CHECK_REFUSED(kg_item(a, KG_F64, &value, test_stream), KG_ERR_SHAPE, "must have one element");
    CHECK_REFUSED(kg_item(&first, KG_F64, NULL, test_stream), KG_ERR_ARGUMENT, "value is NULL");
    CHECK(value == 2.5);
    CHECK(!kg_item(test_counted(a, 1), KG_F64, &value, test_stream) && value == 1.5);
}

static void an_item_has_only_true_bools(void) {
    uint8_t bytes[3] = {0};
    CHECK_OK(kg_item(test_upload(KG_BOOL, DENSE, &(uint8_t){255}, 0, NULL), KG_BOOL, bytes, test_stream));
    CHECK_EQ(bytes[0], 1);

    static const int64_t two = 2;
    static const kg_field_def fields[] = {{"id", KG_U8, 0, 0, NULL}, {"on", KG_BOOL, 1, 1, &two}};
    static kg_record_def record = {"Flags", KG_RECORD_BIT | 3, 2, fields, NULL};
    kg_register_record(&record);
    kg_status status = kg_item(test_upload(record.dtype, DENSE, (uint8_t[]){7, 0, 2}, 0, NULL), record.dtype,
                               bytes, test_stream);
    kg_unregister_record(&record);
    CHECK(status == KG_OK && bytes[0] == 7 && bytes[1] == 0 && bytes[2] == 1);
}

TEST_MAIN(TEST(an_item_has_only_true_bools), TEST(between_any_layouts_and_devices),
          TEST(more_than_one_pass_of_the_grid), TEST(a_broadcast_is_spelt_out),
          TEST(overlapping_copies_read_first), TEST(kg_to_resizes_what_owns_its_memory),
          TEST(a_refused_copy_changes_nothing), TEST(only_a_copy_to_or_from_the_host_waits),
          TEST(single_elements))
