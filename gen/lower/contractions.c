/* The functions through which tiles run a contraction. `c[i, j] = sum(2 * a[i, k] * b[k, j] for k in q)` has
 *
 *     left(in) -> operands                        out.f0 = 2 * in.s0
 *     right(in) -> operands                       out.f0 = in.s1
 *     accumulate(total, left, right) -> state     out.f0 = fma(left.f0, right.f0, total.f0) */
#include "analysis/reuse.h"
#include "lower/stage_function.h"

static bool is_float_sum(Sink accumulator) {
    return accumulator.monoid->kind == MONOID_ADD &&
           (accumulator.variable->type == &type_f32 || accumulator.variable->type == &type_f64);
}

Node with_term(Node sum, Node term) {
    if (is_prim(term, PRIM_MUL)) return primitive(PRIM_FMA, NODES(argument(term, 0), argument(term, 1), sum));
    if (term->kind == NODE_SELECT && argument(term, 2) == zero_of(term->type))
        return select_between(argument(term, 0), with_term(sum, argument(term, 1)), sum);
    return binary(PRIM_ADD, sum, term);
}

bool seeks_in_order(const Stage *stage, Sink accumulator) {
    MonoidKind kind = accumulator.monoid->kind;
    return (kind == MONOID_ARGMIN || kind == MONOID_ARGMAX) && stage->inner.count == 1 &&
           stage->batch != BATCH_INNER && accumulator.value->kind == NODE_MAKE &&
           argument(accumulator.value, 1) == stage->inner.items[0];
}

static Node lower_accumulation(Lowerer *lowerer, Sink accumulator, Node old, Node term) {
    if (is_float_sum(accumulator)) return lower(lowerer, with_term(old, term));
    if (!seeks_in_order(lowerer->unit->stage, accumulator))
        return lower_combination(lowerer, accumulator, old, term);
    return lower(lowerer, pick_later_extreme(accumulator.monoid->kind, old, term, accumulator.identity));
}

static void lower_operands(Unit *unit, Side side) {
    const char *name = side == LEFT ? "left" : "right";
    Nodes operands = unit->stage->contraction->operands[side];
    unit->operands[side] = define_record(unit, format("%s_operands", name));
    EACH (operand, operands) add_leaves(unit->operands[side], operand->type);

    StageFunction function = begin_stage_function(unit, name, unit->operands[side]);
    take_loads(&function.lowerer, LOADS);
    int field = 0;
    EACH (operand, operands)
        write_leaves(&function.lowerer, lower(&function.lowerer, operand), function.out, &field);
    unit->produce[side] = end_stage_function(&function);
}

void lower_contraction(Unit *unit) {
    const Contraction *contraction = unit->stage->contraction;
    for (Side side = LEFT; side < SIDES; side++) lower_operands(unit, side);

    StageFunction function = begin_stage_function(unit, "accumulate", unit->states.items[0]);
    Lowerer *lowerer = &function.lowerer;
    Node total = take_parameter(lowerer, unit->states.items[0], "total");
    for (Side side = LEFT; side < SIDES; side++) {
        Node given = take_parameter(lowerer, unit->operands[side], side == LEFT ? "left" : "right");
        int field = 0;
        EACH (variable, contraction->variables[side])
            remember(lowerer, variable, lower(lowerer, read_leaves(lowerer, variable->type, given, &field)));
    }
    Sinks accumulators = accumulators_of(unit->stage);
    int field = 0;
    EACH (accumulator, accumulators) {
        Node old = read_leaves(lowerer, accumulator.variable->type, total, &(int){field});
        Node term = contraction->terms.items[accumulator_at];
        write_leaves(lowerer, lower_accumulation(lowerer, accumulator, old, term), function.out, &field);
    }
    unit->accumulate = end_stage_function(&function);
}

/* A sum of a few terms is rounded as it is written. */
void lower_add_term(Unit *unit) {
    enum { MOST_UNFUSED_TERMS = 16 };
    StageFunction function = begin_stage_function(unit, "add_term", unit->states.items[0]);
    Lowerer *lowerer = &function.lowerer;
    take_loads(lowerer, LOADS);
    Node total = take_parameter(lowerer, unit->states.items[0], "total");
    bool fuses = volume(lengths_of(unit->stage->inner))->high > MOST_UNFUSED_TERMS;
    Sinks accumulators = accumulators_of(unit->stage);
    int field = 0;
    EACH (sink, accumulators) {
        Node old = read_leaves(lowerer, sink.variable->type, total, &(int){field});
        Node sum = fuses && is_float_sum(sink) ? lower(lowerer, with_term(old, sink.value))
                                               : lower_combination(lowerer, sink, old, sink.value);
        write_leaves(lowerer, sum, function.out, &field);
    }
    end_stage_function(&function);
}

int term_cost(const Unit *unit) {
    enum { HIGHEST_COST = 1000 };
    Sinks accumulators = accumulators_of(unit->stage);
    Nodes totals = {0};
    EACH (sink, accumulators) {
        Node term = unit->stage->contraction->terms.items[sink_at];
        PUSH(totals,
             is_float_sum(sink) ? with_term(sink.variable, term) : combine(sink.monoid, sink.variable, term));
    }
    int cost = cost_of(totals, HIGHEST_COST);
    return cost > 1 ? cost : 1;
}

const Type *factor_type(const Unit *unit) {
    const Contraction *contraction = unit->stage->contraction;
    Node term = contraction->terms.items[0];
    if (contraction->terms.count != 1 || !is_float_sum(accumulators_of(unit->stage).items[0]) ||
        !is_prim(term, PRIM_MUL))
        return NULL;
    for (Side side = LEFT; side < SIDES; side++)
        if (contraction->variables[side].count != 1 ||
            position_in(term->arguments, contraction->variables[side].items[0]) < 0)
            return NULL;
    const Type *left = narrowest_type(contraction->operands[LEFT].items[0]);
    return left && left == narrowest_type(contraction->operands[RIGHT].items[0]) ? left : term->type;
}

int copied_load(const Unit *unit, Nodes operands, bool as_half) {
    Node operand = as_half ? as_stored(operands.items[0]) : operands.items[0];
    if (operands.count != 1 || part_count(operand->type) || operand->type == &type_bool) return -1;
    EACH (load, unit->stage->loads)
        if (load.value == operand && !is_position(load)) return load_at;
    return -1;
}
