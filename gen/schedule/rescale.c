/* The pass `rescale`: offers a GPU one kernel for a softmax of sums, as in attention, so that the scores are
 * never stored. This is online softmax. The kernel goes along the keys once, and keeps the highest score so
 * far. When that rises, it scales down the sums of exponentials that it has.
 *
 *     z[i, j] = f(sum(q[i, k] * r[j, k]))                  for each i, c along k, j
 *     top[i] = max(z[i])                                     product = sum(q[i, k] * r[j, k])
 *     total[i] = sum(exp(z[i] - top[i]))                     top = max(f(product))
 *     o[i, c] = sum(exp(z[i, j] - top[i]) * v[j, c])         total = sum(exp(f(product) - top))
 *                   / total[i]                               sum = sum(exp(f(product) - top) * v[j, c])
 *
 * From each sum that may be the product, it reads the following steps one by one. It replaces what they load
 * by what the earlier ones stored, and each of their reductions must then be one of the other three. The
 * steps stay in the plan, for the CPU and for the calls that do not suit the kernel. */
#include "schedule/steps.h"

#include <math.h>

enum { LONGEST_GROUP = 12 /* steps */ };

/* The steps so far, in terms of the fused kernel's axes. */
typedef struct Group {
    const Plan *plan;
    const Stage *first;
    Nodes rows, keys;
    Node depth, column;
    Node skipped_when; /* a test, and its outcome where the first step leaves the product out; or NULL */
    bool skipped_truth;
    Sink accumulators[RESCALED_SINKS]; /* one that no step has yet is without a value */
    Sinks stores;
} Group;

/* The axes of one stage, and the group's that they stand for. */
typedef struct Renaming {
    Nodes own, fused;
} Renaming;

static bool is_float_fold(Sink sink, MonoidKind kind, double identity) {
    return sink.kind == SINK_REDUCE && sink.monoid->kind == kind &&
           sink.identity == real_constant(&type_f32, identity);
}

static const Sink *store_into(const Group *group, const Operand *operand) {
    EACH (store, group->stores)
        if (store.buffer->operand == operand) return &group->stores.items[store_at];
    return NULL;
}

static bool rename_axis(Renaming *renaming, Node own, Node fused) {
    int known = position_in(renaming->own, own);
    if (known >= 0) return renaming->fused.items[known] == fused;
    if (!is_variable(own, VARIABLE_INDEX) || position_in(renaming->fused, fused) >= 0 ||
        !same_length(own->variable->end, fused->variable->end))
        return false;
    PUSH(renaming->own, own);
    PUSH(renaming->fused, fused);
    return true;
}

/* The stage must read the group's arrays at its own indices, and have every row axis. One more axis is the
 * column. */
static bool match_axes(Group *group, Stage *stage, Renaming *renaming) {
    Nodes reads = loads_under(nodes_in_stage(stage)), axes = axes_of(stage, false);
    EACH (read, reads) {
        const Sink *store = store_into(group, read->buffer->operand);
        if (!store) continue;
        if (store->buffer != read->buffer ||
            (read->buffer->batch && LAST(read->arguments) != read->buffer->batch))
            return false;
        EACH (axis, store->at)
            if (position_in(axes, argument(read, axis_at)) < 0 ||
                !rename_axis(renaming, argument(read, axis_at), axis))
                return false;
    }
    EACH (axis, axes) {
        if (position_in(renaming->own, axis) >= 0) continue;
        if (!group->column) group->column = new_index("c", index_constant(0), axis->variable->end);
        if (!rename_axis(renaming, axis, group->column)) return false;
    }
    EACH (row, group->rows)
        if (position_in(renaming->fused, row) < 0) return false;
    return true;
}

static Node inline_rule(Rewriter *rewriter, Node node) {
    const Sink *store = node->kind == NODE_LOAD ? store_into(rewriter->context, node->buffer->operand) : NULL;
    return store ? store->value : rewrite_arguments(rewriter, node);
}

static Node with_stores_inlined(Group *group, Node node) {
    return rewrite(&(Rewriter){inline_rule, .context = group}, node);
}

/* An accumulator that several steps have must be the same in all. */
static Node accumulate(Group *group, RescaledSink which, Sink sink, Node value) {
    Sink *known = &group->accumulators[which];
    if (!known->value)
        *known = (Sink){SINK_REDUCE, value, .monoid = sink.monoid, .identity = sink.identity,
                        .variable = new_local(&type_f32, sink.variable->variable->name)};
    return known->value == value ? known->variable : NULL;
}

