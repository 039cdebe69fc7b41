/* The types of operators and of the functions that are primitives. */
#include "check/checker.h"

static const struct {
    const char *symbol;
    Prim prim;
} arithmetic[] = {{"+", PRIM_ADD}, {"-", PRIM_SUB},  {"*", PRIM_MUL},   {"/", PRIM_QUOT},
                  {"%", PRIM_REM}, {"<<", PRIM_SHL}, {">>", PRIM_SHR},  {"&", PRIM_AND},
                  {"|", PRIM_OR},  {"^", PRIM_XOR},  {"min", PRIM_MIN}, {"max", PRIM_MAX}};

static bool is_bitwise(Prim prim) { return prim == PRIM_AND || prim == PRIM_OR || prim == PRIM_XOR; }

static const Type *promoted(Prim prim, const Type *type) {
    bool as_in_c = primitives[prim].traits & PROMOTES;
    bool keeps_bool = is_bitwise(prim) || prim == PRIM_MIN || prim == PRIM_MAX;
    return (is_integer(type) && type->size < 4 && as_in_c) || (type == &type_bool && !keeps_bool) ? &type_i32
                                                                                                  : type;
}

static bool accepts(Prim prim, const Type *type) {
    int traits = primitives[prim].traits;
    if (type->kind == TYPE_COMPLEX) return traits & (ON_COMPLEX | RING_OPERATION) || prim == PRIM_NEG;
    return is_whole(type) ? traits & ON_INTEGER : is_number(type) && traits & ON_REAL;
}

/* The type that the primitive is computed in, or NULL after an error. */
static const Type *working_type(Checker *checker, Prim prim, Values operands, Name name, Span span) {
    int traits = primitives[prim].traits;
    Values typed = {0};
    EACH (operand, operands)
        if (!operand_at || !(traits & TAKES_COUNT)) PUSH(typed, wrapped(operand));
    const Type *type = shared_type(checker, typed, span);
    if (!type) return NULL;
    if (type == &type_weak_integer)
        EACH (operand, typed) type = type_of(operand) == &type_bool ? &type_i32 : type;
    type = promoted(prim, type);
    bool gives_fraction = prim == PRIM_POW && is_negative_literal(LAST(operands));
    if (is_whole(type) && (gives_fraction || !(traits & (ON_INTEGER | KEEPS_INTEGER))))
        type = &type_weak_real;
    if (traits & (GIVES_BOOL | GIVES_I32)) type = default_type(type);
    if (accepts(prim, type) || (is_whole(type) && traits & KEEPS_INTEGER)) return type;
    fail(checker, span, "'%s' does not work on %s", name.text, type->name);
    if (equal(name.text, "^")) add_help(checker->report, "'^' is exclusive or; for a power write pow(x, y)");
    return NULL;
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

/* A widened operand keeps its own type, for plan_promotion to see. */
static Node as_operand(Checker *checker, Prim prim, Value operand, const Type *type) {
    if (primitives[prim].traits & GIVES_I32) operand = wrapped(operand);
    if (is_widened(operand) && is_integer(type) && type->size < type_of(operand)->size) return operand.node;
    /* A real operand stays real: it saves arithmetic, and 2 * inf gets no NaN part. */
    bool stays_real = (primitives[prim].traits & RING_OPERATION || prim == PRIM_QUOT) &&
                      type_of(operand)->kind != TYPE_COMPLEX;
    return as_type(checker, operand, stays_real ? real_type(type) : type);
}

static Node compute(Prim prim, Nodes nodes, Values operands) {
    if (prim == PRIM_POW) return power(nodes.items[0], nodes.items[1], LAST(operands).node);
    return is_whole(nodes.items[0]->type) && primitives[prim].traits & KEEPS_INTEGER ? nodes.items[0]
                                                                                     : primitive(prim, nodes);
}

Value apply_primitive(Checker *checker, Prim prim, Values operands, Name name, Span span) {
    Value result = conform(checker, operands, span);
    if (failed(result)) return result;
    if (prim == PRIM_REM && !(is_whole(type_of(operands.items[0])) && is_whole(type_of(operands.items[1]))))
        prim = PRIM_FMOD;
    const Type *type = working_type(checker, prim, operands, name, span);
    if (!type) return poisoned(span);
    int traits = primitives[prim].traits, typed = traits & TAKES_COUNT ? 1 : operands.count;
    Nodes nodes = {0};
    EACH (operand, operands) {
        PUSH(nodes, operand_at < typed ? as_operand(checker, prim, operand, type)
                                       : as_count(checker, operand, name));
        if (is_poison(LAST(nodes)->type)) return poisoned(span);
    }
    Promotion promotion = traits & GIVES_I32 ? (Promotion){0} : plan_promotion(prim, type, operands, nodes);
    for (int i = 0; promotion.nominal && i < typed; i++)
        nodes.items[i] = convert(promotion.type, nodes.items[i]);
    result.node = compute(prim, nodes, operands);
    if (prim == PRIM_POW && type->weak && is_whole(type_of(operands.items[0])) &&
        is_negative_literal(LAST(operands)))
        PUSH(checker->fractions, (Fraction){checker->frame->item, span, LAST(operands).span});
    return promoted_as(result, promotion);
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
    if (wraps && !type_of(value)->weak && (primitives[prim].traits & RING_OPERATION || is_bitwise(prim)))
        value = with_node(value, convert(type, value.node));
    Value result = apply_primitive(checker, prim, VALUES(place, value), symbol, value.span);
    if (failed(result)) return result.node;
    if (wraps) return convert(type, result.node);
    /* Casting the operand is no cure for an integer place: k *= i32(0.5) would give 0. */
    bool fits = widens_to(nominal_type(result), type);
    return fits ? as_type(checker, result, type)
                : refuse_store(checker, with_node(value, result.node), type, target,
                               !is_whole(type) || is_whole(type_of(result)));
}
