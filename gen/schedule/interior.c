/* The pass `interior`: loop versioning for stencils. Clamps, wraps and tests of the edges turn reads of
 * neighbours into gathers, though they matter only in a thin halo. If fewer gathers remain away from the
 * edges, the kernel gets a specialisation for that interior, and the general kernel runs over the halo alone.
 *
 * It first tries the widest constant halo on every side, and then shrinks each side as far as no gather comes
 * back. If gathers remain, a plan that speculates tries a halo that is known only at the call (halos.c).
 *
 *     store y[i] = x[max(i - 1, 0)]     becomes     choice: for i in 1..n, store y[i] = x[i - 1]
 *                                                   otherwise store y[i] = x[max(i - 1, 0)] */
#include "schedule/planner.h"

/* A shorter constant axis would be mostly halo. */
enum { MIN_LENGTH_WITH_HALO = 32 };

/* For each axis, an index that ranges over the interior alone. */
static Nodes interior_indices(const Stage *stage, Nodes halo) {
    Nodes axes = axes_of(stage, false), indices = {0};
    ENSURE(halo.count == 2 * axes.count && halo.items);
    EACH (axis, axes) {
        const Node *width = &halo.items[(size_t)2 * (size_t)axis_at];
        bool is_whole_axis = is_integer_constant(width[0], 0) && is_integer_constant(width[1], 0);
        PUSH(indices,
             is_whole_axis ? axis : new_index("i", width[0], difference(axis->variable->end, width[1])));
    }
    return indices;
}

Facts interior_facts(const Stage *stage, Nodes halo) {
    Facts facts = NULL;
    Nodes axes = axes_of(stage, false), indices = interior_indices(stage, halo);
    EACH (inside, indices) {
        Node axis = axes.items[inside_at];
        if (inside != axis)
            facts = assume_between(facts, axis, inside->variable->begin, inside->variable->end);
    }
    return facts;
}

Nodes inside_halo(const Stage *stage, Nodes halo, Nodes slacks) {
    Nodes axes = axes_of(stage, false), indices = interior_indices(stage, halo), inside = {0};
    EACH (slack, slacks) PUSH(inside, substitute(slack, axes, indices));
    return inside;
}

static int gathers_in_interior(const Plan *plan, const Stage *stage, Nodes halo) {
    return count_gathers(plan, stage, interior_facts(stage, halo));
}

/* The axes along which its space can be cut into boxes: the outer ones, or those of a reduction to one
 * result, which the boxes can share. */
static Nodes axes_to_cut(const Stage *stage) {
    EACH (sink, stage->sinks)
        if ((sink.kind != SINK_STORE && sink.kind != SINK_REDUCE) || sink.phase > 0) return (Nodes){0};
    if (stage->range) return (Nodes){0};
    return stage->outer.count || stage->batch == BATCH_OUTER ? stage->outer : stage->inner;
}

/* The narrowest constant halo that leaves the fewest gathers, whose number it lowers `*fewest` to. */
static Nodes constant_halo(const Plan *plan, const Stage *stage, Nodes cut, int *fewest) {
    Nodes axes = axes_of(stage, false), halo = {0};
    EACH (axis, axes) {
        Node length = axis->variable->end;
        bool is_long =
            position_in(cut, axis) >= 0 && (!is_constant(length) || length->integer >= MIN_LENGTH_WITH_HALO);
        for (int side = 0; side < 2; side++) PUSH(halo, index_constant(is_long ? MAX_HALO : 0));
    }
    int gathers = gathers_in_interior(plan, stage, halo);
    if (gathers >= *fewest) return (Nodes){0};
    *fewest = gathers;
    EACH (widest, halo)
        for (int width = 0; width <= widest->integer; width++) {
            halo.items[widest_at] = index_constant(width);
            if (width == widest->integer || gathers_in_interior(plan, stage, halo) <= gathers) break;
        }
    return halo;
}

/* A reduction over windows as a map, each of whose iterations loops over its own window. A halo is too thin
 * for the tiles of a reduction, and the loops test a whole row of taps at once. */
static Stage *window_by_window(const Stage *stage) {
    Stage *map = NEW(Stage, stage->span, stage->batch, stage->outer, .unfused = stage->unfused);
    Nodes taps = {0}, variables = {0}, totals = {0};
    EACH (axis, stage->inner) PUSH(taps, new_index("p", axis->variable->begin, axis->variable->end));
    Sinks accumulators = accumulators_of(stage);
    EACH (sink, accumulators) {
        Node total = substitute(sink.value, stage->inner, taps);
        for (int at = taps.count - 1; at >= 0; at--)
            total =
                fold(sink.monoid, at ? FOLD_CONTINUED : FOLD_IN_ORDER, taps.items[at], total, sink.identity);
        PUSH(variables, sink.variable);
        PUSH(totals, total);
    }
    Accesses results = stores_of(stage, true);
    EACH (result, results)
        PUSH(map->sinks, (Sink){SINK_STORE, substitute(result.value, variables, totals),
                                .buffer = result.buffer, .at = result.at});
    return map;
}

/* The kernel that runs over the halo. Looping over a window suits many windows or small ones. */
static PlanNode *halo_kernel(const Plan *plan, PlanNode *kernel) {
    enum { SMALL_WINDOW = 1024 };
    const Stage *stage = kernel->stage;
    if (!stage->outer.count || !stage->inner.count || stage->batch == BATCH_INNER ||
        stores_of(stage, false).count)
        return kernel;
    Node taps = index_constant(1);
    EACH (axis, stage->inner)
        taps = binary(PRIM_MUL, taps, binary(PRIM_MAX, axis->variable->end, index_constant(1)));
    Node most = binary(PRIM_MAX, volume(lengths_of(stage->outer)), index_constant(SMALL_WINDOW));
    Stage *map = window_by_window(stage);
    map->assumed = NODES(difference(most, taps));
    return can_assume(plan, map->assumed) ? leaf_of(map) : kernel;
}

static PlanNode *with_interior(const Plan *plan, PlanNode *kernel) {
    const Stage *stage = kernel->stage;
    Nodes cut = axes_to_cut(stage);
    int fewest = cut.count ? count_gathers(plan, stage, NULL) : 0;
    /* A tile tests the edges once for all the results that share a value. */
    if (!fewest || as_contraction(plan, stage)) return kernel;
    Nodes halo = constant_halo(plan, stage, cut, &fewest);
    Stage *interior = copy_stage(stage);
    if (fewest && plan->program->speculates_on) {
        Stage *confined = copy_stage(stage);
        Nodes widths = find_halo(plan, confined, cut);
        if (gathers_in_interior(plan, confined, widths) < fewest) {
            interior = confined;
            halo = widths;
        }
    }
    if (!halo.count) return kernel;
    interior->is_specialisation = true;
    make_accesses(plan, interior, interior_facts(stage, halo));
    interior->assumed = inside_halo(stage, halo, interior->assumed);
    PlanNode *choice = choice_of(WHEN_INTERIOR, leaf_of(interior), halo_kernel(plan, kernel));
    Stage *fallback = choice->children.items[FALLBACK]->stage;
    if (only_stores(fallback)) fallback->interior = interior;
    choice->halo = halo;
    return choice;
}

void version_interiors(Plan *plan) { version_kernels(plan, with_interior); }
