/* Scalar expressions as a graph. Nodes never change and equal ones have one address, so sharing and
 * comparing are free. This is hash-consing. An array is the node of its element, in which index parameters
 * stand for the indices, and fusing it into a reader is substituting for them. */
#ifndef KGEN_IR_NODE_H
#define KGEN_IR_NODE_H
#include "ir/primitive.h"

typedef const struct NodeData *Node;
typedef LIST(Node) Nodes;
#define NODES(...) nodes_of(COUNT_OF(((Node[]){__VA_ARGS__})), (Node[]){__VA_ARGS__})
Nodes nodes_of(int count, const Node *items);
Nodes nodes_from(Nodes nodes, int first);
Nodes concatenate(Nodes a, Nodes b);

#define MAX_LENGTH ((Wide)1 << 56)

typedef enum NodeKind {
    NODE_CONSTANT,
    NODE_VARIABLE,
    NODE_PRIMITIVE,
    NODE_CONVERT,
    NODE_BITCAST,
    NODE_SELECT,  /* condition, then, else: only the chosen one is evaluated */
    NODE_MAKE,    /* a struct, fixed array or complex number from its parts */
    NODE_PART,    /* part number `integer` of one */
    NODE_ELEMENT, /* fixed array, index in range */
    NODE_LOAD,    /* of `buffer`: indices in range, then the batch if it has one */
    NODE_APPLY,   /* a fn's array parameter, indices in range */
    NODE_CHECK,   /* index, length, body: the body if the index is in range, else 0 and a fault at `site` */
    NODE_CALL,
    NODE_NEEDED_IF, /* condition, body: the body, whose value and faults matter only if the condition holds */
    /* These bind an index. Their arguments are those of BinderArgument. */
    NODE_FOLD, /* the body over the range under `monoid`; `integer` is its FoldOrder */
    NODE_TABULATE,
    NODE_SEARCH, /* the first index at which the body is false, by bisection */
    NODE_LAMBDA  /* an array that is passed to a fn */
} NodeKind;

typedef enum FoldOrder {
    FOLD_ANY_ORDER,
    FOLD_IN_ORDER,
    FOLD_CONTINUED /* in order, into the accumulator of the fold whose body it is */
} FoldOrder;

typedef enum BinderArgument { BOUND_INDEX, BOUND_BEGIN, BOUND_END, BOUND_BODY, FOLD_IDENTITY } BinderArgument;

typedef enum VariableKind {
    VARIABLE_VALUE,           /* an op's value parameter */
    VARIABLE_LENGTH,          /* a length that the inputs bind */
    VARIABLE_COUNT,           /* a length that a filter decides; at most `end` */
    VARIABLE_BATCH_SIZE,      /* the number of batch elements */
    VARIABLE_BATCH,           /* the position in the batch */
    VARIABLE_INDEX_PARAMETER, /* the index along axis `number` of the array that is being defined */
    VARIABLE_INDEX,           /* from `begin`, and below `end` */
    VARIABLE_LOCAL,
    VARIABLE_MUTABLE,
    VARIABLE_GLOBAL /* only in the loop IR */
} VariableKind;

typedef struct Variable {
    VariableKind kind;
    const char *name;
    int number; /* of a parameter, an index parameter or an axis */
    Node begin, end;
    Node definition;   /* of a local, if it is known */
    bool stays_rolled; /* an index whose loop is not unrolled, however short it is */
    bool is_length;    /* an integer that lies between 0 and MAX_LENGTH */
} Variable;

/* Where a spec indexes an array. */
typedef struct Site {
    const char *array;
    Span span;
} Site;

/* What a node or anything under it has. */
enum {
    HAS_LOAD = 1 << 0,
    HAS_CHECK = 1 << 1,
    HAS_LOOP = 1 << 2, /* over a range that is not a small constant */
    HAS_FOLD = 1 << 3,
    HAS_CALL = 1 << 4, /* to code that may not end or may have effects, so it must not run speculatively */
    HAS_BATCH_FOLD = 1 << 5,
    HAS_NEEDED_IF = 1 << 6,
    /* A node with none of these may be evaluated speculatively. */
    NEEDS_GUARD = HAS_LOAD | HAS_CHECK | HAS_LOOP | HAS_CALL
};

typedef struct NodeData {
    NodeKind kind;
    Prim prim;
    const Type *type;
    Wide integer;
    double real;
    float single; /* a float literal as it reads in f32, to round it only once */
    union {
        const void *reference;
        const Variable *variable;
        struct Buffer *buffer;
        const Site *site;
        const struct Function *function;
        const struct Monoid *monoid;
    };
    Nodes arguments;

    /* intern_node derives these from the above. */
    int id; /* in order of creation */
    int traits;
    int depth;
    int weight;     /* estimates the size of its code, where each conditional use is printed on its own */
    Nodes free;     /* variables, by id */
    Wide low, high; /* of a whole number */
    struct NodeNotes *notes;
} NodeData;

/* Caches and marks, which may change although their node does not. */
typedef struct NodeNotes {
    const struct Linear *linear;
    const struct Affine *affine;
    Node *parts;
    Span position;    /* see position.h */
    uint64_t walk;    /* the last walk over the graph that came here */
    bool never_wraps; /* the runtime computes it as a length, and refuses a call that overflows */
} NodeNotes;

/* The one node with these fields. Unlike the functions of build.h, it simplifies nothing. */
Node intern_node(NodeData shape);
/* Empties the table of nodes, before the next module. */
void forget_nodes(void);

Node argument(Node node, int at);
bool is_binder(Node node);
/* How many of its first arguments are evaluated whenever it is. */
int always_evaluated(Node node);
bool is_prim(Node node, Prim prim);
bool is_variable(Node node, VariableKind kind);
/* Has this variable one value all over a stage? */
bool is_uniform_variable(Node variable);
bool is_constant(Node node);
bool is_integer_constant(Node node, Wide value);
bool mentions(Node node, Node variable);
bool mentions_kind(Node node, VariableKind kind);
bool needs_only_uniforms(Node node); /* it reads no array, and only uniform variables */
bool is_uniform(Node node);          /* nor does it loop, check or call */
int position_in(Nodes nodes, Node node);
bool same_nodes(Nodes a, Nodes b);

/* Every call makes a distinct variable. */
Node new_variable(const Type *type, Variable variable);
Node new_index(const char *name, Node begin, Node end);
Node new_local(const Type *type, const char *name);
Node index_parameter(int axis);
Nodes index_parameters(int rank);
/* An index over the elements of a new batch, whose `end` is the batch's size. It differs from other indices
 * in that it stands for any number of axes, and that every fold over the batch binds this same index. */
Node new_batch(void);
/* The batch index if the node mentions it, or else NULL. */
Node batch_in(Node node);

#endif
