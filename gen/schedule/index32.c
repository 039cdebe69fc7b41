/* The pass `index32`: loop versioning for 32-bit indexing. A kernel that only stores, and still gathers, gets
 * a specialisation that assumes that no array is empty or huge. That proves clamped indices to be in range,
 * and lets 32 bits hold most index arithmetic, which suits a GPU and a CPU's vectors alike. It is kept only
 * if it has no check left, and has lost a check or an expensive 64-bit operation; or if several gathers keep
 * their checks, which need no branch where no array is empty.
 *
 *     store y[i] = x[clamp(i64(u[i]), 0, n - 1)]     checked, since n may be 0
 *     becomes a choice that prefers     store y[i] = x[clamp(i32(u[i]), 0, i32(n - 1))] */
#include "schedule/planner.h"

#include <kgen/kernel/op.h>

enum { FEWEST_DEFERRED = 3 }; /* gathers; fewer gain nothing from it */

/* The context is a second rewriter, which replaces lengths and axes by variables with the assumed bounds. */
static bool fits(Rewriter *rewriter, Node node) {
    Node bounded = rewrite(rewriter->context, node);
    return bounded->low >= INT32_MIN && bounded->high <= INT32_MAX;
}

/* The i32 nearest to an i64, or NULL. */
static Node saturated(Rewriter *rewriter, Node node, int depth) {
    if (fits(rewriter, node)) return convert(&type_i32, rewrite(rewriter, node));
    if (node->kind == NODE_CONVERT && argument(node, 0)->type->kind == TYPE_REAL)
        return convert(&type_i32, rewrite(rewriter, argument(node, 0)));
    if (!depth || (!is_prim(node, PRIM_MIN) && !is_prim(node, PRIM_MAX))) return NULL;
    Node a = saturated(rewriter, argument(node, 0), depth - 1),
         b = a ? saturated(rewriter, argument(node, 1), depth - 1) : NULL;
    return b ? binary(node->prim, a, b) : NULL;
}

/* Does it give one number in any type that holds that and its operands? */
static bool ignores_width(Prim prim) {
    return !(primitives[prim].traits & (TAKES_COUNT | GIVES_I32)) && prim != PRIM_POW &&
           primitives[prim].traits & ON_INTEGER;
}

/* The node with i32 in place of its i64 operands, or NULL. */
static Node over_narrow_operands(Rewriter *rewriter, Node node) {
    enum { DEEPEST_CLAMP = 3 };
    bool clamps = is_prim(node, PRIM_MIN) || is_prim(node, PRIM_MAX);
    bool computes = node->kind == NODE_PRIMITIVE && ignores_width(node->prim);
    if ((!computes && node->kind != NODE_CONVERT && node->kind != NODE_SELECT) ||
        LAST(node->arguments)->type != &type_i64 || (node->type == &type_i64 && !fits(rewriter, node)))
        return NULL;
    Nodes operands = {0};
    EACH (operand, node->arguments) {
        PUSH(operands, operand->type != &type_i64          ? rewrite(rewriter, operand)
                       : clamps || fits(rewriter, operand) ? saturated(rewriter, operand, DEEPEST_CLAMP)
                                                           : NULL);
        if (!LAST(operands)) return NULL;
    }
    return rebuild(node, operands);
}

static Node narrowing_rule(Rewriter *rewriter, Node node) {
    if (is_uniform(node)) return node;
    Node narrow = over_narrow_operands(rewriter, node);
    return narrow ? convert(node->type, narrow) : rewrite_arguments(rewriter, node);
}

static void narrow_indices(Stage *specialised) {
    Rewriter bounding = {.rule = rewrite_arguments};
    Node limit = index_constant(KG_MAX_INDEX32_LENGTH);
    EACH (length, specialised->index32_lengths)
        if (is_variable(length, VARIABLE_LENGTH))
            map_put(&bounding.done, length, new_index("n", index_constant(1), limit));
    EACH (axis, specialised->outer)
        if (axis->high >= KG_MAX_INDEX32_LENGTH)
            map_put(&bounding.done, axis, new_index("i", index_constant(0), limit));
    Rewriter rewriter = {narrowing_rule, .context = &bounding};
    Roots roots = roots_of(specialised, false);
    EACH (root, roots) *root = rewrite(&rewriter, *root);
}

