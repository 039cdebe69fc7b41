/* What a spec declares, as its callers see it. It is the same for all the specialisations of an op. */
#ifndef KGEN_IR_INTERFACE_H
#define KGEN_IR_INTERFACE_H
#include "base/language.h"
#include "base/report.h"

/* Of a struct, a constant or an op. */
typedef struct Declaration {
    const char *name;
    const char *doc; /* or NULL */
    Span span;       /* of the name */
} Declaration;

typedef struct OpParameter {
    const char *name, *doc;
    Role role;
    bool is_array_input; /* an inout parameter counts too */
    bool is_generic;     /* its element type mentions a type variable */
    Span type_span;
} OpParameter;

/* A type variable that the caller chooses, and so not a derived one. */
typedef struct OpTypeVariable {
    const char *name;
    int deciding_input; /* the first array input that has it as its element type, or -1 */
} OpTypeVariable;

typedef struct OpInterface {
    const Declaration *declaration;
    const char *signature;        /* as the spec has it: "op scale<T: Float>(x: T[..]) -> y: like x" */
    LIST(OpParameter) parameters; /* the outputs come last */
    LIST(OpTypeVariable) variables;
} OpInterface;

#endif
