/* Which of a stage's accesses a CUDA skeleton moves together. */
#ifndef KGEN_EMIT_ACCESS_GROUPS_H
#define KGEN_EMIT_ACCESS_GROUPS_H
#include "schedule/plan.h"

/* Accesses are given by their places in the list that was grouped. */
typedef struct AccessGroup {
    LIST(int) members; /* in the order of their indices, where that is known */
    int origin;        /* the first access that has the same strides */
    bool taps;         /* of a stencil with too many to move as vectors */
} AccessGroup;
typedef LIST(AccessGroup) AccessGroups;

AccessGroups group_accesses(const Stage *stage, Accesses accesses);

#endif
