/* Each allocation and CUDA call fails in turn, under each function of kgen.h that makes any. */
#include "sweep.h"

#include <string.h>
#if __has_include(<dlpack/dlpack.h>)
#include <kgen/dlpack.h>
#endif

enum { N = 300 };

/* Where an array lies. */
typedef enum place { ON_HOST, PINNED, ON_GPU, ON_SECOND_GPU } place;
static const char *const place_names[] = {"host", "pinned", "GPU 0", "GPU 1"};

static place last_place(void) {
    return test_device == KG_CPU ? ON_HOST : kg_gpu_count() > 1 ? ON_SECOND_GPU : ON_GPU;
}
#define FOR_PLACES(at) for (place at = ON_HOST; (at) <= last_place(); (at)++)
static kg_device device_of(place at) { return at <= PINNED ? KG_CPU : KG_CUDA((int)at - ON_GPU); }
/* test_stream serves another GPU only for copies to and from its own. */
static kg_stream stream_for(place at) { return at == ON_SECOND_GPU ? NULL : test_stream; }

static int32_t *counting(int32_t first) {
    int32_t *values = test_alloc(N, sizeof *values);
    for (int i = 0; i < N; i++) values[i] = first + i;
    return values;
}

static kg_status make_at(place at, int64_t n, kg_array *out) {
    return at == PINNED ? kg_new_pinned(KG_I32, KG_SHAPE(n), out)
                        : kg_new(KG_I32, device_of(at), KG_SHAPE(n), out, stream_for(at));
}

static kg_array *array_at(place at, int64_t n, int32_t first) {
    kg_array *a = test_empty(), values = kg_wrap(counting(first), KG_I32, KG_CPU, KG_SHAPE(n), NULL);
    CHECK_OK(make_at(at, n, a));
    CHECK_OK(kg_copy(&values, a, stream_for(at)));
    return a;
}

static void sweep_places(void (*scene)(const void *), const char *name) {
    FOR_PLACES(at) sweep(scene, &at, "%s, %s", name, place_names[at]);
}

/* ---- Arrays and blocks. */
static void new_array(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = as_output(test_empty());
    ATTEMPT(make_at(at, 100 * N, a));
    CHECK(a->data && a->device == device_of(at) && kg_size(a) == 100 * N);
}

static void similar_array(const void *subject) {
    place at = *(const place *)subject;
    kg_array *like = as_input(array_at(at, N, 0)), *a = as_output(test_empty());
    ATTEMPT(kg_similar(like, a, stream_for(at)));
    CHECK(a->data && a->data != like->data && kg_size(a) == N);
}

static void free_array(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = array_at(at, N, 0);
    CHECK_OK(kg_set_length(a, 5, stream_for(at)));
    as_input(a);
    ATTEMPT(kg_free(a, stream_for(at)));
    CHECK(!a->data && !a->owner);
}

static void take_block(const void *subject) {
    place at = *(const place *)subject;
    void *block = NULL;
    as_result(&block, sizeof block);
    ATTEMPT(kg_alloc(device_of(at), N, &block, stream_for(at)));
    CHECK(block != NULL);
    CHECK_OK(kg_dealloc(device_of(at), block, N, stream_for(at)));
}

static void give_block(const void *subject) {
    place at = *(const place *)subject;
    enum { UNCACHED = 5 << 20 };
    void *block = NULL;
    CHECK_OK(kg_alloc(device_of(at), UNCACHED, &block, stream_for(at)));
    ATTEMPT(kg_dealloc(device_of(at), block, UNCACHED, stream_for(at)));
}

static void reserve(const void *subject) {
    ATTEMPT(kg_pool_reserve(device_of(*(const place *)subject), 1 << 20));
}

static void release(const void *subject) {
    place at = *(const place *)subject;
    CHECK_OK(kg_free(array_at(at, N, 0), stream_for(at)));
    ATTEMPT(kg_pool_release(device_of(at)));
}

static void making_and_freeing(void) {
    sweep_places(new_array, "kg_new");
    sweep_places(similar_array, "kg_similar");
    sweep_places(free_array, "kg_free");
    sweep_places(take_block, "kg_alloc");
    sweep_places(give_block, "kg_dealloc");
    sweep_places(reserve, "kg_pool_reserve");
    sweep_places(release, "kg_pool_release");
    print_sweep_totals();
}

