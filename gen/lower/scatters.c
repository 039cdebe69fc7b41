/* The functions of a scatter: how an item changes what is in its place, and for a scatter of rows, the body
 * in two halves. A skeleton calls the first once a row, and the second along the rows that are kept.
 * `y[at[i], j] max= 2 * x[i, j]` has
 *
 *     merge(old, item) -> item       max(old, item)
 *     neutral() -> item              -inf
 *     place(in) -> update            out.keep = in.s1 < n; out.at[0] = in.s1; out.base = in.s0
 *     item(in) -> item               2 * in.s2 */
#include "lower/lowerer.h"

static void write_indices(Lowerer *lowerer, const Sink *scatter, Node update, Node tuple) {
    lower_into(lowerer, field_place(update, "base"), scatter->base);
    lower_into(lowerer, field_place(update, "byte"), part(tuple, SCATTER_BYTE));
    for (int axis = 0; axis < scatter->at.count; axis++)
        lower_into(lowerer, part_place(field_place(update, "at"), axis), part(tuple, SCATTER_AT + axis));
}

void write_update(Lowerer *lowerer, const Sink *scatter, Node update) {
    lower_into(lowerer, field_place(update, "keep"), scatter->keep);
    Node tuple = value_in(lowerer, lower(lowerer, scatter->value));
    lower_into(lowerer, field_place(update, "item"), part(tuple, SCATTER_VALUE));
    write_indices(lowerer, scatter, update, tuple);
}

static Lowerer begin_own(Unit *unit, const char *name, int number, const Type *result) {
    return begin_lowering(unit, format("%s%d", name, number), result, unit->stage->span);
}

static const LoopFunction *returning(Lowerer *lowerer, Node value) {
    add_return(&lowerer->code, lower(lowerer, value));
    return finish_lowering(lowerer);
}

static void lower_halves(Unit *unit, int number) {
    Scatter *scatter = unit->scatters.items[number];
    const Sink *sink = scatter->sink;
    Lowerer lowerer = begin_own(unit, "place", number, scatter->record);
    take_loads(&lowerer, LOADS);
    Node update = add_zeroed(&lowerer.code, mutable_variable(scatter->record, "out"));
    lower_into(&lowerer, field_place(update, "keep"), sink->keep);
    write_indices(&lowerer, sink, update, sink->value);
    add_return(&lowerer.code, update);
    scatter->place = finish_lowering(&lowerer);

    lowerer = begin_own(unit, "item", number, scatter->item);
    take_loads(&lowerer, LOADS);
    lowerer.facts = assume(lowerer.facts, sink->keep, true);
    scatter->item_of = returning(&lowerer, part(kept_value(sink), SCATTER_VALUE));
}

void lower_scatter(Unit *unit, int number) {
    Scatter *scatter = unit->scatters.items[number];
    const Update *update = scatter->update;
    const Type *type = scatter->item;
    if (unit->stage->column) lower_halves(unit, number);
    if (!merges_directly(update)) return;
    Lowerer lowerer = begin_own(unit, "merge", number, type);
    Node old = value_in(&lowerer, add_parameter(&lowerer.code, mutable_variable(type, "old")));
    Node item = value_in(&lowerer, add_parameter(&lowerer.code, mutable_variable(type, "item")));
    scatter->merge = returning(
        &lowerer, update->combines ? combine(builtin_monoid(update->monoid, type), old, item) : item);
    if (!update->combines || has_scatter_accumulators(update) || update->place != update->whole) return;
    lowerer = begin_own(unit, "neutral", number, type);
    scatter->neutral = returning(&lowerer, builtin_identity(update->monoid, type));
}
