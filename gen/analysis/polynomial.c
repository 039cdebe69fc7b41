/* A length such as `w - 2` or `c / groups` is not multiplied out, so a polynomial prints in the spec's terms.
 */
#include "analysis/polynomial.h"

#include "analysis/ranges.h"

#include <math.h>

/* Guesses: a short axis, a range from the data, and a parameter such as a stride within a length. */
enum { SHORT_LENGTH = 8, TYPICAL_RANGE = 16, TYPICAL_PARAMETER = 2 };

static void multiply_by(Monomial *monomial, Node length) {
    length = unclamped(length);
    if (is_constant(length)) {
        monomial->factor *= length->integer > 0 ? (double)length->integer : 0;
        return;
    }
    PUSH(monomial->lengths, length);
    Node *items = monomial->lengths.items;
    for (int at = monomial->lengths.count - 1; at > 0 && items[at - 1]->id > length->id; at--) {
        items[at] = items[at - 1];
        items[at - 1] = length;
    }
}

static void add_monomial(Polynomial *sum, Monomial monomial) {
    EACH (known, *sum)
        if (same_nodes(known.lengths, monomial.lengths)) {
            sum->items[known_at].factor += monomial.factor;
            return;
        }
    PUSH(*sum, monomial);
}

Polynomial product_of_lengths(double factor, Nodes lengths) {
    Monomial monomial = {.factor = factor};
    Polynomial product = {0};
    EACH (length, lengths) multiply_by(&monomial, length);
    PUSH(product, monomial);
    return product;
}

static Node extent_of_index(Node index) {
    const Variable *range = index->variable;
    if (range->kind == VARIABLE_BATCH) return range->end;
    Node extent = difference(range->end, range->begin), bound = uniform_bound(extent, true);
    /* A bound that comes from the type of the data says little. */
    return is_length(extent) ? extent : bound && !(extent->traits & HAS_LOAD) ? bound : index;
}

Polynomial iterations_of(Nodes indices) {
    Nodes extents = {0};
    EACH (index, indices) PUSH(extents, extent_of_index(index));
    return product_of_lengths(1, extents);
}

Polynomial add_polynomials(Polynomial a, double factor, Polynomial b) {
    Polynomial sum = {0};
    EACH (monomial, a) PUSH(sum, monomial);
    EACH (monomial, b) add_monomial(&sum, (Monomial){factor * monomial.factor, monomial.lengths});
    return sum;
}

Polynomial multiply_polynomials(Polynomial a, Polynomial b) {
    Polynomial product = {0};
    EACH (x, a)
        EACH (y, b)
            add_monomial(&product,
                         product_of_lengths(x.factor * y.factor, concatenate(x.lengths, y.lengths)).items[0]);
    return product;
}

/* A length that is made of value parameters alone, such as the `k` of `for i in k`, may have any size. */
static bool is_free_length(Node length) {
    return length->kind == NODE_VARIABLE
               ? !is_variable(length, VARIABLE_INDEX)
               : !mentions_kind(length, VARIABLE_LENGTH) && !mentions_kind(length, VARIABLE_COUNT);
}

static double size_of(Node free_length, Sizes sizes) {
    if (free_length != sizes.short_length) return sizes.length;
    return is_variable(free_length, VARIABLE_BATCH_SIZE) ? 1 : SHORT_LENGTH;
}

/* Only its order of magnitude matters, so what is subtracted is ignored. */
static double estimate(Node node, Sizes sizes) {
    if (is_constant(node)) return (double)node->integer;
    if (is_variable(node, VARIABLE_LENGTH) || is_variable(node, VARIABLE_COUNT)) return size_of(node, sizes);
    if (!is_length_operator(node)) return TYPICAL_PARAMETER;
    double a = estimate(argument(node, 0), sizes), b = estimate(argument(node, 1), sizes);
    switch (node->prim) {
    case PRIM_ADD: return a + b;
    case PRIM_SUB: return a;
    case PRIM_MUL: return a * b;
    case PRIM_QUOT:
    case PRIM_DIV: return a / fmax(b, 1);
    case PRIM_MAX: return fmax(a, b);
    default: return fmin(a, b);
    }
}

double evaluate_polynomial(Polynomial polynomial, Sizes sizes) {
    double sum = 0;
    EACH (monomial, polynomial) {
        double term = monomial.factor;
        EACH (length, monomial.lengths)
            term *= is_free_length(length)                ? size_of(length, sizes)
                    : is_variable(length, VARIABLE_INDEX) ? TYPICAL_RANGE
                                                          : fmax(estimate(length, sizes), 1);
        sum += term;
    }
    return sum;
}

void add_free_lengths(Nodes *lengths, Polynomial polynomial) {
    EACH (monomial, polynomial)
        EACH (length, monomial.lengths) {
            Nodes own = is_free_length(length) ? NODES(length) : length->free;
            EACH (node, own)
                if ((node == length || !is_variable(node, VARIABLE_VALUE)) && is_free_length(node) &&
                    position_in(*lengths, node) < 0)
                    PUSH(*lengths, node);
        }
}

static const char *monomial_text(Monomial monomial) {
    Strings parts = {0};
    if (llround(monomial.factor) != 1 || !monomial.lengths.count)
        PUSH(parts, format("%.0f", monomial.factor));
    EACH (length, monomial.lengths)
        PUSH(parts, is_variable(length, VARIABLE_INDEX) ? "range"
                    : length->kind == NODE_PRIMITIVE    ? format("(%s)", length_text(length))
                                                        : length_text(length));
    return join(parts, " * ");
}

const char *polynomial_text(Polynomial polynomial) {
    Strings terms = {0};
    int highest = 0;
    EACH (monomial, polynomial) highest = monomial.lengths.count > highest ? monomial.lengths.count : highest;
    for (int degree = highest; degree >= 0; degree--)
        EACH (monomial, polynomial)
            if (monomial.lengths.count == degree && monomial.factor >= 0.5)
                PUSH(terms, monomial_text(monomial));
    return terms.count ? join(terms, " + ") : "0";
}
