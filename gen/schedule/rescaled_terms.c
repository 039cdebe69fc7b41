/* Takes apart the terms of a kernel that rescales (rescale.c), for its tiles. The product's term must be a
 * function of one query, which ignores the keys, and one key, which ignores an axis of the rows if there is
 * one. It also finds the tests that mask a score. If they are linear in the indices, a tile's corners show
 * whether it is empty.
 *
 *     product = sum(q[i, k] * (2 * r[j, k]))      query = q[i, k]; key = 2 * r[j, k]
 *     top = max(j <= i ? product : -inf)          a score is -inf unless j <= i, and then it is the product
 */
#include "analysis/reuse.h"
#include "schedule/planner.h"

#include <math.h>

enum { MOST_LOADS = 32, MOST_MASKS = 8, LARGEST_LOAD = 16 /* bytes */, STEEPEST_MASK = 1 << 20 };

typedef struct Splitter {
    const Stage *stage;
    uint32_t by_row, by_key; /* the loads that follow those axes */
    Rescaling found;
    bool failed;
} Splitter;

Node before_rounding(Node node) {
    Node half = as_stored(node);
    return half != node && half->kind == NODE_CONVERT && argument(half, 0)->type == &type_f32
               ? argument(half, 0)
               : node;
}

uint32_t loads_in(const Stage *stage, Node node) {
    uint32_t mask = 0;
    EACH (load, stage->loads) mask |= (uint32_t)mentions(node, load.value) << load_at;
    return mask;
}

static uint32_t loads_along(const Stage *stage, int axes) {
    uint32_t mask = 0;
    EACH (load, stage->loads) mask |= (uint32_t)((followed_axes(stage, load) & axes) != 0) << load_at;
    return mask;
}

static Node split_rule(Rewriter *rewriter, Node node) {
    Splitter *splitter = rewriter->context;
    if (is_uniform(node)) return node;
    uint32_t loads = loads_in(splitter->stage, node);
    bool by_key = loads & splitter->by_key;
    if (by_key && loads & splitter->by_row) {
        splitter->failed |= node->kind != NODE_PRIMITIVE && node->kind != NODE_CONVERT &&
                            (node->kind != NODE_SELECT || node->traits & NEEDS_GUARD);
        return splitter->failed ? node : rewrite_arguments(rewriter, node);
    }
    Node *operand = &splitter->found.operands[by_key ? KEY : QUERY];
    splitter->failed |= node->type != &type_f32 || *operand;
    *operand = node;
    return splitter->failed ? node : splitter->found.variables[by_key ? KEY : QUERY];
}

/* Tiles compute products past the last row and key too, so nothing that may fault can depend on one. */
static bool is_harmless_for_any(Node score, Node product) {
    Nodes nodes = reachable(NODES(score), NEEDS_GUARD);
    EACH (node, nodes) {
        bool passes_on = node->kind == NODE_PRIMITIVE || node->kind == NODE_CONVERT;
        if (!passes_on && mentions(node->kind == NODE_SELECT ? argument(node, 0) : node, product))
            return false;
    }
    return true;
}

/* Adds the loads that must be the same all over a tile, for the side to be linear there. */
static bool is_linear(const Splitter *splitter, Node side, uint32_t *fixed) {
    const Linear *form = side->type == &type_i64 ? wrapping_form(side) : NULL;
    if (!form) return false;
    EACH (term, form->terms) {
        bool is_index = is_variable(term.atom, VARIABLE_INDEX) || is_variable(term.atom, VARIABLE_BATCH);
        if (is_index ? term.factor > STEEPEST_MASK || term.factor < -STEEPEST_MASK
                     : loads_in(splitter->stage, term.atom) & (splitter->by_row | splitter->by_key))
            return false;
        if (!is_index) *fixed |= loads_in(splitter->stage, term.atom);
    }
    return true;
}

static void find_masks(Splitter *splitter, Node score, Node product) {
    Rescaling *found = &splitter->found;
    Nodes nodes = reachable(NODES(score), 0);
    found->unmasked_score = score;
    if (splitter->stage->inner.count > 2) return;
    EACH (test, nodes) {
        uint32_t fixed = 0;
        if ((!is_prim(test, PRIM_LESS) && !is_prim(test, PRIM_AT_MOST)) || test->traits & NEEDS_GUARD ||
            mentions(test, product) || !is_linear(splitter, argument(test, 0), &fixed) ||
            !is_linear(splitter, argument(test, 1), &fixed))
            continue;
        for (int truth = 0; truth <= 1 && found->masks.count < MOST_MASKS; truth++) {
            if (replace(score, NODES(test), NODES(bool_constant(!truth))) !=
                real_constant(&type_f32, -INFINITY))
                continue;
            PUSH(found->masks, (Mask){test, truth});
            found->fixed_loads |= fixed;
            found->unmasked_score = replace(found->unmasked_score, NODES(test), NODES(bool_constant(truth)));
        }
    }
}

/* The half that a weight is rounded to, or f32. */
static const Type *type_of_weight(Node weight) {
    return before_rounding(weight) == weight ? &type_f32 : as_stored(weight)->type;
}

/* Results of a half cannot show whether the total's weights were rounded to it. */
static bool stores_only(const Stage *stage, const Type *type) {
    Accesses results = stores_of(stage, true);
    EACH (result, results)
        if (result.value->type != type) return false;
    return true;
}

static uint32_t loads_by_key(const Stage *stage) { return loads_along(stage, -(4 << stage->outer.count)); }

