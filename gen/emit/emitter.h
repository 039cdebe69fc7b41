/* Prints scalar graphs as C statements: the same text for the CPU and for CUDA. */
#ifndef KGEN_EMIT_EMITTER_H
#define KGEN_EMIT_EMITTER_H
#include "emit/spelling.h"
#include "ir/rewrite.h"
#include "schedule/plan.h"

/* A member of a stage's environment: a uniform variable, or an array that the body reads by itself. */
typedef struct Capture {
    Node variable;
    const Operand *array;
} Capture;

/* One stage's functions, and what they turn out to need. */
typedef struct Unit {
    const char *name;
    const Plan *plan;
    Stage *stage;
    Tuples *tuples;
    Text functions;
    const char *text; /* with their types in front, once all is printed */
    LIST(Capture) captures;
    LIST(const Site *) sites;
    Map helpers; /* fns and tables that are printed already */
    int helper_count;
    int64_t local_bytes; /* of all the variables and parameters of its functions */
    int written_out; /* lines of the fns that are given computed arrays; past the limit, the text is of no use
                      */
    bool uses_f64, has_fast_path;
} Unit;

/* Prints one function. */
typedef struct Emitter {
    Unit *unit;
    Text text;
    int depth, names;
    Map values;  /* from a node to the C expression that has it */
    Nodes known; /* those nodes in order, so that leaving a block can forget its own */
    Facts facts;
    Nodes arrays, lambdas; /* a fn's array parameters, and what they stand for */
    bool computes_arrays;  /* one of those is more than a read */
    const char *loop_exit; /* the label that a break goes to, if the loop is several */
} Emitter;

typedef struct Scope {
    int known;
    Facts facts;
} Scope;

/* ---- emitter.c */
void line(Emitter *emitter, const char *pattern, ...) PRINTF_LIKE(2);
const char *fresh_name(Emitter *emitter, const char *hint);
void remember(Emitter *emitter, Node node, const char *text);
Scope current_scope(const Emitter *emitter);
void forget_since(Emitter *emitter, Scope scope);
Scope open_block(Emitter *emitter, const char *pattern, ...) PRINTF_LIKE(2);
void open_else(Emitter *emitter, Scope scope);
void close_block(Emitter *emitter, Scope scope);
/* Adds the function to the unit. Its parameters follow the environment and the kind of maths. */
void finish_function(Emitter *emitter, const char *qualifier, const char *result, const char *name,
                     const char *parameters);
const char *capture_name(Unit *unit, Capture capture);
bool is_counted(const Plan *plan, Node variable);

/* ---- expressions.c */
/* An expression with no effect and no operator that binds loosely; for a fixed array, a place. */
const char *emit(Emitter *emitter, Node node);
void emit_into(Emitter *emitter, const char *place, Node node);
/* Assigns to a var, or to a part of one. */
void emit_store(Emitter *emitter, Node target, Node value);
/* Reads a part of a value that is already printed. */
const char *emit_part(Emitter *emitter, const Type *whole, const char *value, int64_t part);
/* Reads a place that is of the type's memory_type_name. */
const char *as_value(const Type *type, const char *memory);
/* A new variable that holds the value, or nothing yet if the node is NULL. */
const char *emit_variable(Emitter *emitter, const Type *type, const char *hint, Node node);
const char *emit_constant(Emitter *emitter, const Type *type, const char *expression);

/* ---- arithmetic.c: primitives, conversions and bit casts. */
const char *emit_arithmetic(Emitter *emitter, Node node);

/* ---- control.c: choices, checks and binders. */
const char *emit_control(Emitter *emitter, Node node);
/* Opens a loop over a new index, which it returns. */
Node open_loop(Emitter *emitter, Node begin, Node end, Scope *scope);
void emit_table_loop(Emitter *emitter, const char *place, Node tabulate);

/* ---- functions.c */
/* Fns that each pass two new arrays on would double the code with each level. */
enum { MAX_WRITTEN_OUT = 100000 };
const char *emit_call(Emitter *emitter, Node call);

/* ---- stages.c */
Unit *print_stage(const Plan *plan, Stage *stage, const char *name, Tuples *tuples);
/* A stage's streams in the order of its table. */
typedef enum AccessRole { LOADS, STORES, EPILOGUE_LOADS, EPILOGUE_STORES, ACCESS_ROLES } AccessRole;
Accesses accesses_in_role(const Stage *stage, AccessRole group);
int first_access(const Stage *stage, AccessRole group);
const char *access_type_name(Tuples *tuples, AccessRole group, Access access);
/* The f32 that a map rounds to store an f16, or NULL. */
Node unrounded_value(const Stage *stage, Access store);
/* The scalars of one phase's state. */
Types state_fields(const Stage *stage, int phase);
/* Of a filter or scatter. */
const Type *item_type(const Stage *stage);
bool is_combining(const Stage *stage);

#endif
