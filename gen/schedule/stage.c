/* Questions about one stage: its sinks, its expressions and its space. */
#include "schedule/planner.h"

Sink *find_sink(const Stage *stage, SinkKind kind) {
    for (int i = 0; i < stage->sinks.count; i++)
        if (stage->sinks.items[i].kind == kind) return &stage->sinks.items[i];
    return NULL;
}

Targets target_sinks(const Stage *stage) {
    Targets targets = {0};
    EACH (sink, stage->sinks)
        if (sink.kind == SINK_APPEND || sink.kind == SINK_SCATTER)
            PUSH(targets, &stage->sinks.items[sink_at]);
    return targets;
}

Buffer *target_of(const Stage *stage) {
    Targets targets = target_sinks(stage);
    return targets.count ? targets.items[0]->buffer : stage->sorted;
}

bool is_target_value(const Stage *stage, Node node) {
    Targets targets = target_sinks(stage);
    EACH (target, targets)
        if (target->value == node) return true;
    return false;
}

bool is_accumulator(Sink sink) { return sink.kind == SINK_REDUCE || sink.kind == SINK_SCAN; }

Sinks accumulators_of(const Stage *stage) {
    Sinks accumulators = {0};
    EACH (sink, stage->sinks)
        if (is_accumulator(sink)) PUSH(accumulators, sink);
    return accumulators;
}

Accesses stores_of(const Stage *stage, bool epilogue) {
    Accesses stores = {0};
    EACH (sink, stage->sinks)
        if (sink.kind == SINK_STORE && sink.in_epilogue == epilogue)
            PUSH(stores, (Access){ACCESS_STORE, sink.buffer, sink.at, .value = sink.value});
    return stores;
}

int phase_count(const Stage *stage) {
    int count = 0;
    EACH (sink, stage->sinks)
        if (is_accumulator(sink) && sink.phase >= count) count = sink.phase + 1;
    return count;
}

bool has_epilogue(const Stage *stage) { return phase_count(stage) > 0; }

bool is_of_columns(const Stage *stage, Sink sink) {
    return stage->reduces_columns && sink.phase == phase_count(stage) - is_accumulator(sink);
}

bool only_stores(const Stage *stage) { return !has_epilogue(stage) && !target_of(stage); }

bool only_reduces(const Stage *stage) {
    return find_sink(stage, SINK_REDUCE) && !stage->range && !target_of(stage);
}

Skeleton skeleton_of(const Stage *stage) {
    if (stage->sorted) return SKELETON_SORT;
    if (find_sink(stage, SINK_SCATTER)) return SKELETON_SCATTER;
    if (find_sink(stage, SINK_APPEND)) return SKELETON_FILTER;
    EACH (sink, stage->sinks)
        if (sink.phase > 0) return SKELETON_ROWS;
    if (find_sink(stage, SINK_SCAN)) return SKELETON_SCAN;
    if (find_sink(stage, SINK_REDUCE)) return stage->range ? SKELETON_SEGMENTS : SKELETON_REDUCE;
    return SKELETON_MAP;
}

bool scans_in_passes(const Stage *stage) {
    return find_sink(stage, SINK_SCAN) && skeleton_of(stage) == SKELETON_ROWS;
}

const char *skeleton_name(Skeleton skeleton) {
    static const char *const names[] = {
        [SKELETON_MAP] = "map",   [SKELETON_REDUCE] = "reduce", [SKELETON_SEGMENTS] = "segments",
        [SKELETON_SCAN] = "scan", [SKELETON_FILTER] = "filter", [SKELETON_SCATTER] = "scatter",
        [SKELETON_SORT] = "sort", [SKELETON_ROWS] = "rows"};
    return names[skeleton];
}

Roots roots_of(Stage *stage, bool epilogue) {
    Roots roots = {0};
    Sink *sinks = stage->sinks.items;
    EACH (sink, stage->sinks)
        if (sink.kind == SINK_STORE && sink.in_epilogue == epilogue) PUSH(roots, &sinks[sink_at].value);
    if (epilogue) return roots;
    EACH (sink, stage->sinks)
        if (is_accumulator(sink)) PUSH(roots, &sinks[sink_at].value);
    if (stage->range) {
        PUSH(roots, &stage->begin);
        PUSH(roots, &stage->end);
    }
    Targets targets = target_sinks(stage);
    EACH (target, targets) {
        PUSH(roots, &target->keep);
        PUSH(roots, &target->value);
    }
    for (SortInput input = 0; input < SORT_INPUTS; input++)
        if (stage->sort_inputs[input]) PUSH(roots, &stage->sort_inputs[input]);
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
    return concatenate(stage->outer,
                       epilogue && skeleton_of(stage) != SKELETON_SCAN ? (Nodes){0} : stage->inner);
}

