/* The pass `order`: puts each kernel that reads an array's old version before the kernel that overwrites it,
 * so that `snapshot` need not copy the array. If each of two kernels reads what the other overwrites, they
 * are fused, since an iteration reads before it writes.
 *
 *     store r[i] = x[i] + r[i]                  reduce s = add(x[i] + r[i])
 *     reduce s = add(x[i] + old r[i])           store r[i] = x[i] + r[i]; store x[i] = (x[i] + r[i]) / s
 *     store x[i] = (x[i] + old r[i]) / s */
#include "schedule/steps.h"

/* Does the step read a version that the writer replaces, rather than a later one? */
static bool reads_too_late(const PlanSteps *steps, int reader, int writer) {
    if (!reads_version(steps->items[reader], steps->items[writer], false)) return false;
    Map written = {0};
    for (int at = writer; at < reader; at++)
        EACH (use, steps->items[at].uses)
            if (use.writes) map_add(&written, use.buffer);
    EACH (read, steps->items[reader].uses)
        EACH (write, steps->items[writer].uses)
            if (!read.writes && write.writes && read.buffer->operand == write.buffer->operand &&
                !map_get(&written, read.buffer))
                return true;
    return false;
}

/* Gives the new place of the step at `last`, or -1 if it stays. */
static int move_ahead(PlanSteps *steps, int last) {
    Ancestors ancestors = {.last = last};
    for (int first = last - 1; first >= 0 && first >= last - FURTHEST_BACK; first--) {
        if (!reads_too_late(steps, last, first) || step_between(steps, &ancestors, first)) continue;
        PlanStep writer = steps->items[first], reader = steps->items[last];
        if (!depends_on(reader, writer)) {
            int place = bring_together(steps, &ancestors, first);
            steps->items[place] = reader;
            steps->items[place + 1] = writer;
            return place;
        }
        Stage *joined = joined_kernel(writer.node->stage, reader.node->stage, &(const char *){NULL});
        if (joined) return join_steps(steps, &ancestors, first, leaf_of(joined));
    }
    return -1;
}

void order_stages(Plan *plan) {
    PlanSteps steps = steps_of(plan);
    for (int last = 0; last < steps.count; last++) {
        int count = steps.count;
        for (int at = last, moves = 0; at >= 0 && moves < FURTHEST_BACK; moves++) at = move_ahead(&steps, at);
        last -= count - steps.count;
    }
    set_steps(plan, steps);
}
