/* The types of operators and of the functions that are primitives. */
#include "check/checker.h"

enum { LARGEST_MULTIPLIED_POWER = 16 };

static const struct {
    const char *symbol;
    Prim prim;
} arithmetic[] = {{"+", PRIM_ADD}, {"-", PRIM_SUB},  {"*", PRIM_MUL},   {"/", PRIM_QUOT},
                  {"%", PRIM_REM}, {"<<", PRIM_SHL}, {">>", PRIM_SHR},  {"&", PRIM_AND},
                  {"|", PRIM_OR},  {"^", PRIM_XOR},  {"min", PRIM_MIN}, {"max", PRIM_MAX}};

static bool is_bitwise(Prim prim) { return prim == PRIM_AND || prim == PRIM_OR || prim == PRIM_XOR; }

static const Type *promoted(Prim prim, const Type *type) {
    bool as_in_c = prim <= PRIM_SHL || prim == PRIM_POW;
    bool keeps_bool = is_bitwise(prim) || prim == PRIM_MIN || prim == PRIM_MAX;
    return (is_integer(type) && type->size < 4 && as_in_c) || (type == &type_bool && !keeps_bool) ? &type_i32
                                                                                                  : type;
}

static bool accepts(Prim prim, const Type *type) {
    int traits = primitives[prim].traits;
    if (type->kind == TYPE_COMPLEX) return traits & ON_COMPLEX || prim <= PRIM_MUL || prim == PRIM_NEG;
    return is_whole(type) ? traits & ON_INTEGER : is_number(type) && traits & ON_REAL;
}

/* The type that the primitive is computed in, or NULL after an error. */
static const Type *working_type(Checker *checker, Prim prim, Values operands, Name name, Span span) {
    int traits = primitives[prim].traits;
    Values typed = {0};
    EACH (operand, operands)
        if (!operand_at || !(traits & TAKES_COUNT)) PUSH(typed, operand);
    const Type *type = shared_type(checker, typed, span);
    if (!type) return NULL;
    if (type == &type_weak_integer)
        EACH (operand, typed) type = type_of(operand) == &type_bool ? &type_i32 : type;
    type = promoted(prim, type);
    if (is_whole(type) && !(traits & (ON_INTEGER | KEEPS_INTEGER))) type = &type_weak_real;
    if (traits & (GIVES_BOOL | GIVES_I32)) type = default_type(type);
    if (accepts(prim, type) || (is_whole(type) && traits & KEEPS_INTEGER)) return type;
    fail(checker, span, "'%s' does not work on %s", name.text, type->name);
    if (equal(name.text, "^")) add_help(checker->report, "'^' is exclusive or; for a power write pow(x, y)");
    return NULL;
}

static Node multiplied(Node base, Wide exponent) {
    if (exponent < 0) return binary(PRIM_QUOT, number_constant(base->type, 1), multiplied(base, -exponent));
    if (exponent <= 1) return exponent ? base : number_constant(base->type, 1);
    Node half = multiplied(base, exponent / 2), square = binary(PRIM_MUL, half, half);
    return exponent % 2 ? binary(PRIM_MUL, square, base) : square;
}

static bool multiplies(const Type *type, Node exponent) {
    return exponent->type == &type_weak_integer && is_constant(exponent) &&
           exponent->integer <= LARGEST_MULTIPLIED_POWER &&
           exponent->integer >= (is_whole(type) ? 0 : -LARGEST_MULTIPLIED_POWER);
}

static Node as_count(Checker *checker, Value value, Name name) {
    if (!is_whole(type_of(value)))
        return fail(checker, value.span, "'%s' needs an integer here, and this is %s", name.text,
                    describe(value))
            .node;
    value = settled(checker, value);
    /* A huge count must not wrap to a negative one. */
    if (type_of(value) == &type_u64)
        value.node = binary(PRIM_MIN, value.node, integer_constant(&type_u64, INT64_MAX));
    return as_type(checker, value, &type_i64);
}

Value apply_primitive(Checker *checker, Prim prim, Values operands, Name name, Span span) {
    Value result = conform(checker, operands, span);
    if (failed(result)) return result;
    if (prim == PRIM_REM && !(is_whole(type_of(operands.items[0])) && is_whole(type_of(operands.items[1]))))
        prim = PRIM_FMOD;
    const Type *type = working_type(checker, prim, operands, name, span);
    if (!type) return poisoned(span);
    Nodes nodes = {0};
    EACH (operand, operands) {
        /* A real operand stays real: it saves arithmetic, and 2 * inf gets no NaN part. */
        bool stays_real = prim <= PRIM_QUOT && type_of(operand)->kind != TYPE_COMPLEX;
        PUSH(nodes, operand_at && primitives[prim].traits & TAKES_COUNT
                        ? as_count(checker, operand, name)
                        : as_type(checker, operand, stays_real ? real_type(type) : type));
        if (is_poison(LAST(nodes)->type)) return poisoned(span);
    }
    if (prim == PRIM_POW && multiplies(type, LAST(operands).node))
        result.node = multiplied(nodes.items[0], LAST(operands).node->integer);
    else
        result.node = is_whole(type) && primitives[prim].traits & KEEPS_INTEGER ? nodes.items[0]
                                                                                : primitive(prim, nodes);
    result.is_quotient =
        is_whole(type) && (prim == PRIM_QUOT || (prim == PRIM_NEG && operands.items[0].is_quotient));
    return result;
}

