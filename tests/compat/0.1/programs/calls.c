/* The calls that the manual of kgen 0.1 showed. */
#include "vec.kg.h"

#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : (fputs("not so: " #condition "\n", stderr), exit(EXIT_FAILURE)))

static void must(kg_status status) {
    if (status == KG_OK) return;
    fprintf(stderr, "%s: %s\n", kg_status_name(status), kg_error());
    exit(EXIT_FAILURE);
}

static const float numbers[] = {1, 2, 3, 4, 5, 6};

static bool holds(const kg_array *array, int64_t count, const float *wanted, kg_stream stream) {
    kg_array host = {0};
    must(kg_to(array, KG_CPU, &host, stream));
    bool same = host.dtype == KG_F32 && kg_size(&host) == count;
    for (int64_t i = 0; same && i < count; i++) same = ((float *)host.data)[i] == wanted[i];
    must(kg_free(&host, stream));
    return same;
}

static void wrappers(kg_device device, kg_stream stream) {
    kg_array host = kg_wrap(numbers, KG_F32, KG_CPU, KG_SHAPE(2, 3), NULL), x = {0}, z = {0}, sums = {0},
             kept = {0};
    must(kg_to(&host, device, &x, stream));
    kg_array row = kg_select(&x, 0, 1), columns = kg_transpose(&x, 0, 1), flat = kg_reshape(&x, KG_SHAPE(6));

    must(vec_axpy(10, &x, &row, &z, stream));
    REQUIRE(z.device == device && holds(&z, 6, (float[]){14, 25, 36, 44, 55, 66}, stream));
    must(vec_total(&columns, &sums, stream));
    REQUIRE(holds(&sums, 3, (float[]){5, 7, 9}, stream));
    must(vec_within(&flat, (vec_Range){.low = 2, .high = 5}, &kept, stream));
    REQUIRE(kept.shape[0] == 6 && kept.count && holds(&kept, 3, (float[]){2, 3, 4}, stream));

    REQUIRE(vec_axpy(1, &x, &columns, &z, stream) == KG_ERR_SHAPE && strstr(kg_error(), "vec_axpy"));
    REQUIRE(vec_exp(NULL, &z, stream) == KG_ERR_ARGUMENT);
    kg_array *owned[] = {&x, &z, &sums, &kept};
    for (int i = 0; i < 4; i++) must(kg_free(owned[i], stream));
}

static void frame_loop(kg_device device, kg_stream stream) {
    kg_array pinned = {0}, x = {0}, kept = {0}, sum = {0};
    must(kg_new_pinned(KG_F32, KG_SHAPE(6), &pinned));
    must(kg_new(KG_F32, device, KG_SHAPE(6), &x, stream));
    memcpy(pinned.data, numbers, sizeof numbers);
    for (int64_t used = 6; used > 3; used--) {
        int64_t length = 0;
        float total = 0;
        must(kg_set_length(&pinned, used, stream));
        must(kg_copy(&pinned, &x, stream));
        must(vec_within(&x, (vec_Range){2, 9}, &kept, stream));
        must(vec_total(&kept, &sum, stream));
        must(kg_length(&kept, &length, stream));
        must(kg_item(&sum, KG_F32, &total, stream));
        REQUIRE(length == used - 1 && 2 * total == (float)(used * (used + 1) - 2));
    }
    kg_array *owned[] = {&pinned, &x, &kept, &sum};
    for (int i = 0; i < 4; i++) must(kg_free(owned[i], stream));
}

static void pool(kg_device device, kg_stream stream) {
    void *block = NULL;
    must(kg_pool_limit(device, 1 << 20));
    REQUIRE(kg_alloc(device, 2 << 20, &block, stream) == KG_ERR_MEMORY);
    must(kg_pool_limit(device, 0));
    must(kg_alloc(device, 2 << 20, &block, stream));
    REQUIRE((uintptr_t)block % 256 == 0 && kg_get_stats(device).in_use >= 2 << 20);
    must(kg_dealloc(device, block, 2 << 20, stream));
    must(kg_pool_release(device));
}

static void typed_functions(void) {
    float out[6];
    int64_t count = 0;
    must(vec_total_f32_cpu(numbers, out, 2, 3));
    REQUIRE(out[0] == 6 && out[1] == 15);
    must(vec_within_cpu(numbers, (vec_Range){5, 9}, out, 6, &count));
    REQUIRE(count == 2 && out[0] == 5 && out[1] == 6);
    REQUIRE(kg_dtype_size(vec_Range_dtype) == 8 && strcmp(kg_dtype_name(vec_Range_dtype), "Range") == 0);
}

int main(void) {
    kg_device device = kg_default_device();
    printf("Running on the %s.\n", device == KG_CPU ? "CPU" : "GPU");
    kg_stream stream;
    must(kg_stream_new(device, &stream));
    wrappers(device, stream);
    frame_loop(device, stream);
    pool(device, stream);
    typed_functions();
    must(kg_sync(stream));
    must(kg_stream_free(stream));
    REQUIRE(kg_get_stats(device).in_use == 0);
    return 0;
}
