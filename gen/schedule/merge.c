/* Merges stages over one space, so that they share a pass over memory. */
#include "schedule/planner.h"

enum { FURTHEST_BACK = 16, MOST_ARRAYS = 40, MOST_TOTALS = 32 };

void forward(Stage *stage, bool finish, Streams stores) {
    Nodes reads = {0}, values = {0};
    EACH (store, stores)
        if (store.value->weight <= HEAVIEST_FUSED && store.value->depth <= MAX_CHAIN) {
            PUSH(reads, load(store.buffer, store.at));
            PUSH(values, store.value);
        }
    Roots roots = roots_of(stage, finish);
    EACH (root, roots) *root = replace(*root, reads, values);
}

static bool is_plain_exact_reduction(const Stage *stage) {
    EACH (total, stage->totals)
        if (!is_exact(total.monoid)) return false;
    return stage->kind == STAGE_REDUCE && stage->batch == BATCH_NONE && !stage->outer.count;
}

/* Whose kind the two can share, with body joining body; NULL if neither's. */
static const Stage *leader_of(const Stage *a, const Stage *b) {
    if (!same_nodes(axes_of(a, false), axes_of(b, false)) ||
        runs_over_batch(a, false) != runs_over_batch(b, false))
        return NULL;
    for (int turn = 0; turn < 2; turn++) {
        const Stage *leader = turn ? b : a, *other = turn ? a : b;
        if (other->kind == STAGE_MAP &&
            (leader->kind == STAGE_MAP || leader->kind == STAGE_REDUCE || leader->kind == STAGE_FILTER))
            return leader;
        if (leader->kind == STAGE_FILTER && is_plain_exact_reduction(other)) return leader;
    }
    bool alike = a->kind == b->kind && a->batch == b->batch && a->outer.count == b->outer.count &&
                 a->range == b->range && a->exclusive == b->exclusive;
    return alike && has_finish(a) && a->kind != STAGE_FILTER ? a : NULL;
}

static bool fits_finish(const Stage *a, const Stage *b) {
    return b->kind == STAGE_MAP && has_finish(a) && same_nodes(axes_of(a, true), b->outer) &&
           runs_over_batch(a, true) == runs_over_batch(b, false);
}

static Streams joined(Streams a, Streams b) {
    Streams all = {0};
    EACH (store, a) PUSH(all, store);
    EACH (store, b) PUSH(all, store);
    return all;
}

static void add_total(Stage *merged, Stage *later, Total total) {
    EACH (known, merged->totals)
        if (known.monoid == total.monoid && known.identity == total.identity && known.value == total.value) {
            Roots roots = roots_of(later, true);
            EACH (root, roots) *root = substitute(*root, NODES(total.variable), NODES(known.variable));
            return;
        }
    PUSH(merged->totals, total);
}

bool is_too_wide(Stage *stage) {
    Accesses accesses = accesses_of(stage);
    Map read = {0};
    int arrays = 0;
    EACH (access, accesses) arrays += access.writes || map_add(&read, access.buffer->operand);
    return arrays > MOST_ARRAYS || stage->totals.count > MOST_TOTALS;
}

static Stage *try_merging(Stage *earlier, const Stage *original) {
    bool as_finish = fits_finish(earlier, original);
    const Stage *leader = as_finish ? earlier : leader_of(earlier, original);
    if (!leader) return NULL;
    Stage *later = copy_stage(original);
    if (as_finish) {
        later->finish = later->body;
        later->body = (Part){0};
    }
    forward(later, false, earlier->body.stores);
    forward(later, true, earlier->finish.stores);
    Stage *merged = copy_stage(leader == earlier ? earlier : later);
    if (!can_join(merged, earlier, later)) return NULL;
    merged->span = earlier->span;
    merged->totals = copy_stage(earlier)->totals;
    EACH (total, later->totals) add_total(merged, later, total);
    merged->body.stores = joined(earlier->body.stores, later->body.stores);
    merged->finish.stores = joined(earlier->finish.stores, later->finish.stores);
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
