/* Which of a stage's accesses a CUDA skeleton moves together. */
#ifndef KGEN_EMIT_ACCESS_GROUPS_H
#define KGEN_EMIT_ACCESS_GROUPS_H
#include "schedule/plan.h"

typedef enum GroupLayout {
    GROUP_APART,  /* a lone access, or a few that each move in vectors of their own */
    GROUP_RECORD, /* several that lie side by side */
    GROUP_TAPS    /* a stencil's, which are too many to move as vectors */
} GroupLayout;

/* Accesses are given by their places in the list that was grouped. */
typedef struct AccessGroup {
    LIST(int) members; /* in the order of their indices, where that is known */
    int origin;        /* the first access that has the same strides */
    GroupLayout layout;
} AccessGroup;
typedef LIST(AccessGroup) AccessGroups;

AccessGroups group_accesses(const Stage *stage, Accesses accesses);

#endif
