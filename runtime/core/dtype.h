/* Element types. */
#ifndef KGEN_CORE_DTYPE_H
#define KGEN_CORE_DTYPE_H
#include <kgen/kernel/record.h>

static inline bool kg_is_record(kg_dtype dtype) { return (dtype & KG_RECORD_BIT) != 0; }
static inline bool kg_is_signed(kg_dtype dtype) { return dtype >= KG_I8 && dtype <= KG_I64; }
static inline bool kg_is_unsigned(kg_dtype dtype) { return dtype >= KG_U8 && dtype <= KG_U64; }
static inline bool kg_is_float(kg_dtype dtype) { return dtype >= KG_F16 && dtype <= KG_F64; }
static inline bool kg_is_complex(kg_dtype dtype) { return dtype == KG_C64 || dtype == KG_C128; }

/* kg_dtype_size, inline. */
static inline size_t kg_element_size(kg_dtype dtype) {
    static const uint8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
    if (dtype - KG_BOOL < sizeof sizes) return sizes[dtype - KG_BOOL];
    return kg_is_record(dtype) ? dtype & 0xFFFFFF : 0;
}

/* The alignment of its C type. */
static inline size_t kg_element_alignment(kg_dtype dtype) {
    static const uint8_t alignments[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 4, 8};
    if (dtype - KG_BOOL < sizeof alignments) return alignments[dtype - KG_BOOL];
    return kg_is_record(dtype) ? (size_t)1 << (dtype >> 24 & 15) : 0;
}

/* Returns the struct's description, or NULL if no loaded module defines it. */
const kg_record_def *kg_find_record(kg_dtype dtype);

#endif
