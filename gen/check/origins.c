/* Hands a value's origin (origin.h) on from the operands of an expression to its result.
 *
 * check_expression calls trace_origin on every result, so operators and built-in functions need do nothing.
 * The operands' values are looked up by their syntax, since each was checked just before. */
#include "check/checker.h"

#include <string.h>

static bool is_among(const char *name, const char *words) {
    size_t length = strlen(name);
    for (const char *at = words; (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

const Value *checked_value(const Checker *checker, const Expr *expr) {
    return map_get(&checker->values, expr->kind == EXPR_GENERATOR ? expr->parts.items[0] : expr);
}

static bool calls_builtin(Checker *checker, const Expr *expr, const char *names) {
    return expr->kind == EXPR_CALL && is_among(expr->name.text, names) &&
           !is_users_callable(checker, expr->name);
}

static bool is_operator(const Expr *expr, const char *symbols) {
    return expr->kind == EXPR_BINARY && is_among(expr->name.text, symbols);
}

/* The operands whose numbers go into the result, as opposed to conditions, indices, counts and keys. */
static Values data_operands(Checker *checker, const Expr *expr) {
    Values operands = {0};
    if (expr->kind == EXPR_FIELD || (expr->kind == EXPR_CALL && is_users_callable(checker, expr->name)) ||
        calls_builtin(
            checker, expr,
            " argmin argmax argsort lower_bound upper_bound count popcount clz ctz exponent bitcast "
            "saturate uniform normal lossy "))
        return operands;
    bool only_first =
        expr->kind == EXPR_INDEX || is_operator(expr, " << >> ") || calls_builtin(checker, expr, " ldexp ");
    EACH (part, expr->parts) {
        const Value *value = checked_value(checker, part);
        bool is_condition = expr->kind == EXPR_CONDITIONAL && !part_at;
        if (value && !part->label.text && !is_condition && !(only_first && part_at)) PUSH(operands, *value);
    }
    return operands;
}

static bool may_be_single_precision(const Type *type) {
    return !is_whole(type) && is_number(type) && (type->weak || real_type(type) == &type_f32);
}

Losses add_losses_of(Losses losses, Value operand, const Type *result) {
    const Type *type = type_of(operand);
    Losses own = origin_of(operand).losses;
    if (is_integer(type) && may_be_single_precision(result))
        return converts_exactly(operand, &type_f32)
                   ? losses
                   : with_loss(losses, NEW(Loss, LOSS_DIGITS, .span = operand.span));
    if (is_integer(type) ? is_integer(result) : may_be_single_precision(result))
        EACH (loss, own) losses = with_loss(losses, loss);
    return losses;
}

Losses add_division_loss(Losses losses, Value dividend, Value divisor, Span span) {
    Node a = dividend.node, b = divisor.node;
    bool is_exact =
        is_constant(b) && b->integer && (is_constant(a) ? a->integer % b->integer == 0 : b->integer == 1);
    return is_exact ? losses
                    : with_loss(losses,
                                NEW(Loss, LOSS_REMAINDER, span, .rounds_down = range_of(dividend).low >= 0));
}

/* What the integer operation itself loses. */
static Losses add_own_loss(Checker *checker, Losses losses, const Expr *expr, Value result) {
    const Value *a = expr->parts.count == 2 ? checked_value(checker, expr->parts.items[0]) : NULL;
    const Value *b = a ? checked_value(checker, LAST(expr->parts)) : NULL;
    if (!b) return losses;
    if (is_operator(expr, " / ")) return add_division_loss(losses, *a, *b, expr->span);
    if (is_operator(expr, " << ") && is_narrow(*a) && is_constant(b->node) && !is_narrow(result))
        return with_loss(losses, NEW(Loss, LOSS_SIGN, .span = expr->span));
    if (calls_builtin(checker, expr, " pow ") && !type_of(result)->weak &&
        (range_of(*b).low < 0 || !is_constant(b->node)))
        return with_loss(losses, NEW(Loss, LOSS_FRACTION, .span = expr->span));
    return losses;
}

/* Rounding an integer changes nothing, so ceil(n / 2) would not round up. */
static void check_rounding(Checker *checker, const Expr *call, Value operand) {
    const Loss *loss = find_loss(operand, LOSS_REMAINDER);
    bool is_floor = equal(call->name.text, "floor");
    if (loss && !(is_floor && loss->rounds_down))
        refuse_loss(
            checker, operand, loss,
            format("this integer division has rounded towards 0 before '%s' sees it", call->name.text),
            is_floor                         ? "write div(a, b)"
            : equal(call->name.text, "ceil") ? "write div(a + b - 1, b) to round up"
                                             : "make one side of the / a float, as in 1.0 * a / b");
}

static Value derive_origin(Checker *checker, const Expr *expr, Value value) {
    Values operands = data_operands(checker, expr);
    bool chooses = expr->kind == EXPR_CALL
                       ? calls_builtin(checker, expr, " min max cummin cummax sort unique ")
                       : expr->kind != EXPR_UNARY && expr->kind != EXPR_BINARY;
    if (chooses) value = promoted_like(value, operands);
    Origin origin = origin_of(value);
    origin.is_lossy &= !operands.count;
    EACH (operand, operands) {
        if (type_of(value) != &type_bool) check_conversion_of(checker, operand, type_of(value));
        origin.losses = add_losses_of(origin.losses, operand, type_of(value));
    }
    if (!is_integer(type_of(value))) return with_origin(value, origin);

    origin.losses = add_own_loss(checker, origin.losses, expr, value);
    value = with_origin(value, origin);
    if (value.node->low >= 0 || is_operator(expr, " >> ")) value = without_loss(value, LOSS_SIGN);
    /* Whoever takes the digits or bits of a quotient, as in i / w % h, means an integer. */
    if (is_operator(expr, " % & | ^ >> ") || calls_builtin(checker, expr, " mod "))
        return without_loss(without_loss(value, LOSS_REMAINDER), LOSS_ARGUMENT);
    if (!calls_builtin(checker, expr, " floor ceil round rint trunc div ") || !operands.count) return value;
    if (!is_among(expr->name.text, " trunc div ")) check_rounding(checker, expr, operands.items[0]);
    return without_loss(without_loss(value, LOSS_REMAINDER), LOSS_ARGUMENT);
}

Value trace_origin(Checker *checker, const Expr *expr, Value value) {
    bool has_operands = expr->parts.count && !failed(value) && is_number(type_of(value));
    if (has_operands) value = derive_origin(checker, expr, value);
    if (value.origin) {
        Origin origin = *value.origin;
        origin.span = expr->span;
        value = with_origin(value, origin);
    }
    /* Only these matter later, and most of a large spec is other floats. */
    bool matters = !failed(value) && (value.origin || is_whole(type_of(value)));
    if (matters || map_get(&checker->values, expr))
        map_put(&checker->values, expr, matters ? duplicate(&value, sizeof value) : NULL);
    return value;
}

Value with_losses(Value value, Losses losses) {
    Origin origin = origin_of(value);
    origin.losses = losses;
    return with_origin(value, origin);
}

Value stored_from(Value stored, Value source) {
    bool keeps = !failed(stored) && is_integer(type_of(stored));
    return keeps ? with_losses(stored, add_losses_of((Losses){0}, source, type_of(stored))) : stored;
}
