/* Arrays as values: their shapes, the loops that make them, and their buffers in the program. */
#ifndef KGEN_CHECK_ARRAYS_H
#define KGEN_CHECK_ARRAYS_H
#include "check/context.h"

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
/* Indexes the leading axes, with no bounds check. */
Value rows_at(Value array, Nodes indices);
/* The reverse of rows_at: an array with a new leading axis for each index, whose rows are `row`. */
Value over_indices(Value row, Nodes indices);
/* A new index from 0 for each length. */
Nodes indices_over(Nodes lengths);
/* Are its lengths constants, and is it small enough to be a fixed array? */
bool has_fixed_shape(Value value);
/* Turns the axes from `first` on, which are constant, into a fixed array. */
Node pack(Value value, int first);
/* The shape that the arrays among the values share, as a Value with no node. Poisoned, with an error, if they
 * differ. */
Value conform(Checker *checker, Values values, Span span);
/* Checks that it is a single value or has these lengths. */
bool fills(Checker *checker, Value value, Nodes lengths, const char *target);

/* ---- loops.c */
/* The indices of a `for`, outermost first, and its condition. */
typedef struct Domain {
    Nodes indices;
    Node keep;
    Node batch; /* the batch index, if the loops begin with '..'; else NULL */
    bool failed;
    Value item;
} Domain;

/* Binds the indices' names and adds the indices to the frame's `enclosing`. The caller undoes both. */
Domain open_loops(Checker *checker, const Clauses *clauses, bool has_block);
void add_condition(Checker *checker, Domain *domain, const Clauses *clauses);
Node check_condition(Checker *checker, const Expr *expr);
Domain check_generator(Checker *checker, const Expr *expr);
Value check_comprehension(Checker *checker, const Expr *expr);
/* Is each index's range independent of the others? */
bool is_rectangular(Nodes indices);
Node extent_of(Node index);

/* ---- enclosing.c */
/* Adds a condition, an index or the batch to the frame's `enclosing`; the caller takes it off. */
void enclose(Checker *checker, Node node);
/* Checks an expression that is needed only where the enclosing loops and conditions reach it. */
Value check_enclosed(Checker *checker, const Expr *expr);
/* Checks an expression that matters only if the condition has that value. */
Value check_if(Checker *checker, const Expr *expr, Node condition, bool truth);
/* For a node that will be computed apart from what encloses it: wraps it in the condition under which the
 * spec reaches it. If `batched`, that condition may differ between batch elements. */
Node where_needed(Checker *checker, Node node, bool batched, Span span);
/* Might its lengths come from the buffers from that one on, or from a reduction over the batch? */
bool has_computed_lengths(const Checker *checker, Value value, int first_buffer);
/* After a statement that runs for each batch element, notes that on the arrays that it defined. */
void mark_batch_statement(Checker *checker);

/* ---- buffers.c */
/* The program's batch index if the parameter has '..', or else NULL. */
Node batch_of(const Checker *checker, const Operand *operand);
/* Appends a copy to the program. If it has an operand, it becomes that parameter's latest version. */
Buffer *add_buffer(Checker *checker, Buffer buffer);
/* False, with an error, outside an op: only an op can have buffers. `what` names the construct. */
bool needs_op(Checker *checker, Span span, const char *what);
/* The indices of the enclosing loops that the nodes depend on; false, with an error, if they cannot be axes.
 */
bool enclosing_indices(Checker *checker, Nodes nodes, Span span, Nodes *indices);
/* Reads a buffer whose first axes are those indices. */
Value inside_loops(Buffer *buffer, Nodes indices, Span span);
bool has_known_lengths(Checker *checker, Value array);
/* Gives the value a buffer, which the planner may yet fuse away. */
Value materialize(Checker *checker, Value value, const char *name);
/* If the node just copies a whole buffer of these lengths, that buffer; else NULL. */
Buffer *whole_buffer(Node node, Nodes lengths);

/* ---- filters.c */
/* The array of the domain's items for which its condition holds. Its first length is a new count. */
Value filter(Checker *checker, Domain domain, Span span);
/* Makes the array's first length a count of its own, at most `capacity`. */
Value limit_length(Checker *checker, Value array, Node capacity, Name name, const char *owner);
/* If `stored` is an elementwise function of a filter that this statement made, moves the function into the
 * filter. Gives the node to use in its place. */
Node into_filter(Checker *checker, Node stored, Nodes lengths);

#endif