Nodes lengths_of(Nodes axes) {
    Nodes lengths = {0};
    EACH (axis, axes) PUSH(lengths, axis->variable->end);
    return lengths;
}

bool runs_over_batch(const Stage *stage, bool epilogue) {
    return stage->batch == BATCH_OUTER || (stage->batch == BATCH_INNER && !epilogue);
}

bool is_position(Access access) { return access.kind != ACCESS_LOAD && access.kind != ACCESS_STORE; }

int followed_axes(const Stage *stage, Access access) {
    if (access.kind == ACCESS_BATCH_INDEX || access.kind == ACCESS_BATCH_OFFSET) return 1;
    Nodes axes = axes_of(stage, false), at = access.kind == ACCESS_INDEX ? NODES(access.value) : access.at;
    int mask = access.buffer && access.buffer->batch;
    if (access.byte) at = concatenate(at, NODES(access.byte));
    if (access.row)
        EACH (key, stage->row_keys) mask |= followed_axes(stage, key);
    EACH (index, at)
        EACH (axis, axes) mask |= !is_integer_constant(index_step(index, axis), 0) << (axis_at + 1);
    return mask;
}

int outer_axes_mask(const Stage *stage) {
    return (2 << stage->outer.count) - 1 - (stage->batch == BATCH_INNER);
}

bool is_pure(Stage *stage) {
    return !(make_tuple(nodes_in_stage(stage))->traits & (HAS_CHECK | HAS_LOOP | HAS_CALL));
}

Sink substitute_in_store(Sink store, Nodes variables, Nodes values) {
    Nodes at = {0};
    EACH (index, store.at) PUSH(at, canonical(substitute(index, variables, values)));
    store.at = at;
    store.value = substitute(store.value, variables, values);
    if (store.keep) store.keep = substitute(store.keep, variables, values);
    return store;
}

int rank_of(const Stage *stage) {
    return stage->outer.count + stage->inner.count + (stage->range != NULL) + (stage->batch != BATCH_NONE);
}

Stage *with_axes(const Stage *stage, Nodes old, Nodes axes, int outer_rank) {
    Stage *renamed = copy_stage(stage);
    EACH (sink, stage->sinks) renamed->sinks.items[sink_at] = substitute_in_store(sink, old, axes);
    renamed->outer = nodes_of(outer_rank, axes.items);
    renamed->inner = nodes_from(axes, outer_rank);
    return renamed;
}

/* A product is the same with its factors swapped, as in a symmetric matrix. */
static bool is_same_accumulator(Sink a, Sink b) {
    bool swapped = is_prim(a.value, PRIM_MUL) && is_prim(b.value, PRIM_MUL) &&
                   argument(a.value, 0) == argument(b.value, 1) &&
                   argument(a.value, 1) == argument(b.value, 0);
    return a.kind == b.kind && a.monoid == b.monoid && a.identity == b.identity &&
           (a.value == b.value || swapped);
}

void add_sinks(Stage *stage, Sinks sinks) {
    Nodes dropped = {0}, kept = {0};
    EACH (sink, sinks) {
        int before = dropped.count;
        EACH (known, stage->sinks)
            if (is_accumulator(sink) && dropped.count == before && is_same_accumulator(known, sink)) {
                PUSH(dropped, sink.variable);
                PUSH(kept, known.variable);
            }
        if (is_accumulator(sink) && dropped.count == before) PUSH(stage->sinks, sink);
    }
    EACH (sink, sinks) {
        if (sink.kind == SINK_STORE) sink.value = substitute(sink.value, dropped, kept);
        if (!is_accumulator(sink)) PUSH(stage->sinks, sink);
    }
}

Stage *copy_stage(const Stage *stage) {
    Stage *copy = duplicate(stage, sizeof *stage);
    copy->sinks = (Sinks){0};
    EACH (sink, stage->sinks) PUSH(copy->sinks, sink);
    return copy;
}
