/* Passes from the array IR to the array IR. Each changes a checked program in place. */
#ifndef KGEN_TRANSFORM_TRANSFORM_H
#define KGEN_TRANSFORM_TRANSFORM_H
#include "ir/program.h"

/* Keeps work that runs ahead of its enclosing conditions from reporting faults that they would have skipped.
 * It leaves no NODE_NEEDED_IF. */
void guard_faults(Program *program);

/* Makes each colliding assignment of a value that takes several stores write one whole value. Reports an
 * error if that needs an array of too many axes. */
void elect_winners(Program *program, Report *report);

#endif
