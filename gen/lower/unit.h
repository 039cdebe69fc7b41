/* A unit is one stage of a plan, lowered: the types and functions that docs/internals/stages.md lists. */
#ifndef KGEN_LOWER_UNIT_H
#define KGEN_LOWER_UNIT_H
#include "ir/loop.h"
#include "schedule/plan.h"

/* A member of a stage's environment: a uniform variable, or an array that the body loads from by itself. */
typedef struct Capture {
    Node variable;
    const Operand *array;
} Capture;

/* A stage's accesses fall into these groups, in the order of its table. */
typedef enum AccessRole { LOADS, STORES, EPILOGUE_LOADS, EPILOGUE_STORES, ROW_KEYS, ACCESS_ROLES } AccessRole;

/* A fn is lowered anew for each set of arrays that it is given, so fns that each pass two new arrays on would
 * double the code with each level. Lowering gives up after so many instructions of such fns. */
enum { MAX_SPECIALISED = 100000 };

/* One scatter of a stage. */
typedef struct Scatter {
    const Sink *sink;
    const Update *update;
    const Type *item;
    Type *record; /* what the body gives for it */
    /* `merge` is NULL if it always needs accumulators, and `neutral` unless it may combine items in a private
     * copy of its target. */
    const LoopFunction *merge, *neutral;
    const LoopFunction *place, *item_of; /* the two halves of the body, if the stage scatters rows */
} Scatter;

typedef struct Unit {
    const char *name;
    const Plan *plan;
    Stage *stage;
    LoopCode code;
    const struct CpuKernels *cpu; /* its element loops, if the CPU runs it */

    /* Its interface. What a stage of its kind does not have is NULL. */
    Type *env, *span, *carry;
    Type *values[ACCESS_ROLES]; /* in, out, epilogue_in, epilogue_out and keys */
    Types states;               /* one for each phase */
    const LoopFunction *body, *speculative_body, *range, *identity, *combine, *epilogue, *locate;
    Type *operands[SIDES]; /* of a contraction, as flat scalars */
    const LoopFunction *produce[SIDES], *accumulate;
    LIST(Scatter *) scatters;
    Nodes row_values; /* what a row's elements all derive from its accumulators, and find in the carry */

    /* What its functions turned out to need. */
    LIST(Capture) captures;
    LIST(const Site *) sites;
    int body_captures, body_sites; /* how many of those are not needed only to locate rows */
    int64_t local_bytes;           /* of all their variables and parameters, which bounds their stack */
    int specialised; /* instructions that count towards MAX_SPECIALISED; past it, the code is not valid */
    bool uses_f64, has_fast_path;

    Map helpers; /* the fns and tables that are lowered already */
    int helper_count;
} Unit;

/* ---- stages.c */
Unit *lower_stage(const Plan *plan, Stage *stage, const char *name);
/* Adds a version of the body to the unit's code, without the checks that the facts decide. */
const LoopFunction *lower_body(Unit *unit, const char *name, Facts facts);

/* ---- row_gathers.c */
/* Adds the function that locates the stage's gathered rows, and its types. */
void lower_locate(Unit *unit);

/* ---- contractions.c */
void lower_contraction(Unit *unit);
/* For a reduction over windows: its body and its combine in one function. */
void lower_add_term(Unit *unit);
/* Rough operations of `accumulate`. */
int term_cost(const Unit *unit);
/* If it only sums the products of a left and a right operand, the narrowest type that holds both; else NULL.
 */
const Type *factor_type(const Unit *unit);
/* The number of the load that is the only one of these operands, or with `as_half` that it widens; or -1. */
int copied_load(const Unit *unit, Nodes operands, bool as_half);
/* It is an argmin or argmax whose total meets the terms in order, and so need not compare their positions. */
bool seeks_in_order(const Stage *stage, Sink accumulator);
/* A float sum with one more term. A product is not rounded before it is added. */
Node with_term(Node sum, Node term);

/* ---- rescaling.c */
extern const char *const rescaled_operand_names[RESCALED_OPERANDS];
void lower_rescaling(Unit *unit);
/* If each line of the operand is a gathered row of this type, or else zeros, the load of those; or NULL. */
Node gathered_lines(const Stage *stage, RescaledOperand which, const Type *type);

