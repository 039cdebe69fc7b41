/* The parts of a stage. */
#include "schedule/planner.h"

Roots roots_of(Stage *stage, bool epilogue) {
    Roots roots = {0};
    Accesses *stores = epilogue ? &stage->epilogue.stores : &stage->body.stores;
    for (int i = 0; i < stores->count; i++) PUSH(roots, &stores->items[i].value);
    if (epilogue) return roots;
    for (int i = 0; i < stage->accumulators.count; i++) PUSH(roots, &stage->accumulators.items[i].value);
    Node *others[] = {&stage->begin, &stage->end, &stage->keep, &stage->item, &stage->keys};
    for (int i = 0; i < COUNT_OF(others); i++)
        if (*others[i]) PUSH(roots, others[i]);
    return roots;
}

Nodes nodes_in_stage(Stage *stage) {
    Nodes nodes = {0};
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        Roots roots = roots_of(stage, epilogue);
        EACH (root, roots) PUSH(nodes, *root);
    }
    return nodes;
}

Nodes axes_of(const Stage *stage, bool epilogue) {
    return concatenate(stage->outer, epilogue && stage->kind != STAGE_SCAN ? (Nodes){0} : stage->inner);
}

Nodes lengths_of(Nodes axes) {
    Nodes lengths = {0};
    EACH (axis, axes) PUSH(lengths, axis->variable->end);
    return lengths;
}

bool runs_over_batch(const Stage *stage, bool epilogue) {
    return stage->batch == BATCH_OUTER || (stage->batch == BATCH_INNER && !epilogue);
}

bool has_epilogue(const Stage *stage) { return stage->accumulators.count > 0; }

bool is_pure(Stage *stage) {
    return !(make_tuple(nodes_in_stage(stage))->traits & (HAS_CHECK | HAS_LOOP | HAS_CALL));
}

Access substitute_in_store(Access store, Nodes variables, Nodes values) {
    Nodes at = {0};
    EACH (index, store.at) PUSH(at, canonical(substitute(index, variables, values)));
    return (Access){ACCESS_STORE, store.buffer, at, substitute(store.value, variables, values)};
}

#define COPY_LIST(list)                                                                                      \
    ((list).items = duplicate((list).items, sizeof *(list).items * (size_t)(list).count),                    \
     (list).capacity = (list).count)

Stage *copy_stage(const Stage *stage) {
    Stage *copy = duplicate(stage, sizeof *stage);
    COPY_LIST(copy->body.stores);
    COPY_LIST(copy->epilogue.stores);
    COPY_LIST(copy->accumulators);
    return copy;
}

bool touches(Stage *stage, const Operand *operand) {
    BufferUses uses = buffer_uses_of(stage);
    EACH (use, uses)
        if (use.buffer->operand == operand) return true;
    return false;
}
