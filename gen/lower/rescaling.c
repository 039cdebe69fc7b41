/* The functions through which a GPU's tiles run a kernel that rescales (schedule/rescale.c). Attention has
 *
 *     query(in), key(in), value(in) -> f32     the operands
 *     accumulate(total, query, key) -> f32     fma(query, key, total)
 *     body(in, product) -> f32                 the score: in.s3 <= in.s2 ? product : -inf
 *     unmasked_score(in, product) -> f32       the same, where all masks let it through: product
 *     masks(in) -> u32                         bit m if mask m lets it through, and bit 16 + m if it does not
 */
#include "analysis/reuse.h"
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

void lower_rescaling(Unit *unit) {
    const Rescaling *rescaling = unit->stage->rescaling;
    const Sink *sinks = unit->stage->sinks.items;
    Node product = sinks[RESCALED_PRODUCT].variable;
    for (RescaledOperand which = 0; which < RESCALED_OPERANDS; which++)
        if (rescaling->operands[which])
            lower_function_of(unit, rescaled_operand_names[which], true, (Nodes){0},
                              rescaling->operands[which]);
    lower_function_of(unit, "accumulate", false,
                      NODES(product, rescaling->variables[QUERY], rescaling->variables[KEY]),
                      with_term(product, rescaling->term));
    unit->body = lower_function_of(unit, "body", true, NODES(product), sinks[RESCALED_TOP].value);
    lower_function_of(unit, "unmasked_score", true, NODES(product), rescaling->unmasked_score);
    lower_function_of(unit, "masks", true, (Nodes){0}, mask_bits(rescaling));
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
