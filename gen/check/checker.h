/* What the checker's parts share. Checking an expression evaluates it to a node, once for each
 * specialisation. */
#ifndef KGEN_CHECK_CHECKER_H
#define KGEN_CHECK_CHECKER_H
#include "analysis/prove.h"
#include "check/module.h"
#include "check/origin.h"
#include "ir/rewrite.h"

/* A single value, or an array as its element with a hole for each axis. Its type is no half and no fixed
 * array. */
typedef struct Value {
    Node node;
    Nodes lengths; /* below 0 counts as 0 */
    Span span;
    const Origin *origin; /* or NULL */
} Value;
typedef LIST(Value) Values;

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
    const char *accumulator; /* the operator that an output was last given batch elements with, or NULL */
    struct Binding *shadowed;
} Binding;

/* The names inside one op, fn, struct or constant. */
typedef struct Frame {
    const Item *item;
    Map values, types;
    LIST(Binding *) bindings;
    Program *program;    /* of an op */
    int earlier_buffers; /* how many it had before this statement */
    Nodes enclosing;     /* the conditions and loop indices around this expression, outermost first */
    bool always_needed;  /* this expression decides a length, whatever encloses it */
    /* This statement names a batch value outside a 'for ..'. Its nodes cannot tell, since they are
     * simplified. */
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
    Map meanings;     /* of types, structs and constants */
    Map struct_items; /* by their Type */
    Map instances;    /* of fns */
    Map settled;      /* for each type, what expressions of literals are in it */
    Map vanishing; /* expressions of literals that hold one which is 0 or infinite as an f32, and that one */
    Map values;    /* what expressions were when they were last checked; see checked_value */
    LIST(Fraction) fractions;
    Map sites; /* by their text */
    Map open;  /* items being checked, to find cycles */
} Checker;

/* ---- names.c */
typedef enum Namespace { NAMES_OF_VALUES, NAMES_OF_CALLABLES, NAMES_OF_OPS, NAMESPACE_COUNT } Namespace;

Value fail(Checker *checker, Span span, const char *pattern, ...) PRINTF_LIKE(3);
void report_duplicates(Checker *checker, const File *file);
const Item *find_item(Checker *checker, Namespace space, Name name);
/* Reports it, with the nearest of the visible and the `builtin` names. */
Value fail_unknown(Checker *checker, Namespace space, Name name, const char *what, Strings builtin);
/* False, with an error, if the item is already being checked. */
bool enter_item(Checker *checker, Frame *frame, const Item *item, Span use);
void leave_item(Checker *checker);
Binding *bind_name(Checker *checker, Name name, Value value);
Binding *find_binding(const Checker *checker, const char *name);
void unbind_down_to(Checker *checker, int count);
/* Is it a bare name that means nothing yet? */
bool is_new_name(Checker *checker, const Expr *expr);

/* ---- interfaces.c */
const Declaration *declaration_of(const Item *item);
const OpInterface *interface_of(const Item *op);
/* How the op that is being checked declares this parameter. */
const Parameter *syntax_of(const Checker *checker, const Operand *operand);

/* ---- types.c */
/* NULL if the name is no type. */
const Types *find_types(Checker *checker, Name name);
Strings builtin_type_names(void);
Types resolve_set(Checker *checker, Exprs members);
const Type *resolve_type(Checker *checker, const Expr *expr);
/* A type whose lengths, if it has any, are constants. */
const Type *resolve_fixed_type(Checker *checker, const TypeSyntax *syntax);
/* Gives the frame's type variables their types: `chosen` for the free ones. Returns "T = f32", or NULL. */
const char *bind_type_variables(Checker *checker, Types chosen);

/* ---- values.c */
Value single(Node node, Span span);
Value poisoned(Span span);
bool failed(Value value);
bool any_failed(Values values);
const Type *type_of(Value value);
const char *describe(Value value);
Value with_node(Value value, Node node);
/* Reads a stored element: a half becomes an f32, and a fixed array further axes. */
Value spread(Node node, Nodes lengths, Span span);
Value buffer_value(Buffer *buffer, Span span);
/* Rows, with no check. */
Value rows_at(Value array, Nodes indices);
/* The array with new leading axes, along which these indices run. */
Value over_indices(Value row, Nodes indices);
Nodes indices_over(Nodes lengths);
bool has_fixed_shape(Value value);
/* Turns the axes from `first` on, which are constant, into a fixed array. */
Node pack(Value value, int first);
/* The shape that the values share, as a value without a node; it has failed if they share none. */
Value conform(Checker *checker, Values values, Span span);
/* Checks that it is a single value or has these lengths. */
bool fills(Checker *checker, Value value, Nodes lengths, const char *target);

