/* The expressions that can be the length of an array or of a stage's axis. */
#include "analysis/linear.h"
#include "ir/program.h"
#include "ir/rewrite.h"

bool locate_in_value(Node node, Node *parameter, int64_t *offset) {
    for (*offset = 0; node->kind == NODE_PART; node = argument(node, 0)) {
        const Type *whole = argument(node, 0)->type;
        *offset += whole->kind == TYPE_STRUCT ? whole->fields.items[node->integer].offset
                                              : (int64_t)node->integer * node->type->size;
    }
    *parameter = node;
    return is_variable(node, VARIABLE_VALUE);
}

static bool is_length_operator(Node node) {
    static const Prim prims[] = {PRIM_ADD, PRIM_SUB, PRIM_MUL, PRIM_QUOT, PRIM_REM,
                                 PRIM_DIV, PRIM_MOD, PRIM_MIN, PRIM_MAX};
    for (int i = 0; i < COUNT_OF(prims); i++)
        if (is_prim(node, prims[i])) return true;
    return false;
}

/* A length is walked as a tree, so one that shares much must not pass for one. */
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

/* Of end - begin, where both may grow: n - n / 2, or min(k + 3, n) - k. */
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

static const char *operand_text(Node node, int weakest, int depth) {
    static const struct {
        const char *symbol;
        Prim prim;
        int level;
    } operators[] = {
        {"+", PRIM_ADD, 1}, {"-", PRIM_SUB, 1}, {"*", PRIM_MUL, 2}, {"/", PRIM_QUOT, 2}, {"%", PRIM_REM, 2}};
    enum { DEEPEST_TEXT = 8 };
    if (is_constant(node)) return wide_text(node->integer);
    if (node->kind == NODE_VARIABLE) return node->variable->name;
    if (depth++ > DEEPEST_TEXT) return "...";
    if (node->kind == NODE_CONVERT) return operand_text(argument(node, 0), weakest, depth);
    if (node->kind == NODE_PART) {
        const Type *whole = argument(node, 0)->type;
        const char *outer = operand_text(argument(node, 0), weakest, depth);
        return whole->item ? format("%s.%s", outer, whole->fields.items[node->integer].name)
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

static Node atom_bound(Node atom, bool upper) {
    if (is_variable(atom, VARIABLE_INDEX))
        return uniform_bound(
            upper ? binary(PRIM_SUB, atom->variable->end, index_constant(1)) : atom->variable->begin, upper);
    if (is_prim(atom, upper ? PRIM_MIN : PRIM_MAX))
        EACH (side, atom->arguments) {
            Node bound = uniform_bound(convert(&type_i64, side), upper);
            if (bound) return bound;
        }
    /* Small enough to walk: a byte or a 16-bit count. */
    return atom->low >= INT16_MIN && atom->high <= UINT16_MAX ? index_constant(upper ? atom->high : atom->low)
                                                              : NULL;
}

Node uniform_bound(Node node, bool upper) {
    if (is_length(node)) return node;
    const Linear *form = exact_form(node);
    Node bound = index_constant(form->constant);
    EACH (term, form->terms) {
        Node atom = convert(&type_i64, term.atom);
        Node extreme = is_length(atom) ? atom : atom_bound(term.atom, upper == (term.factor > 0));
        if (!extreme) return NULL;
        bound = binary(PRIM_ADD, bound, binary(PRIM_MUL, index_constant(term.factor), extreme));
    }
    bound = canonical(bound);
    return is_length(bound) ? bound : NULL;
}

bool has_known_range(Node index) {
    Node begin = index->variable->begin;
    return is_uniform(begin) && is_length(difference(index->variable->end, begin));
}

bool bound_loops(Nodes *loops, int count, Nodes *nodes) {
    Nodes old = {0}, renamed = {0};
    Node within = bool_constant(true);
    EACH (loop, *loops) {
        Node begin = substitute(loop->variable->begin, old, renamed),
             end = substitute(loop->variable->end, old, renamed);
        Node index = begin == loop->variable->begin && end == loop->variable->end
                         ? loop
                         : new_index(loop->variable->name, begin, end);
        if (loop_at < count && !has_known_range(index)) {
            Node first = uniform_bound(begin, false), last = uniform_bound(end, true);
            if (!first || !last || !has_known_range(index = new_index(loop->variable->name, first, last)))
                return false;
            within = both(within, both(binary(PRIM_AT_MOST, begin, index), binary(PRIM_LESS, index, end)));
        }
        PUSH(old, loop);
        PUSH(renamed, index);
    }
    *loops = renamed;
    EACH (node, *nodes) nodes->items[node_at] = substitute(node, old, renamed);
    nodes->items[0] = both(within, nodes->items[0]);
    return true;
}