/* exp(score - top), which may be rounded to a half. */
static bool is_weight(const Group *group, Node node) {
    Sink top = group->accumulators[RESCALED_TOP];
    return top.value && before_rounding(node) == unary(PRIM_EXP, binary(PRIM_SUB, top.value, top.variable));
}

/* Gives what stands for the sum of `factor * value`. The factor is a weight, or one that is normalised. The
 * normalisation then moves out of the sum, and any rounding of its result to the weight. */
static Node accumulate_weighted(Group *group, Sink sink, Node factor, Node value) {
    Node weight = factor, scaled = before_rounding(factor),
         total = group->accumulators[RESCALED_TOTAL].variable;
    for (RescaledSink which = 0; which < RESCALED_SINKS; which++)
        if (group->accumulators[which].value && mentions(value, group->accumulators[which].variable))
            return NULL;
    bool divides = is_prim(scaled, PRIM_QUOT), multiplies = is_prim(scaled, PRIM_MUL);
    Node norm = NULL;
    if (divides || multiplies) {
        int side = multiplies && is_weight(group, argument(scaled, 1));
        weight = argument(scaled, side);
        norm = argument(scaled, !side);
        if (!total || norm != (divides ? total : binary(PRIM_QUOT, number_constant(&type_f32, 1), total)))
            return NULL;
        if (scaled != factor) weight = replace(factor, NODES(scaled), NODES(before_rounding(weight)));
    }
    if (!is_weight(group, weight)) return NULL;
    Node sum = accumulate(group, RESCALED_SUM, sink, binary(PRIM_MUL, weight, value));
    return sum && norm ? binary(scaled->prim, sum, norm) : sum;
}

/* Gives what stands for the reduction's result, or NULL if the kernel cannot compute it. */
static Node match_reduction(Group *group, Sink sink, Node value, bool has_column) {
    Node top = group->accumulators[RESCALED_TOP].variable;
    if (is_float_fold(sink, MONOID_MAX, -INFINITY))
        return has_column || (top && mentions(value, top)) ? NULL
                                                           : accumulate(group, RESCALED_TOP, sink, value);
    if (!is_float_fold(sink, MONOID_ADD, 0)) return NULL;
    if (!has_column) return is_weight(group, value) ? accumulate(group, RESCALED_TOTAL, sink, value) : NULL;
    if (!is_prim(value, PRIM_MUL)) return NULL;
    int side = mentions(argument(value, 0), group->column);
    return accumulate_weighted(group, sink, argument(value, side), argument(value, !side));
}

/* Each store must have one element for each value of its axes, and an array of its own. */
static bool add_stores(Group *group, const Stage *stage, Renaming renaming, Nodes totals, Nodes results) {
    Sinks stores = {0};
    EACH (sink, stage->sinks) {
        if (sink.kind != SINK_STORE) continue;
        Nodes axes = axes_of(stage, sink.in_epilogue);
        EACH (axis, axes)
            if (position_in(sink.at, axis) < 0) return false;
        if (sink.at.count != axes.count || !sink.buffer->batch != (stage->batch == BATCH_NONE)) return false;
        sink = substitute_in_store(sink, renaming.own, renaming.fused);
        sink.value = substitute(with_stores_inlined(group, sink.value), totals, results);
        sink.in_epilogue = true;
        PUSH(stores, sink);
    }
    EACH (store, stores) {
        if (store_into(group, store.buffer->operand) || store.value->weight > HEAVIEST_FUSED) return false;
        PUSH(group->stores, store);
    }
    return true;
}

static bool add_stage(Group *group, Stage *stage) {
    Renaming renaming = {0};
    bool reduces = only_reduces(stage);
    if ((!reduces && !only_stores(stage)) || stage->batch != group->first->batch ||
        (reduces && stage->inner.count != group->keys.count) || !match_axes(group, stage, &renaming))
        return false;
    EACH (axis, stage->inner)
        if (position_in(group->keys, substitute(axis, renaming.own, renaming.fused)) < 0) return false;
    bool has_column = position_in(renaming.fused, group->column) >= 0;
    Nodes totals = {0}, results = {0};
    Sinks accumulators = accumulators_of(stage);
    EACH (sink, accumulators) {
        Node value = with_stores_inlined(group, substitute(sink.value, renaming.own, renaming.fused));
        PUSH(totals, sink.variable);
        PUSH(results, match_reduction(group, sink, value, has_column));
        if (!LAST(results)) return false;
    }
    return add_stores(group, stage, renaming, totals, results);
}

