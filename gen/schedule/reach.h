/* How closely a kernel's uses of an array keep to its own place along the first axes. That decides whether
 * kernels can run a slice at a time, and what a slice of one needs from those before it. */
#ifndef KGEN_SCHEDULE_REACH_H
#define KGEN_SCHEDULE_REACH_H
#include "schedule/planner.h"

/* The numbers count the array's first axes, and are -1 if it lacks the kernel's batch. */
typedef struct Reach {
    const Operand *operand;
    bool reads, writes;
    int own;     /* along these, every use is at the kernel's own index */
    int near;    /* along these, every affine use is in a window that moves with that index */
    int bounded; /* and every gather lies between that index and the far ends of such windows */
} Reach;
typedef LIST(Reach) Reaches;

/* For each array that a kernel uses, in any of its versions. */
Reaches reaches_of(const PlanNode *kernel);

#endif
