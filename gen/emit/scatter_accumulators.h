/* Describes the accumulators of a scatter that adds or multiplies floats. */
#ifndef KGEN_EMIT_SCATTER_ACCUMULATORS_H
#define KGEN_EMIT_SCATTER_ACCUMULATORS_H
#include "schedule/plan.h"

/* Of its kg_accumulator_def, in C and C++ alike. */
const char *scatter_accumulator_initialiser(const Stage *stage);

#endif
