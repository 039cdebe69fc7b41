/* Lengths as a spec would write them, cut short where they nest deeply. */
#include "analysis/lengths.h"

static const char *operand_text(Node node, int weakest, int depth) {
    static const struct {
        const char *symbol;
        Prim prim;
        int level;
    } operators[] = {
        {"+", PRIM_ADD, 1}, {"-", PRIM_SUB, 1}, {"*", PRIM_MUL, 2}, {"/", PRIM_QUOT, 2}, {"%", PRIM_REM, 2}};
    enum { DEEPEST_TEXT = 8 };
    if (is_constant(node)) return wide_text(node->integer);
    if (is_variable(node, VARIABLE_BATCH_SIZE)) return "batch";
    if (node->kind == NODE_VARIABLE) return node->variable->name;
    if (depth++ > DEEPEST_TEXT) return "...";
    if (node->kind == NODE_CONVERT) return operand_text(argument(node, 0), weakest, depth);
    if (node->kind == NODE_PART) {
        const Type *whole = argument(node, 0)->type;
        const char *outer = operand_text(argument(node, 0), weakest, depth);
        return whole->declaration ? format("%s.%s", outer, whole->fields.items[node->integer].name)
                                  : format("%s[%s]", outer, wide_text(node->integer));
    }
    if (!is_length_operator(node)) return "...";
    Node a = argument(node, 0), b = argument(node, 1);
    for (int i = 0; i < COUNT_OF(operators); i++) {
        int level = operators[i].level;
        if (node->prim == operators[i].prim)
            return format(level < weakest ? "(%s %s %s)" : "%s %s %s", operand_text(a, level, depth),
                          operators[i].symbol, operand_text(b, level + 1, depth));
    }
    return format("%s(%s, %s)", primitives[node->prim].name, operand_text(a, 0, depth),
                  operand_text(b, 0, depth));
}

const char *length_text(Node node) { return operand_text(node, 0, 0); }

const char *shape_text(Nodes lengths) {
    Strings parts = {0};
    EACH (length, lengths) PUSH(parts, length_text(length));
    return format("[%s]", join(parts, ", "));
}