/* ---- conversions.c */
/* Implicit conversion to a type that holds it. The node has that very type, a half too. */
Node as_type(Checker *checker, Value value, const Type *type);
Value settled(Checker *checker, Value value);
/* As as_type, with an error if it narrows. `target` names the place: "'y'". */
Node coerce(Checker *checker, Value value, const Type *type, const char *target);
/* To any type, a fixed array too. */
Node fit(Checker *checker, Value value, const Type *type, const char *target);
Value cast(Checker *checker, Value value, const Type *type, Span span);
/* NULL, with an error, if they have none. */
const Type *shared_type(Checker *checker, Values values, Span span);
Node as_condition(Checker *checker, Value value);
Node as_index(Checker *checker, Value value, const char *what);

/* ---- advice.c */
/* Says how the place that is stored to next was declared. NULL if that is not known. */
void expect_written_type(Checker *checker, const TypeSyntax *syntax);
/* The name by which a cast to that place's type works in every specialisation. */
const char *type_as_written(Checker *checker, const Type *type);
Node refuse_store(Checker *checker, Value value, const Type *type, const char *target, bool offers_cast);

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

/* ---- powers.c */
bool is_negative_literal(Value value);
/* `as_written` is the exponent before it took the base's type. */
Node power(Node base, Node exponent, Node as_written);
/* Converts an integer to a float, so that its powers with negative exponents are fractions and not 0. */
Node with_fractions(Node integer, const Type *type);

/* After an item has had an error with no edit. Such a pow was an integer in version 0.1, so it may be the
 * cause. */
void point_out_fractions(Checker *checker, int first_of_item);

/* ---- comparisons.c */
Node compare(Checker *checker, Prim prim, Value a, Value b, Name symbol, Span span);
Node are_equal(Node a, Node b, bool nans_too);
/* Is each value that the integer can take a value of the float type? */
bool converts_exactly(Value integer, const Type *type);

/* ---- divisors.c */
void check_divisor(Checker *checker, const Divisor *divisor);

/* ---- operators.c */
Value apply_primitive(Checker *checker, Prim prim, Values operands, Name name, Span span);
Value apply_unary(Checker *checker, Name symbol, Value operand, Span span);
Value apply_binary(Checker *checker, Name symbol, Value a, Value b, Span span);
/* What `place op= value` stores in a place of this type. */
Node compound(Checker *checker, Name symbol, Value place, const Type *type, Value value, const char *target);

/* ---- expressions.c */
Value check_expression(Checker *checker, const Expr *expr);
Value constant_value(Checker *checker, const Item *item, Span use);
/* Reports it and gives -1 if there is none. */
int find_field(Checker *checker, const Type *type, Name name);
/* Refuses a literal index that can never be in range. */
bool is_usable_index(Checker *checker, Node index, Node length, Span span);
/* Equal subscripts on one line share a site, and so a check. */
const Site *site_of(Checker *checker, const Expr *subscript);
Node check_index(const Site *site, Node index, Node length, Node body);
/* A length in a type; in an op, one that the runtime can compute. */
Node check_length(Checker *checker, const Expr *expr);
void promise_length(Checker *checker, Node length);

/* ---- loops.c */
/* The indices of a `for`, outermost first, and its condition. */
typedef struct Domain {
    Nodes indices;
    Node keep;
    bool over_batch, failed;
    Value item;
} Domain;

/* Binds the index names and encloses what follows; the caller undoes both. */
Domain open_loops(Checker *checker, const Clauses *clauses, bool has_block);
void add_condition(Checker *checker, Domain *domain, const Clauses *clauses);
Node check_condition(Checker *checker, const Expr *expr);
Domain check_generator(Checker *checker, const Expr *expr);
Value check_comprehension(Checker *checker, const Expr *expr);
bool is_rectangular(Nodes indices);
Node extent_of(Node index);

/* ---- enclosing.c */
/* Adds a condition, an index or the batch to the frame's `enclosing`; the caller takes it off. */
void enclose(Checker *checker, Node node);
/* Checks an expression that matters only where those let it through. */
Value check_enclosed(Checker *checker, const Expr *expr);
/* Checks an expression that matters only if the condition has that value. */
Value check_if(Checker *checker, const Expr *expr, Node condition, bool truth);
/* For a node that runs ahead of what encloses it: once, or if `batched` for each batch element. */
Node where_needed(Checker *checker, Node node, bool batched, Span span);
/* Might its lengths come from the buffers from that one on, or from a reduction over the batch? */
bool has_computed_lengths(const Checker *checker, Value value, int first_buffer);
/* After a statement that runs for each batch element, notes that on the arrays that it defined. */
void mark_batch_statement(Checker *checker);

