#include "ir/primitive.h"

#include <math.h>

static double reciprocal_root(double x) { return 1 / sqrt(x); }

#define PRIMITIVE_ROW(identifier, name, arity, traits, cost, c_operator, libm)                               \
    {#name, arity, traits, cost, c_operator, (void (*)(void))(libm)},
const Primitive primitives[PRIM_COUNT] = {PRIMITIVES(PRIMITIVE_ROW)};

int typed_operand(Prim prim) { return prim == PRIM_UNIFORM || prim == PRIM_NORMAL ? 2 : 0; }

const Type *result_type(Prim prim, const Type *operand) {
    int traits = primitives[prim].traits;
    return traits & GIVES_BOOL   ? &type_bool
           : traits & GIVES_I32  ? &type_i32
           : traits & GIVES_REAL ? real_type(operand)
                                 : operand;
}

Wide wrap_to(const Type *type, Wide value) {
    if (type->weak) return value;
    if (type->kind == TYPE_BOOL) return value != 0;
    Wide modulus = (Wide)1 << (8 * type->size), low = value & (modulus - 1);
    return low > highest_of(type) ? low - modulus : low;
}

double rounded_to_half(const Type *half, double value) {
    int digits = half == &type_f16 ? 11 : 8, highest = half == &type_f16 ? 16 : 128, exponent = 0;
    if (!isfinite(value)) return value;
    frexp(value, &exponent);
    int step = (exponent > 3 - highest ? exponent : 3 - highest) - digits;
    value = ldexp(rint(ldexp(value, -step)), step);
    return fabs(value) < ldexp(1, highest) ? value : copysign(INFINITY, value);
}

/* A literal's exact value may leave every type's range. It then stays outside, for the checker to refuse. */
static Wide multiply(const Type *type, Wide a, Wide b) {
    const Wide too_large = (Wide)1 << 100;
    if (!type->weak) return wrap_to(type, (uint64_t)((uint64_t)a * (uint64_t)b));
    return fabs((double)a * (double)b) > (double)too_large ? too_large : a * b;
}

static Wide power(const Type *type, Wide base, Wide exponent) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
    Wide result = 1;
    for (; exponent; exponent /= 2, base = multiply(type, base, base))
        if (exponent % 2) result = multiply(type, result, base);
    return result;
}

static Wide floor_remainder(Wide a, Wide b) {
    Wide remainder = b ? a % b : 0;
    return remainder && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static bool compute(Prim prim, const Type *type, Wide a, Wide b, Wide *result) {
    bool all_out = b < 0 || b >= (type->weak ? 100 : 8 * type->size);
    switch (prim) {
    case PRIM_ADD: *result = a + b; break;
    case PRIM_SUB: *result = a - b; break;
    case PRIM_MUL: *result = multiply(type, a, b); break;
    case PRIM_QUOT: *result = b ? a / b : 0; break;
    case PRIM_REM: *result = b ? a % b : 0; break;
    case PRIM_DIV: *result = b ? (a - floor_remainder(a, b)) / b : 0; break;
    case PRIM_MOD: *result = floor_remainder(a, b); break;
    case PRIM_POW: *result = power(type, a, b); break;
    case PRIM_NEG: *result = -a; break;
    case PRIM_ABS: *result = a < 0 ? -a : a; break;
    case PRIM_SIGN: *result = (a > 0) - (a < 0); break;
    case PRIM_MIN: *result = a < b ? a : b; break;
    case PRIM_MAX: *result = a > b ? a : b; break;
    case PRIM_SHL: *result = all_out ? 0 : multiply(type, a, (Wide)1 << b); break;
    case PRIM_SHR: *result = all_out ? -(a < 0) : a >> b; break;
    case PRIM_AND: *result = a & b; break;
    case PRIM_OR: *result = a | b; break;
    case PRIM_XOR: *result = a ^ b; break;
    case PRIM_NOT: *result = !a; break;
    case PRIM_LESS: *result = a < b; break;
    case PRIM_AT_MOST: *result = a <= b; break;
    case PRIM_EQUAL: *result = a == b; break;
    /* A literal's complement depends on the type that it will meet. */
    case PRIM_COMPLEMENT: *result = ~a; return !type->weak;
    default: return false;
    }
    return true;
}

bool fold_integers(Prim prim, const Type *type, Wide a, Wide b, Wide *result) {
    if (!compute(prim, type, a, b, result)) return false;
    *result = wrap_to(result_type(prim, type), *result);
    return true;
}

bool fold_reals(Prim prim, double a, double b, double *result) {
    const Primitive *primitive = &primitives[prim];
    switch (prim) {
    case PRIM_ADD: *result = a + b; break;
    case PRIM_SUB: *result = a - b; break;
    case PRIM_MUL: *result = a * b; break;
    case PRIM_QUOT: *result = a / b; break;
    case PRIM_NEG: *result = -a; break;
    case PRIM_MIN: *result = isnan(b) || b < a ? b : a; break;
    case PRIM_MAX: *result = isnan(b) || b > a ? b : a; break;
    case PRIM_LESS: *result = a < b; break;
    case PRIM_AT_MOST: *result = a <= b; break;
    case PRIM_EQUAL: *result = a == b; break;
    default:
        if (!primitive->libm) return false;
        *result = primitive->arity == 1 ? ((double (*)(double))primitive->libm)(a)
                                        : ((double (*)(double, double))primitive->libm)(a, b);
    }
    return true;
}
