/* Checking expressions: operators, subscripts and calls. */
#ifndef KGEN_CHECK_EXPRESSIONS_H
#define KGEN_CHECK_EXPRESSIONS_H
#include "check/context.h"

/* ---- expressions.c */
Value check_expression(Checker *checker, const Expr *expr);
Value constant_value(Checker *checker, const Item *item, Span use);
/* The field's number; -1, with an error, if there is none. */
int find_field(Checker *checker, const Type *type, Name name);
/* Refuses a literal index that can never be in range. */
bool is_usable_index(Checker *checker, Node index, Node length, Span span);
/* Equal subscripts on one line share a site, and so a check. */
const Site *site_of(Checker *checker, const Expr *subscript);
/* The body under a bounds check, unless the index is proved to be in range. */
Node check_index(const Site *site, Node index, Node length, Node body);
/* Checks a length that stands in a type. In an op, the runtime must be able to compute it. */
Node check_length(Checker *checker, const Expr *expr);
/* Has the runtime compute this length and refuse a call in which it overflows, so that proofs may assume it
 * does not. */
void promise_length(Checker *checker, Node length);

/* ---- operators.c */
Value apply_primitive(Checker *checker, Prim prim, Values operands, Name name, Span span);
Value apply_unary(Checker *checker, Name symbol, Value operand, Span span);
Value apply_binary(Checker *checker, Name symbol, Value a, Value b, Span span);
/* What `place op= value` stores in a place of this type. */
Node compound(Checker *checker, Name symbol, Value place, const Type *type, Value value, const char *target);

/* ---- comparisons.c */
Node compare(Checker *checker, Prim prim, Value a, Value b, Name symbol, Span span);
Node are_equal(Node a, Node b, bool nans_too);
/* Is each value that the integer can take a value of the float type? */
bool converts_exactly(Value integer, const Type *type);

/* ---- powers.c */
bool is_negative_literal(Value value);
/* `as_written` is the exponent before it took the base's type. */
Node power(Node base, Node exponent, Node as_written);
/* Converts an integer to a float, so that its powers with negative exponents are fractions and not 0. */
Node with_fractions(Node integer, const Type *type);

/* Call it after an item has had an error that no edit cures. It points to each pow of an integer with a
 * negative literal exponent, which was an integer in version 0.1 and so may be the cause. */
void point_out_fractions(Checker *checker, int first_of_item);

/* ---- divisors.c */
void check_divisor(Checker *checker, const Divisor *divisor);

/* ---- calls.c, and what it dispatches to */
Value check_call(Checker *checker, const Expr *call);
/* A fn or a type, which hides any built-in function of its name. */
bool is_users_callable(Checker *checker, Name name);
bool is_callable(Checker *checker, Name name);
/* Checks the number of arguments without a label, and that every label is among `labels`: "by bits". */
bool has_arguments(Checker *checker, const Expr *call, int count, const char *labels);
const Expr *labelled(const Expr *call, const char *label);
Values check_arguments(Checker *checker, const Expr *call, int first);

/* A built-in function that is not simply a row of the table of primitives. */
typedef struct Builtin {
    const char *name;
    Value (*check)(Checker *checker, const Expr *call, int variant);
    int variant;
} Builtin;
/* Each list ends with a NULL name. */
extern const Builtin number_builtins[], reduction_builtins[], sequence_builtins[];

/* ---- fns.c and steps.c */
Value call_fn(Checker *checker, const Item *fn, Values arguments, Span span);
void check_unused_fn(Checker *checker, const Item *fn);
/* Copies the vars that the value mentions, so that later assignments to them do not change it. */
Value frozen(Checker *checker, Value value, Name name);
/* False if it uses something that has failed. */
bool check_fn_body(Checker *checker, Function *function);

#endif