/* ---- buffers.c */
Buffer *add_buffer(Checker *checker, Buffer buffer);
/* Scratch arrays and the stages that fill them exist only in ops. */
bool needs_op(Checker *checker, Span span, const char *what);
/* The indices of the enclosing loops that the nodes depend on; false, with an error, if they cannot be axes.
 */
bool enclosing_indices(Checker *checker, Nodes nodes, Span span, Nodes *indices);
/* Reads a buffer whose first axes are those indices. */
Value inside_loops(Buffer *buffer, Nodes indices, Span span);
bool has_known_lengths(Checker *checker, Value array);
/* Gives the value a buffer, which the planner may yet fuse away. */
Value materialize(Checker *checker, Value value, const char *name);
/* The buffer that the stored node reads whole and in order, or NULL. */
Buffer *whole_buffer(Node node, Nodes lengths);

/* ---- calls.c, and what it dispatches to */
Value check_call(Checker *checker, const Expr *call);
/* A fn or a type, which hides any built-in function of its name. */
bool is_users_callable(Checker *checker, Name name);
bool is_callable(Checker *checker, Name name);
/* Checks the number of arguments without a label, and that every label is among `labels`: "by bits". */
bool has_arguments(Checker *checker, const Expr *call, int count, const char *labels);
const Expr *labelled(const Expr *call, const char *label);
Values check_arguments(Checker *checker, const Expr *call, int first);

/* A built-in function that is no mere primitive. */
typedef struct Builtin {
    const char *name;
    Value (*check)(Checker *checker, const Expr *call, int variant);
    int variant;
} Builtin;
/* Each list ends with a NULL name. */
extern const Builtin number_builtins[], reduction_builtins[], sequence_builtins[];

/* ---- filters.c */
Value filter(Checker *checker, Domain domain, Span span);
/* Makes the array's first length a count of its own, at most `capacity`. */
Value limit_length(Checker *checker, Value array, Node capacity, Name name, const char *owner);
/* Lets the filter that the value comes from compute the stored node itself, if it can. */
Node into_filter(Checker *checker, Node stored, Nodes lengths);

/* ---- fns.c and steps.c */
Value call_fn(Checker *checker, const Item *fn, Values arguments, Span span);
void check_unused_fn(Checker *checker, const Item *fn);
/* The value as it is now, whatever later happens to the vars in it. */
Value frozen(Checker *checker, Value value, Name name);
/* False if it uses something that has failed. */
bool check_fn_body(Checker *checker, Function *function);

/* ---- places.c */
/* The left side of an assignment. */
typedef struct Place {
    Nodes at;              /* along the array's own axes */
    Node part;             /* of the element */
    Nodes indices, limits; /* all of them, those inside the element too */
    Nodes loops;           /* the new names among them */
    Node in_range;
    bool failed;
} Place;
const Expr *root_of(const Expr *target);
/* `element` stands for one element of an array with these lengths. */
Place check_place(Checker *checker, const Expr *target, Node element, Nodes lengths);
/* `whole` with that part of it replaced, where `path` leads into `element`. */
Node with_part(Node whole, Node element, Node path, Node value);

/* ---- ops.c, lets.c, assignments.c */
Op check_op(Checker *checker, const Item *item);
/* The value of a let or var, of its declared type. Its node is as it would be stored. */
Value check_initializer(Checker *checker, const Statement *statement);
void check_op_let(Checker *checker, const Statement *statement);
/* If `length` is the placeholder of an undecided m <= n, the array decides it. */
Value decide_length(Checker *checker, Node length, Value array, const char *owner);
bool is_undecided(const Checker *checker, Node length);
bool is_capacity_syntax(const Expr *expr);
/* Binds the m of m <= n to a placeholder. */
Binding *declare_count(Checker *checker, const Expr *expr);
void check_assignment(Checker *checker, const Statement *statement);

/* ---- updates.c */
/* An assignment with all its axes indexed. */
typedef struct Assignment {
    Operand *operand;
    const Statement *statement;
    const char *target; /* for messages */
    Node element;
    Place place;
    Nodes components; /* the indices that run over a fixed array which is assigned as one value */
    Node condition;
    Value value;
} Assignment;
/* Adds the operand's next version; false after an error. */
bool add_version(Checker *checker, Assignment *assignment);

/* ---- recurrences.c and repeats.c: statements that would not do what they read as. */
void check_recurrence(Checker *checker, const Assignment *assignment);
void check_repeats(Checker *checker, const Assignment *assignment);

#define VALUES(...) ((Values){(Value[]){__VA_ARGS__}, COUNT_OF(((Value[]){__VA_ARGS__})), 0})

#endif
