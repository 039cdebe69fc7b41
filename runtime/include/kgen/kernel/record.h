/* Descriptions of structs, which give their dtypes a name and let kg_print show them. */
#ifndef KGEN_KERNEL_RECORD_H
#define KGEN_KERNEL_RECORD_H
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A struct's dtype: bits 0-23 hold its size, 24-27 log2 of its alignment, 28-62 a hash, and bit 63 is set. */
#define KG_RECORD_BIT (UINT64_C(1) << 63)

typedef struct kg_field_def {
    const char *name;
    kg_dtype dtype;
    size_t offset;
    int rank; /* of a fixed array; else 0 */
    const int64_t *shape;
} kg_field_def;

typedef struct kg_record_def {
    const char *name;
    kg_dtype dtype;
    int field_count;
    const kg_field_def *fields;
    struct kg_record_def *next; /* for the runtime's list */
} kg_record_def;

/* The defining module calls these as it is loaded and unloaded. The runtime keeps the pointer in between. */
void kg_register_record(kg_record_def *record);
void kg_unregister_record(kg_record_def *record);

#ifdef __cplusplus
}
#endif
#endif
