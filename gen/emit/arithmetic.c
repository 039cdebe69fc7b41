/* Operations on numbers, as calls of <kgen/kernel/math.h>, which gives each its one meaning on every device.
 */
#include "emit/emitter.h"

static const char *emit_all(Emitter *emitter, Nodes nodes) {
    Strings texts = {0};
    EACH (node, nodes) PUSH(texts, emit(emitter, node));
    return join(texts, ", ");
}

/* The operands of a fused multiply-add that computes it, or none. */
static Nodes contracted(Node node) {
    Node a = argument(node, 0), b = LAST(node->arguments);
    if (node->type->kind != TYPE_REAL || (node->prim != PRIM_ADD && node->prim != PRIM_SUB))
        return (Nodes){0};
    bool subtracts = node->prim == PRIM_SUB;
    if (is_prim(b, PRIM_MUL))
        return NODES(subtracts ? unary(PRIM_NEG, argument(b, 0)) : argument(b, 0), argument(b, 1), a);
    return is_prim(a, PRIM_MUL) ? NODES(argument(a, 0), argument(a, 1), subtracts ? unary(PRIM_NEG, b) : b)
                                : (Nodes){0};
}

static bool has_fast_path(const Unit *unit, Prim prim, const Type *type) {
    int traits = primitives[prim].traits;
    bool turns = traits & ANGULAR || (type->kind == TYPE_COMPLEX && (prim == PRIM_EXP || prim == PRIM_POW));
    return !is_whole(type) && (traits & FAST_PATH || (turns && !unit->plan->program->attributes.fastmath));
}

static const char *primitive_text(Emitter *emitter, Node node) {
    const Primitive *primitive = &primitives[node->prim];
    const Type *type = argument(node, typed_operand(node->prim))->type;
    Nodes operands = node->arguments,
          fused = emitter->unit->plan->program->attributes.fastmath ? contracted(node) : (Nodes){0};
    emitter->unit->uses_f64 |= real_type(type) == &type_f64;
    emitter->unit->has_fast_path |= has_fast_path(emitter->unit, node->prim, type);
    if (fused.count) return format("kg_muladd_%s(%s)", type->name, emit_all(emitter, fused));
    const char *symbol = primitive->c_operator;
    if (type == &type_bool && (node->prim == PRIM_MIN || node->prim == PRIM_MAX))
        symbol = node->prim == PRIM_MIN ? "&" : "|";
    if (symbol) {
        const char *first = emit(emitter, operands.items[0]);
        const char *text = operands.count == 1
                               ? format("%s%s", symbol, first)
                               : format("%s %s %s", first, symbol, emit(emitter, operands.items[1]));
        return is_integer(node->type) && node->type->size < 4 ? format("(%s)(%s)", node->type->c_name, text)
                                                              : text;
    }
    operands.count -= typed_operand(node->prim) > 0;
    bool takes_math =
        !is_whole(type) && (primitive->traits & (APPROXIMATE | FAST_PATH) || type->kind == TYPE_COMPLEX);
    return format("kg_%s_%s(%s%s)", primitive->name, type->name, emit_all(emitter, operands),
                  takes_math ? ", math" : "");
}

static const char *conversion_text(Emitter *emitter, Node node) {
    Node source = argument(node, 0);
    const Type *to = node->type, *from = source->type;
    const char *value = emit(emitter, source);
    bool plain = to->kind != TYPE_HALF && from->kind != TYPE_HALF &&
                 (is_whole(to) ? is_whole(from) : !is_whole(from) || from->size < 8);
    if (plain) return format("(%s)%s", to->c_name, value);
    if (is_whole(from) && source->low >= INT32_MIN && source->high <= INT32_MAX)
        return format("(%s)(int32_t)%s", to->c_name, value);
    return format("kg_%s_from_%s(%s)", to->name, from->name, value);
}

static const char *emit_bitcast(Emitter *emitter, Node node) {
    const char *source = emit_variable(emitter, argument(node, 0)->type, NULL, argument(node, 0));
    const char *result = emit_variable(emitter, node->type, NULL, NULL);
    line(emitter, "memcpy(&%s, &%s, sizeof %s);", result, source, result);
    return result;
}

const char *emit_arithmetic(Emitter *emitter, Node node) {
    if (node->kind == NODE_BITCAST) return emit_bitcast(emitter, node);
    return emit_constant(emitter, node->type,
                         node->kind == NODE_CONVERT ? conversion_text(emitter, node)
                                                    : primitive_text(emitter, node));
}
