/* The expressions that can be the length of an array or of a stage's axis. */
#include "analysis/lengths.h"

bool locate_in_value(Node node, Node *parameter, int64_t *offset) {
    for (*offset = 0; node->kind == NODE_PART; node = argument(node, 0)) {
        const Type *whole = argument(node, 0)->type;
        *offset += whole->kind == TYPE_STRUCT ? whole->fields.items[node->integer].offset
                                              : (int64_t)node->integer * node->type->size;
    }
    *parameter = node;
    return is_variable(node, VARIABLE_VALUE);
}

bool is_length_operator(Node node) {
    static const Prim prims[] = {PRIM_ADD, PRIM_SUB, PRIM_MUL, PRIM_QUOT, PRIM_REM,
                                 PRIM_DIV, PRIM_MOD, PRIM_MIN, PRIM_MAX};
    for (int i = 0; i < COUNT_OF(prims); i++)
        if (is_prim(node, prims[i])) return true;
    return false;
}

/* Lengths are walked as trees, so an expression with more nodes than this, counted as a tree, is no length.
 */
enum { LARGEST_LENGTH = 256 };

/* The node in i64 arithmetic, or NULL. */
static Node widened(Node node, int *budget) {
    Node parameter = NULL;
    int64_t offset = 0;
    if (!is_integer(node->type) || --*budget < 0) return NULL;
    if (is_constant(node) || locate_in_value(node, &parameter, &offset) ||
        is_variable(node, VARIABLE_LENGTH) || is_variable(node, VARIABLE_COUNT))
        return convert(&type_i64, node);
    if (node->kind == NODE_CONVERT) {
        Node inner = argument(node, 0);
        bool keeps_value = node->type->size == 8 ||
                           (inner->low >= lowest_of(node->type) && inner->high <= highest_of(node->type));
        return keeps_value ? widened(inner, budget) : NULL;
    }
    if (is_prim(node, PRIM_NEG))
        return widened(binary(PRIM_SUB, zero_of(node->type), argument(node, 0)), budget);
    if (!is_length_operator(node)) return NULL;
    Node a = widened(argument(node, 0), budget), b = a ? widened(argument(node, 1), budget) : NULL;
    return b ? binary(node->prim, a, b) : NULL;
}

Node as_length(Node node) {
    Node wide = widened(node, &(int){LARGEST_LENGTH});
    return wide ? canonical(wide) : convert(&type_i64, node);
}

bool is_length(Node node) {
    if (widened(node, &(int){LARGEST_LENGTH}) != node) return false;
    EACH (variable, node->free)
        if (is_variable(variable, VARIABLE_COUNT) && !grows_with(node, variable)) return false;
    return true;
}

/* Does it rise by at most 1 as the variable does? */
static bool keeps_behind(Node node, Node variable) {
    if (node == variable || !mentions(node, variable)) return true;
    if (node->kind != NODE_PRIMITIVE) return false;
    Node a = argument(node, 0), b = LAST(node->arguments);
    switch (node->prim) {
    case PRIM_MIN:
    case PRIM_MAX: return keeps_behind(a, variable) && keeps_behind(b, variable);
    case PRIM_ADD:
    case PRIM_SUB:
    case PRIM_QUOT:
    case PRIM_DIV: return keeps_behind(a, variable) && grows_with(a, variable) && !mentions(b, variable);
    default: return false;
    }
}

/* Is end - begin known never to fall, though both may grow? As in n - n / 2, or min(k + 3, n) - k. */
static bool outgrows(Node end, Node begin, Node variable) {
    if (is_prim(end, PRIM_MIN) || is_prim(end, PRIM_MAX))
        if (end != begin)
            return outgrows(argument(end, 0), begin, variable) && outgrows(argument(end, 1), begin, variable);
    if ((is_prim(end, PRIM_ADD) || is_prim(end, PRIM_SUB)) && end != begin &&
        !mentions(argument(end, 1), variable))
        return outgrows(argument(end, 0), begin, variable);
    return end == begin || (end == variable && keeps_behind(begin, variable));
}

bool grows_with(Node node, Node variable) {
    if (node == variable || !mentions(node, variable)) return true;
    if (node->kind != NODE_PRIMITIVE) return false;
    Node a = argument(node, 0), b = LAST(node->arguments);
    switch (node->prim) {
    case PRIM_ADD:
    case PRIM_MIN:
    case PRIM_MAX: return grows_with(a, variable) && grows_with(b, variable);
    case PRIM_SUB: return mentions(b, variable) ? outgrows(a, b, variable) : grows_with(a, variable);
    case PRIM_MUL:
        return grows_with(a, variable) && grows_with(b, variable) &&
               (b->low >= 0 || !mentions(a, variable)) && (a->low >= 0 || !mentions(b, variable));
    case PRIM_QUOT:
    case PRIM_DIV: return grows_with(a, variable) && !mentions(b, variable) && b->low >= 0;
    default: return false;
    }
}
