/* Elements as long doubles, converted without the code under test, and seeded data. */
#include "internal.h"

#include <math.h>
#include <string.h>

typedef struct number_format {
    int bits;      /* of one part */
    int precision; /* of a float, with the hidden bit; 0 for an integer */
    bool is_signed;
} number_format;

static number_format format_of(kg_dtype dtype) {
    switch (dtype) {
    case KG_F16: return (number_format){16, 11, true};
    case KG_BF16: return (number_format){16, 8, true};
    case KG_F32:
    case KG_C64: return (number_format){32, 24, true};
    case KG_F64:
    case KG_C128: return (number_format){64, 53, true};
    default:
        CHECK(dtype >= KG_BOOL && dtype <= KG_U64);
        return (number_format){8 * (int)kg_dtype_size(dtype), 0, dtype >= KG_I8 && dtype <= KG_I64};
    }
}

static int bias_of(number_format f) { return (1 << (f.bits - f.precision - 1)) - 1; }

int test_parts(kg_dtype dtype) { return dtype == KG_C64 || dtype == KG_C128 ? 2 : 1; }

bool test_is_float(kg_dtype dtype) { return format_of(dtype).precision > 0; }

real test_epsilon(kg_dtype dtype) {
    return test_is_float(dtype) ? ldexpl(1, 1 - format_of(dtype).precision) : 0;
}

real test_highest(kg_dtype dtype) {
    number_format f = format_of(dtype);
    if (f.precision) return ldexpl(2 - test_epsilon(dtype), bias_of(f));
    return dtype == KG_BOOL ? 1 : ldexpl(1, f.bits - f.is_signed) - 1;
}

real test_lowest(kg_dtype dtype) {
    number_format f = format_of(dtype);
    return f.precision ? -test_highest(dtype) : f.is_signed ? -test_highest(dtype) - 1 : 0;
}

static uint64_t encode_half(number_format f, real value) {
    int fraction_bits = f.precision - 1, min = 1 - bias_of(f);
    uint64_t sign = signbit(value) ? 0x8000 : 0, infinity = 0x7FFFU >> fraction_bits << fraction_bits;
    if (isnan(value)) return 0x7FFF;
    if (isinf(value)) return sign | infinity;
    int exponent = value == 0 || ilogbl(value) < min ? min : ilogbl(value);
    uint64_t significand = (uint64_t)rintl(ldexpl(fabsl(value), fraction_bits - exponent));
    uint64_t magnitude = ((uint64_t)(exponent - min) << fraction_bits) + significand;
    return sign | (magnitude < infinity ? magnitude : infinity);
}

static real decode_half(number_format f, uint64_t bits) {
    int fraction_bits = f.precision - 1, bias = bias_of(f), exponent = (int)(bits & 0x7FFF) >> fraction_bits;
    real fraction = (real)(bits & ((1U << fraction_bits) - 1)) / (1 << fraction_bits);
    real magnitude = exponent == 0 ? ldexpl(fraction, 1 - bias) : ldexpl(1 + fraction, exponent - bias);
    if (exponent == 2 * bias + 1) magnitude = fraction == 0 ? INFINITY : NAN;
    return bits & 0x8000 ? -magnitude : magnitude;
}

typedef union part {
    uint64_t bits;
    float f32;
    double f64;
} part;

static part encode(number_format f, real value) {
    part p = {0};
    if (!f.precision) {
        if (fabsl(value) >= 0x1p64L) value = fmodl(value, 0x1p64L);
        p.bits = value < 0 ? 0 - (uint64_t)-value : (uint64_t)value;
    } else if (f.bits == 16) {
        p.bits = encode_half(f, value);
    } else if (f.bits == 32) {
        p.f32 = (float)value;
    } else {
        p.f64 = (double)value;
    }
    return p;
}

static real decode(number_format f, part p) {
    if (f.precision) return f.bits == 16 ? decode_half(f, p.bits) : f.bits == 32 ? p.f32 : p.f64;
    int spare = 64 - f.bits;
    return f.is_signed ? (real)((int64_t)(p.bits << spare) >> spare) : (real)(p.bits << spare >> spare);
}

real test_round(kg_dtype dtype, real value) {
    if (dtype == KG_BOOL) return value != 0;
    number_format f = format_of(dtype);
    return decode(f, encode(f, value));
}

real *test_values(int64_t count) { return test_alloc(count, sizeof(real)); }

void *test_encode(kg_dtype dtype, const real *values, int64_t count) {
    number_format f = format_of(dtype);
    int64_t parts = count * test_parts(dtype), size = f.bits / 8;
    char *elements = test_alloc(parts, size);
    for (int64_t i = 0; i < parts; i++) {
        part p = encode(f, values[i]);
        memcpy(elements + i * size, &p, size);
    }
    return elements;
}

real *test_decode(kg_dtype dtype, const void *elements, int64_t count) {
    number_format f = format_of(dtype);
    int64_t parts = count * test_parts(dtype), size = f.bits / 8;
    real *values = test_values(parts);
    for (int64_t i = 0; i < parts; i++) {
        part p = {0};
        memcpy(&p, (const char *)elements + i * size, size);
        values[i] = decode(f, p);
    }
    return values;
}

static uint64_t random_state;

void test_reseed(void) { random_state = 0; }

/* SplitMix64. */
uint64_t test_random_bits(void) {
    uint64_t z = random_state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

int64_t test_random_below(int64_t limit) { return (int64_t)(test_random_bits() % (uint64_t)limit); }

double test_random_between(double low, double high) {
    return low + (high - low) * (double)(test_random_bits() >> 11) * 0x1p-53;
}

real *test_random(kg_dtype dtype, int64_t count, real low, real high) {
    number_format f = format_of(dtype);
    int64_t parts = count * test_parts(dtype);
    real *values = test_values(parts);
    for (int64_t i = 0; i < parts; i++) {
        real unit = (real)test_random_bits() * 0x1p-64L;
        values[i] = f.precision ? decode(f, encode(f, low + (high - low) * unit))
                                : low + (real)(uint64_t)((high - low + 1) * unit);
    }
    return values;
}

real *test_whole_numbers(int64_t count) { return test_random(KG_I32, count, -1000, 1000); }

int64_t test_length(int k, int64_t limit) {
    static const int64_t all[] = {
        0,    1,    2,    3,    4,    5,    7,    8,    9,     15,    16,    17,    31,    32,    33,   63,
        64,   65,   127,  128,  129,  255,  256,  257,  511,   512,   513,   1023,  1024,  1025,  2047, 2048,
        2049, 3000, 4095, 4096, 4097, 8191, 8192, 8193, 16384, 16385, 32769, 65535, 65537, 300007};
    static const int64_t few[] = {0, 1, 3, 17, 32, 129, 256, 1023, 2049, 4096, 8193, 20011};
    if (k >= (test_small ? COUNT_OF(few) : COUNT_OF(all))) return -1;
    int64_t length = test_small ? few[k] : all[k];
    return length <= limit ? length : -1;
}
