/* The pass `merge`: loop fusion. Kernels over one space become one kernel with the sinks of both, so that
 * they share a pass over memory. A map over the outer axes of a reduction or scan becomes part of its
 * epilogue. What the earlier kernel stores is forwarded to the later one, and `prune` then drops the stores
 * that nothing reads.
 *
 * Each stage is tried against those before it, nearest first, for as long as it could move above them.
 *
 *     along i: reduce s = add(x[i]); epilogue: store t[] = s       along i: reduce s = add(x[i])
 *     along i: reduce m = max(x[i]); epilogue: store top[] = m                reduce m = max(x[i])
 *     store mean[] = t[] / n                                         epilogue: store t[], top[] and mean[] */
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

/* A reduction to one value that is the same in any order, so that an append can carry it along. */
static bool is_exact_total(const Stage *stage) {
    EACH (sink, stage->sinks)
        if (sink.kind != SINK_STORE && (sink.kind != SINK_REDUCE || !is_exact(sink.monoid))) return false;
    return has_epilogue(stage) && !stage->range && stage->batch == BATCH_NONE && !stage->outer.count;
}

/* Can a skeleton run the sinks of `guest` together with those of `host`, in the host's space? The two have
 * the same axes, but may divide them into outer and inner ones differently. */
static bool can_host(const Stage *host, const Stage *guest) {
    if (host->sorted || find_sink(host, SINK_SCATTER)) return false;
    const Sink *scan = find_sink(host, SINK_SCAN), *other_scan = find_sink(guest, SINK_SCAN);
    if (only_stores(guest)) return !scan && !host->range;
    if (find_sink(host, SINK_APPEND)) return is_exact_total(guest);
    if (!has_epilogue(host) || target_of(guest) || !scan != !other_scan) return false;
    return host->batch == guest->batch && host->outer.count == guest->outer.count &&
           host->range == guest->range && (!scan || scan->exclusive == other_scan->exclusive);
}

/* The one whose space the merged kernel takes, or NULL if their bodies cannot run together. */
static const Stage *host_of(const Stage *a, const Stage *b) {
    if (!same_nodes(axes_of(a, false), axes_of(b, false)) ||
        runs_over_batch(a, false) != runs_over_batch(b, false))
        return NULL;
    return can_host(a, b) ? a : can_host(b, a) ? b : NULL;
}

static bool fits_epilogue(const Stage *earlier, const Stage *later) {
    return only_stores(later) && has_epilogue(earlier) && same_nodes(axes_of(earlier, true), later->outer) &&
           runs_over_batch(earlier, true) == runs_over_batch(later, false);
}

/* If the merged kernel has an equal accumulator already, the later kernel's epilogue uses that one. */
static void add_accumulator(Stage *merged, Stage *later, Sink accumulator) {
    EACH (known, merged->sinks)
        if (known.monoid == accumulator.monoid && known.identity == accumulator.identity &&
            known.value == accumulator.value) {
            Roots roots = roots_of(later, true);
            EACH (root, roots) *root = substitute(*root, NODES(accumulator.variable), NODES(known.variable));
            return;
        }
    PUSH(merged->sinks, accumulator);
}

bool is_too_wide(Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    Map read = {0};
    int arrays = 0;
    EACH (use, uses) arrays += use.writes || map_add(&read, use.buffer->operand);
    return arrays > MAX_ARRAYS || accumulators_of(stage).count > MAX_ACCUMULATORS;
}

/* A kernel that does the work of both, or NULL. */
static Stage *try_merging(Stage *earlier, const Stage *original) {
    bool as_epilogue = fits_epilogue(earlier, original);
    const Stage *host = as_epilogue ? earlier : host_of(earlier, original);
    if (!host) return NULL;
    Stage *later = copy_stage(original);
    for (int i = 0; as_epilogue && i < later->sinks.count; i++) later->sinks.items[i].in_epilogue = true;
    forward(later, false, stores_of(earlier, false));
    forward(later, true, stores_of(earlier, true));
    if (!can_join(host, earlier, later)) return NULL;
    Stage *merged = copy_stage(host);
    merged->span = earlier->span;
    merged->sinks = copy_stage(earlier)->sinks;
    EACH (sink, later->sinks)
        if (is_accumulator(sink)) add_accumulator(merged, later, sink);
    EACH (sink, later->sinks)
        if (!is_accumulator(sink)) PUSH(merged->sinks, sink);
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
    Stages stages = stages_in(plan->root), merged = {0};
    EACH (stage, stages)
        if (!merge_back(&merged, stage)) PUSH(merged, stage);
    plan->root = sequence_of(merged);
}