/* ---- Copies. */
typedef struct route {
    place from, to;
} route;

static kg_stream stream_along(const route *r) {
    return r->from == ON_GPU || r->to == ON_GPU ? test_stream : stream_for(r->from > r->to ? r->from : r->to);
}

static void check_copy(const route *r, const kg_array *out, int64_t n) {
    CHECK_OK(kg_sync(stream_along(r)));
    if (stream_along(r) != test_stream) wait_for_everything();
    CHECK_EQ(out->device, device_of(r->to));
    CHECK_BYTES(out, counting(0), n);
}

/* The output is too small, or elsewhere, so its block is replaced. */
static void to_a_resized_array(const void *subject) {
    const route *r = subject;
    kg_array *a = as_input(array_at(r->from, N, 0));
    kg_array *out = as_output(array_at(r->to == PINNED ? PINNED : r->from, 3, N));
    ATTEMPT(kg_to(a, device_of(r->to), out, stream_along(r)));
    check_copy(r, out, N);
}

static void to_in_place(const void *subject) {
    const route *r = subject;
    kg_array *a = array_at(r->from, N, 0);
    CHECK_OK(kg_set_length(a, N - 1, stream_for(r->from)));
    as_input(a);
    ATTEMPT(kg_to(a, device_of(r->to), a, stream_along(r)));
    check_copy(r, a, N - 1);
}

static void copy_between_views(const void *subject) {
    const route *r = subject;
    kg_array *out = as_output(array_at(r->to, N, N));
    kg_array from = kg_slice(as_input(array_at(r->from, N, 0)), 0, N - 1, -1, -1),
             to = kg_slice(out, 0, N - 1, -1, -1);
    ATTEMPT(kg_copy(&from, &to, stream_along(r)));
    check_copy(r, out, N);
}

static void copy_a_count(const void *subject) {
    const route *r = subject;
    kg_array *a = array_at(r->from, N, 0), *out = as_output(array_at(r->to, N, N));
    CHECK_OK(kg_set_length(a, N - 1, stream_for(r->from)));
    as_input(a);
    ATTEMPT(kg_copy(a, out, stream_along(r)));
    check_copy(r, out, N - 1);
}

static void copy_onto_itself(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = as_output(array_at(at, N, -1)), from = kg_slice(a, 0, 1, N, 1),
             to = kg_slice(a, 0, 0, N - 1, 1);
    ATTEMPT(kg_copy(&from, &to, stream_for(at)));
    check_copy(&(route){at, at}, &to, N - 1);
}

static void sweep_routes(void (*scene)(const void *), const char *name) {
    FOR_PLACES(from)
    FOR_PLACES(to) sweep(scene, &(route){from, to}, "%s, %s to %s", name, place_names[from], place_names[to]);
}

static void copying(void) {
    sweep_routes(to_a_resized_array, "kg_to");
    sweep_routes(to_in_place, "kg_to in place");
    sweep_routes(copy_between_views, "kg_copy of views");
    sweep_routes(copy_a_count, "kg_copy with a count");
    sweep_places(copy_onto_itself, "kg_copy onto itself");
    print_sweep_totals();
}

/* ---- Reading. */
/* Returns an array whose elements, 0 to 2, and count may still be pending on a GPU's stream. */
static kg_array *arriving(place at) {
    kg_array *a = array_at(at, N, N), *source = array_at(at == PINNED ? ON_GPU : at, N, 0);
    CHECK_OK(kg_set_length(a, N, stream_for(at)));
    CHECK_OK(kg_set_length(source, 3, stream_for(at)));
    CHECK_OK(kg_copy(source, a, stream_for(at)));
    return a;
}

static void read_item(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = arriving(at), second = kg_wrap((int32_t *)a->data + 1, KG_I32, a->device, 0, NULL, NULL);
    int32_t value = -1;
    as_result(&value, sizeof value);
    ATTEMPT(kg_item(&second, KG_I32, &value, stream_for(at)));
    CHECK_EQ(value, 1);
}

