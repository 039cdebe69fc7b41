/* kg_print. It copies only the elements that are shown to the host, and aligns them in columns. */
#include "platform/float_mode.h"
#include "runtime/core/array.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include <inttypes.h>
#include <kgen/kernel/math/half.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ABRIDGE_ABOVE = 1000, EDGE = 3, LINE_WIDTH = 100 };

/* ---- Numbers. */
typedef struct number {
    char text[72];
} number;

typedef struct float_format {
    int precision, lowest_exponent; /* the significand's bits; the exponent of the smallest subnormal */
} float_format;

static const float_format f16 = {11, -24}, bf16 = {8, -133}, f32 = {24, -149}, f64 = {53, -1074};

static double round_to(double value, float_format format) {
    int exponent = 0;
    frexp(value, &exponent);
    int last = exponent - format.precision;
    if (last < format.lowest_exponent) last = format.lowest_exponent;
    return ldexp(nearbyint(ldexp(value, -last)), last);
}

/* Formats it with the fewest digits that read back as the same value. */
static number format_float(double value, float_format format) {
    number out = {"nan"};
    if (isnan(value)) return out;
    int digits = 1;
    for (; digits < 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if (round_to(strtod(out.text, NULL), format) == value) break;
    }
    snprintf(out.text, sizeof out.text, "%.*g", digits, value);
    if (strstr(out.text, "e+") && fabs(value) < 1e16)
        snprintf(out.text, sizeof out.text, "%.0f", strtod(out.text, NULL));
    return out;
}

static number format_complex(double re, double im, float_format format) {
    number out;
    snprintf(out.text, sizeof out.text, "%.32s%c%.32si", format_float(re, format).text,
             signbit(im) && !isnan(im) ? '-' : '+', format_float(fabs(im), format).text);
    return out;
}

static number format_number(kg_dtype dtype, const char *at) {
    union {
        uint64_t bits;
        uint16_t half;
        kg_c64 single;
        kg_c128 twice;
    } as = {.twice = {0, 0}};
    size_t size = kg_element_size(dtype);
    memcpy(&as, at, size);
    number out;
    switch (dtype) {
    case KG_BOOL: return as.bits ? (number){"true"} : (number){"false"};
    case KG_F16: return format_float(kg_f32_from_f16((kg_f16){as.half}), f16);
    case KG_BF16: return format_float(kg_f32_from_bf16((kg_bf16){as.half}), bf16);
    case KG_F32: return format_float(as.single.re, f32);
    case KG_F64: return format_float(as.twice.re, f64);
    case KG_C64: return format_complex(as.single.re, as.single.im, f32);
    case KG_C128: return format_complex(as.twice.re, as.twice.im, f64);
    default: break;
    }
    uint64_t sign = kg_is_signed(dtype) ? as.bits & (UINT64_C(1) << (8 * size - 1)) : 0;
    snprintf(out.text, sizeof out.text, "%s%" PRIu64, sign ? "-" : "", sign ? 2 * sign - as.bits : as.bits);
    return out;
}

/* ---- Elements. */
static void print_element(FILE *file, kg_dtype dtype, const char *at);

/* Prints a field from `axis` on, and returns the address after it. */
static const char *print_field(FILE *file, const kg_field_def *field, int axis, const char *at) {
    if (axis == field->rank) {
        print_element(file, field->dtype, at);
        return at + kg_element_size(field->dtype);
    }
    fputc('[', file);
    for (int64_t index = 0; index < field->shape[axis]; index++) {
        if (index) fputs(", ", file);
        at = print_field(file, field, axis + 1, at);
    }
    fputc(']', file);
    return at;
}

static void print_element(FILE *file, kg_dtype dtype, const char *at) {
    if (!kg_is_record(dtype)) {
        fputs(format_number(dtype, at).text, file);
        return;
    }
    const kg_record_def *record = kg_find_record(dtype);
    fputc('{', file);
    for (int k = 0; record && k < record->field_count; k++) {
        fprintf(file, "%s%s: ", k ? ", " : "", record->fields[k].name);
        print_field(file, &record->fields[k], 0, at + record->fields[k].offset);
    }
    for (size_t k = 0; !record && k < kg_element_size(dtype); k++)
        fprintf(file, "%02x", (unsigned char)at[k]);
    fputc('}', file);
}

