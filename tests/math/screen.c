#include "screen.h"

#include <math.h>
#include <string.h>

/* All values far beyond f32's range count as equal. */
static double clamped(double value) { return fabs(value) > 0x1p129 ? copysign(0x1p129, value) : value; }

static double value_at(const screen *s, double x) { return clamped(oracles[s->function].unary(x)); }

/* Newton's form, from the differences of values at t = 0, 1, 2 and 3. */
static inline double cubic(const double d[4], double t) {
    return d[0] + t * (d[1] + (t - 1) * (d[2] + (t - 2) * d[3]));
}

WIDEST static void fill_cubic(const double *restrict d, double *restrict out, int count) {
    double spacing = 3.0 / (count - 1);
    for (int i = 0; i < count; i++) out[i] = copysign(cubic(d, i * spacing), d[0]);
}

/* A cubic through four values, if it meets a fifth in the middle. Otherwise each half gets its own. */
static void interpolate(const screen *s, const float *x, double *out, int count) {
    if (count <= 8) {
        for (int i = 0; i < count; i++) out[i] = value_at(s, x[i]);
        return;
    }
    double first = x[0], last = x[count - 1], third = (last - first) / 3;
    const double v[4] = {value_at(s, first), value_at(s, first + third), value_at(s, last - third),
                         value_at(s, last)};
    const double d[4] = {v[0], v[1] - v[0], (v[2] - 2 * v[1] + v[0]) / 2,
                         (v[3] - v[0] - 3 * (v[2] - v[1])) / 6};
    double miss = fabs(cubic(d, 1.5) - value_at(s, (first + last) / 2));
    double min_place = fmax(0x1p-24 * fmin(fabs(v[0]), fabs(v[3])), 0x1p-149);
    /* If both ends of a block are outside the function's domain, so is everything between. */
    bool outside = isnan(v[0]) && isnan(v[3]);
    if (outside || (!signbit(v[0]) == !signbit(v[3]) && miss <= min_place * SCREEN_SLACK / 16)) {
        fill_cubic(d, out, count);
        return;
    }
    interpolate(s, x, out, count / 2);
    interpolate(s, x + count / 2, out + count / 2, count / 2);
}

/* Large angles are too far apart to interpolate, so they take the formulas for the sine and cosine of a sum.
 * Where those cancel, the estimate is left 0. */
WIDEST static void add_angles(screen *s, double sine, double cosine) {
    int function = s->function;
    for (int i = 0; i < SCREEN_BLOCK; i++) {
        double up = sine * s->step_cosines[i] + cosine * s->step_sines[i];
        double across = cosine * s->step_cosines[i] - sine * s->step_sines[i];
        double value = function == FUNCTION_sin ? up : function == FUNCTION_cos ? across : up / across;
        s->estimates[i] = fabs(up * across) < 0x1p-12 ? 0 : value;
    }
}

static void rotate(screen *s, const float *x) {
    double first = x[0], step = x[1] - first;
    for (int i = 0; step != s->step && i < SCREEN_BLOCK; i++) {
        s->step_sines[i] = sin(i * step);
        s->step_cosines[i] = cos(i * step);
    }
    s->step = step;
    add_angles(s, sin(first), cos(first));
    for (int i = 0; i < SCREEN_BLOCK; i++)
        if (s->estimates[i] == 0) s->estimates[i] = value_at(s, x[i]);
}

static inline uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* ulps_between, in a form that vectorises. Next to a power of 2 it takes the smaller ULP. */
static inline double estimate_error(double got, double wanted) {
    double size = fabs(wanted) * (1 - 0x1p-30), ulps_in_one;
    uint64_t field = bits_of(size > 0x1p-126 ? size : 0x1p-126) >> 52, inverse = (2 * 1023 + 23 - field)
                                                                                 << 52;
    memcpy(&ulps_in_one, &inverse, sizeof inverse);
    double overflowed = fabs(wanted) > 0x1p128 ? fabs(wanted) : 0x1p128;
    double error = fabs((fabs(got) == INFINITY ? overflowed : fabs(got)) - fabs(wanted)) * ulps_in_one;
    error = copysign(1, got) == copysign(1, wanted) ? error : INFINITY;
    return isnan(wanted) ? (isnan(got) ? 0 : INFINITY) : isnan(got) ? INFINITY : error;
}

WIDEST static bool estimate_errors(screen *restrict s, const float *restrict got, double limit) {
    int64_t above = 0;
    for (int i = 0; i < SCREEN_BLOCK; i++) {
        s->errors[i] = estimate_error(got[i], s->estimates[i]);
        above += s->errors[i] > limit;
    }
    return above > 0;
}

bool screen_block(screen *s, const float *x, const float *got, double limit) {
    if (isinf(x[0])) {
        for (int i = 0; i < SCREEN_BLOCK; i++) s->estimates[i] = value_at(s, x[i]);
    } else if (s->function >= FUNCTION_sin && s->function <= FUNCTION_tan && fabsf(x[0]) >= 1) {
        rotate(s, x);
    } else {
        interpolate(s, x, s->estimates, SCREEN_BLOCK);
    }
    return estimate_errors(s, got, limit);
}

bool screen_is_right(const screen *s, int i, real wanted) {
    double value = clamped((double)wanted);
    if (isnan(value)) return isnan(s->estimates[i]);
    return fabs(s->estimates[i] - value) <= SCREEN_SLACK * last_place(KG_F32, value);
}
