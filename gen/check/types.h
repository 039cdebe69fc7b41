/* Resolving types, and converting values between them. */
#ifndef KGEN_CHECK_TYPES_H
#define KGEN_CHECK_TYPES_H
#include "check/context.h"

/* ---- types.c */
/* The types that a name stands for, which are several for a set. NULL if it names no type. */
const Types *find_types(Checker *checker, Name name);
Strings builtin_type_names(void);
Types resolve_set(Checker *checker, Exprs members);
const Type *resolve_type(Checker *checker, const Expr *expr);
/* A type whose lengths, if it has any, are constants. */
const Type *resolve_fixed_type(Checker *checker, const TypeSyntax *syntax);
/* Gives the frame's type variables their types: `chosen` for the free ones. Returns "T = f32", or NULL. */
const char *bind_type_variables(Checker *checker, Types chosen);

/* ---- conversions.c */
/* Converts implicitly to a type that holds the value. The result has exactly that type, even if it is a half.
 */
Node as_type(Checker *checker, Value value, const Type *type);
/* Gives literals their default type, such as i64 or f64. Any other value stays as it is. */
Value settled(Checker *checker, Value value);
/* As as_type, with an error if it narrows. `target` names the place: "'y'". */
Node coerce(Checker *checker, Value value, const Type *type, const char *target);
/* As coerce, but the type may be a fixed array, which the value must fill. */
Node fit(Checker *checker, Value value, const Type *type, const char *target);
Value cast(Checker *checker, Value value, const Type *type, Span span);
/* The common type of the values; NULL, with an error, if they have none. */
const Type *shared_type(Checker *checker, Values values, Span span);
Node as_condition(Checker *checker, Value value);
Node as_index(Checker *checker, Value value, const char *what);

/* ---- advice.c */
/* Says how the place that is stored to next was declared. NULL if that is not known. */
void expect_written_type(Checker *checker, const TypeSyntax *syntax);
/* The name by which a cast to that place's type works in every specialisation. */
const char *type_as_written(Checker *checker, const Type *type);
/* Reports that the value does not fit the place, with advice, and gives poison. */
Node refuse_store(Checker *checker, Value value, const Type *type, const char *target, bool offers_cast);

#endif
