/* The names and promotion rules of element types, and the registry of the loaded modules' structs. */
#include "runtime/core/dtype.h"
#include <pthread.h>

static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static kg_record_def *records;

/* The lock is held across a fork, since the child could never take it if another thread held it then. */
static void hold_records(void) { pthread_mutex_lock(&records_lock); }
static void free_records(void) { pthread_mutex_unlock(&records_lock); }
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(hold_records, free_records, free_records);
}

void kg_register_record(kg_record_def *record) {
    pthread_mutex_lock(&records_lock);
    record->next = records;
    records = record;
    pthread_mutex_unlock(&records_lock);
}

void kg_unregister_record(kg_record_def *record) {
    pthread_mutex_lock(&records_lock);
    kg_record_def **link = &records;
    while (*link && *link != record) link = &(*link)->next;
    if (*link) *link = record->next;
    pthread_mutex_unlock(&records_lock);
}

const kg_record_def *kg_find_record(kg_dtype dtype) {
    pthread_mutex_lock(&records_lock);
    const kg_record_def *record = records;
    while (record && record->dtype != dtype) record = record->next;
    pthread_mutex_unlock(&records_lock);
    return record;
}

size_t kg_dtype_size(kg_dtype dtype) { return kg_element_size(dtype); }

const char *kg_dtype_name(kg_dtype dtype) {
    static const char *const names[] = {"bool", "i8",  "i16",  "i32", "i64", "u8",  "u16", "u32",
                                        "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
    if (dtype >= KG_BOOL && dtype <= KG_C128) return names[dtype - KG_BOOL];
    if (!kg_is_record(dtype)) return dtype == KG_NONE ? "none" : "unknown";
    const kg_record_def *record = kg_find_record(dtype);
    return record ? record->name : "struct";
}

kg_dtype kg_common_dtype(kg_dtype a, kg_dtype b) {
    if (!kg_element_size(a) || !kg_element_size(b)) return KG_NONE;
    if (a == b) return a;
    if (kg_is_record(a) || kg_is_record(b)) return KG_NONE;

    /* The constants are ordered by kind, and within a kind by width, so the larger one usually wins. */
    kg_dtype low = a < b ? a : b, high = a < b ? b : a;
    if (low == KG_F64 && high == KG_C64) return KG_C128;
    if (low == KG_F16 && high == KG_BF16) return KG_F32;
    if (kg_is_signed(low) && kg_is_unsigned(high)) {
        if (high == KG_U64) return KG_NONE;
        kg_dtype twice_as_wide = KG_I16 + (high - KG_U8);
        return low > twice_as_wide ? low : twice_as_wide;
    }
    return high;
}

kg_scalar kg_int(int64_t value) { return (kg_scalar){KG_I64, {.i = value}}; }
kg_scalar kg_uint(uint64_t value) { return (kg_scalar){KG_U64, {.u = value}}; }
kg_scalar kg_real(double value) { return (kg_scalar){KG_F64, {.f = value}}; }
kg_scalar kg_complex(double re, double im) { return (kg_scalar){KG_C128, {.c = {re, im}}}; }
