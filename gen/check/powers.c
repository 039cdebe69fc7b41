/* pow with an integer exponent.
 *
 * A small literal exponent becomes multiplications. Each adds half an ULP of error and squaring doubles what
 * is there, so beyond a few the rounding errors are carried along too, as in Graillat's compensated
 * exponentiation. A negative exponent takes the reciprocal first, which overflows only where the result does.
 */
#include "check/checker.h"

/* Plain products stay within pow's bound of 4 ULP for exponents in this range. */
enum { MIN_PLAIN_EXPONENT = -2, MAX_PLAIN_EXPONENT = 5, MAX_MULTIPLIED_EXPONENT = 16 };

/* The number `high + low`, where `low` is the rounding error of `high`. */
typedef struct Compensated {
    Node high, low; /* `low` is NULL if it is 0 */
} Compensated;

static Node fused(Node a, Node b, Node c) { return primitive(PRIM_FMA, NODES(a, b, c)); }
static Node reciprocal(Node x) { return binary(PRIM_QUOT, number_constant(x->type, 1), x); }

static Node plain_power(Node base, Wide exponent) {
    if (exponent < 0) return plain_power(reciprocal(base), -exponent);
    if (exponent <= 1) return exponent ? base : number_constant(base->type, 1);
    Node half = plain_power(base, exponent / 2), square = binary(PRIM_MUL, half, half);
    return exponent % 2 ? binary(PRIM_MUL, square, base) : square;
}

static Compensated compensated_product(Compensated a, Compensated b) {
    Node high = binary(PRIM_MUL, a.high, b.high), low = fused(a.high, b.high, unary(PRIM_NEG, high));
    if (a.low) low = fused(a.low, b.high, low);
    if (b.low) low = fused(a.high, b.low, low);
    return (Compensated){high, low};
}

static Compensated compensated_power(Compensated base, Wide exponent) {
    if (exponent == 1) return base;
    Compensated half = compensated_power(base, exponent / 2), square = compensated_product(half, half);
    return exponent % 2 ? compensated_product(square, base) : square;
}

static Node accurate_power(Node x, Wide exponent) {
    Compensated base = {x, NULL};
    if (exponent < 0) {
        base.high = reciprocal(x);
        base.low =
            binary(PRIM_MUL, fused(unary(PRIM_NEG, base.high), x, number_constant(x->type, 1)), base.high);
    }
    Compensated power = compensated_power(base, exponent < 0 ? -exponent : exponent);
    /* For 0, an infinity or NaN the error is no smaller than the power, and means nothing. */
    Node is_ordinary = binary(PRIM_LESS, unary(PRIM_ABS, power.low), unary(PRIM_ABS, power.high));
    return select_between(is_ordinary, binary(PRIM_ADD, power.high, power.low), power.high);
}

bool is_negative_literal(Value value) {
    return type_of(value) == &type_weak_integer && is_constant(value.node) && value.node->integer < 0;
}

Node power(Node base, Node exponent, Node as_written) {
    Wide n = as_written->integer;
    bool is_small = as_written->type == &type_weak_integer && is_constant(as_written) &&
                    n >= -MAX_MULTIPLIED_EXPONENT && n <= MAX_MULTIPLIED_EXPONENT;
    if (!is_small) return binary(PRIM_POW, base, exponent);
    if (base->type->kind != TYPE_REAL) return plain_power(base, n);
    /* The library's pow folds a constant, and rounds it once. */
    if (n >= (is_constant(base) ? 0 : MIN_PLAIN_EXPONENT) && n <= MAX_PLAIN_EXPONENT)
        return plain_power(base, n);
    return base->type->weak || is_constant(base) ? binary(PRIM_POW, base, exponent) : accurate_power(base, n);
}

void point_out_fractions(Checker *checker, int first_of_item) {
    Map seen = {0};
    EACH (fraction, checker->fractions) {
        Span call = fraction.call, exponent = fraction.exponent;
        bool may_be_used = fraction_at >= first_of_item || fraction.item->kind == ITEM_CONST;
        if (!may_be_used || !map_add(&seen, call.source->text + call.begin)) continue;
        add_note(checker->report, call, "this power is a float, since its exponent is negative");
        add_edit(checker->report, call,
                 format("lossy(%si32(%s)%s)", span_text((Span){call.source, call.begin, exponent.begin}),
                        span_text(exponent), span_text((Span){call.source, exponent.end, call.end})));
    }
}

/* ---- An integer power that meets a float, as in x * pow(2, e). */

typedef struct Fractions {
    const Type *type;
    Node needed; /* some power is a fraction, or would wrap */
} Fractions;

/* What a let stands for, or NULL. */
static Node definition_of(Node node) {
    if (node->kind == NODE_VARIABLE) return node->variable->definition;
    bool is_let = node->kind == NODE_LOAD && node->buffer->kind == BUFFER_ELEMENTS && !node->buffer->operand;
    return is_let ? fill_index_parameters(node->buffer->body, load_indices(node)) : NULL;
}

static Node fraction_rule(Rewriter *rewriter, Node node) {
    Fractions *fractions = rewriter->context;
    Node definition = definition_of(node);
    if (definition) return rewrite(rewriter, definition);
    if (node->kind == NODE_CONVERT && is_integer(argument(node, 0)->type) &&
        argument(node, 0)->type->size < node->type->size)
        return rewrite(rewriter, argument(node, 0));
    if (node->kind == NODE_CHECK)
        return rebuild(node,
                       NODES(argument(node, 0), argument(node, 1), rewrite(rewriter, argument(node, 2))));
    if (is_prim(node, PRIM_ADD) || is_prim(node, PRIM_SUB) || is_prim(node, PRIM_MUL) ||
        is_prim(node, PRIM_NEG))
        return rewrite_arguments(rewriter, node);
    if (!is_prim(node, PRIM_POW)) return convert(fractions->type, node);
    /* The limit leaves a margin for the float power's own error. */
    Node real = rewrite_arguments(rewriter, node),
         limit = real_constant(fractions->type, 0.999 * (double)highest_of(node->type));
    Node is_fraction = binary(PRIM_LESS, argument(node, 1), zero_of(node->type));
    Node would_wrap = binary(PRIM_LESS, limit, unary(PRIM_ABS, real));
    fractions->needed = binary(PRIM_OR, fractions->needed, binary(PRIM_OR, is_fraction, would_wrap));
    return real;
}

Node with_fractions(Node integer, const Type *type) {
    /* Literals cannot be compared until they have a type, so among them the power is computed in f64. */
    Fractions fractions = {default_type(real_type(read_type(type))), bool_constant(false)};
    Node real = rewrite(&(Rewriter){fraction_rule, .context = &fractions}, integer);
    if (fractions.needed == bool_constant(false)) return convert(type, integer);
    return convert(type, select_between(fractions.needed, real, convert(fractions.type, integer)));
}
