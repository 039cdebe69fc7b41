/* Checked fns, and the monoids of reductions and scans. */
#ifndef KGEN_IR_FUNCTION_H
#define KGEN_IR_FUNCTION_H
#include "ir/node.h"

typedef enum StepKind {
    STEP_DECLARE,
    STEP_ASSIGN,
    STEP_IF,
    STEP_FOR,
    STEP_WHILE,
    STEP_BREAK,
    STEP_CONTINUE,
    STEP_RETURN
} StepKind;

typedef struct Step Step;
typedef LIST(Step *) Steps;

/* A statement of a fn that stays a C function. */
struct Step {
    StepKind kind;
    Span span;
    Node target;   /* a variable, or for an assignment also a part or element of one */
    Node value;    /* or the condition */
    Node guard;    /* an assignment happens only if its indices pass this check */
    Nodes indices; /* of a for, outermost first */
    Steps body, otherwise;
};

/* One fn for one list of argument types. Fixed arrays are boxed; other arrays are lambdas. */
typedef struct Function {
    const char *name;
    Span span;
    Nodes parameters;
    const Type *result;
    int traits, cost;
    Node expression; /* its whole body, if it is inlined */
    Steps steps;     /* or its statements */
    bool external;   /* or it is the user's C function */
} Function;

/* Can control reach the end of these steps? */
bool can_finish(Steps steps);
/* Every expression in them. */
Nodes nodes_in_steps(Steps steps);
/* Sets the fn's traits and cost, and its `expression` if it is simple enough to be inlined. */
void summarise(Function *function);
/* unroll_function.c: its result with no loop or assignment, or NULL if there is no small one. */
Node unrolled_body(const Function *function);
/* lift_reductions.c: if it has reductions that its callers can compute, sets its `expression`. */
void lift_reductions(Function *function);

typedef enum MonoidKind {
    MONOID_ADD,
    MONOID_MUL,
    MONOID_MIN,
    MONOID_MAX,
    MONOID_AND,
    MONOID_OR,
    MONOID_XOR,
    MONOID_ARGMIN, /* on tuples of a value and its position */
    MONOID_ARGMAX,
    MONOID_CUSTOM
} MonoidKind;

typedef struct Monoid {
    MonoidKind kind;
    Node left, right, combine;
} Monoid;

/* On fixed arrays it works component by component. */
const Monoid *builtin_monoid(MonoidKind kind, const Type *type);
/* The operation of a kind other than MONOID_ARGMIN, MONOID_ARGMAX and MONOID_CUSTOM. */
Prim monoid_primitive(MonoidKind kind);
Node builtin_identity(MonoidKind kind, const Type *type);
Node combine(const Monoid *monoid, Node left, Node right);
/* The same for MONOID_ARGMIN or MONOID_ARGMAX, where the second position is known to be the greater. */
Node pick_later_extreme(MonoidKind kind, Node best, Node later, Node identity);
/* Does it give the same bits in any order? */
bool is_exact(const Monoid *monoid);
void forget_monoids(void);

/* A float as a tuple of a significand near 1 and an i64 exponent, and back. Products of these round as those
 * of the floats do, but cannot overflow or underflow. */
Node split_exponent(Node value);
Node join_exponent(Node scaled);
const Monoid *scaled_product_monoid(const Type *type);
Node scaled_product_identity(const Type *type);

/* identity.c: these need a proof, and so may miss an identity. */
bool is_identity(const Monoid *monoid, Node value);
/* A value in which every number is the identity of that built-in monoid. */
Node filled_with_identity(MonoidKind kind, const Type *type);
/* Tries values that are all 0, all 1, or all an extreme. NULL if none will do. */
Node find_identity(const Monoid *monoid);

/* A fold over at most this many indices is unrolled. */
enum { SHORT_RANGE = 16 };
bool is_short_range(Node binder);
/* A fold that may run in any order, and that with those nested in it is long enough for a kernel of its own.
 */
bool is_reduction(Node node);
/* Is a fold short, and not one of several loops that share an accumulator? */
bool can_unroll(Node node);
Node unrolled(Node node);

#endif