static void read_length(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = arriving(at);
    int64_t length = -1;
    as_result(&length, sizeof length);
    ATTEMPT(kg_length(a, &length, stream_for(at)));
    CHECK_EQ(length, 3);
}

static void print(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = arriving(at);
    char text[32] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    CHECK(file != NULL);
    ATTEMPT(kg_print(file, a, stream_for(at)));
    fclose(file);
    CHECK(strcmp(text, "[0, 1, 2]\n") == 0);
}

static void set_length(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = as_input(array_at(at, N, 0));
    ATTEMPT(kg_set_length(a, 2, stream_for(at)));
    check_copy(&(route){at, at}, a, 2);
}

#ifdef KGEN_DLPACK_H
static void give_to_dlpack(const void *subject) {
    place at = *(const place *)subject;
    kg_array *a = as_input(arriving(at));
    DLManagedTensor *tensor = NULL;
    as_result(&tensor, sizeof(DLManagedTensor *));
    ATTEMPT(kg_to_dlpack(a, &tensor, stream_for(at)));
    CHECK(tensor && !a->data && tensor->dl_tensor.shape && tensor->dl_tensor.shape[0] == 3);
    tensor->deleter(tensor);
}
#endif

static void reading_and_lengths(void) {
#ifdef KGEN_DLPACK_H
    sweep_places(give_to_dlpack, "kg_to_dlpack");
#endif
    sweep_places(read_item, "kg_item");
    sweep_places(read_length, "kg_length");
    sweep_places(print, "kg_print");
    sweep_places(set_length, "kg_set_length");
    print_sweep_totals();
}

/* ---- Streams. */
static void new_stream(const void *subject) {
    kg_stream stream = NULL;
    as_result(&stream, sizeof(kg_stream));
    ATTEMPT(kg_stream_new(*(const kg_device *)subject, &stream));
    CHECK(stream && kg_stream_free(stream) == KG_OK);
}

static void free_stream(const void *subject) {
    kg_device device = *(const kg_device *)subject;
    kg_stream stream = NULL;
    void *cached = NULL;
    CHECK(!kg_stream_new(device, &stream) && !kg_alloc(device, N, &cached, stream) &&
          !kg_dealloc(device, cached, N, stream));
    ATTEMPT(kg_stream_free(stream));
}

static void order_streams(const void *subject) {
    kg_stream later = NULL;
    CHECK_OK(kg_stream_new(*(const kg_device *)subject, &later));
    const kg_array *a = arriving(PINNED);
    ATTEMPT(kg_stream_after(later, test_stream));
    CHECK(!kg_sync(later) && *a->count == 3 && !kg_stream_free(later));
}

static void wait_for_stream(const void *subject) {
    (void)subject;
    const kg_array *a = arriving(PINNED);
    ATTEMPT(kg_sync(test_stream));
    CHECK_EQ(*a->count, 3);
}

/* Whatever fails, the block must not be handed out while the copy has yet to read it. */
static void free_a_busy_pinned_array(const void *subject) {
    (void)subject;
    kg_array *out = array_at(ON_GPU, N, N), *a = array_at(PINNED, N, 0), *heir = test_empty();
    CHECK_OK(kg_copy(a, out, test_stream));
    ATTEMPT(kg_free(a, test_stream));
    CHECK_OK(make_at(PINNED, N, heir));
    memset(heir->data, 0, N * sizeof(int32_t));
    CHECK_BYTES(out, counting(0), N);
}

static void streams(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has streams");
    for (kg_device device = KG_CUDA(0); device <= device_of(last_place()); device++) {
        sweep(new_stream, &device, "kg_stream_new on device %d", device);
        sweep(free_stream, &device, "kg_stream_free on device %d", device);
        sweep(order_streams, &device, "kg_stream_after on device %d", device);
    }
    sweep(wait_for_stream, NULL, "kg_sync");
    sweep(free_a_busy_pinned_array, NULL, "kg_free of a busy pinned array");
    print_sweep_totals();
}

TEST_MAIN(TEST(making_and_freeing), TEST(copying), TEST(reading_and_lengths), TEST(streams))