static bool add_step(Group *group, PlanNode *node) {
    if (node->stage) return add_stage(group, node->stage);
    if (node->kind == PLAN_CHOICE) return add_step(group, node->children.items[FALLBACK]);
    EACH (child, node->children)
        if (!add_step(group, child)) return false;
    return true;
}

/* A sum under a mask runs over the range 0..(mask ? length : 0). Gives that length, and notes the mask. */
static Node masked_depth(Group *group, Node end) {
    if (end->kind != NODE_SELECT || !is_integer_constant(argument(end, 2), 0) ||
        !is_uniform(argument(end, 1)))
        return NULL;
    Node test = argument(end, 0);
    group->skipped_truth = test->kind == NODE_SELECT && argument(test, 1) == bool_constant(false) &&
                           argument(test, 2) == bool_constant(true);
    group->skipped_when = group->skipped_truth ? argument(test, 0) : test;
    return argument(end, 1);
}

/* `key_axes` has a bit for each of the first step's outer axes that is to number the keys. */
static bool start_group(Group *group, int key_axes) {
    const Stage *stage = group->first;
    Sinks accumulators = accumulators_of(stage);
    if (accumulators.count != 1 || !is_float_fold(accumulators.items[0], MONOID_ADD, 0) || target_of(stage) ||
        stage->batch == BATCH_INNER || stores_of(stage, false).count || stage->inner.count != !stage->range ||
        (stage->range && !is_integer_constant(stage->begin, 0)))
        return false;
    Node length = stage->range ? masked_depth(group, stage->end) : stage->inner.items[0]->variable->end;
    if (!length || !is_axis_length(group->plan, length)) return false;
    Renaming renaming = {concatenate(stage->outer, stage->range ? NODES(stage->range) : stage->inner),
                         .fused = {0}};
    EACH (axis, stage->outer) {
        bool is_key = key_axes >> axis_at & 1;
        PUSH(renaming.fused, new_index(is_key ? "j" : "i", index_constant(0), axis->variable->end));
        Nodes *axes = is_key ? &group->keys : &group->rows;
        PUSH(*axes, LAST(renaming.fused));
    }
    PUSH(renaming.fused, group->depth = new_index("k", index_constant(0), length));
    if (group->skipped_when)
        group->skipped_when = substitute(group->skipped_when, renaming.own, renaming.fused);
    Sink sum = accumulators.items[0];
    Node product =
        accumulate(group, RESCALED_PRODUCT, sum, substitute(sum.value, renaming.own, renaming.fused));
    return add_stores(group, stage, renaming, NODES(sum.variable), NODES(product));
}

/* ---- The kernel. `members` are the steps that it would stand for. */

static bool is_needed_outside(PlanSteps steps, const Map *members, const Operand *operand) {
    EACH (step, steps)
        EACH (use, step.uses)
            if (use.buffer->operand == operand && !map_get(members, step.node)) return true;
    return !is_scratch(operand);
}

static bool reads_survive(Stage *kernel, const Operand *read, const Operand *written) {
    BufferUses uses = buffer_uses_of(kernel);
    EACH (use, uses)
        if (!use.writes && use.buffer->operand == read && !survives_writes(kernel, uses, use, written))
            return false;
    return true;
}