/* What the library calls the code that runs the stage, on that device. */
const char *driver_name(const Stage *stage, Device device);

/* ---- speculation.c */
bool has_speculative_body(Stage *stage);
/* Whether a GPU's tile first runs with the fast paths alone of divisions and of deferred checks. It needs the
 * body to be lowered. */
bool takes_fast_paths(const Unit *unit);
/* Whether each thing that can make a map's speculation fail depends on the row alone or on the column alone.
 */
bool fails_by_row_or_column(Stage *stage);

/* ---- row_values.c */
Nodes find_row_values(const Stage *stage);
/* The last phase whose accumulators the value needs. */
int phase_of_row_value(const Stage *stage, Node value);

/* ---- environment.c */
/* Starts the unit's environment, which grows as its functions are lowered. */
void begin_environment(Unit *unit);
/* Of its member of the environment. */
const char *capture_name(Unit *unit, Capture capture);
/* Whether a length may come with a count, which is known only on the device. */
bool is_counted(const Plan *plan, Node variable);

/* ---- interface.c */
Accesses accesses_in_role(const Stage *stage, AccessRole role);
/* The number that the first of those has in the stage's table. */
int first_access(const Stage *stage, AccessRole role);
/* The caller's bool may be any byte, and all but 0 are true, whereas C takes a `bool` to be 0 or 1. So
 * generated code sees a bool in the caller's memory as a u8. */
const Type *memory_type(const Type *type);
/* The type of an access's member of `in` or `out`. */
const Type *access_type(AccessRole role, Access access);
/* The f32 that a map rounds to store an f16, or NULL. */
Node unrounded_value(const Stage *stage, Access store);
/* The members of an `in` or `out` for the access of that number: its value, and that f32. */
Node access_member(Node values, int number);
Node unrounded_member(Node out, int number);
/* What tells apart the names of one phase's types and functions. */
const char *phase_suffix(const Stage *stage, int phase);
/* Of an append or scatter. */
const Type *item_type(const Sink *sink);
/* The member of the body's `out` for the scatter of that number. */
Node scatter_member(Node out, int number);
/* Adds an empty struct to the unit's types. */
Type *define_record(Unit *unit, const char *suffix);
/* Gives a struct a field for each scalar in the type. */
void add_leaves(Type *flat, const Type *type);
/* Defines the unit's types, other than its environment. */
void define_interface(Unit *unit);

/* ---- properties.c: what the back ends choose their loops and kernels by. */
/* How its skeleton sees its space. To that of scatters all axes are outer, even if it also reduces them. */
typedef struct RunSpace {
    BatchPlace batch;
    int outer_rank, inner_rank;
} RunSpace;
RunSpace run_space(const Stage *stage);
/* Rough operations for one element. */
int stage_cost(Stage *stage);
/* Whether combining two states takes far more than an operation for each field. */
bool has_expensive_combine(const Unit *unit);
/* The axes that an expression of the body depends on, as followed_axes gives them. */
int axes_under(const Stage *stage, Node node);
/* Whether an expression of the body depends on an inner axis. */
bool follows_inner_axes(const Stage *stage, Node node);
/* The bit of the axis along the rows of a map's result. */
int column_mask(const Stage *stage);
/* Whether it moves along the rows that the stage scatters. */
bool follows_column(const Stage *stage, Access access);
/* Whether it moves along the last axis alone, so that every row sees the same elements. */
bool is_column_access(const Stage *stage, Access access);
/* Whether each load of a map depends either on the column alone or on the row alone, and some do each. */
bool is_separable(const Stage *stage);
/* A GPU also gains where only most of the bytes that it loads do. */
bool is_separable_on_gpu(const Stage *stage);
/* Whether its body has an index check, a long loop or a call that needs a guard. */
bool has_effects(const Unit *unit);
/* Whether its body loads from an array by itself. */
bool gathers(const Unit *unit);
/* The kg_math mode of its op, for any code but the CPU's reference path. */
const char *math_mode(const Unit *unit);

#endif
