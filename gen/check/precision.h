/* What a value may have lost on its way, and the promotion of narrow integers. origin.h has the data. */
#ifndef KGEN_CHECK_PRECISION_H
#define KGEN_CHECK_PRECISION_H
#include "check/context.h"

/* ---- origins.c */
Value trace_origin(Checker *checker, const Expr *expr, Value value);
/* The value that the expression last had, if it is a whole number or has an origin; else NULL. */
const Value *checked_value(const Checker *checker, const Expr *expr);
/* Adds what an operand has lost, or loses now, on its way into a result of that type. */
Losses add_losses_of(Losses losses, Value operand, const Type *result);
Losses add_division_loss(Losses losses, Value dividend, Value divisor, Span span);
Value with_losses(Value value, Losses losses);
/* A value of a declared type. An integer keeps the losses of its source, and a declared float ends them. */
Value stored_from(Value stored, Value source);

/* ---- losses.c */
Origin origin_of(Value value);
Value with_origin(Value value, Origin origin);
Losses with_loss(Losses losses, Loss *loss);
Value without_loss(Value value, LossKind kind);
const Loss *find_loss(Value value, LossKind kind);
void note_use_as_index(Value value);
/* Reports it if the value has lost what the new type could have held. */
void check_conversion_of(Checker *checker, Value value, const Type *to);
void refuse_loss(Checker *checker, Value value, const Loss *loss, const char *message, const char *cure);
/* Helps with the last error: first the cure, then the cast that accepts the loss, which is also its edit. */
void offer_cast(Checker *checker, Span span, const Type *type, const char *cure);

/* ---- promotion.c */
typedef struct Promotion {
    const Type *type;    /* to compute in */
    const Type *nominal; /* NULL if this is no arithmetic on narrow integers */
    Interval range;
} Promotion;
/* `nodes` are the operands, with literals in the nominal type. */
Promotion plan_promotion(Prim prim, const Type *nominal, Values operands, Nodes nodes);
Value promoted_as(Value value, Promotion promotion);
/* For a value that is one of several, as a choice, a maximum or an element of a list is. */
Value promoted_like(Value chosen, Values choices);
Value promoted_as_variable(Value variable, Value initial);
const Type *nominal_type(Value value);
bool is_narrow(Value value);  /* of a narrow type, or computed from such */
bool is_widened(Value value); /* computed in a wider type than its nominal one */
Value wrapped(Value value);   /* to its nominal type */
Interval range_of(Value value);

#endif
