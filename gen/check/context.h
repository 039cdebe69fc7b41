/* The checker's state, and the names that are in scope. */
#ifndef KGEN_CHECK_CONTEXT_H
#define KGEN_CHECK_CONTEXT_H
#include "analysis/prove.h"
#include "check/module.h"
#include "check/origin.h"

/* A single value, or an array. An array's node is its element, with an index parameter for each axis. The
 * node's type is never a half, which is read as f32, nor a fixed array, whose axes count among the lengths.
 */
typedef struct Value {
    Node node;
    Nodes lengths; /* a negative one counts as 0 */
    Span span;
    const Origin *origin; /* or NULL */
} Value;
typedef LIST(Value) Values;

#define VALUES(...) ((Values){(Value[]){__VA_ARGS__}, COUNT_OF(((Value[]){__VA_ARGS__})), 0})

/* What a name inside an item stands for. */
typedef struct Binding {
    Name name;
    Value value;
    Operand *operand;             /* an array parameter, whose value is its latest version */
    Node variable;                /* a var */
    const Statement *declaration; /* of a var */
    int branch_depth;             /* at which a var was declared */
    bool pending;                 /* the m of m <= n, until a statement decides it */
    bool of_batch;                /* a let that reads the batch */
    bool is_total;                /* a let or an output that holds a result of the whole batch */
    const char *accumulator;      /* the operator with which an output last gathered the batch, or NULL */
    struct Binding *shadowed;
} Binding;

/* The state of checking one op, fn, struct or constant. */
typedef struct Frame {
    const Item *item;
    Map values, types;
    LIST(Binding *) bindings;
    Program *program;    /* of an op */
    int earlier_buffers; /* how many it had before this statement */
    Nodes enclosing;     /* the conditions and loop indices around this expression, outermost first */
    bool always_needed;  /* this expression decides a length, so enclosing conditions cannot skip it */
    /* This statement names a batch value outside a 'for ..'. Its nodes may not show that, since simplifying
     * can drop the value. */
    bool reads_batch;
    bool reads_total; /* this statement has a 'for ..', or names a result of one */
    /* For advice: how the place that is being stored to was declared, where that is known. */
    const Expr *written_type;
    const Statement *assigned_var;
    Steps *steps; /* of a fn: the block being checked */
    const Type *result;
    Losses returned; /* what the values that it returns have lost */
    int loop_depth, branch_depth;
    struct Frame *outer;
} Frame;

/* A pow of an integer with a negative literal exponent, which is a float. */
typedef struct Fraction {
    const Item *item;
    Span call, exponent;
} Fraction;

typedef struct Checker {
    Report *report;
    Interner *names;
    Module *module;
    Frame *frame;
    int depth;
    Map scopes;       /* of files */
    Map meanings;     /* by Item: what each type, struct, constant and fn was found to be */
    Map struct_items; /* by their Type */
    Map instances;    /* of fns */
    Map settled;      /* by type: the Rewriter that gives expressions of literals that type */
    Map vanishing;    /* from an expression of literals to a literal in it that is 0 or infinite as an f32 */
    Map values;       /* what expressions were when they were last checked; see checked_value */
    LIST(Fraction) fractions;
    Map sites; /* by their text */
    Map open;  /* items being checked, to find cycles */
} Checker;

/* ---- names.c */
typedef enum Namespace { NAMES_OF_VALUES, NAMES_OF_CALLABLES, NAMES_OF_OPS, NAMESPACE_COUNT } Namespace;

/* Reports an error, and gives a poisoned value. */
Value fail(Checker *checker, Span span, const char *pattern, ...) PRINTF_LIKE(3);
void report_duplicates(Checker *checker, const File *file);
const Item *find_item(Checker *checker, Namespace space, Name name);
/* Reports an unknown name, and suggests the nearest of the visible and the `builtin` names. */
Value fail_unknown(Checker *checker, Namespace space, Name name, const char *what, Strings builtin);
/* Makes `frame` current until leave_item. False, with an error, if the item depends on itself. */
bool enter_item(Checker *checker, Frame *frame, const Item *item, Span use);
void leave_item(Checker *checker);
Binding *bind_name(Checker *checker, Name name, Value value);
Binding *find_binding(const Checker *checker, const char *name);
/* Ends the scope of all but the first `count` bindings. */
void unbind_down_to(Checker *checker, int count);
/* Is it a bare name that is not defined, and so may introduce an index or a length? */
bool is_new_name(Checker *checker, const Expr *expr);

#endif
