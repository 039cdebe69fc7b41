/* Passes from the array IR to the array IR. Each changes a checked program in place. */
#ifndef KGEN_TRANSFORM_TRANSFORM_H
#define KGEN_TRANSFORM_TRANSFORM_H
#include "ir/program.h"

/* Gives a program with no alternatives yet one for each combination of the values in its @specialize. */
void specialize_for_constants(Program *general);

/* Keeps work that runs ahead of its enclosing conditions from reporting faults that they would have skipped.
 * It leaves no NODE_NEEDED_IF. */
void guard_faults(Program *program);

/* Makes each colliding assignment of a value that takes several stores write one whole value. Reports an
 * error if that needs an array of too many axes. */
void elect_winners(Program *program, Report *report);

/* Keeps the short loops of reductions that suit tiles from being unrolled. */
void roll_contractions(Program *program);

/* Adds an alternative whose planner may assume what usual calls meet, if its indices might gain by that. */
void speculate(Program *general);
/* Adds the conditions that these affine nodes are at least 0 all over the ranges of their indices. False,
 * with none added, if the host cannot test one or it never holds. */
bool require_slacks(Program *alternative, Nodes slacks);
/* If the buffer is an update of strided windows, makes it one that writes each element once. */
void regularise_update(Program *alternative, Buffer *buffer);

/* Moves the maps on either side of each sort into its values and codes. */
void fuse_sorts(Program *program);

/* ---- alternatives.c */
/* A copy with buffers of its own, in which each of the `old` nodes is replaced. It has the original's
 * conditions, and no alternatives. Its operands are the original's, so a call binds them in the same way. */
Program *copy_program(const Program *program, Nodes old, Nodes replacements);
/* These add a condition. Both sides are lengths that no filter decides. */
void require_at_most(Program *alternative, Node a, Node b);
void require_no_count(Program *alternative, Node named_length);
/* `refine` gives any alternatives to one program. It is asked about the general program and about each
 * alternative so far, and a call tries what it gives before the program that it was asked about. */
void add_alternatives(Program *general, Programs (*refine)(const Program *program));

#endif
