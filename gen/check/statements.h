/* Checking an op's parameters and statements. */
#ifndef KGEN_CHECK_STATEMENTS_H
#define KGEN_CHECK_STATEMENTS_H
#include "check/context.h"

/* ---- interfaces.c */
const Declaration *declaration_of(const Item *item);
const OpInterface *interface_of(const Item *op);
/* How the op that is being checked declares this parameter. */
const Parameter *syntax_of(const Checker *checker, const Operand *operand);

/* ---- specialize.c */
/* The combinations of the values in the op's @specialize, or some number past MAX_CONSTANT_CHOICES. */
int64_t count_constant_choices(const Item *op);
/* Call it when only the op's parameters and lengths are in scope. */
void check_specialize(Checker *checker);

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

/* ---- versions.c and updates.c */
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
/* The same, by an update of the previous version. `writes_all` says that the loops cover each whole element.
 */
bool update_version(Checker *checker, const Assignment *assignment, bool per_batch_element, bool writes_all);
/* A buffer with the operand's name, type and shape, and no definition yet. */
Buffer version_of(const Checker *checker, const Assignment *assignment, BufferKind kind);
Node old_element(const Assignment *assignment);
/* What the place holds afterwards, if no other iteration touches it. */
Node new_part(Checker *checker, const Assignment *assignment);

/* ---- recurrences.c and repeats.c: statements that would not do what they read as. */
void check_recurrence(Checker *checker, const Assignment *assignment);
void check_repeats(Checker *checker, const Assignment *assignment);

#endif
