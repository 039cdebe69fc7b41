/* The interpreter's operations on numbers. Most share their code with constant folding. With noise on, each
 * result that may have been rounded gets a small random relative error, as in Monte Carlo arithmetic. */
#include "analysis/evaluate.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <string.h>

/* The finaliser of SplitMix64. */
uint64_t mix_bits(uint64_t seed, uint64_t value) {
    uint64_t bits = seed + (value + 1) * 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Random bits as a number from 0 to 1. */
static double fraction_of(uint64_t bits) { return (double)(bits >> 11) * 0x1p-53; }

/* Equal values get equal noise, as they would be rounded alike. */
static Datum with_noise(const Evaluator *evaluator, double value, double size) {
    if (!evaluator->noise) return (Datum){.real = value};
    double error = size * (fraction_of(mix_bits(evaluator->noise, bits_of(fabs(value)))) - 0.5);
    return (Datum){.real = value * (1 + error)};
}

/* An f32 constant with many digits, such as pi, only approximates the number that is meant, so it gets noise
 * too. */
Datum evaluate_constant(const Evaluator *evaluator, Node node) {
    if (is_whole(node->type)) return (Datum){node->integer};
    bool many_digits = node->type == &type_f32 && (bits_of(node->real) & (((uint64_t)1 << 37) - 1)) != 0;
    return with_noise(evaluator, node->real, many_digits ? FLT_EPSILON : 0);
}

/* An infinity from finite operands is a pole if one of them is 0, and otherwise an overflow. */
static Datum rounded(Evaluator *evaluator, const Type *type, double value, double a, double b) {
    if (isnan(value)) {
        evaluator->singular |= !isnan(a) && !isnan(b);
    } else if (fabs(value) > (type == &type_f64 ? DBL_MAX : FLT_MAX) && isfinite(a) && isfinite(b)) {
        bool pole = isinf(value) && (a == 0 || b == 0);
        evaluator->singular |= pole;
        evaluator->failed |= !pole;
    }
    evaluator->exceeded_range |= isfinite(value) && fabs(value) > 0x1p100;
    evaluator->failed |= fpclassify(value) == FP_SUBNORMAL;
    return with_noise(evaluator, value, 0x1p-40);
}

static Datum on_integers(Evaluator *evaluator, Prim prim, const Type *type, Wide a, Wide b) {
    int width = 8 * (int)type->size;
    uint64_t bits = (uint64_t)a & (UINT64_MAX >> (64 - width));
    if (prim == PRIM_POPCOUNT) return (Datum){__builtin_popcountll(bits)};
    if (prim == PRIM_CLZ) return (Datum){bits ? __builtin_clzll(bits) - (64 - width) : width};
    if (prim == PRIM_CTZ) return (Datum){bits ? __builtin_ctzll(bits) : width};
    Wide result = 0, exact = 0;
    evaluator->failed |= !fold_integers(prim, type, a, b, &result);
    evaluator->exceeded_range |= fold_integers(prim, &type_weak_integer, a, b, &exact) && exact != result;
    return (Datum){result};
}

static double floor_remainder(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static Datum on_reals(Evaluator *evaluator, Node node, const Datum *operands) {
    Prim prim = node->prim;
    bool has_second = node->arguments.count > 1 && prim != PRIM_LDEXP;
    double a = operands[0].real, b = has_second ? operands[1].real : 0, result = 0;
    int exponent = 0;
    switch (prim) {
    case PRIM_ISNAN: return (Datum){isnan(a) != 0};
    case PRIM_ISINF: return (Datum){isinf(a) != 0};
    case PRIM_ISFINITE: return (Datum){isfinite(a) != 0};
    case PRIM_SIGN: return (Datum){.real = fabs(a) > 0 ? copysign(1, a) : a};
    case PRIM_DIV: return (Datum){.real = rint((a - floor_remainder(a, b)) / b)};
    case PRIM_MANTISSA: return (Datum){.real = frexp(a, &exponent)};
    case PRIM_EXPONENT: return (Datum){isfinite(frexp(a, &exponent)) ? exponent : 0};
    case PRIM_MOD: result = floor_remainder(a, b); break;
    case PRIM_FMA: result = fma(a, b, operands[2].real); break;
    case PRIM_LDEXP: result = scalbln(a, (long)operands[1].integer); break;
    default: evaluator->failed |= !fold_reals(prim, a, b, &result);
    }
    if (node->type == &type_bool) return (Datum){result != 0};
    bool exact = prim == PRIM_NEG || prim == PRIM_ABS || prim == PRIM_MIN || prim == PRIM_MAX ||
                 prim == PRIM_COPYSIGN || primitives[prim].traits & KEEPS_INTEGER;
    return exact ? (Datum){.real = result} : rounded(evaluator, node->type, result, a, has_second ? b : a);
}

static double complex as_complex(Datum value) { return value.parts[0].real + value.parts[1].real * I; }

/* The operands count as ordinary numbers, so any infinity fails the evaluation. */
static Datum on_complex(Evaluator *evaluator, Node node, const Datum *operands) {
    double complex a = as_complex(operands[0]), result = 0;
    switch (node->prim) {
    case PRIM_ABS: return rounded(evaluator, node->type, cabs(a), 1, 1);
    case PRIM_ARG: return rounded(evaluator, node->type, carg(a), 1, 1);
    case PRIM_QUOT: result = a / as_complex(operands[1]); break;
    case PRIM_POW: result = cpow(a, as_complex(operands[1])); break;
    case PRIM_SQRT: result = csqrt(a); break;
    case PRIM_EXP: result = cexp(a); break;
    case PRIM_LOG: result = clog(a); break;
    case PRIM_SIN: result = csin(a); break;
    case PRIM_COS: result = ccos(a); break;
    default: evaluator->failed = true;
    }
    Datum parts[] = {rounded(evaluator, node->type->element, creal(result), 1, 1),
                     rounded(evaluator, node->type->element, cimag(result), 1, 1)};
    return (Datum){.parts = duplicate(parts, sizeof parts)};
}

static Datum converted(Evaluator *evaluator, const Type *to, const Type *from, Datum value) {
    if (!is_whole(to)) return is_whole(from) ? (Datum){.real = (double)value.integer} : value;
    if (is_whole(from)) {
        evaluator->exceeded_range |= wrap_to(to, value.integer) != value.integer;
        return (Datum){wrap_to(to, value.integer)};
    }
    if (isnan(value.real)) return (Datum){0};
    return (Datum){value.real <= (double)lowest_of(to)    ? lowest_of(to)
                   : value.real >= (double)highest_of(to) ? highest_of(to)
                                                          : (Wide)value.real};
}

static Datum reinterpreted(Evaluator *evaluator, const Type *to, const Type *from, Datum value) {
    union {
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } bits = {.u64 = 0};
    evaluator->failed |=
        !(is_whole(from) && to->kind == TYPE_REAL) && !(from->kind == TYPE_REAL && is_whole(to));
    if (from == &type_f32)
        bits.f32 = (float)value.real;
    else if (from == &type_f64)
        bits.f64 = value.real;
    else if (from->size == 4)
        bits.u32 = (uint32_t)value.integer;
    else
        bits.u64 = (uint64_t)value.integer;
    if (is_whole(to)) return (Datum){wrap_to(to, to->size == 4 ? bits.u32 : bits.u64)};
    return (Datum){.real = to == &type_f32 ? bits.f32 : bits.f64};
}

/* Any number that the real generator could give will do. */
static Datum drawn(Prim prim, const Datum *operands) {
    double fraction = fraction_of(mix_bits((uint64_t)operands[0].integer, (uint64_t)operands[1].integer));
    return (Datum){.real = prim == PRIM_UNIFORM ? fraction : 4 * fraction - 2};
}

Datum evaluate_arithmetic(Evaluator *evaluator, Node node, const Datum *operands) {
    const Type *type = argument(node, 0)->type;
    if (node->kind == NODE_CONVERT) return converted(evaluator, node->type, type, operands[0]);
    if (node->kind == NODE_BITCAST) return reinterpreted(evaluator, node->type, type, operands[0]);
    if (node->prim == PRIM_UNIFORM || node->prim == PRIM_NORMAL) return drawn(node->prim, operands);
    if (type->kind == TYPE_COMPLEX) return on_complex(evaluator, node, operands);
    if (!is_whole(type)) return on_reals(evaluator, node, operands);
    return on_integers(evaluator, node->prim, type, operands[0].integer,
                       operands[node->arguments.count - 1].integer);
}
