/* Expressions of the loop IR as C. An operation for which C's operator has the wrong meaning, or none, is a
 * call of <kgen/kernel/math.h>, which gives it one meaning on every device. */
#include "emit/code.h"

static const char *operator_of(Node node) {
    if (node->kind != NODE_PRIMITIVE) return NULL;
    return is_native(node) ? native_operator(node->prim) : primitives[node->prim].c_operator;
}

const char *c_operand(Tuples *tuples, Node node) {
    bool loose = node->kind == NODE_SELECT || (operator_of(node) && node->arguments.count == 2);
    const char *text = c_expression(tuples, node);
    return loose ? format("(%s)", text) : text;
}

/* What stands before `[`, `.` or `->`. */
static const char *c_postfix(Tuples *tuples, Node node) {
    return node->kind == NODE_CONVERT || is_pointee(node) ? format("(%s)", c_expression(tuples, node))
                                                          : c_operand(tuples, node);
}

static const char *c_list(Tuples *tuples, Nodes nodes) {
    Strings texts = {0};
    EACH (node, nodes) PUSH(texts, c_expression(tuples, node));
    return join(texts, ", ");
}

/* Sums of products are common in addresses, and read better without parentheses. */
static const char *c_term(Tuples *tuples, Node node, int at) {
    Node term = argument(node, at);
    bool bare = is_native(node) && node->prim == PRIM_ADD && is_native(term) &&
                (term->prim == PRIM_MUL || (term->prim == PRIM_ADD && at == 0));
    return (bare ? c_expression : c_operand)(tuples, term);
}

static bool divides_by_constant(Node node) {
    bool divides =
        node->prim == PRIM_QUOT || node->prim == PRIM_REM || node->prim == PRIM_DIV || node->prim == PRIM_MOD;
    return divides && is_integer(node->type) && is_constant(argument(node, 1));
}

static const char *c_primitive(Tuples *tuples, Node node) {
    const char *symbol = operator_of(node);
    if (symbol) {
        const char *first = c_term(tuples, node, 0);
        const char *text = node->arguments.count == 1
                               ? format("%s%s", symbol, first)
                               : format("%s %s %s", first, symbol, c_term(tuples, node, 1));
        /* C promotes a narrow integer to int. */
        return is_integer(node->type) && node->type->size < 4 ? format("(%s)(%s)", node->type->c_name, text)
                                                              : text;
    }
    const Primitive *primitive = &primitives[node->prim];
    const Type *type = argument(node, typed_operand(node->prim))->type;
    Nodes operands = node->arguments;
    operands.count -= typed_operand(node->prim) > 0; /* that one only carries the type */
    bool takes_math =
        !is_whole(type) && (primitive->traits & (APPROXIMATE | FAST_PATH) || type->kind == TYPE_COMPLEX);
    return format("kg_%s_%s%s(%s%s)", primitive->name, divides_by_constant(node) ? "by_constant_" : "",
                  type->name, c_list(tuples, operands), takes_math ? ", math" : "");
}

static const char *c_conversion(Tuples *tuples, Node node) {
    Node source = argument(node, 0);
    const Type *to = node->type, *from = source->type;
    const char *value = c_operand(tuples, source);
    if (to->kind == TYPE_POINTER && from->kind != TYPE_POINTER) return format("&%s", value);
    bool is_cast =
        from->kind == TYPE_POINTER || (to->kind != TYPE_HALF && from->kind != TYPE_HALF &&
                                       (is_whole(to) ? is_whole(from) : !is_whole(from) || from->size < 8));
    return is_cast ? format("(%s)%s", type_name(tuples, to), value)
                   : format("kg_%s_from_%s(%s)", to->name, from->name, value);
}

static const char *c_part(Tuples *tuples, Node node) {
    Node whole = argument(node, 0);
    const char *suffix = part_suffix(whole->type, (int64_t)node->integer);
    if (is_pointee(whole) && *suffix == '.')
        return format("%s->%s", c_postfix(tuples, argument(whole, 0)), suffix + 1);
    return format("%s%s", c_postfix(tuples, whole), suffix);
}

/* Operands are spelt in a fixed order, because the first use of a tuple's type numbers it. */
const char *c_expression(Tuples *tuples, Node node) {
    switch (node->kind) {
    case NODE_CONSTANT: return constant_text(node);
    case NODE_VARIABLE: return node->variable->name;
    case NODE_PRIMITIVE: return c_primitive(tuples, node);
    case NODE_CONVERT: return c_conversion(tuples, node);
    case NODE_PART: return c_part(tuples, node);
    case NODE_MAKE: return format("{%s}", c_list(tuples, node->arguments));
    case NODE_ELEMENT: {
        if (is_pointee(node)) return format("*%s", c_operand(tuples, argument(node, 0)));
        const char *array = c_postfix(tuples, argument(node, 0));
        Node index = argument(node, 1);
        return format("%s[%s]", array,
                      is_constant(index) ? wide_text(index->integer) : c_expression(tuples, index));
    }
    default: {
        ENSURE(node->kind == NODE_SELECT);
        const char *test = c_operand(tuples, argument(node, 0)), *then = c_operand(tuples, argument(node, 1));
        return format("%s ? %s : %s", test, then, c_operand(tuples, argument(node, 2)));
    }
    }
}
