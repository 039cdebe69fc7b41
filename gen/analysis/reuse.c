#include "analysis/reuse.h"

#include "ir/build.h"

enum { SHORTEST_SIDE = 8 };

bool suits_a_tile(Node length) { return !is_constant(length) || length->integer >= SHORTEST_SIDE; }

static bool are_sides(Nodes reads, Node rows, Node columns, Node depth) {
    bool has_left = false, has_right = false;
    EACH (read, reads) {
        if (mentions(read, rows) && mentions(read, columns)) return false;
        has_left |= mentions(read, rows) && mentions(read, depth);
        has_right |= mentions(read, columns) && mentions(read, depth);
    }
    return has_left && has_right;
}

bool looks_like_contraction(Nodes reads, Nodes sides, Node depth) {
    EACH (rows, sides)
        for (int columns = 0; columns < rows_at; columns++)
            if (are_sides(reads, rows, sides.items[columns], depth)) return true;
    return false;
}

static const Linear *slack_of(Node condition, bool truth) {
    if (is_prim(condition, PRIM_NOT)) return slack_of(argument(condition, 0), !truth);
    if (condition->kind == NODE_SELECT && is_constant(argument(condition, 1)) &&
        is_constant(argument(condition, 2)))
        return slack_of(argument(condition, 0), argument(condition, 1) == bool_constant(truth));
    if ((!is_prim(condition, PRIM_LESS) && !is_prim(condition, PRIM_AT_MOST)) ||
        argument(condition, 0)->type != &type_i64)
        return NULL;
    return add_forms(1, exact_form(argument(condition, truth)), -1, exact_form(argument(condition, !truth)),
                     -(is_prim(condition, PRIM_LESS) == truth));
}

const Linear *triangle_of(Node condition) {
    const Linear *slack = condition ? slack_of(condition, true) : NULL;
    if (!slack || slack->constant != (int32_t)slack->constant) return NULL;
    int indices = 0;
    EACH (term, slack->terms) {
        indices += is_variable(term.atom, VARIABLE_INDEX);
        if ((term.factor != 1 && term.factor != -1) ||
            (!is_variable(term.atom, VARIABLE_INDEX) && !is_variable(term.atom, VARIABLE_LENGTH)))
            return NULL;
    }
    return indices == 2 ? slack : NULL;
}

const Type *narrowest_type(Node node) {
    while (node->kind == NODE_CHECK || node->kind == NODE_NEEDED_IF) node = LAST(node->arguments);
    if (node == zero_of(node->type)) return NULL;
    if (node->kind != NODE_SELECT) return node->type == &type_f32 ? as_stored(node)->type : node->type;
    bool is_then_zero = argument(node, 1) == zero_of(node->type);
    if (!is_then_zero && argument(node, 2) != zero_of(node->type)) return node->type;
    return narrowest_type(argument(node, is_then_zero ? 2 : 1));
}
