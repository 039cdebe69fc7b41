/* The operations on numbers: one table that the checker, the folder and the printer all read.
 * A row named f is computed by kg_f_<type> of <kgen/kernel/math.h>, unless it has a C operator. */
#ifndef KGEN_IR_PRIMITIVE_H
#define KGEN_IR_PRIMITIVE_H
#include "ir/type.h"

enum {
    ON_INTEGER = 1 << 0,
    ON_REAL = 1 << 1,
    ON_COMPLEX = 1 << 2,
    CALLABLE = 1 << 3,      /* a spec calls it by its name */
    APPROXIMATE = 1 << 4,   /* on floats it takes a kg_math */
    KEEPS_INTEGER = 1 << 5, /* an integer is its own result */
    TAKES_COUNT = 1 << 6,   /* its second operand is an i64 */
    GIVES_BOOL = 1 << 7,
    GIVES_I32 = 1 << 8,
    GIVES_REAL = 1 << 9,
    FAST_PATH = 1 << 10,      /* on floats it takes a kg_math, and on the CPU is faster for arguments in its
                                 fast-path domain */
    ANGULAR = 1 << 11,        /* likewise, but not under @fastmath */
    PROMOTES = 1 << 12,       /* as in C, it computes integers narrower than i32 in i32 */
    RING_OPERATION = 1 << 13, /* + - *: the result's low bits depend only on the operands' low bits */

    ON_ORDERED = ON_INTEGER | ON_REAL,
    ARITHMETIC = ON_ORDERED | PROMOTES,
    ROUNDING = ON_REAL | CALLABLE | KEEPS_INTEGER,
    MATHS = ON_REAL | CALLABLE | APPROXIMATE,
    COMPARISON = ON_ORDERED | GIVES_BOOL
};

