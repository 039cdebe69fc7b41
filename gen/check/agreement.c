/* Compares and prints the values that the interpreter computes for samples.
 *
 * Floats agree if they are within a tolerance, which depends on their type. A larger difference can still be
 * rounding, after a cancellation or a comparison of nearly equal numbers. So the caller computes both values
 * again with noise in every operation, and a difference counts only if it is well above what the noise moves.
 */
#include "check/foldings.h"

#include <math.h>

enum { NOISE_MARGIN = 8, MAX_SHOWN_PARTS = 16 };

/* It allows for a guard against division by zero, such as w + 1e-7 in f32 or w + 1e-12 in f64. */
static double tolerance_of(const Type *type) { return type == &type_f64 ? 0x1p-32 : 0x1p-19; }

bool same_value(const Type *type, Datum a, Datum b) {
    int64_t count = part_count(type);
    for (int64_t i = 0; i < count; i++)
        if (!same_value(part_type(type, i), a.parts[i], b.parts[i])) return false;
    if (count) return true;
    return is_whole(type) ? a.integer == b.integer : a.real == b.real || (isnan(a.real) && isnan(b.real));
}

bool holds_class(const Type *type, Datum value, int float_class) {
    int64_t count = part_count(type);
    for (int64_t i = 0; i < count; i++)
        if (holds_class(part_type(type, i), value.parts[i], float_class)) return true;
    return !count && !is_whole(type) && fpclassify(value.real) == float_class;
}

static bool numbers_differ(const Type *type, const Datum results[2], const Datum noisy[2], int scale_count,
                           const Datum *scales) {
    if (same_value(type, results[0], results[1])) return false;
    if (is_whole(type))
        return noisy[0].integer == results[0].integer && noisy[1].integer == results[1].integer;
    double a = results[0].real, b = results[1].real, largest = fmax(fabs(a), fabs(b));
    if (!isfinite(a) || !isfinite(b))
        return fpclassify(noisy[0].real) == fpclassify(a) && fpclassify(noisy[1].real) == fpclassify(b);
    for (int k = 0; k < scale_count; k++)
        if (isfinite(scales[k].real)) largest = fmax(largest, fabs(scales[k].real));
    double gap = fabs(a - b), noise = fabs(noisy[0].real - a) + fabs(noisy[1].real - b);
    return gap > tolerance_of(type) * largest && gap > NOISE_MARGIN * noise;
}

bool results_differ(const Type *type, const Datum results[2], const Datum noisy[2], int scale_count,
                    const Datum *scales) {
    int64_t count = part_count(type);
    for (int64_t i = 0; i < count; i++) {
        Datum parts[scale_count + 1];
        for (int k = 0; k < scale_count; k++) parts[k] = scales[k].parts[i];
        if (results_differ(part_type(type, i), (Datum[]){results[0].parts[i], results[1].parts[i]},
                           (Datum[]){noisy[0].parts[i], noisy[1].parts[i]}, scale_count, parts))
            return true;
    }
    return !count && numbers_differ(type, results, noisy, scale_count, scales);
}

const char *value_text(const Type *type, Datum value, int digits) {
    if (type == &type_bool) return value.integer ? "true" : "false";
    if (is_whole(type)) return wide_text(value.integer);
    if (!part_count(type)) return isnan(value.real) ? "nan" : format("%.*g", digits, value.real);
    Strings parts = {0};
    for (int64_t i = 0; i < part_count(type) && i <= MAX_SHOWN_PARTS; i++)
        PUSH(parts, i < MAX_SHOWN_PARTS ? value_text(part_type(type, i), value.parts[i], digits) : "...");
    return type->kind == TYPE_FIXED
               ? format("[%s]", join(parts, ", "))
               : format("%s(%s)", type->kind == TYPE_COMPLEX ? "complex" : type->name, join(parts, ", "));
}
