/* Variables, structs and fixed arrays. The other kinds of node are handed on from here. */
#include "ir/position.h"
#include "lower/lowerer.h"

/* An array literal this short is indexed by a chain of selects, which vectorises and needs no memory. */
enum { LONGEST_CHAIN = 8 };

Node read_memory(const Type *type, Node place) { return type == &type_bool ? cast_to(type, place) : place; }

static void copy(Lowerer *lowerer, Node to, Node from) {
    if (from->type->kind != TYPE_FIXED) {
        add_assignment(&lowerer->code, to, from);
        return;
    }
    Node index = begin_array_loop(lowerer, from->type);
    Node to_element = element_place(to, index);
    copy(lowerer, to_element, element_place(from, index));
    end_block(&lowerer->code);
}

void lower_into(Lowerer *lowerer, Node place, Node node) {
    bool known = map_get(&lowerer->operands, node);
    if (!known && node->kind == NODE_MAKE && node->type->kind == TYPE_FIXED) {
        EACH (piece, node->arguments) lower_into(lowerer, part_place(place, piece_at), piece);
    } else if (!known && node->kind == NODE_TABULATE) {
        lower_table(lowerer, place, node);
    } else {
        copy(lowerer, place, lower(lowerer, node));
    }
}

void lower_into_new(Lowerer *lowerer, Node place, Node node) {
    if (node->kind == NODE_CALL && !node->function->external && is_passed_by_address(node->type) &&
        !map_get(&lowerer->operands, node))
        remember(lowerer, node, lower_call(lowerer, node, place));
    else
        lower_into(lowerer, place, node);
}

static bool has_padding(const Type *type) {
    int64_t size = 0;
    EACH (field, innermost(type)->fields) size += has_padding(field.type) ? 0 : field.type->size;
    return innermost(type)->kind == TYPE_STRUCT && size != innermost(type)->size;
}

Node lower_variable(Lowerer *lowerer, const Type *type, const char *hint, Node node) {
    Node value = node && type->kind != TYPE_FIXED ? lower(lowerer, node) : NULL;
    Node variable = mutable_variable(type, fresh_name(lowerer, hint));
    lowerer->unit->local_bytes += type->size;
    /* Padding is zeroed, so that a stored struct has the same bytes on every run. */
    if (!value && has_padding(type))
        add_zeroed(&lowerer->code, variable);
    else
        add_declaration(&lowerer->code, variable, value);
    if (node && !value) lower_into(lowerer, variable, node);
    return variable;
}

/* nvcc 13.0 copies a half, a complex number or a struct as if it were aligned, even within a packed struct.
 * Such fields therefore move as bytes. */
static bool moves_as_bytes(const Type *whole, int64_t number) {
    const Type *held = innermost(part_type(whole, number));
    return whole->packed && held->alignment > 1 &&
           (held->kind == TYPE_HALF || held->kind == TYPE_COMPLEX || held->kind == TYPE_STRUCT);
}

static void lower_into_bytes(Lowerer *lowerer, Node place, Node node) {
    add_byte_copy(&lowerer->code, place, lower_variable(lowerer, node->type, NULL, node));
}

Node read_part(Lowerer *lowerer, Node whole, int64_t number) {
    Node place = part_place(whole, number);
    /* A struct of the spec's, or an array in one, may be a copy of the caller's memory. */
    if (!moves_as_bytes(whole->type, number))
        return whole->type->declaration || whole->type->kind == TYPE_FIXED ? read_memory(place->type, place)
                                                                           : place;
    Node aligned = lower_variable(lowerer, place->type, NULL, NULL);
    add_byte_copy(&lowerer->code, aligned, place);
    return aligned;
}

static bool is_all_constants(Node node) {
    if (node->kind != NODE_MAKE) return is_constant(node);
    EACH (piece, node->arguments)
        if (!is_all_constants(piece)) return false;
    return true;
}

static Node lower_make(Lowerer *lowerer, Node node) {
    Unit *unit = lowerer->unit;
    Node table = map_get(&unit->helpers, node);
    if (!table && node->type->kind == TYPE_FIXED && is_all_constants(node)) {
        table = global_variable(node->type, format("%s_table%d", unit->name, unit->helper_count++));
        map_put(&unit->helpers, node, table);
        PUSH(unit->code.tables, (LoopTable){table, node});
    }
    if (table) return table;
    Node whole = lower_variable(lowerer, node->type, NULL, NULL);
    EACH (piece, node->arguments)
        (moves_as_bytes(node->type, piece_at) ? lower_into_bytes
                                              : lower_into)(lowerer, part_place(whole, piece_at), piece);
    return whole;
}

