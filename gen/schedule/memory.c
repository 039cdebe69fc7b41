/* The pass `lifetimes`: lists the scratch arrays that the stages still use, and finds the first and last step
 * of the root in which each is used. The runtime lets arrays whose lifetimes do not overlap share memory. A
 * choice is one step, because its stages may run interleaved, a few rows at a time.
 *
 *     step 0: a = f(x); step 1: b = g(a); step 2: c = h(b); step 3: y = k(c)
 *     a lives in 0..1, b in 1..2 and c in 2..3, so c can reuse the memory of a */
#include "schedule/planner.h"

Buffer *new_scratch(const char *name, const Type *type, Node batch, Nodes lengths) {
    Operand *operand = NEW(Operand, name, .type = type, .batched = batch != NULL, .lengths = lengths);
    return NEW(Buffer, BUFFER_ELEMENTS, name, .type = type, .batch = batch, .lengths = lengths,
               .operand = operand);
}

bool is_scratch(const Operand *operand) { return !operand->parameter; }

static void note_use(Plan *plan, Operand *scratch, int step) {
    Lifetime *lifetime = map_get(&plan->lifetimes, scratch);
    if (!lifetime) {
        map_put(&plan->lifetimes, scratch, lifetime = NEW(Lifetime, .first = step));
        scratch->number = plan->operands.count;
        PUSH(plan->operands, scratch);
    }
    lifetime->last = step;
}

void find_lifetimes(Plan *plan) {
    EACH (operand, plan->program->operands) PUSH(plan->operands, operand);
    EACH (step, plan->root->children) {
        Stages stages = stages_in(step);
        EACH (stage, stages) {
            BufferUses uses = buffer_uses_of(stage);
            EACH (use, uses)
                if (is_scratch(use.buffer->operand)) note_use(plan, use.buffer->operand, step_at);
        }
    }
    EACH (steps, plan->rescaled) {
        BufferUses uses = buffer_uses_of(steps.kernel);
        EACH (use, uses) {
            Lifetime *lifetime = map_get(&plan->lifetimes, use.buffer->operand);
            if (lifetime && steps.first < lifetime->first) lifetime->first = steps.first;
            if (lifetime && steps.last > lifetime->last) lifetime->last = steps.last;
        }
    }
}
