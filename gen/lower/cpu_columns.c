/* The CPU's loop for a reduction whose vectors run across its outputs, as over windows or down the columns of
 * a weighted sum. It keeps the totals of a few vectors of outputs in registers, and reads what they share
 * once:
 *
 *     for each block of columns
 *         near = lanes
 *         for each row { for i in 0..width vector { near[i] += u[i] * taps[0] }; u += pitch; taps += pitch }
 *         lanes = near
 */
#include "lower/cpu_loop.h"

enum { BLOCK_BYTES = 256, LARGEST_STATE = 8, HIGHEST_COST = 24 };

static bool follows_columns(const Stage *stage, Access load) {
    return followed_axes(stage, load) >> stage->outer.count & 1;
}

static bool is_window(const Stage *stage, Access load) {
    EACH (index, load.at)
        EACH (axis, stage->inner)
            if (mentions(index, axis) && mentions(index, LAST(stage->outer))) return true;
    return false;
}

/* Other reductions down columns wait for memory, and others still run along their rows. */
static bool reuses_values(const Unit *unit) {
    const Stage *stage = unit->stage;
    if (!stage->outer.count || stage->row_axis || stores_of(stage, false).count || has_effects(unit))
        return false;
    bool runs_across = false, reuses = false;
    EACH (load, stage->loads) {
        if (is_position(load) && follows_columns(stage, load)) return false;
        if (is_position(load) || !(followed_axes(stage, load) & ~outer_axes_mask(stage))) continue;
        runs_across |= load.at.count && mentions(LAST(load.at), LAST(stage->outer));
        reuses |= !follows_columns(stage, load) || is_window(stage, load);
    }
    return runs_across && reuses;
}

/* Folds a block of columns, from `start` on, into their lanes. */
static void fold_block(CpuBuilder *cpu, Nodes lanes, Node start, Node rows, Node pitches) {
    const Stage *stage = cpu->unit->stage;
    Builder *code = &cpu->code;
    Node width = index_constant(cpu->path->column_width);
    Nodes near = declare_states(cpu, "near", cpu->path->column_width), pointers = {0};
    EACH (field, near) add_byte_copy(code, field, element_place(lanes.items[field_at], start));
    EACH (load, stage->loads) {
        Node first = access_pointer(cpu, load_at);
        const Type *type = pointer_to(first->type->element, TO_CONST);
        if (!follows_columns(stage, load)) cpu->path->of_rows |= (AccessMask)1 << load_at;
        PUSH(pointers,
             add_declaration(code, mutable_variable(type, format("at%d", load_at)),
                             follows_columns(stage, load) ? native(PRIM_ADD, first, start) : first));
    }
    begin_for(code, local_variable(&type_i64, "row"), index_constant(0), rows, LOOP_SERIAL);
    Node i = begin_elements(cpu, width, LOOP_UNROLLED);
    Node in = add_zeroed(code, mutable_variable(cpu->unit->values[LOADS], "in"));
    EACH (load, stage->loads)
        move(cpu, part_place(in, load_at),
             element_place(pointers.items[load_at], follows_columns(stage, load) ? i : index_constant(0)));
    combine_into(cpu, near, i, field_place(call_unit(cpu, "out", cpu->unit->body, NODES(in)), "value"));
    end_block(code);
    EACH (pointer, pointers)
        add_assignment(code, pointer,
                       advance_bytes(pointer, element_place(pitches, index_constant(pointer_at))));
    end_block(code);
    EACH (field, near) add_byte_copy(code, element_place(lanes.items[field_at], start), field);
}

void add_fold_columns_entry(CpuBuilder *cpu) {
    int64_t size = state_type(cpu)->size;
    if (size > LARGEST_STATE || stage_cost(cpu->unit->stage) > HIGHEST_COST || !reuses_values(cpu->unit))
        return;
    cpu->path->column_width = BLOCK_BYTES / (size > 4 ? LARGEST_STATE : 4);
    Builder *code = &cpu->code;
    Node width = index_constant(cpu->path->column_width);
    begin_entry(cpu, "fold_columns");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), rows = take_integer(cpu, "rows");
    Node pitches = take(cpu, pointer_to(&type_i64, TO_CONST), "pitches"),
         states = take_memory(cpu, "lanes", 0);
    Node length = take_integer(cpu, "length");
    begin_loop(cpu, "fold_columns");
    pass_on(cpu, n);
    pass_on(cpu, rows);
    pass_on(cpu, pitches);
    pass_accesses(cpu, LOADS);
    Nodes lanes = pass_fields(cpu, states, length, NULL);
    open_environment(cpu, NULL);
    Node start = add_declaration(code, mutable_variable(&type_i64, "start"), index_constant(0));
    begin_while(code, operation(PRIM_LESS, NODES(start, n)), LOOP_SERIAL);
    fold_block(cpu, lanes, start, rows, pitches);
    add_update(code, start, PRIM_ADD, width);
    end_block(code);
    end_loop(cpu);
    end_entry(cpu);
}
