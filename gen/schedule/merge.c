/* Merges stages over one space, so that they share a pass over memory. */
#include "schedule/planner.h"

enum { FURTHEST_BACK = 16, MAX_ARRAYS = 40, MAX_ACCUMULATORS = 32 };

void forward(Stage *stage, bool epilogue, Accesses stores) {
    Nodes reads = {0}, values = {0};
    EACH (store, stores)
        if (store.value->weight <= HEAVIEST_FUSED && store.value->depth <= MAX_CHAIN) {
            PUSH(reads, load(store.buffer, store.at));
            PUSH(values, store.value);
        }
    Roots roots = roots_of(stage, epilogue);
    EACH (root, roots) *root = replace(*root, reads, values);
}

static bool is_plain_exact_reduction(const Stage *stage) {
    EACH (accumulator, stage->accumulators)
        if (!is_exact(accumulator.monoid)) return false;
    return stage->kind == STAGE_REDUCE && stage->batch == BATCH_NONE && !stage->outer.count;
}

/* Whose kind the two can share, with body joining body; NULL if neither's. */
static const Stage *leader_of(const Stage *a, const Stage *b) {
    if (!same_nodes(axes_of(a, false), axes_of(b, false)) ||
        runs_over_batch(a, false) != runs_over_batch(b, false))
        return NULL;
    for (int iteration = 0; iteration < 2; iteration++) {
        const Stage *leader = iteration ? b : a, *other = iteration ? a : b;
        if (other->kind == STAGE_MAP &&
            (leader->kind == STAGE_MAP || leader->kind == STAGE_REDUCE || leader->kind == STAGE_FILTER))
            return leader;
        if (leader->kind == STAGE_FILTER && is_plain_exact_reduction(other)) return leader;
    }
    bool alike = a->kind == b->kind && a->batch == b->batch && a->outer.count == b->outer.count &&
                 a->range == b->range && a->exclusive == b->exclusive;
    return alike && has_epilogue(a) && a->kind != STAGE_FILTER ? a : NULL;
}

static bool fits_epilogue(const Stage *a, const Stage *b) {
    return b->kind == STAGE_MAP && has_epilogue(a) && same_nodes(axes_of(a, true), b->outer) &&
           runs_over_batch(a, true) == runs_over_batch(b, false);
}

static Accesses joined(Accesses a, Accesses b) {
    Accesses all = {0};
    EACH (store, a) PUSH(all, store);
    EACH (store, b) PUSH(all, store);
    return all;
}

static void add_accumulator(Stage *merged, Stage *later, Accumulator accumulator) {
    EACH (known, merged->accumulators)
        if (known.monoid == accumulator.monoid && known.identity == accumulator.identity &&
            known.value == accumulator.value) {
            Roots roots = roots_of(later, true);
            EACH (root, roots) *root = substitute(*root, NODES(accumulator.variable), NODES(known.variable));
            return;
        }
    PUSH(merged->accumulators, accumulator);
}

bool is_too_wide(Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    Map read = {0};
    int arrays = 0;
    EACH (use, uses) arrays += use.writes || map_add(&read, use.buffer->operand);
    return arrays > MAX_ARRAYS || stage->accumulators.count > MAX_ACCUMULATORS;
}

static Stage *try_merging(Stage *earlier, const Stage *original) {
    bool as_epilogue = fits_epilogue(earlier, original);
    const Stage *leader = as_epilogue ? earlier : leader_of(earlier, original);
    if (!leader) return NULL;
    Stage *later = copy_stage(original);
    if (as_epilogue) {
        later->epilogue = later->body;
        later->body = (Part){0};
    }
    forward(later, false, earlier->body.stores);
    forward(later, true, earlier->epilogue.stores);
    Stage *merged = copy_stage(leader == earlier ? earlier : later);
    if (!can_join(merged, earlier, later)) return NULL;
    merged->span = earlier->span;
    merged->accumulators = copy_stage(earlier)->accumulators;
    EACH (accumulator, later->accumulators) add_accumulator(merged, later, accumulator);
    merged->body.stores = joined(earlier->body.stores, later->body.stores);
    merged->epilogue.stores = joined(earlier->epilogue.stores, later->epilogue.stores);
    return is_too_wide(merged) ? NULL : merged;
}

static bool merge_back(Stages *stages, Stage *stage) {
    for (int at = stages->count - 1; at >= 0 && at >= stages->count - FURTHEST_BACK; at--) {
        Stage *merged = try_merging(stages->items[at], stage);
        if (merged) stages->items[at] = merged;
        if (merged || !can_swap(stages->items[at], stage)) return merged;
    }
    return false;
}

void merge_stages(Plan *plan) {
    Stages merged = {0};
    EACH (stage, plan->stages)
        if (!merge_back(&merged, stage)) PUSH(merged, stage);
    plan->stages = merged;
}
