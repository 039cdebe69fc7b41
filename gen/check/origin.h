/* What the checker remembers of how a value was computed, beyond its type. */
#ifndef KGEN_CHECK_ORIGIN_H
#define KGEN_CHECK_ORIGIN_H
#include "ir/bounds.h"

/* A step that lost information. It is harmless until the value turns into a type that could have held it. */
typedef enum LossKind {
    LOSS_REMAINDER, /* an integer `/` */
    LOSS_FRACTION,  /* an integer pow that may be a fraction, or too large for its type */
    LOSS_SIGN,      /* a `<<` of a narrow integer that may reach the sign bit of i32 */
    LOSS_DIGITS,    /* an integer that was rounded to f32 */
    LOSS_ARGUMENT   /* within a fn: whatever the argument for a parameter has lost */
} LossKind;

typedef struct Loss {
    LossKind kind;
    Span span;
    bool is_index;          /* the value has served as an index or a length, so an integer was meant */
    bool rounds_down;       /* LOSS_REMAINDER: the dividend is never negative */
    int parameter;          /* LOSS_ARGUMENT */
    const Type *conversion; /* LOSS_ARGUMENT: a float or wider type that the fn converts it to, or NULL */
} Loss;
typedef LIST(Loss *) Losses;

typedef struct Origin {
    Span span; /* of the last expression that had the value */
    Losses losses;
    bool is_lossy; /* it is the result of lossy() */
    /* Of arithmetic on narrow integers: the type that the language gives it, which may be narrower than the
     * one that it is computed in, and the values that it can take. See promotion.c. */
    const Type *nominal;
    Interval range;
} Origin;

#endif
