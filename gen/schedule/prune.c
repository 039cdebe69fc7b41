/* Drops what nothing reads, and narrows totals whose high bits nothing reads. */
#include "schedule/planner.h"

static bool is_wanted(const Map *read, const Buffer *buffer) {
    return buffer->operand->parameter || map_get(read, buffer->operand);
}

static Streams wanted_stores(const Map *read, Streams stores) {
    Streams wanted = {0};
    EACH (store, stores)
        if (is_wanted(read, store.buffer)) PUSH(wanted, store);
    return wanted;
}

static Node finish_values(const Stage *stage) {
    Nodes values = NODES(bool_constant(true));
    EACH (store, stage->finish.stores) PUSH(values, store.value);
    return make_tuple(values);
}

/* Integer sums and products wrap, so their low bits depend on low bits alone. */
static void narrow_total(Stage *stage, Total *total) {
    MonoidKind kind = total->monoid->kind;
    if ((kind != MONOID_ADD && kind != MONOID_MUL) || !is_integer(total->variable->type)) return;
    Node values = finish_values(stage);
    Nodes nodes = reachable(NODES(values), 0);
    EACH (node, nodes) {
        if (node->kind != NODE_CONVERT || argument(node, 0) != total->variable || !is_integer(node->type) ||
            node->type->size > 4)
            continue;
        Node narrow = new_local(node->type, "total"), narrowed = replace(values, NODES(node), NODES(narrow));
        if (mentions(narrowed, total->variable)) return;
        EACH (store, stage->finish.stores)
            stage->finish.stores.items[store_at].value = replace(store.value, NODES(node), NODES(narrow));
        *total = (Total){builtin_monoid(kind, node->type), builtin_identity(kind, node->type),
                         convert(node->type, total->value), narrow, 0};
        return;
    }
}

/* False if nothing is left of it. */
static bool prune_stage(Stage *stage, const Map *read) {
    stage->body.stores = wanted_stores(read, stage->body.stores);
    stage->finish.stores = wanted_stores(read, stage->finish.stores);
    Totals totals = {0};
    EACH (total, stage->totals)
        if (mentions(finish_values(stage), total.variable) ||
            (stage->finish.stores.count && total_at == stage->totals.count - 1 && !totals.count)) {
            narrow_total(stage, &total);
            PUSH(totals, total);
        }
    stage->totals = totals;
    if (stage->kind == STAGE_REDUCE && !has_finish(stage))
        *stage = (Stage){STAGE_MAP, stage->span, stage->batch ? BATCH_OUTER : BATCH_NONE,
                         axes_of(stage, false), .body = stage->body};
    /* A filter's count may matter even if its items do not. */
    return stage->kind == STAGE_FILTER || stage->body.stores.count || has_finish(stage) ||
           (stage->target && is_wanted(read, stage->target));
}

void prune_stages(Plan *plan) {
    Map read = {0};
    Stages backwards = {0};
    for (int at = plan->stages.count - 1; at >= 0; at--) {
        Stage *stage = plan->stages.items[at];
        if (!prune_stage(stage, &read)) continue;
        PUSH(backwards, stage);
        Accesses accesses = accesses_of(stage);
        EACH (access, accesses)
            if (!access.writes) map_add(&read, access.buffer->operand);
    }
    plan->stages.count = backwards.count;
    EACH (stage, backwards) plan->stages.items[backwards.count - 1 - stage_at] = stage;
}