static Rescaling *split_along(const Stage *stage, uint32_t by_row) {
    const Sink *sinks = stage->sinks.items;
    Splitter splitter = {stage, by_row, .by_key = loads_by_key(stage)};
    Rescaling *found = &splitter.found;
    found->variables[QUERY] = new_local(&type_f32, "query");
    found->variables[KEY] = new_local(&type_f32, "key");
    found->term = rewrite(&(Rewriter){split_rule, .context = &splitter}, sinks[RESCALED_PRODUCT].value);
    if (splitter.failed || !found->operands[QUERY] || !found->operands[KEY]) return NULL;
    found->weight_type = found->total_type = type_of_weight(sinks[RESCALED_TOTAL].value);
    if (is_accumulator(sinks[RESCALED_SUM])) {
        Node weighted = sinks[RESCALED_SUM].value;
        if (!is_prim(weighted, PRIM_MUL)) return NULL;
        int side = mentions(argument(weighted, 0), sinks[RESCALED_TOP].variable);
        found->operands[VALUE] = argument(weighted, side);
        found->weight_type = type_of_weight(argument(weighted, !side));
        if (loads_in(stage, found->operands[VALUE]) & by_row) return NULL;
        if (stores_only(stage, found->total_type)) found->total_type = &type_f32;
    }
    find_masks(&splitter, sinks[RESCALED_TOP].value, sinks[RESCALED_PRODUCT].variable);
    return duplicate(found, sizeof *found);
}

/* As in decoding. The query has the arrays that follow the depth and not the keys. Only tensor cores can
 * afford the idle rows of a tile. */
static Rescaling *split_for_one_row(const Stage *stage) {
    uint32_t of_query = loads_along(stage, 2 << stage->outer.count) & ~loads_by_key(stage);
    EACH (load, stage->loads) of_query &= ~((uint32_t)is_position(load) << load_at);
    Rescaling *found = split_along(stage, of_query);
    return found && rescaled_factor_type(found) ? found : NULL;
}

const Rescaling *split_rescaled_terms(const Stage *stage, Nodes rows) {
    const Sink *sinks = stage->sinks.items;
    if (stage->loads.count > MOST_LOADS ||
        !is_harmless_for_any(sinks[RESCALED_TOP].value, sinks[RESCALED_PRODUCT].variable))
        return NULL;
    EACH (load, stage->loads)
        if (load.value->type->size > LARGEST_LOAD) return NULL;
    Rescaling *found = NULL;
    for (int place = rows.count - 1; place >= 0 && !found; place--)
        if (suits_a_tile(rows.items[place]->variable->end))
            found = split_along(stage, loads_along(stage, 2 << place));
    if (!found && stage->batch != BATCH_NONE) found = split_along(stage, loads_along(stage, 1));
    if (found) found->has_rows = true;
    return found ? found : split_for_one_row(stage);
}

/* Those that are made whenever the node is evaluated, unless an earlier one fails. */
static void add_certain_checks(Nodes *checks, Map *seen, Node node) {
    if (!(node->traits & HAS_CHECK) || !map_add(seen, node)) return;
    if (node->kind == NODE_CHECK) PUSH(*checks, node);
    int certain = node->kind == NODE_CHECK ? node->arguments.count : always_evaluated(node);
    for (int at = 0; at < certain; at++) add_certain_checks(checks, seen, argument(node, at));
}

static bool has_check(Nodes nodes, Node index, Node length) {
    EACH (node, nodes)
        if (node->kind == NODE_CHECK && argument(node, 0) == index && argument(node, 1) == length)
            return true;
    return false;
}

/* No gather may rely on the mask to stay in range. A check may fail only if the values make it too. */
bool can_compute_all_products(const Stage *stage) {
    Nodes nodes = reachable(NODES(stage->sinks.items[RESCALED_PRODUCT].value), NEEDS_GUARD), certain = {0};
    if (stage->rescaling->operands[VALUE])
        add_certain_checks(&certain, &(Map){0}, stage->rescaling->operands[VALUE]);
    EACH (node, nodes) {
        if (node->traits & (HAS_LOOP | HAS_CALL) ||
            (node->kind == NODE_CHECK && !has_check(certain, argument(node, 0), argument(node, 1))))
            return false;
        for (int at = 0; node->kind == NODE_LOAD && at < node->buffer->lengths.count; at++) {
            Node index = argument(node, at), length = node->buffer->lengths.items[at];
            if (!proves_in_range(NULL, index, length) && !has_check(nodes, index, length)) return false;
        }
        if (node->kind == NODE_ELEMENT) return false;
    }
    return true;
}

const Type *rescaled_factor_type(const Rescaling *rescaling) {
    const Type *half = narrowest_type(rescaling->operands[QUERY]);
    Node query = rescaling->variables[QUERY], key = rescaling->variables[KEY], term = rescaling->term;
    if (!half || half->kind != TYPE_HALF ||
        (term != binary(PRIM_MUL, query, key) && term != binary(PRIM_MUL, key, query)))
        return NULL;
    /* An f32 weight is a sum of a few bf16, but f16 lacks the range. */
    if (rescaling->operands[VALUE] && rescaling->weight_type != half &&
        (rescaling->weight_type != &type_f32 || half != &type_bf16))
        return NULL;
    for (RescaledOperand which = KEY; which < RESCALED_OPERANDS; which++)
        if (rescaling->operands[which] && narrowest_type(rescaling->operands[which]) != half) return NULL;
    return half;
}