/* ---- Arrays. */
typedef struct printout {
    FILE *file;
    kg_array shown; /* dense, on the CPU */
    bool abridged[KG_MAX_DIMS];
    int width; /* of the widest number */
} printout;

static void separate(const printout *p, int axis, int64_t printed) {
    int inner = p->shown.ndim - 1 - axis;
    int per_line = kg_is_record(p->shown.dtype) ? 1 : (LINE_WIDTH - 2 * p->shown.ndim) / (p->width + 2);
    if (!inner && printed % per_line)
        fputs(", ", p->file);
    else
        fprintf(p->file, ",\n%s%*s", inner > 1 ? "\n" : "", axis + 1, "");
}

static const char *print_axis(const printout *p, int axis, const char *at) {
    kg_dtype dtype = p->shown.dtype;
    if (axis == p->shown.ndim) {
        if (kg_is_record(dtype))
            print_element(p->file, dtype, at);
        else
            fprintf(p->file, "%*s", p->width, format_number(dtype, at).text);
        return at + kg_element_size(dtype);
    }
    fputc('[', p->file);
    for (int64_t index = 0, printed = 0; index < p->shown.shape[axis]; index++, printed++) {
        if (index) separate(p, axis, printed);
        if (index == EDGE && p->abridged[axis]) {
            fputs("...", p->file);
            separate(p, axis, ++printed);
        }
        at = print_axis(p, axis + 1, at);
    }
    fputc(']', p->file);
    return at;
}

/* Copies both ends of each abridged axis from `axis` on. */
static kg_status fetch(const printout *p, int axis, kg_array to, kg_array from, kg_stream stream) {
    if (axis == from.ndim) return kg_to(&from, KG_CPU, &to, stream);
    if (!p->abridged[axis]) return fetch(p, axis + 1, to, from, stream);
    int64_t length = from.shape[axis];
    KG_TRY(fetch(p, axis + 1, kg_slice(&to, axis, 0, EDGE, 1), kg_slice(&from, axis, 0, EDGE, 1), stream));
    return fetch(p, axis + 1, kg_slice(&to, axis, EDGE, to.shape[axis], 1),
                 kg_slice(&from, axis, length - EDGE, length, 1), stream);
}

static kg_status print_shown(printout *p) {
    int64_t size = kg_size(&p->shown);
    kg_dtype dtype = p->shown.dtype;
    for (int64_t k = 0; k < size && !kg_is_record(dtype); k++) {
        const char *at = (const char *)p->shown.data + (size_t)k * kg_element_size(dtype);
        int width = (int)strlen(format_number(dtype, at).text);
        if (p->width < width) p->width = width;
    }
    if (size)
        print_axis(p, 0, p->shown.data);
    else
        fputs("[]", p->file);
    if (fputc('\n', p->file) == EOF) return kg_fail(KG_ERR_ARGUMENT, "kg_print: the file cannot be written");
    return KG_OK;
}

static kg_status print_array(FILE *file, const kg_array *a, kg_stream stream) {
    kg_array live = *a;
    if (a->count) KG_TRY(kg_length(a, &live.shape[0], stream));
    live.count = NULL;

    printout p = {.file = file};
    int64_t shape[KG_MAX_DIMS];
    for (int axis = 0; axis < live.ndim; axis++) {
        p.abridged[axis] = kg_size(&live) > ABRIDGE_ABOVE && live.shape[axis] > (int64_t)2 * EDGE;
        shape[axis] = p.abridged[axis] ? (int64_t)2 * EDGE : live.shape[axis];
    }
    kg_array buffer;
    KG_TRY(kg_new(a->dtype, KG_CPU, a->ndim, shape, &buffer, NULL));
    p.shown = kg_reshape(&buffer, a->ndim, shape);
    kg_status status = fetch(&p, 0, p.shown, live, stream);
    if (!status) status = print_shown(&p);
    kg_free(&buffer, NULL);
    return status;
}

kg_status kg_print(FILE *file, const kg_array *a, kg_stream stream) {
    if (!file) return kg_fail(KG_ERR_ARGUMENT, "%s: file is NULL", __func__);
    KG_TRY(kg_check_array(__func__, "a", a));
    kg_float_mode caller = kg_use_default_float_mode();
    kg_status status = print_array(file, a, stream);
    kg_restore_float_mode(caller);
    return status;
}
