/* A form is computed once for each node, from the forms of its operands, and cached in its notes. */
#include "ir/linear.h"

/* With these, no sum or product below overflows a Wide. */
enum { MAX_TERMS = 12 };
#define LARGEST_FACTOR ((Wide)1 << 40)
#define LARGEST_CONSTANT ((Wide)1 << 80)

static bool within(Wide value, Wide limit) { return value >= -limit && value <= limit; }

const Linear *constant_form(Wide value) { return NEW(Linear, .constant = value); }

static const Linear *atom_form(Node node) {
    Linear *form = NEW(Linear, .constant = 0);
    PUSH(form->terms, (Term){node, 1});
    return form;
}

const Linear *add_forms(Wide a, const Linear *x, Wide b, const Linear *y, Wide constant) {
    if (!x || !y || !within(a, LARGEST_FACTOR) || !within(b, LARGEST_FACTOR)) return NULL;
    Linear *sum = NEW(Linear, .constant = a * x->constant + b * y->constant + constant);
    for (int i = 0, j = 0; i < x->terms.count || j < y->terms.count;) {
        bool from_x = j == y->terms.count ||
                      (i < x->terms.count && x->terms.items[i].atom->id <= y->terms.items[j].atom->id);
        Term term = {from_x ? x->terms.items[i].atom : y->terms.items[j].atom, 0};
        if (from_x) term.factor += a * x->terms.items[i++].factor;
        if (j < y->terms.count && y->terms.items[j].atom == term.atom)
            term.factor += b * y->terms.items[j++].factor;
        if (!within(term.factor, LARGEST_FACTOR)) return NULL;
        if (term.factor) PUSH(sum->terms, term);
    }
    return sum->terms.count <= MAX_TERMS && within(sum->constant, LARGEST_CONSTANT) ? sum : NULL;
}

static const Linear *expand(Node node) {
    if (is_constant(node)) return constant_form(node->integer);
    if (node->kind == NODE_VARIABLE)
        return node->variable->definition ? wrapping_form(node->variable->definition) : NULL;
    if ((node->kind != NODE_CONVERT && node->kind != NODE_PRIMITIVE) || !is_integer(argument(node, 0)->type))
        return NULL;
    Node a = argument(node, 0), b = LAST(node->arguments);
    if (node->kind == NODE_CONVERT)
        return a->type->size < node->type->size ? exact_form(a) : wrapping_form(a);
    const Linear *x = wrapping_form(a), *y = wrapping_form(b);
    switch (node->prim) {
    case PRIM_ADD: return add_forms(1, x, 1, y, 0);
    case PRIM_SUB: return add_forms(1, x, -1, y, 0);
    case PRIM_NEG: return add_forms(-1, x, 0, x, 0);
    case PRIM_MUL:
        return !x->terms.count   ? add_forms(x->constant, y, 0, y, 0)
               : !y->terms.count ? add_forms(y->constant, x, 0, x, 0)
                                 : NULL;
    case PRIM_SHL:
        return is_constant(b) && b->integer >= 0 && b->integer < 8 * node->type->size
                   ? add_forms((Wide)1 << b->integer, x, 0, x, 0)
                   : NULL;
    default: return NULL;
    }
}

const Linear *wrapping_form(Node node) {
    if (!node->notes->linear) {
        const Linear *form = expand(node);
        node->notes->linear = form ? form : atom_form(node);
    }
    return node->notes->linear;
}

static Wide extreme_value(const Linear *form, bool lowest) {
    Wide value = form->constant;
    EACH (term, form->terms)
        value += term.factor * ((term.factor > 0) == lowest ? term.atom->low : term.atom->high);
    return value;
}

Wide lowest_value(const Linear *form) { return extreme_value(form, true); }

const Linear *exact_form(Node node) {
    const Linear *form = wrapping_form(node);
    bool fits =
        lowest_value(form) >= lowest_of(node->type) && extreme_value(form, false) <= highest_of(node->type);
    return fits || node->notes->never_wraps ? form : atom_form(node);
}

Wide factor_of(const Linear *form, Node atom) {
    EACH (term, form->terms)
        if (term.atom == atom) return term.factor;
    return 0;
}

Node node_of_form(const Linear *form) {
    Node sum = index_constant(0);
    for (int sign = 1; sign >= -1; sign -= 2) {
        Prim prim = sign > 0 ? PRIM_ADD : PRIM_SUB;
        EACH (term, form->terms)
            if (sign * term.factor > 0)
                sum = binary(
                    prim, sum,
                    binary(PRIM_MUL, index_constant(sign * term.factor), convert(&type_i64, term.atom)));
        if (sign * form->constant > 0) sum = binary(prim, sum, index_constant(sign * form->constant));
    }
    return sum;
}

Node canonical(Node node) {
    /* Terms that cancel would take their checks with them. */
    return node->traits & HAS_CHECK ? node : node_of_form(wrapping_form(node));
}

Node difference(Node a, Node b) { return canonical(binary(PRIM_SUB, a, b)); }