/* An element may be computed ahead of the check that guards it, so an index that could be out of range is
 * made 0. */
static Node safe_element(Lowerer *lowerer, Node array, Node index) {
    Node at = lower(lowerer, index);
    if (index->low < 0 || index->high >= array->type->length) {
        Node length = integer_constant(&type_u64, array->type->length);
        Node in_range = operation(PRIM_LESS, NODES(cast_to(&type_u64, at), length));
        at = define(lowerer, unguarded_select(in_range, at, index_constant(0)));
    }
    return element_place(array, at);
}

static Node lower_element(Lowerer *lowerer, Node node) {
    Node array = argument(node, 0), index = argument(node, 1);
    int64_t length = array->type->length;
    if (array->kind == NODE_MAKE && length <= LONGEST_CHAIN && node->type->kind != TYPE_FIXED) {
        Node chosen = LAST(array->arguments);
        for (int i = (int)length - 2; i >= 0; i--)
            chosen = select_between(binary(PRIM_EQUAL, index, index_constant(i)), argument(array, i), chosen);
        return lower(lowerer, chosen);
    }
    return read_memory(node->type, safe_element(lowerer, lower(lowerer, array), index));
}

/* Where a part of a var lies. `as_bytes` is set if that is within a field which moves as bytes. */
static Node lower_place(Lowerer *lowerer, Node node, bool *as_bytes) {
    if (node->kind != NODE_PART && node->kind != NODE_ELEMENT) return lower(lowerer, node);
    Node whole = lower_place(lowerer, argument(node, 0), as_bytes);
    if (node->kind == NODE_ELEMENT) return safe_element(lowerer, whole, argument(node, 1));
    *as_bytes |= moves_as_bytes(whole->type, (int64_t)node->integer);
    return part_place(whole, (int64_t)node->integer);
}

void lower_assignment(Lowerer *lowerer, Node target, Node value) {
    bool as_bytes = false;
    Node place = lower_place(lowerer, target, &as_bytes);
    (as_bytes ? lower_into_bytes : lower_into)(lowerer, place, value);
}

static Node lower_new(Lowerer *lowerer, Node node) {
    switch (node->kind) {
    case NODE_CONSTANT: return node;
    case NODE_VARIABLE: return lower_uniform(lowerer, node);
    case NODE_PRIMITIVE:
        return is_known_quotient(lowerer, node) ? lower_uniform(lowerer, node)
                                                : lower_arithmetic(lowerer, node);
    case NODE_CONVERT:
    case NODE_BITCAST: return lower_arithmetic(lowerer, node);
    case NODE_SELECT: return lower_choice(lowerer, node);
    case NODE_MAKE: return lower_make(lowerer, node);
    case NODE_PART: return read_part(lowerer, lower(lowerer, argument(node, 0)), (int64_t)node->integer);
    case NODE_ELEMENT: return lower_element(lowerer, node);
    case NODE_LOAD: return lower_load(lowerer, node);
    case NODE_CHECK: return lower_check(lowerer, node);
    case NODE_CALL: return lower_call(lowerer, node, NULL);
    case NODE_TABULATE: return lower_variable(lowerer, node->type, NULL, node);
    case NODE_SEARCH: return lower_search(lowerer, node);
    default: return lower_fold(lowerer, node);
    }
}

/* Each step of a fn computes its expressions anew, so one that an earlier step has too belongs to this step.
 * A load from an array parameter belongs where the fn reads it, not where the caller passed the array. */
static Span position_here(const Lowerer *lowerer, Node node) {
    if (lowerer->step.source && node->kind == NODE_LOAD) return lowerer->code.span;
    Span position = position_or(node, lowerer->code.span), function = lowerer->code.function->span;
    bool in_earlier_step = position.source == lowerer->step.source && position.begin >= function.begin &&
                           position.begin < lowerer->step.begin;
    return in_earlier_step ? lowerer->step : position;
}

Node lower(Lowerer *lowerer, Node node) {
    /* The unit is then refused, so any node of the right type will do. */
    if (is_too_large(lowerer)) return node;
    Node operand = map_get(&lowerer->operands, node);
    if (operand) return operand;
    Span outer = lowerer->code.span;
    lowerer->code.span = position_here(lowerer, node);
    operand = lower_new(lowerer, node);
    lowerer->code.span = outer;
    remember(lowerer, node, operand);
    return operand;
}

Nodes lower_all(Lowerer *lowerer, Nodes nodes) {
    Nodes operands = {0};
    EACH (node, nodes) PUSH(operands, lower(lowerer, node));
    return operands;
}
