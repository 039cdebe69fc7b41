/* Arrays of any layout. Strides are followed here, on the host, and only flat bytes cross to the device, so
 * that a fault in the runtime's strided copies cannot hide one in an op. */
#include "internal.h"

#include <string.h>

enum { MARGIN = 256, FILLER = 0xA5 };

typedef struct held_array {
    kg_array array;   /* what the case sees */
    kg_array storage; /* the bytes under it and around it, unless an op allocated it */
    kg_array placed;  /* the view as it was made */
    struct held_array *next;
} held_array;

static held_array *held;

const char *test_layout_name(test_layout layout) {
    static const char *const names[] = {"dense", "unaligned", "padded", "strided", "reversed", "transposed"};
    return names[layout];
}

kg_array *test_empty(void) {
    held_array *fresh = test_alloc(1, sizeof *fresh);
    fresh->next = held;
    held = fresh;
    return &fresh->array;
}

/* The bytes that a view reaches, from its data pointer. */
typedef struct byte_span {
    int64_t begin, size;
} byte_span;

static byte_span span_of(const kg_array *a) {
    int64_t element = (int64_t)kg_dtype_size(a->dtype);
    byte_span span = {0, element};
    for (int axis = 0; axis < a->ndim; axis++) {
        if (a->shape[axis] == 0) return (byte_span){0, 0};
        int64_t reach = (a->shape[axis] - 1) * a->strides[axis] * element;
        span.begin += reach < 0 ? reach : 0;
        span.size += reach < 0 ? -reach : reach;
    }
    return span;
}

typedef enum direction { PLACE, COLLECT, ERASE } direction;

/* Moves the first `count` elements between row-major order and a host image of the view. */
static void move_elements(const kg_array *a, char *image, char *elements, int64_t count, direction way) {
    int64_t size = (int64_t)kg_dtype_size(a->dtype), index[KG_MAX_DIMS] = {0}, offset = 0;
    for (int64_t i = 0; i < count; i++) {
        if (way == PLACE) memcpy(image + offset * size, elements + i * size, size);
        if (way == COLLECT) memcpy(elements + i * size, image + offset * size, size);
        if (way == ERASE) memset(image + offset * size, FILLER, size);
        for (int axis = a->ndim - 1; axis >= 0; axis--) {
            offset += a->strides[axis];
            if (++index[axis] < a->shape[axis]) break;
            offset -= a->shape[axis] * a->strides[axis];
            index[axis] = 0;
        }
    }
}

static kg_status copy_bytes(void *to, kg_device to_device, const void *from, kg_device from_device,
                            int64_t size) {
    if (size == 0) return KG_OK;
    kg_array source = kg_wrap(from, KG_U8, from_device, KG_SHAPE(size), NULL);
    kg_array target = kg_wrap(to, KG_U8, to_device, KG_SHAPE(size), NULL);
    return kg_to(&source, to_device, &target, test_stream);
}

static char *image_of(const kg_array *a, byte_span span) {
    char *image = test_alloc(span.size, 1);
    if (span.size) CHECK_OK(copy_bytes(image, KG_CPU, (char *)a->data + span.begin, a->device, span.size));
    return image;
}

static void set_strides(kg_array *a, test_layout layout) {
    int64_t stride = layout == STRIDED ? 2 : 1;
    for (int k = 0; k < a->ndim; k++) {
        int axis = layout == TRANSPOSED ? k : a->ndim - 1 - k;
        a->strides[axis] = layout == REVERSED ? -stride : stride;
        stride *= (a->shape[axis] ? a->shape[axis] : 1) + (layout == PADDED && k == 0 ? 3 : 0);
    }
}

kg_array *test_upload(kg_dtype dtype, test_layout layout, const void *elements, int ndim,
                      const int64_t *shape) {
    kg_array *a = test_empty();
    *a = (kg_array){.dtype = dtype, .device = test_device, .ndim = ndim};
    for (int axis = 0; axis < ndim; axis++) a->shape[axis] = shape[axis];
    set_strides(a, layout);

    byte_span span = span_of(a);
    int64_t before = MARGIN + (layout == UNALIGNED ? (int64_t)kg_dtype_size(dtype) : 0);
    int64_t size = before + span.size + MARGIN;
    char *image = memset(test_alloc(size, 1), FILLER, size);
    if (elements) move_elements(a, image + before - span.begin, (char *)elements, kg_size(a), PLACE);

    CHECK_OK(kg_new(KG_U8, test_device, KG_SHAPE(size), &held->storage, test_stream));
    CHECK_OK(copy_bytes(held->storage.data, test_device, image, KG_CPU, size));
    a->data = (char *)held->storage.data + before - span.begin;
    held->placed = *a;
    return a;
}

kg_array *test_array(kg_dtype dtype, test_layout layout, const real *values, int ndim, const int64_t *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < ndim; axis++) count *= shape[axis];
    return test_upload(dtype, layout, values ? test_encode(dtype, values, count) : NULL, ndim, shape);
}

kg_array *test_counted(kg_array *a, int64_t count) {
    a->count = test_upload(KG_I64, DENSE, &count, 0, NULL)->data;
    return a;
}

void test_overwrite(const kg_array *a, const void *elements) {
    byte_span span = span_of(a);
    char *image = image_of(a, span);
    move_elements(a, image - span.begin, (char *)elements, kg_size(a), PLACE);
    CHECK_OK(copy_bytes((char *)a->data + span.begin, a->device, image, KG_CPU, span.size));
}

int64_t test_size(const kg_array *a) {
    CHECK(a->dtype != KG_NONE);
    if (!a->count || kg_size(a) == 0) return kg_size(a);
    int64_t length = 0;
    CHECK_OK(copy_bytes(&length, KG_CPU, a->count, a->device, sizeof length));
    CHECK(length >= 0 && length <= a->shape[0]);
    return kg_size(a) / a->shape[0] * length;
}

void *test_download(const kg_array *a) {
    int64_t count = test_size(a);
    byte_span span = span_of(a);
    char *elements = test_alloc(count, kg_dtype_size(a->dtype));
    move_elements(a, image_of(a, span) - span.begin, elements, count, COLLECT);
    return elements;
}

real *test_read(const kg_array *a) { return test_decode(a->dtype, test_download(a), test_size(a)); }

void test_hold_up(kg_stream stream) {
    if (test_small) return; /* the simulated device runs nothing until it must */
    kg_array *from = test_empty(), *to = test_empty();
    CHECK_OK(kg_new(KG_U8, test_device, KG_SHAPE(128 << 20), from, test_stream));
    CHECK_OK(kg_similar(from, to, test_stream));
    CHECK_OK(kg_stream_after(stream, test_stream));
    for (int turn = 0; turn < 100; turn++) CHECK_OK(kg_copy(from, to, stream));
}

static bool surroundings_are_intact(const held_array *h) {
    int64_t size = h->storage.shape[0];
    char *image = test_alloc(size, 1);
    if (copy_bytes(image, KG_CPU, h->storage.data, h->storage.device, size) != KG_OK) return false;
    ptrdiff_t start = (char *)h->placed.data - (char *)h->storage.data;
    move_elements(&h->placed, image + start, NULL, kg_size(&h->placed), ERASE);
    return image[0] == (char)FILLER && memcmp(image, image + 1, size - 1) == 0;
}

bool test_release_arrays(void) {
    bool intact = true;
    for (; held; held = held->next) {
        if (held->placed.data) intact &= surroundings_are_intact(held);
        kg_free(&held->storage, test_stream);
        kg_free(&held->array, test_stream);
    }
    return intact;
}
