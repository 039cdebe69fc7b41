/* Drops what nothing reads, and narrows totals whose high bits nothing reads. */
#include "schedule/planner.h"

static bool is_wanted(const Map *read, const Buffer *buffer) {
    return buffer->operand->parameter || map_get(read, buffer->operand);
}

static Accesses wanted_stores(const Map *read, Accesses stores) {
    Accesses wanted = {0};
    EACH (store, stores)
        if (is_wanted(read, store.buffer)) PUSH(wanted, store);
    return wanted;
}

static Node epilogue_values(const Stage *stage) {
    Nodes values = NODES(bool_constant(true));
    EACH (store, stage->epilogue.stores) PUSH(values, store.value);
    return make_tuple(values);
}

/* Integer sums and products wrap, so their low bits depend on low bits alone. */
static void narrow_accumulator(Stage *stage, Accumulator *accumulator) {
    MonoidKind kind = accumulator->monoid->kind;
    if ((kind != MONOID_ADD && kind != MONOID_MUL) || !is_integer(accumulator->variable->type)) return;
    Node values = epilogue_values(stage);
    Nodes nodes = reachable(NODES(values), 0);
    EACH (node, nodes) {
        if (node->kind != NODE_CONVERT || argument(node, 0) != accumulator->variable ||
            !is_integer(node->type) || node->type->size > 4)
            continue;
        Node narrow = new_local(node->type, "total"), narrowed = replace(values, NODES(node), NODES(narrow));
        if (mentions(narrowed, accumulator->variable)) return;
        EACH (store, stage->epilogue.stores)
            stage->epilogue.stores.items[store_at].value = replace(store.value, NODES(node), NODES(narrow));
        *accumulator = (Accumulator){builtin_monoid(kind, node->type), builtin_identity(kind, node->type),
                                     convert(node->type, accumulator->value), narrow, 0};
        return;
    }
}

/* False if nothing is left of it. */
static bool prune_stage(Stage *stage, const Map *read) {
    stage->body.stores = wanted_stores(read, stage->body.stores);
    stage->epilogue.stores = wanted_stores(read, stage->epilogue.stores);
    Accumulators accumulators = {0};
    EACH (accumulator, stage->accumulators)
        if (mentions(epilogue_values(stage), accumulator.variable) ||
            (stage->epilogue.stores.count && accumulator_at == stage->accumulators.count - 1 &&
             !accumulators.count)) {
            narrow_accumulator(stage, &accumulator);
            PUSH(accumulators, accumulator);
        }
    stage->accumulators = accumulators;
    if (stage->kind == STAGE_REDUCE && !has_epilogue(stage))
        *stage = (Stage){STAGE_MAP, stage->span, stage->batch ? BATCH_OUTER : BATCH_NONE,
                         axes_of(stage, false), .body = stage->body};
    /* A filter's count may matter even if its items do not. */
    return stage->kind == STAGE_FILTER || stage->body.stores.count || has_epilogue(stage) ||
           (stage->target && is_wanted(read, stage->target));
}

void prune_stages(Plan *plan) {
    Map read = {0};
    Stages backwards = {0};
    for (int at = plan->stages.count - 1; at >= 0; at--) {
        Stage *stage = plan->stages.items[at];
        if (!prune_stage(stage, &read)) continue;
        PUSH(backwards, stage);
        BufferUses uses = buffer_uses_of(stage);
        EACH (use, uses)
            if (!use.writes) map_add(&read, use.buffer->operand);
    }
    plan->stages.count = backwards.count;
    EACH (stage, backwards) plan->stages.items[backwards.count - 1 - stage_at] = stage;
}
