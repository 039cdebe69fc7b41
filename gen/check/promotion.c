/* Arithmetic on bool and on 8- and 16-bit integers, which does not overflow.
 *
 * Its type is i32, as in C. But nobody asked for 32 bits, so where interval arithmetic shows that the result
 * may not fit, it is computed in i64. The value keeps i32 as its nominal type, and may still be stored as
 * one:
 *
 *     x: u16      x * x      is computed in i64, so sum(x * x) and x * x / 2 are exact
 *     y: i32      y = x * x  wraps, as any arithmetic on i32 does
 *
 * The same holds for abs and div, whose nominal type is that of their operands: abs(i8(-128)) is 128. */
#include "check/checker.h"

static bool is_promoted(Value value) { return value.origin && value.origin->nominal; }

const Type *nominal_type(Value value) {
    return is_promoted(value) && is_integer(type_of(value)) ? value.origin->nominal : type_of(value);
}

bool is_widened(Value value) { return nominal_type(value) != type_of(value); }

bool is_narrow(Value value) {
    return is_promoted(value) || (is_whole(type_of(value)) && type_of(value)->size < type_i32.size);
}

Interval range_of(Value value) { return is_promoted(value) ? value.origin->range : interval_of(value.node); }

Value wrapped(Value value) {
    if (!is_widened(value)) return value;
    Origin origin = origin_of(value);
    value.node = convert(origin.nominal, value.node);
    origin.nominal = NULL;
    return with_origin(value, origin);
}

static Value with_promotion(Value value, const Type *nominal, Interval range) {
    Origin origin = origin_of(value);
    origin.nominal = nominal;
    origin.range = lies_within(range, values_of(type_of(value))) ? range : values_of(type_of(value));
    return with_origin(value, origin);
}

/* `any` is what the widest operand's type holds, and so bounds all that cannot overflow. */
static Interval result_range(Prim prim, Interval a, Interval b, Interval any) {
    const Interval all = values_of(&type_i64);
    bool is_count = b.low == b.high && b.low >= 0 && b.low < 32;
    if (prim == PRIM_SHL)
        return is_count ? primitive_bounds(PRIM_MUL, a, (Interval){(Wide)1 << b.low, (Wide)1 << b.low}, all)
                        : all;
    if (prim != PRIM_POW) return primitive_bounds(prim, a, b, prim == PRIM_MUL ? all : any);
    Interval power = {1, 1};
    for (int i = 0; is_count && i < b.low && lies_within(power, all); i++)
        power = primitive_bounds(PRIM_MUL, power, a, all);
    return is_count ? power : all;
}

Promotion plan_promotion(Prim prim, const Type *nominal, Values operands, Nodes nodes) {
    int typed = primitives[prim].traits & TAKES_COUNT ? 1 : operands.count;
    const Type *type = nominal;
    bool all_narrow = true, any_widened = false;
    Interval ranges[2] = {{0}};
    if (!is_integer(nominal) || nominal->weak || nominal->size > type_i32.size)
        return (Promotion){.type = type};
    EACH (operand, operands) {
        ranges[operand_at] = is_promoted(operand) ? range_of(operand) : interval_of(nodes.items[operand_at]);
        if (operand_at >= typed) continue;
        all_narrow &= is_narrow(operand) || type_of(operand)->weak;
        any_widened |= is_widened(operand);
        if (is_widened(operand) && type_of(operand)->size > type->size) type = type_of(operand);
    }
    if (!all_narrow && !any_widened) return (Promotion){.type = type};
    Interval range = result_range(prim, ranges[0], ranges[operands.count - 1], values_of(type));
    if (lies_within(range, values_of(type))) return (Promotion){type, nominal, range};
    /* A shift is about bits, and programs rely on those that it pushes out. */
    if (prim == PRIM_SHL && !any_widened) return (Promotion){.type = type};
    return (Promotion){lies_within(range, values_of(&type_i32)) ? &type_i32 : &type_i64, nominal, range};
}

Value promoted_as(Value value, Promotion promotion) {
    return promotion.nominal ? with_promotion(value, promotion.nominal, promotion.range) : value;
}

Value promoted_like(Value chosen, Values choices) {
    if (!is_integer(type_of(chosen)) || type_of(chosen)->weak || is_promoted(chosen) || !choices.count)
        return chosen;
    const Type *nominal = nominal_type(choices.items[0]);
    Interval range = range_of(choices.items[0]);
    bool all_narrow = true, any_widened = false;
    EACH (choice, choices) {
        nominal = nominal ? common_type(nominal, nominal_type(choice)) : NULL;
        range = hull(range, range_of(choice));
        all_narrow &= is_narrow(choice) || type_of(choice)->weak;
        any_widened |= is_widened(choice);
    }
    bool applies = nominal && nominal->size <= type_i32.size && (all_narrow || any_widened);
    return applies ? with_promotion(chosen, nominal, range) : chosen;
}

Value promoted_as_variable(Value variable, Value initial) {
    return is_widened(initial) ? with_promotion(variable, nominal_type(initial), values_of(type_of(variable)))
                               : variable;
}
