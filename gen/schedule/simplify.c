/* The pass `simplify`: drops the index checks, comparisons and clamps that the ranges of a kernel's axes
 * decide. The passes after it then see plain reads, which they can forward and hand to a skeleton.
 *
 *     store y[i] = x[min(i, n - 1)] for i in 0..n     becomes     store y[i] = x[i] */
#include "schedule/planner.h"

void simplify_stages(Plan *plan) {
    Stages stages = stages_in(plan->root);
    EACH (stage, stages) {
        Roots roots = roots_of(stage, false);
        EACH (root, roots) *root = simplify(NULL, *root);
    }
}
