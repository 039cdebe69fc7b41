/* Wrappers, typed functions, structs, views, counts and errors, as a program written for kgen 0.1 uses them.
 */
#include "example.h"
#include "vec.kg.h"

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : (fputs("not so: " #condition "\n", stderr), exit(EXIT_FAILURE)))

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
    kg_device device = announce_device();
    kg_stream stream;
    must(kg_stream_new(device, &stream));
    wrappers(device, stream);
    typed_functions();
    must(kg_sync(stream));
    must(kg_stream_free(stream));
    REQUIRE(kg_get_stats(device).in_use == 0);
    return 0;
}