static Stage *kernel_of(Group group, PlanSteps steps, const Map *members) {
    Sink *accumulators = group.accumulators, top = accumulators[RESCALED_TOP];
    Node product = accumulators[RESCALED_PRODUCT].variable;
    if (!accumulators[RESCALED_TOTAL].value || !mentions(top.value, product) ||
        !group.column != !accumulators[RESCALED_SUM].value)
        return NULL;
    if (group.skipped_when &&
        mentions(replace(top.value, NODES(group.skipped_when), NODES(bool_constant(group.skipped_truth))),
                 product))
        return NULL;
    /* A call in which no axis shares the keys takes the last, of length 1, for its rows. */
    Nodes outer = concatenate(group.column ? concatenate(group.rows, NODES(group.column)) : group.rows,
                              NODES(new_index("row", index_constant(0), index_constant(1))));
    Stage *kernel = NEW(Stage, group.first->span, group.first->batch, outer,
                        .inner = concatenate(NODES(group.depth), group.keys));
    for (RescaledSink which = 0; which < RESCALED_SINKS; which++)
        if (accumulators[which].value) PUSH(kernel->sinks, accumulators[which]);
    EACH (store, group.stores) {
        if (!is_needed_outside(steps, members, store.buffer->operand)) continue;
        if (axes_in(make_tuple(concatenate(store.at, NODES(store.value))), group.keys).count ||
            mentions(store.value, product))
            return NULL;
        PUSH(kernel->sinks, store);
    }
    Accesses results = stores_of(kernel, true);
    EACH (result, results)
        if (!reads_survive(kernel, result.buffer->operand, result.buffer->operand)) return NULL;
    Nodes lengths = lengths_of(axes_of(kernel, false));
    if (!results.count || lengths.count > MAX_STAGE_AXES ||
        mentions_kind(make_tuple(lengths), VARIABLE_COUNT))
        return NULL;
    make_accesses(group.plan, kernel, NULL);
    /* The depth's position tells a call which axis that is, and keeps it from being coalesced with the keys.
     */
    bool has_position = false;
    EACH (load, kernel->loads) has_position |= load.value == group.depth;
    if (!has_position) PUSH(kernel->loads, (Access){ACCESS_INDEX, .value = group.depth});
    kernel->rescaling = split_rescaled_terms(kernel, group.rows);
    return kernel->rescaling && (!group.skipped_when || can_compute_all_products(kernel)) ? kernel : NULL;
}

/* ---- The steps. */

typedef struct Match {
    Stage *kernel;
    PlanSteps members, others; /* the others lie between those, and can run before them all */
} Match;

static bool can_run_before(PlanStep step, PlanSteps members) {
    EACH (member, members)
        if (depends_on(step, member)) return false;
    return true;
}

static PlanSteps with_step(PlanSteps steps, PlanStep step) {
    PlanSteps longer = {0};
    EACH (known, steps) PUSH(longer, known);
    PUSH(longer, step);
    return longer;
}

/* The longest group from that step on, or no kernel. */
static Match match_from(const Plan *plan, PlanSteps steps, int first, int key_axes) {
    Group group = {plan, .first = steps.items[first].node->stage};
    Match best = {0}, so_far = {0};
    Map members = {0};
    if (!start_group(&group, key_axes)) return best;
    for (int at = first; at < steps.count && at < first + LONGEST_GROUP; at++) {
        PlanStep step = steps.items[at];
        if (at > first && can_run_before(step, so_far.members)) {
            so_far.others = with_step(so_far.others, step);
            continue;
        }
        if (at > first && !add_step(&group, step.node)) break;
        map_add(&members, step.node);
        so_far.members = with_step(so_far.members, step);
        so_far.kernel = kernel_of(group, steps, &members);
        if (so_far.kernel) best = so_far;
    }
    return best;
}

/* The kernel reads its inputs for longer than the steps do, and the other steps now write sooner. */
static void limit_in_place(Plan *plan, Match match) {
    EACH (output, plan->program->operands)
        EACH (input, plan->program->operands) {
            if (!(plan->in_place[output_at] >> input_at & 1)) continue;
            bool is_spoilt = !reads_survive(match.kernel, input, output);
            EACH (other, match.others)
                EACH (stage, other.stages)
                    is_spoilt |= touches(stage, output) && touches(match.kernel, input);
            if (is_spoilt) plan->in_place[output_at] &= ~(UINT32_C(1) << input_at);
        }
}

void fuse_by_rescaling(Plan *plan) {
    if (!has_plan_for(plan->program, DEVICE_GPU)) return;
    PlanSteps steps = steps_of(plan);
    for (int first = 0; first < steps.count; first++) {
        const Stage *stage = steps.items[first].node->stage;
        Match match = {0};
        /* One axis numbers the keys, or two neighbours do, as in a table of pages. */
        for (int axis = stage ? 1 << stage->outer.count >> 1 : 0; axis && !match.kernel; axis >>= 1) {
            match = match_from(plan, steps, first, axis);
            if (!match.kernel && axis > 1) match = match_from(plan, steps, first, axis | axis >> 1);
        }
        if (!match.kernel) continue;
        EACH (other, match.others) steps.items[first++] = other;
        EACH (member, match.members) steps.items[first + member_at] = member;
        PUSH(plan->rescaled, (RescaledSteps){match.kernel, first, first + match.members.count - 1});
        first = LAST(plan->rescaled).last;
        assume_all(plan, match.kernel->assumed);
        match.kernel->assumed = (Nodes){0};
        limit_in_place(plan, match);
    }
    set_steps(plan, steps);
}
