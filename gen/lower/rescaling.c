/* The functions through which a GPU's tiles run a kernel that rescales (schedule/rescale.c). Attention has
 *
 *     query(in), key(in), value(in) -> f32     the operands
 *     key_offset(in) -> i64                    if the keys are gathered rows: the bytes to one, or KG_NO_ROW
 *     accumulate(total, query, key) -> f32     fma(query, key, total)
 *     body(in, product) -> f32                 the score: in.s3 <= in.s2 ? product : -inf
 *     unmasked_score(in, product) -> f32       the same, where all masks let it through: product
 *     masks(in) -> u32                         bit m if mask m lets it through, and bit 16 + m if it does not
 */
#include "lower/stage_function.h"

const char *const rescaled_operand_names[RESCALED_OPERANDS] = {"query", "key", "value"};

/* Each variable becomes a parameter. */
static const LoopFunction *lower_function_of(Unit *unit, const char *name, bool loads, Nodes variables,
                                             Node result) {
    StageFunction function = begin_stage_function(unit, name, result->type);
    Lowerer *lowerer = &function.lowerer;
    if (loads) take_loads(lowerer, LOADS);
    EACH (variable, variables)
        remember(lowerer, variable, take_parameter(lowerer, variable->type, format("x%d", variable_at)));
    lower_into(lowerer, function.out, result);
    return end_stage_function(&function);
}

/* A side that is so large may wrap between two corners of a tile, and then neither bit is set. */
static Node mask_bits(const Rescaling *rescaling) {
    const Wide largest = (Wide)1 << 62;
    Node bits = zero_of(&type_u32);
    EACH (mask, rescaling->masks) {
        Node passes = integer_constant(&type_u32, 1 << mask_at),
             fails = integer_constant(&type_u32, 0x10000 << mask_at);
        Node own = select_between(mask.test, mask.truth ? passes : fails, mask.truth ? fails : passes);
        EACH (side, mask.test->arguments)
            own = select_between(both(binary(PRIM_LESS, index_constant(-largest), side),
                                      binary(PRIM_LESS, side, index_constant(largest))),
                                 own, zero_of(&type_u32));
        bits = binary(PRIM_OR, bits, own);
    }
    return bits;
}

static bool is_guard(Node node) {
    return node->kind == NODE_CHECK ||
           (node->kind == NODE_SELECT && argument(node, 2) == zero_of(node->type));
}
static Node guarded(Node guard) { return argument(guard, guard->kind == NODE_CHECK ? 2 : 1); }

Node gathered_lines(const Stage *stage, RescaledOperand which, const Type *type) {
    Node node = stage->rescaling->operands[which];
    Node place = which == VALUE ? stage->outer.items[stage->outer.count - 2] : stage->inner.items[0];
    Nodes others = {0};
    while (is_guard(node) || (node->kind == NODE_CONVERT && argument(node, 0)->type == type)) {
        if (is_guard(node)) PUSH(others, argument(node, 0));
        node = is_guard(node) ? guarded(node) : argument(node, 0);
    }
    int rank = node->kind == NODE_LOAD && node->type == type ? node->buffer->lengths.count : 0;
    if (!rank || argument(node, rank - 1) != place) return NULL;
    others = concatenate(others, nodes_of(rank - 1, node->arguments.items));
    EACH (index, others)
        EACH (load, stage->loads)
            if (mentions(index, load.value) &&
                mentions(make_tuple(concatenate(load.at, NODES(load.value))), place))
                return NULL;
    return node;
}

/* Whether the operand reaches its load. */
static Node passes_guards(Node node) {
    if (node->kind == NODE_LOAD) return bool_constant(true);
    if (node->kind == NODE_CONVERT) return passes_guards(argument(node, 0));
    Node rest = passes_guards(guarded(node));
    return node->kind == NODE_CHECK ? checked(node->site, argument(node, 0), argument(node, 1), rest)
                                    : both(argument(node, 0), rest);
}

static void lower_line_offset(Unit *unit, RescaledOperand which, Node load) {
    StageFunction function =
        begin_stage_function(unit, format("%s_offset", rescaled_operand_names[which]), &type_i64);
    take_loads(&function.lowerer, LOADS);
    locate_row(&function.lowerer,
               (Access){.buffer = load->buffer,
                        .row = load,
                        .found = passes_guards(unit->stage->rescaling->operands[which])},
               function.out);
    end_stage_function(&function);
}

void lower_rescaling(Unit *unit) {
    const Rescaling *rescaling = unit->stage->rescaling;
    const Sink *sinks = unit->stage->sinks.items;
    Node product = sinks[RESCALED_PRODUCT].variable;
    const Type *factor = rescaled_factor_type(rescaling);
    for (RescaledOperand which = 0; which < RESCALED_OPERANDS && rescaling->operands[which]; which++) {
        lower_function_of(unit, rescaled_operand_names[which], true, (Nodes){0}, rescaling->operands[which]);
        Node lines = gathered_lines(unit->stage, which, factor ? factor : &type_f32);
        if (lines) lower_line_offset(unit, which, lines);
    }
    lower_function_of(unit, "accumulate", false,
                      NODES(product, rescaling->variables[QUERY], rescaling->variables[KEY]),
                      with_term(product, rescaling->term));
    unit->body = lower_function_of(unit, "body", true, NODES(product), sinks[RESCALED_TOP].value);
    lower_function_of(unit, "unmasked_score", true, NODES(product), rescaling->unmasked_score);
    lower_function_of(unit, "masks", true, (Nodes){0}, mask_bits(rescaling));
}
