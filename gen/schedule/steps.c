/* The steps of a plan as a dependence graph. They are kept in a list, in an order in which they may run. Two
 * steps can become one unless a third must run after the first and before the second.
 *
 *     a = f(x); b = g(y); c = h(a); d = k(x, b)     a and d can be one step, which runs after b and before c
 */
#include "schedule/steps.h"

PlanStep step_of(PlanNode *node) {
    PlanStep step = {node, .stages = stages_in(node)};
    EACH (stage, step.stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (use, uses) PUSH(step.uses, use);
    }
    step.arrays = count_arrays(step.uses);
    return step;
}

PlanSteps steps_of(const Plan *plan) {
    PlanSteps steps = {0};
    EACH (child, plan->root->children) PUSH(steps, step_of(child));
    return steps;
}

void set_steps(Plan *plan, PlanSteps steps) {
    plan->root = sequence_of((Stages){0});
    EACH (step, steps) PUSH(plan->root->children, step.node);
}

bool reads_version(PlanStep reader, PlanStep writer, bool is_same) {
    EACH (write, writer.uses)
        for (int at = 0; write.writes && at < reader.uses.count; at++) {
            const BufferUse *read = &reader.uses.items[at];
            if (!read->writes && read->buffer->operand == write.buffer->operand &&
                (read->buffer == write.buffer) == is_same)
                return true;
        }
    return false;
}

/* A step that reads what an earlier one has overwritten does not depend on that one, but should come first.
 */
bool depends_on(PlanStep later, PlanStep earlier) {
    EACH (write, later.uses)
        for (int at = 0; write.writes && at < earlier.uses.count; at++)
            if (earlier.uses.items[at].buffer->operand == write.buffer->operand) return true;
    EACH (stage, later.stages)
        EACH (other, earlier.stages)
            if (needs_count_of(stage, other)) return true;
    return reads_version(later, earlier, true);
}

const Buffer *shared_array(PlanStep a, PlanStep b) {
    const Buffer *largest = NULL;
    EACH (use, a.uses)
        EACH (other, b.uses)
            if (use.buffer->operand == other.buffer->operand &&
                (!largest || axis_count(use.buffer) > axis_count(largest)))
                largest = use.buffer;
    return largest;
}

/* Extends the search back to the step at `first`. */
static void trace_back(const PlanSteps *steps, Ancestors *ancestors, int first) {
    for (; ancestors->last - ancestors->traced > first; ancestors->traced++) {
        int distance = ancestors->traced + 1;
        PlanStep step = steps->items[ancestors->last - distance];
        for (int between = distance - 1; between > 0 && !ancestors->through[distance]; between--)
            if (ancestors->is_ancestor[between] && depends_on(steps->items[ancestors->last - between], step))
                ancestors->through[distance] = between;
        ancestors->is_ancestor[distance] =
            ancestors->through[distance] || depends_on(steps->items[ancestors->last], step);
    }
}

const PlanStep *step_between(const PlanSteps *steps, Ancestors *ancestors, int first) {
    trace_back(steps, ancestors, first);
    int between = ancestors->through[ancestors->last - first];
    return between ? &steps->items[ancestors->last - between] : NULL;
}

int bring_together(PlanSteps *steps, Ancestors *ancestors, int first) {
    ENSURE(!step_between(steps, ancestors, first));
    int last = ancestors->last, at = first;
    PlanStep *old = duplicate(&steps->items[first], sizeof(PlanStep) * (size_t)(last - first + 1));
    for (int from = first + 1; from < last; from++)
        if (ancestors->is_ancestor[last - from]) steps->items[at++] = old[from - first];
    int place = at;
    steps->items[at++] = old[0];
    steps->items[at++] = old[last - first];
    for (int from = first + 1; from < last; from++)
        if (!ancestors->is_ancestor[last - from]) steps->items[at++] = old[from - first];
    return place;
}

int join_steps(PlanSteps *steps, Ancestors *ancestors, int first, PlanNode *joined) {
    int place = bring_together(steps, ancestors, first);
    steps->items[place] = step_of(joined);
    steps->count--;
    for (int at = place + 1; at < steps->count; at++) steps->items[at] = steps->items[at + 1];
    return place;
}
