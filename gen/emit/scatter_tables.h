/* The initialisers of the tables that describe a stage's scatters. kgen/kernel/op.h declares their types. */
#ifndef KGEN_EMIT_SCATTER_TABLES_H
#define KGEN_EMIT_SCATTER_TABLES_H
#include "lower/unit.h"

/* A kg_accumulator_def, for a scatter that has accumulators. */
const char *accumulator_initialiser(const Stage *stage, const Scatter *scatter);
/* The members of a kg_stage. */
const char *scatter_members(const Unit *unit);

#endif
