/* Operations on numbers. Most stay as they are. Under @fastmath `a * b + c` is contracted to a multiply-add,
 * and a 64-bit integer that fits in 32 bits is converted to a float from those, which more vector units can
 * do. */
#include "lower/lowerer.h"

/* The operands of a multiply-add that computes the node, or none. */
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

/* Whether the CPU has a branch-free version that is right for all but rare arguments, such as huge angles. */
static bool has_fast_path(Prim prim, const Type *type, bool fastmath) {
    int traits = primitives[prim].traits;
    bool angular = traits & ANGULAR || (type->kind == TYPE_COMPLEX && (prim == PRIM_EXP || prim == PRIM_POW));
    return !is_whole(type) && (traits & FAST_PATH || (angular && !fastmath));
}

/* Whether it divides an i64 that moves with a position by a variable. */
static bool divides_index(Node node) {
    bool divides =
        node->prim == PRIM_QUOT || node->prim == PRIM_REM || node->prim == PRIM_DIV || node->prim == PRIM_MOD;
    return divides && node->type == &type_i64 && !is_constant(argument(node, 1)) &&
           mentions_kind(argument(node, 0), VARIABLE_INDEX);
}

static Node lower_primitive(Lowerer *lowerer, Node node) {
    Unit *unit = lowerer->unit;
    Prim prim = node->prim;
    const Type *type = argument(node, typed_operand(prim))->type;
    bool fastmath = unit->plan->program->attributes.fastmath;
    unit->uses_f64 |= real_type(type) == &type_f64;
    unit->has_fast_path |= has_fast_path(prim, type, fastmath);
    Node quick = lowerer->speculates ? speculate_primitive(lowerer, node) : NULL;
    if (quick) return quick;
    if (divides_index(node))
        return define_by_call(lowerer,
                              external_function(format("kg_%s_of_index", primitives[prim].name), type),
                              lower_all(lowerer, node->arguments));
    Nodes fused = fastmath ? contracted(node) : (Nodes){0};
    if (fused.count)
        return define_by_call(lowerer, external_function(format("kg_muladd_%s", type->name), type),
                              lower_all(lowerer, fused));
    if (type == &type_bool && (prim == PRIM_MIN || prim == PRIM_MAX))
        prim = prim == PRIM_MIN ? PRIM_AND : PRIM_OR;
    return define(lowerer, operation(prim, lower_all(lowerer, node->arguments)));
}

/* Between i64 and a float, in a body that defers its checks: see math/convert.h. */
static Node convert_index(Lowerer *lowerer, Node value, const Type *type) {
    Nodes arguments = NODES(value, lowerer->math, address_of(lowerer->all_fit));
    if (type != &type_i64)
        return define_by_call(lowerer, external_function(format("kg_%s_from_index", type->name), type),
                              arguments);
    Node length = lower(lowerer, lowerer->unit->stage->index32_lengths.items[0]);
    return define_by_call(lowerer, external_function(format("kg_index_from_%s", value->type->name), type),
                          concatenate(arguments, NODES(length)));
}

static Node lower_conversion(Lowerer *lowerer, Node node) {
    Node source = argument(node, 0), value = lower(lowerer, source);
    bool narrows = !is_whole(node->type) && is_whole(source->type) && source->type->size == 8 &&
                   source->low >= INT32_MIN && source->high <= INT32_MAX;
    bool to_index = node->type == &type_i64 && source->type->kind == TYPE_REAL;
    bool from_index = source->type == &type_i64 && node->type->kind == TYPE_REAL && !narrows;
    if (lowerer->all_fit && !is_uniform(source) && (to_index || from_index))
        return convert_index(lowerer, value, node->type);
    return define(lowerer, cast_to(node->type, narrows ? cast_to(&type_i32, value) : value));
}

static Node lower_bitcast(Lowerer *lowerer, Node node) {
    Node source = lower_variable(lowerer, argument(node, 0)->type, NULL, argument(node, 0));
    Node result = lower_variable(lowerer, node->type, NULL, NULL);
    add_byte_copy(&lowerer->code, result, source);
    return result;
}

Node lower_arithmetic(Lowerer *lowerer, Node node) {
    if (node->kind == NODE_BITCAST) return lower_bitcast(lowerer, node);
    return node->kind == NODE_CONVERT ? lower_conversion(lowerer, node) : lower_primitive(lowerer, node);
}