Value apply_unary(Checker *checker, Name symbol, Value operand, Span span) {
    if (equal(symbol.text, "-")) return apply_primitive(checker, PRIM_NEG, VALUES(operand), symbol, span);
    if (equal(symbol.text, "~") && type_of(operand) != &type_bool)
        return apply_primitive(checker, PRIM_COMPLEMENT, VALUES(operand), symbol, span);
    if (!failed(operand) && !equal(symbol.text, "+")) {
        Node condition = as_condition(checker, operand);
        operand =
            is_poison(condition->type) ? poisoned(span) : with_node(operand, unary(PRIM_NOT, condition));
    } else if (!failed(operand) && !is_number(type_of(operand))) {
        return fail(checker, span, "'+' does not work on %s", type_of(operand)->name);
    }
    operand.span = span;
    return operand;
}

Node are_equal(Node a, Node b, bool nans_too) {
    if (part_count(a->type)) {
        Node all = bool_constant(true);
        for (int64_t i = 0; i < part_count(a->type); i++)
            all = binary(PRIM_AND, all, are_equal(part(a, i), part(b, i), nans_too));
        return all;
    }
    a = as_read(a), b = as_read(b);
    Node same = binary(PRIM_EQUAL, a, b);
    return nans_too && !is_whole(a->type)
               ? binary(PRIM_OR, same, binary(PRIM_AND, unary(PRIM_ISNAN, a), unary(PRIM_ISNAN, b)))
               : same;
}

/* No type holds both, so the sign decides first. */
static Node compare_across_signs(Prim prim, Node a, Node b) {
    bool signed_first = a->type->kind == TYPE_SIGNED;
    Node with_sign = signed_first ? a : b, negative = binary(PRIM_LESS, with_sign, zero_of(with_sign->type));
    Node otherwise = binary(prim, convert(&type_u64, a), convert(&type_u64, b));
    return select_between(negative, bool_constant(signed_first && prim != PRIM_EQUAL), otherwise);
}

/* A literal outside the other side's type is compared as the number that it is. */
static Value comparable(Checker *checker, Value value, const Type *other) {
    Node node = value.node;
    bool outside = node->type == &type_weak_integer && is_constant(node) && is_whole(other) &&
                   (other->weak || node->integer < lowest_of(other) || node->integer > highest_of(other));
    return outside ? settled(checker, value) : value;
}

static Node compare(Checker *checker, Prim prim, Value a, Value b, Name symbol, Span span) {
    a = comparable(checker, a, type_of(b));
    b = comparable(checker, b, type_of(a));
    if (failed(a) || failed(b)) return poison();
    if (is_integer(type_of(a)) && is_integer(type_of(b)) && !common_type(type_of(a), type_of(b)))
        return compare_across_signs(prim, a.node, b.node);
    const Type *type = shared_type(checker, VALUES(a, b), span);
    if (!type) return poison();
    if (prim != PRIM_EQUAL && type->kind >= TYPE_COMPLEX)
        return fail(checker, span, "'%s' does not work on %s, which has no order", symbol.text, type->name)
            .node;
    Node x = as_type(checker, a, default_type(type)), y = as_type(checker, b, default_type(type));
    return is_poison(x->type) || is_poison(y->type) ? poison()
           : prim == PRIM_EQUAL                     ? are_equal(x, y, false)
                                                    : binary(prim, x, y);
}

static Node apply_logic(Checker *checker, Name symbol, Value a, Value b, Span span) {
    const char *text = symbol.text;
    if (text[0] == '&' || text[0] == '|') {
        Node x = as_condition(checker, a), y = as_condition(checker, b);
        return is_poison(x->type) || is_poison(y->type) ? poison()
               : text[0] == '&'                         ? both(x, y)
                                                        : either(x, y);
    }
    Prim prim = text[0] == '=' || text[0] == '!' ? PRIM_EQUAL : text[1] ? PRIM_AT_MOST : PRIM_LESS;
    Node result = text[0] == '>' ? compare(checker, prim, b, a, symbol, span)
                                 : compare(checker, prim, a, b, symbol, span);
    return text[0] == '!' && !is_poison(result->type) ? unary(PRIM_NOT, result) : result;
}

static Prim prim_of(Name symbol) {
    for (int i = 0; i < COUNT_OF(arithmetic); i++)
        if (equal(arithmetic[i].symbol, symbol.text)) return arithmetic[i].prim;
    return PRIM_COUNT;
}

Value apply_binary(Checker *checker, Name symbol, Value a, Value b, Span span) {
    if (prim_of(symbol) != PRIM_COUNT)
        return apply_primitive(checker, prim_of(symbol), VALUES(a, b), symbol, span);
    Value shape = conform(checker, VALUES(a, b), span);
    return failed(shape) ? shape : spread(apply_logic(checker, symbol, a, b, span), shape.lengths, span);
}

Node compound(Checker *checker, Name symbol, Value place, const Type *type, Value value, const char *target) {
    Prim prim = prim_of(symbol);
    bool wraps = is_integer(type) && is_whole(type_of(value)) && prim != PRIM_MIN && prim != PRIM_MAX;
    if (wraps && !type_of(value)->weak && (prim <= PRIM_MUL || is_bitwise(prim)))
        value.node = convert(type, value.node);
    Value result = apply_primitive(checker, prim, VALUES(place, value), symbol, value.span);
    return wraps && !failed(result) ? convert(type, result.node) : coerce(checker, result, type, target);
}
