/* The CPU's loops for a contraction: one for each side's operands, and the micro-kernel.
 *
 * The micro-kernel keeps the totals of a few rows and a few vectors of columns in registers, as in BLAS:
 *
 *     for k in 0..depth
 *         for j in 0..columns vector { row0[j] = accumulate(row0[j], left[0], right[j]); row1[j] = ... }
 *         left += 1; right += columns
 *
 * A left panel is row-major, as most left matrices are, so that packing it needs no transposition. */
#include "ir/rewrite.h"
#include "lower/cpu_loop.h"

enum {
    MOST_ROWS = 12,
    ROW_BYTES = 1600, /* of a left panel, which stays in the L1 cache. A power of 2 would crowd a few sets */
    MOST_OPERATIONS = 96 /* for one vector of columns. A costlier term needs no more rows to hide its loads */
};

int panel_pitch(const Unit *unit) {
    int64_t size = (int64_t)sizeof(float);
    for (Side side = LEFT; side < SIDES; side++)
        if (size < unit->operands[side]->size) size = unit->operands[side]->size;
    return (int)(ROW_BYTES / size / 8 * 8);
}

/* Totals take three quarters of the vector registers. */
static void choose_micro_tile(const CpuBuilder *cpu) {
    int64_t vector = cpu->path->isa == ISA_WIDE ? 64 : 32,
            budget = vector * (cpu->path->isa == ISA_WIDE ? 24 : 12);
    const Type *state = state_type(cpu);
    int64_t narrowest = (int64_t)sizeof(double);
    EACH (field, state->fields)
        if (field.type->size < narrowest) narrowest = (int64_t)sizeof(float);
    int64_t columns = vector / narrowest * (state->fields.count == 1 ? 2 : 1);
    int64_t rows = budget / (columns * state->size);
    int64_t affordable = MOST_OPERATIONS / term_cost(cpu->unit);
    if (rows > affordable) rows = affordable;
    cpu->path->tile_rows = rows < 1 ? 1 : rows > MOST_ROWS ? MOST_ROWS : (int)rows;
    cpu->path->tile_columns = (int)columns;
}

static void add_operands_entry(CpuBuilder *cpu, Side side) {
    const Unit *unit = cpu->unit;
    const char *name = side == LEFT ? "left" : "right";
    begin_entry(cpu, name);
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), operands = take_memory(cpu, "operands", 0);
    Node length = take_integer(cpu, "length"), first = take_integer(cpu, "first");
    begin_loop(cpu, name);
    pass_on(cpu, n);
    pass_accesses(cpu, LOADS);
    Nodes fields = pass_fields_of(cpu, unit->operands[side], operands, length, first);
    open_environment(cpu, NULL);
    bool has_obstacle = make_tuple(unit->stage->contraction->operands[side])->traits & NEEDS_GUARD;
    Node i = begin_elements(cpu, n, has_obstacle ? LOOP_SCALAR : LOOP_VECTOR);
    Node in = add_zeroed(&cpu->code, mutable_variable(unit->values[LOADS], "in"));
    for (int load = 0; load < unit->stage->loads.count; load++)
        if (loads_of_side(unit->stage, side) >> load & 1)
            move(cpu, part_place(in, load), element_place(access_pointer(cpu, load), i));
    put_state(cpu, fields, i, call_unit(cpu, "out", unit->produce[side], NODES(in)));
    end_block(&cpu->code);
    end_loop(cpu);
    end_entry(cpu);
}

static void add_multiply_entry(CpuBuilder *cpu) {
    const int rows = cpu->path->tile_rows;
    const Unit *unit = cpu->unit;
    Builder *code = &cpu->code;
    Node widths[SIDES] = {index_constant(1), index_constant(cpu->path->tile_columns)};
    begin_entry(cpu, "multiply");
    Node panels[SIDES] = {take_memory(cpu, "left", TO_CONST), NULL};
    panels[RIGHT] = take_memory(cpu, "right", TO_CONST);
    Node depth = take_integer(cpu, "depth"), states = take_memory(cpu, "totals", 0);
    Node length = take_integer(cpu, "length"), first = take_integer(cpu, "first"),
         pitch = take_integer(cpu, "pitch");
    begin_loop(cpu, "multiply");
    pass_on(cpu, depth);
    pass_on(cpu, pitch);
    Nodes fields[SIDES], near[MOST_ROWS], totals = pass_fields(cpu, states, length, first);
    Node lengths[SIDES] = {index_constant((Wide)rows * panel_pitch(unit)),
                           native(PRIM_MUL, depth, widths[RIGHT])};
    for (Side side = LEFT; side < SIDES; side++)
        fields[side] = pass_fields_of(cpu, unit->operands[side], panels[side], lengths[side], NULL);
    open_environment(cpu, NULL);
    Node identity = call_unit(cpu, "identity", unit->identity, (Nodes){0});
    for (int row = 0; row < rows; row++)
        near[row] = declare_states(cpu, format("row%d", row), cpu->path->tile_columns);
    Node j = begin_elements(cpu, widths[RIGHT], LOOP_FEW_VECTORS);
    for (int row = 0; row < rows; row++) put_state(cpu, near[row], j, identity);
    end_block(code);

    begin_for(code, local_variable(&type_i64, "k"), index_constant(0), depth, LOOP_SERIAL);
    for (int row = 0; row < rows; row++) {
        Node left = get_flat(cpu, unit->operands[LEFT], format("left%d", row), fields[LEFT],
                             index_constant((Wide)row * panel_pitch(unit)));
        j = begin_elements(cpu, widths[RIGHT], LOOP_FEW_VECTORS);
        Node total = get_state(cpu, "total", near[row], j);
        Node right = get_flat(cpu, unit->operands[RIGHT], "right", fields[RIGHT], j);
        put_state(cpu, near[row], j, call_unit(cpu, "next", unit->accumulate, NODES(total, left, right)));
        end_block(code);
    }
    for (Side side = LEFT; side < SIDES; side++)
        EACH (field, fields[side]) add_update(code, field, PRIM_ADD, widths[side]);
    end_block(code);

    for (int row = 0; row < rows; row++) {
        j = begin_elements(cpu, widths[RIGHT], LOOP_FEW_VECTORS);
        combine_into(cpu, totals, j, get_state(cpu, "part", near[row], j));
        end_block(code);
        EACH (field, totals) add_update(code, field, PRIM_ADD, pitch);
    }
    end_loop(cpu);
    end_entry(cpu);
}

void add_contraction_entries(CpuBuilder *cpu) {
    choose_micro_tile(cpu);
    for (Side side = LEFT; side < SIDES; side++)
        if (copied_load(cpu->unit, cpu->unit->stage->contraction->operands[side], false) < 0)
            add_operands_entry(cpu, side);
    add_multiply_entry(cpu);
}