static void add_length(Nodes *lengths, Node length) {
    if (position_in(*lengths, length) < 0) PUSH(*lengths, length);
}

/* The stage's own lengths, those of the arrays that it reads, and the names in them all. */
static Nodes lengths_in(Stage *stage) {
    Nodes lengths = {0}, reads = loads_under(nodes_in_stage(stage));
    EACH (axis, stage->outer) add_length(&lengths, axis->variable->end);
    EACH (read, reads)
        EACH (length, read->buffer->lengths)
            if (!is_constant(length) && is_length(length)) add_length(&lengths, length);
    Node all = make_tuple(concatenate(lengths, nodes_in_stage(stage)));
    EACH (variable, all->free)
        if (is_variable(variable, VARIABLE_LENGTH)) add_length(&lengths, variable);
    return lengths;
}

/* Divisions and conversions of floats, which cost far more with 64 bits. */
static int count_expensive_steps(Stage *stage) {
    Nodes nodes = reachable(nodes_in_stage(stage), 0);
    int count = 0;
    EACH (node, nodes) {
        bool divides = is_division(node);
        if (is_uniform(node) || (!divides && node->kind != NODE_CONVERT)) continue;
        const Type *to = node->type, *from = argument(node, 0)->type;
        count += (to == &type_i64 || from == &type_i64) && (divides || !is_whole(to) || !is_whole(from));
    }
    return count;
}

Facts index32_facts(const Stage *specialised) {
    Facts facts = NULL;
    EACH (length, specialised->index32_lengths)
        facts = assume_between(facts, length, index_constant(1), index_constant(KG_MAX_INDEX32_LENGTH));
    return facts;
}

bool is_straight(Node node) {
    Nodes nodes = reachable(NODES(node), NEEDS_GUARD);
    EACH (inner, nodes)
        if (is_binder(inner) || inner->kind == NODE_CALL || inner->kind == NODE_APPLY ||
            inner->kind == NODE_ELEMENT)
            return false;
    return true;
}

bool may_overwrite(const Plan *plan, const Stage *stage, const Operand *read) {
    EACH (store, stage->sinks) {
        if (store.kind != SINK_STORE) continue;
        const Operand *written = store.buffer->operand;
        if (written == read || (!is_scratch(written) && !is_scratch(read) &&
                                plan->in_place[written->number] >> read->number & 1))
            return true;
    }
    return false;
}

/* Branches keep several gathers from overlapping, or from vectorising. Without them, a failed check reads
 * some other element, and has the CPU run the loop again, which must then find its arrays unchanged. */
static bool should_defer_checks(const Plan *plan, Stage *specialised) {
    Nodes nodes = nodes_in_stage(specialised), reads = loads_under(nodes);
    EACH (read, reads) {
        EACH (length, read->buffer->lengths)
            if (is_constant(length) && length->integer < 1) return false;
        if (may_overwrite(plan, specialised, read->buffer->operand)) return false;
    }
    return reads.count >= FEWEST_DEFERRED && is_straight(make_tuple(nodes));
}

static PlanNode *with_index32(const Plan *plan, PlanNode *kernel) {
    Stage *stage = kernel->stage;
    if (!only_stores(stage) || (!stage->outer.count && stage->batch == BATCH_NONE) ||
        !count_gathers(plan, stage, NULL))
        return kernel;
    Stage *specialised = copy_stage(stage);
    specialised->is_specialisation = true;
    specialised->index32_lengths = lengths_in(stage);
    EACH (length, specialised->index32_lengths)
        if (mentions_kind(length, VARIABLE_COUNT)) return kernel;
    make_accesses(plan, specialised, index32_facts(specialised));
    if (!specialised->index32_lengths.count) return kernel;
    specialised->defers_checks = !is_pure(specialised);
    if (specialised->defers_checks &&
        (!should_defer_checks(plan, specialised) || gathers_only_rows(plan, stage)))
        return kernel;
    narrow_indices(specialised);
    if (is_pure(stage) && count_expensive_steps(specialised) >= count_expensive_steps(stage)) return kernel;
    return choice_of(WHEN_INDEX32, leaf_of(specialised), kernel);
}

void version_index32(Plan *plan) { version_kernels(plan, with_index32); }