/* identifier, name, operands, traits, rough cost, C operator, libm function that folds constants */
#define PRIMITIVES(X)                                                                                        \
    X(ADD, add, 2, ARITHMETIC | RING_OPERATION, 1, NULL, NULL)                                               \
    X(SUB, sub, 2, ARITHMETIC | RING_OPERATION, 1, NULL, NULL)                                               \
    X(MUL, mul, 2, ARITHMETIC | RING_OPERATION, 1, NULL, NULL)                                               \
    X(QUOT, quot, 2, ARITHMETIC | ON_COMPLEX | APPROXIMATE, 8, NULL, NULL)                                   \
    X(REM, rem, 2, ON_INTEGER | PROMOTES, 8, NULL, NULL)                                                     \
    X(NEG, neg, 1, ARITHMETIC, 1, NULL, NULL)                                                                \
    X(SHL, shl, 2, ON_INTEGER | PROMOTES | TAKES_COUNT, 1, NULL, NULL)                                       \
    X(SHR, shr, 2, ON_INTEGER | TAKES_COUNT, 1, NULL, NULL)                                                  \
    X(AND, and, 2, ON_INTEGER, 1, "&", NULL)                                                                 \
    X(OR, or, 2, ON_INTEGER, 1, "|", NULL)                                                                   \
    X(XOR, xor, 2, ON_INTEGER, 1, "^", NULL)                                                                 \
    X(COMPLEMENT, complement, 1, ON_INTEGER, 1, "~", NULL)                                                   \
    X(NOT, not, 1, GIVES_BOOL, 1, "!", NULL)                                                                 \
    X(LESS, less, 2, COMPARISON, 1, "<", NULL)                                                               \
    X(AT_MOST, at_most, 2, COMPARISON, 1, "<=", NULL)                                                        \
    X(EQUAL, equal, 2, COMPARISON, 1, "==", NULL)                                                            \
    X(ABS, abs, 1, ON_ORDERED | ON_COMPLEX | CALLABLE | GIVES_REAL, 1, NULL, fabs)                           \
    X(ARG, arg, 1, ON_COMPLEX | GIVES_REAL, 30, NULL, NULL)                                                  \
    X(SIGN, sign, 1, ON_ORDERED | CALLABLE, 2, NULL, NULL)                                                   \
    X(MIN, min, 2, ON_ORDERED | CALLABLE, 1, NULL, NULL)                                                     \
    X(MAX, max, 2, ON_ORDERED | CALLABLE, 1, NULL, NULL)                                                     \
    X(FLOOR, floor, 1, ROUNDING, 1, NULL, floor)                                                             \
    X(CEIL, ceil, 1, ROUNDING, 1, NULL, ceil)                                                                \
    X(TRUNC, trunc, 1, ROUNDING, 1, NULL, trunc)                                                             \
    X(ROUND, round, 1, ROUNDING, 3, NULL, round)                                                             \
    X(RINT, rint, 1, ROUNDING, 1, NULL, rint)                                                                \
    X(DIV, div, 2, ON_ORDERED | CALLABLE | FAST_PATH, 10, NULL, NULL)                                        \
    X(MOD, mod, 2, ON_ORDERED | CALLABLE | FAST_PATH, 10, NULL, NULL)                                        \
    X(FMOD, fmod, 2, ON_REAL | CALLABLE | FAST_PATH, 20, NULL, fmod)                                         \
    X(FMA, fma, 3, ON_REAL | CALLABLE, 1, NULL, NULL)                                                        \
    X(COPYSIGN, copysign, 2, ON_REAL | CALLABLE, 1, NULL, copysign)                                          \
    X(ISNAN, isnan, 1, ON_REAL | CALLABLE | GIVES_BOOL, 1, NULL, NULL)                                       \
    X(ISINF, isinf, 1, ON_REAL | CALLABLE | GIVES_BOOL, 1, NULL, NULL)                                       \
    X(ISFINITE, isfinite, 1, ON_REAL | CALLABLE | GIVES_BOOL, 1, NULL, NULL)                                 \
    X(LDEXP, ldexp, 2, ON_REAL | CALLABLE | TAKES_COUNT | FAST_PATH, 8, NULL, NULL)                          \
    X(MANTISSA, mantissa, 1, ON_REAL | CALLABLE, 6, NULL, NULL)                                              \
    X(EXPONENT, exponent, 1, ON_REAL | CALLABLE | GIVES_I32, 6, NULL, NULL)                                  \
    X(POPCOUNT, popcount, 1, ON_INTEGER | CALLABLE | GIVES_I32, 2, NULL, NULL)                               \
    X(CLZ, clz, 1, ON_INTEGER | CALLABLE | GIVES_I32, 2, NULL, NULL)                                         \
    X(CTZ, ctz, 1, ON_INTEGER | CALLABLE | GIVES_I32, 2, NULL, NULL)                                         \
    X(SQRT, sqrt, 1, MATHS | ON_COMPLEX, 8, NULL, sqrt)                                                      \
    X(RSQRT, rsqrt, 1, MATHS, 12, NULL, reciprocal_root)                                                     \
    X(CBRT, cbrt, 1, MATHS, 25, NULL, cbrt)                                                                  \
    X(HYPOT, hypot, 2, MATHS, 20, NULL, hypot)                                                               \
    X(POW, pow, 2, MATHS | PROMOTES | ON_INTEGER | ON_COMPLEX, 60, NULL, pow)                                \
    X(EXP, exp, 1, MATHS | ON_COMPLEX, 20, NULL, exp)                                                        \
    X(EXP2, exp2, 1, MATHS, 20, NULL, exp2)                                                                  \
    X(EXPM1, expm1, 1, MATHS, 25, NULL, expm1)                                                               \
    X(LOG, log, 1, MATHS | ON_COMPLEX, 25, NULL, log)                                                        \
    X(LOG2, log2, 1, MATHS, 25, NULL, log2)                                                                  \
    X(LOG10, log10, 1, MATHS, 25, NULL, log10)                                                               \
    X(LOG1P, log1p, 1, MATHS, 30, NULL, log1p)                                                               \
    X(SIN, sin, 1, MATHS | ANGULAR | ON_COMPLEX, 30, NULL, sin)                                              \
    X(COS, cos, 1, MATHS | ANGULAR | ON_COMPLEX, 30, NULL, cos)                                              \
    X(TAN, tan, 1, MATHS | ANGULAR, 40, NULL, tan)                                                           \
    X(ASIN, asin, 1, MATHS, 30, NULL, asin)                                                                  \
    X(ACOS, acos, 1, MATHS, 30, NULL, acos)                                                                  \
    X(ATAN, atan, 1, MATHS, 30, NULL, atan)                                                                  \
    X(ATAN2, atan2, 2, MATHS, 40, NULL, atan2)                                                               \
    X(SINH, sinh, 1, MATHS, 35, NULL, sinh)                                                                  \
    X(COSH, cosh, 1, MATHS, 30, NULL, cosh)                                                                  \
    X(TANH, tanh, 1, MATHS, 30, NULL, tanh)                                                                  \
    X(ASINH, asinh, 1, MATHS, 45, NULL, asinh)                                                               \
    X(ACOSH, acosh, 1, MATHS, 45, NULL, acosh)                                                               \
    X(ATANH, atanh, 1, MATHS, 40, NULL, atanh)                                                               \
    X(ERF, erf, 1, MATHS, 40, NULL, erf)                                                                     \
    X(ERFC, erfc, 1, MATHS, 50, NULL, erfc)                                                                  \
    /* Of two u64, and a zero that carries the result's type. */                                             \
    X(UNIFORM, uniform, 3, APPROXIMATE, 60, NULL, NULL)                                                      \
    X(NORMAL, normal, 3, APPROXIMATE, 120, NULL, NULL)

#define PRIMITIVE_IDENTIFIER(identifier, ...) PRIM_##identifier,
typedef enum Prim { PRIMITIVES(PRIMITIVE_IDENTIFIER) PRIM_COUNT } Prim;

typedef struct Primitive {
    const char *name;
    int arity, traits, cost;
    const char *c_operator;
    void (*libm)(void); /* takes `arity` doubles */
} Primitive;

extern const Primitive primitives[PRIM_COUNT];

/* The type that it is computed in comes from this operand. */
int typed_operand(Prim prim);
const Type *result_type(Prim prim, const Type *operand);

/* These compute as the generated code would, and return false for what they leave to it. */
bool fold_integers(Prim prim, const Type *type, Wide a, Wide b, Wide *result);
bool fold_reals(Prim prim, double a, double b, double *result);
Wide wrap_to(const Type *type, Wide value);
double rounded_to_half(const Type *half, double value);

#endif
