/* Element types, scalars and error messages. */
#include "common.h"
#include <kgen/kernel/embed.h>
#include <kgen/kernel/record.h>
#include <pthread.h>

static const struct {
    kg_dtype dtype;
    const char *name;
    size_t size;
} types[] = {{KG_BOOL, "bool", sizeof(bool)},
             {KG_I8, "i8", 1},
             {KG_I16, "i16", 2},
             {KG_I32, "i32", 4},
             {KG_I64, "i64", 8},
             {KG_U8, "u8", 1},
             {KG_U16, "u16", 2},
             {KG_U32, "u32", 4},
             {KG_U64, "u64", 8},
             {KG_F16, "f16", sizeof(kg_f16)},
             {KG_BF16, "bf16", sizeof(kg_bf16)},
             {KG_F32, "f32", 4},
             {KG_F64, "f64", 8},
             {KG_C64, "c64", sizeof(kg_c64)},
             {KG_C128, "c128", sizeof(kg_c128)}};

static void names_and_sizes(void) {
    for (int i = 0; i < COUNT_OF(types); i++) {
        CHECK(strcmp(kg_dtype_name(types[i].dtype), types[i].name) == 0);
        CHECK_EQ(kg_dtype_size(types[i].dtype), types[i].size);
    }
    FOR_EACH(kg_dtype, bad, KG_NONE, 1, KG_BOOL - 1, KG_C128 + 1) {
        CHECK_EQ(kg_dtype_size(bad), 0);
        CHECK(kg_dtype_name(bad) != NULL);
        CHECK_EQ(kg_common_dtype(bad, KG_F32), KG_NONE);
    }
}

static void a_struct_is_known_while_its_module_is_loaded(void) {
    kg_record_def record = {.name = "Point", .dtype = KG_RECORD_BIT | UINT64_C(77) << 28 | 2 << 24 | 12};
    kg_register_record(&record);
    bool named = strcmp(kg_dtype_name(record.dtype), "Point") == 0;
    kg_unregister_record(&record);
    CHECK(named && strcmp(kg_dtype_name(record.dtype), "struct") == 0);
    CHECK_EQ(kg_dtype_size(record.dtype), 12);
    CHECK(kg_common_dtype(record.dtype, record.dtype) == record.dtype);
    CHECK_EQ(kg_common_dtype(record.dtype, KG_F32), KG_NONE);
}

static void common_types(void) {
    static const kg_dtype cases[][3] = {
        {KG_BOOL, KG_I8, KG_I8},  {KG_I8, KG_I64, KG_I64},   {KG_U8, KG_U32, KG_U32},
        {KG_I8, KG_U8, KG_I16},   {KG_I8, KG_U16, KG_I32},   {KG_I32, KG_U8, KG_I32},
        {KG_I32, KG_U32, KG_I64}, {KG_I64, KG_U32, KG_I64},  {KG_I8, KG_U64, KG_NONE},
        {KG_I64, KG_F32, KG_F32}, {KG_U64, KG_F64, KG_F64},  {KG_F16, KG_BF16, KG_F32},
        {KG_F16, KG_F64, KG_F64}, {KG_F32, KG_C64, KG_C64},  {KG_F64, KG_C64, KG_C128},
        {KG_I64, KG_C64, KG_C64}, {KG_C64, KG_C128, KG_C128}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s and %s", kg_dtype_name(cases[i][0]), kg_dtype_name(cases[i][1]));
        CHECK_EQ(kg_common_dtype(cases[i][0], cases[i][1]), cases[i][2]);
        CHECK_EQ(kg_common_dtype(cases[i][1], cases[i][0]), cases[i][2]);
    }
}

static void scalars_keep_every_bit(void) {
    CHECK(kg_int(INT64_MIN).dtype == KG_I64 && kg_int(INT64_MIN).as.i == INT64_MIN);
    CHECK(kg_uint(UINT64_MAX).dtype == KG_U64 && kg_uint(UINT64_MAX).as.u == UINT64_MAX);
    CHECK(kg_real(0.1).dtype == KG_F64 && kg_real(0.1).as.f == 0.1);
    kg_scalar z = kg_complex(1, -2);
    CHECK(z.dtype == KG_C128 && z.as.c.re == 1 && z.as.c.im == -2);
}

static void statuses_have_names(void) {
    CHECK(strcmp(kg_status_name(KG_OK), "KG_OK") == 0);
    CHECK(strcmp(kg_status_name(KG_ERR_OVERLAP), "KG_ERR_OVERLAP") == 0);
    CHECK(strcmp(kg_status_name(KG_ERR_CUDA), "KG_ERR_CUDA") == 0);
    CHECK(strcmp(kg_status_name(KG_ERR_CUDA + 1), "not a status") == 0);
}

static void *fail_elsewhere(void *as_expected) {
    bool began_empty = kg_error()[0] == '\0';
    *(bool *)as_expected = began_empty && kg_stream_new(KG_CPU, NULL) && strstr(kg_error(), "kg_stream_new");
    return NULL;
}

static void a_message_belongs_to_its_thread_and_outlasts_success(void) {
    CHECK_STATUS(kg_alloc(KG_CPU, 1, NULL, NULL), KG_ERR_ARGUMENT);
    pthread_t thread;
    bool as_expected = false;
    CHECK(!pthread_create(&thread, NULL, fail_elsewhere, &as_expected) && !pthread_join(thread, NULL));
    new_array(KG_F32, KG_CPU, KG_SHAPE(3));
    CHECK(as_expected && strcmp(kg_error(), "kg_alloc: out is NULL") == 0);
}

/* These lie just past the midpoint of two bf16 values, and rounding to f64 first would put them exactly on
 * it. */
static void a_long_integer_is_rounded_to_bf16_once(void) {
    for (int64_t sign = -1; sign <= 1; sign += 2) {
        kg_scalar number = kg_int(sign * ((INT64_C(1) << 60) + (INT64_C(1) << 52) + 1));
        kg_bf16 stored;
        CHECK(kg_store_scalar(&number, KG_BF16, &stored));
        CHECK_EQ(stored.bits, (sign < 0) << 15 | (127 + 60) << 7 | 1);
    }
}

TEST_MAIN(TEST(a_long_integer_is_rounded_to_bf16_once), TEST(names_and_sizes),
          TEST(a_struct_is_known_while_its_module_is_loaded), TEST(common_types),
          TEST(scalars_keep_every_bit), TEST(statuses_have_names),
          TEST(a_message_belongs_to_its_thread_and_outlasts_success))
