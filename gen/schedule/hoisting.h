/* What the passes `hoist` and `invariants` share. */
#ifndef KGEN_SCHEDULE_HOISTING_H
#define KGEN_SCHEDULE_HOISTING_H
#include "schedule/planner.h"

/* Each hoisted value takes one of a kernel's accesses, so those that need not move are limited. */
enum { MAX_OPTIONAL_HOISTS = MAX_ACCESSES / 8 };

/* The work on one kernel. */
typedef struct Hoisting {
    struct Hoister *hoister;
    Plan *plan;
    Stage *stage;
    Nodes roots;   /* as they were before any hoisting */
    Nodes axes;    /* and the batch, if the stage has it */
    Map always;    /* evaluated whatever the conditions are */
    Map in_loops;  /* evaluated within a loop of the body's own */
    Map in_bounds; /* part of the range's bounds, and so needed even if it is empty */
    int optional;  /* hoists so far */
} Hoisting;

/* Calls `pass` on each kernel, and on each that it makes. */
void hoist_from_each_kernel(Plan *plan, void (*pass)(Hoisting *hoisting));
bool is_batch_fold(Node node);
/* Finds the stage's axes that the node depends on. False if it also depends on the index of an inner loop or
 * on a local, and so cannot move. */
bool find_axes(const Hoisting *hoisting, Node node, Nodes *axes);
/* Can it run ahead of the kernel, with no more than `guarded` to keep it from false faults? */
bool is_safe_ahead(const Hoisting *hoisting, Node node, Nodes axes);
/* What leaves a loop runs even if that loop is empty, and must then report no bad index. Only its checks are
 * guarded, so that its own loops can still be hoisted. */
Node guarded(const Hoisting *hoisting, Node node, Nodes axes);
/* Adds the kernel that computes the node over these axes, as a reduction if `reduces`, and returns a read of
 * its result. */
Node hoisted(const Hoisting *hoisting, Node node, Nodes axes, bool reduces);

#endif
