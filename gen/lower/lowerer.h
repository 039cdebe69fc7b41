/* Lowers scalar expressions to instructions of the loop IR: the same ones for the CPU and for CUDA.
 *
 * It walks the graph depth first, and gives each operation a variable. A table from nodes to those variables
 * lets every later use within the block share them. `y = exp(x) * exp(x)` becomes
 *
 *     let v0: f32 = exp(in.s0)
 *     let v1: f32 = mul(v0, v0)
 *     out.s1 = v1
 *
 * What lowering gives for a node is its operand: a constant or place of the loop IR that holds its value. */
#ifndef KGEN_LOWER_LOWERER_H
#define KGEN_LOWER_LOWERER_H
#include "ir/rewrite.h"
#include "lower/builder.h"
#include "lower/unit.h"

/* The state of lowering one function. */
typedef struct Lowerer {
    Unit *unit;
    Builder code;
    Node env, math; /* its first two parameters */
    int names;      /* how many variables it has named */
    Map operands;   /* from each node that is computed to its operand */
    Nodes known;    /* those nodes in order, so that leaving a block can forget its own */
    Facts facts;
    Nodes arrays, lambdas;   /* a fn's array parameters, and what they stand for */
    bool computes_arrays;    /* one of those is more than a load */
    const Instruction *loop; /* that a fn's `break` leaves */
    /* A speculative function has no branch for an index check, and its result is void if one fails. Its loads
     * read their array's first element unless `in_range` holds, which is the checks and guards around them or
     * NULL. Its offsets, and the index of its range, must fit an i32. See speculation.c. */
    bool speculates;
    Node in_range;
    /* Of a body that defers its checks, and clamps the indices of its loads under `in_range`: whether all
     * have passed, the site of the last that has not, and whether its result is then dropped anyway. */
    Node all_fit, bad_site, is_trial;
    Node result, returned; /* the place of a fn's large result, and the var that lives there */
    Span step;             /* of the fn's statement that is being lowered */
} Lowerer;

/* What was known at some point. */
typedef struct Scope {
    int known;
    Facts facts;
} Scope;

/* ---- lowerer.c */
/* Starts the function UNIT_name, with the parameters `env` and `math`. */
Lowerer begin_lowering(Unit *unit, const char *name, const Type *result, Span span);
/* Adds it to the unit. */
const LoopFunction *finish_lowering(Lowerer *lowerer);
/* Whether the fns that were given computed arrays have grown past MAX_SPECIALISED. */
bool is_too_large(const Lowerer *lowerer);
const char *fresh_name(Lowerer *lowerer, const char *hint);
/* A new variable that is set once, to an expression of the loop IR or to a call's result. */
Node define(Lowerer *lowerer, Node expression);
Node define_by_call(Lowerer *lowerer, const LoopFunction *callee, Nodes operands);
void remember(Lowerer *lowerer, Node node, Node operand);
/* A new variable of the graph, which stands for what the place holds now. */
Node value_in(Lowerer *lowerer, Node place);
Scope current_scope(const Lowerer *lowerer);
void forget_since(Lowerer *lowerer, Scope scope);
/* These do what the builder's do, and forget what the block computed. */
Scope open_if(Lowerer *lowerer, Node condition);
void open_else(Lowerer *lowerer, Scope scope);
void close_block(Lowerer *lowerer, Scope scope);
/* Opens a loop over a fixed array, and gives its index. */
Node begin_array_loop(Lowerer *lowerer, const Type *array);

/* ---- stages.c */
/* Adds the parameter `in`, and binds the variables of those loads to its members. */
void take_loads(Lowerer *lowerer, AccessRole role);

/* ---- row_gathers.c */
/* Assigns the bytes from the start of the array to the row of a load, or KG_NO_ROW. */
void locate_row(Lowerer *lowerer, Access load, Node place);

/* ---- scatters.c */
/* Fills the record that says what a scatter writes, and where. */
void write_update(Lowerer *lowerer, const Sink *scatter, Node update);
/* Lowers the functions of the unit's scatter of that number. */
void lower_scatter(Unit *unit, int number);

/* ---- values.c */
/* Computes the node, unless that is done, and gives its operand. */
Node lower(Lowerer *lowerer, Node node);
Nodes lower_all(Lowerer *lowerer, Nodes nodes);
/* Computes the node into a place of the loop IR. */
void lower_into(Lowerer *lowerer, Node place, Node node);
/* The same for a place that the node does not read, and that keeps its value until the scope ends. A fn can
 * then build a large result there. */
void lower_into_new(Lowerer *lowerer, Node place, Node node);
/* Assigns to a fn's var, or to a part of one. */
void lower_assignment(Lowerer *lowerer, Node target, Node value);
/* Reads a part of an operand. */
Node read_part(Lowerer *lowerer, Node whole, int64_t number);
/* Reads a place in the caller's memory, which holds a value of the type. See memory_type. */
Node read_memory(const Type *type, Node place);
/* A new mutable variable that holds the node's value, or nothing yet if the node is NULL. */
Node lower_variable(Lowerer *lowerer, const Type *type, const char *hint, Node node);

/* ---- environment.c */
/* Whether it is a division in the length of one of the stage's axes. The runtime has worked that out already,
 * whereas a GPU would divide again for each element. */
bool is_known_quotient(const Lowerer *lowerer, Node node);
/* For a uniform variable, or such a quotient. */
Node lower_uniform(Lowerer *lowerer, Node variable);
/* The distance, in elements, from the first element of a load's array to its own. */
Node lower_offset(Lowerer *lowerer, Node load);
Node lower_load(Lowerer *lowerer, Node load);
Node site_constant(Lowerer *lowerer, const Site *site);
void report_bad_index(Lowerer *lowerer, const Site *site);
void begin_deferring_checks(Lowerer *lowerer);
void report_deferred_checks(Lowerer *lowerer);

/* ---- arithmetic.c: primitives, conversions and bit casts. */
Node lower_arithmetic(Lowerer *lowerer, Node node);

/* ---- control.c */
Node lower_choice(Lowerer *lowerer, Node node);
/* Whether the index is in range, by a comparison of 32 bits where that is enough. */
Node lower_fit(Lowerer *lowerer, Node index, Node length);
Node lower_check(Lowerer *lowerer, Node node);
Node lower_search(Lowerer *lowerer, Node node);
void lower_table(Lowerer *lowerer, Node place, Node tabulate);
/* Opens a block that runs if the binder's range is not empty, and computes there what is invariant in its
 * loop. */
Scope open_range(Lowerer *lowerer, Node binder);
/* Opens a loop over the binder's range, and gives a new index of the graph for it. */
Node open_loop(Lowerer *lowerer, Node binder, Scope *scope);

/* ---- speculation.c */
/* Makes the function speculative, once it has taken its loads. */
void begin_speculating(Lowerer *lowerer);
Node speculate_check(Lowerer *lowerer, Node check);
Node speculate_choice(Lowerer *lowerer, Node choice);
/* NULL unless it is a comparison that 32 bits can make, or a remainder that seldom needs a division. */
Node speculate_primitive(Lowerer *lowerer, Node node);

/* ---- folds.c */
/* Whether it is a fold that adds to the accumulator of the fold around it. */
bool is_continued(Node node);
Node lower_fold(Lowerer *lowerer, Node node);

/* ---- functions.c */
bool is_passed_by_address(const Type *type);
/* Gives the call's operand. A result that is passed by address goes to `place`, unless that is NULL. */
Node lower_call(Lowerer *lowerer, Node call, Node place);

#endif
