/* The CPU's loops for scatters. One gives each item and its byte offset. Applying those is another loop, so
 * that the first vectorises, and so that the library can decide which thread may touch what.
 *
 * A scatter of rows has two more: one gives the offsets of rows, and the other runs along one row. */
#include "lower/cpu_loop.h"

#include <kgen/kernel/op.h>

static Node nowhere(void) { return global_variable(&type_i64, "KG_CPU_NOWHERE"); }

/* The variables of a loop that finds where one scatter's items go. */
typedef struct Placement {
    const Scatter *scatter;
    Node layout; /* a kg_cpu_target */
    Node places; /* a kg_accumulator_def, if the items go to accumulators */
    Node offsets, items;
} Placement;
typedef LIST(Placement) Placements;

static Node take_targets(CpuBuilder *cpu, const char *name) {
    Type *target = new_record_type("kg_cpu_target");
    add_field(target, "size", &type_i64);
    add_field(target, "strides", fixed_type(&type_i64, KG_MAX_DIMS));
    add_field(target, "first", &type_i64);
    add_field(target, "pitch", &type_i64);
    return take(cpu, pointer_to(target, TO_CONST), name);
}

static Placement begin_placement(CpuBuilder *cpu, int number, Node target, Node offsets) {
    Placement placement = {cpu->unit->scatters.items[number], .offsets = offsets};
    placement.layout =
        add_declaration(&cpu->code, local_variable(target->type, format("layout%d", number)), target);
    if (has_scatter_accumulators(placement.scatter->update)) {
        const Type *type = integer_record("kg_accumulator_def", "first", "pitch");
        placement.places =
            add_declaration(&cpu->code, local_variable(type, format("places%d", number)),
                            global_variable(type, format("%s_accumulator%d", cpu->unit->name, number)));
    }
    return placement;
}

/* A dropped item may have any indices, so offsets are computed as unsigned numbers, which wrap. */
static Node scaled(Node index, Node stride) {
    return native(PRIM_MUL, cast_to(&type_u64, index), cast_to(&type_u64, stride));
}

static Node offset_within_element(Placement placement, Node byte) {
    if (!placement.places) return cast_to(&type_u64, byte);
    Node from_first = cast_to(&type_u64, native(PRIM_SUB, byte, field_place(placement.places, "first")));
    Node number = native(PRIM_QUOT, from_first, cast_to(&type_u64, field_place(placement.places, "pitch")));
    return native(PRIM_ADD, cast_to(&type_u64, field_place(placement.layout, "first")),
                  native(PRIM_MUL, number, cast_to(&type_u64, field_place(placement.layout, "pitch"))));
}

static void write_offset(CpuBuilder *cpu, Placement placement, Node update, Node slot) {
    Node offset = native(PRIM_ADD, scaled(field_place(update, "base"), field_place(placement.layout, "size")),
                         offset_within_element(placement, field_place(update, "byte")));
    for (int axis = 0; axis < placement.scatter->sink->at.count; axis++)
        offset = native(PRIM_ADD, offset,
                        scaled(part_place(field_place(update, "at"), axis),
                               part_place(field_place(placement.layout, "strides"), axis)));
    add_assignment(&cpu->code, element_place(placement.offsets, slot),
                   unguarded_select(field_place(update, "keep"), cast_to(&type_i64, offset), nowhere()));
}

static void place_items(CpuBuilder *cpu, Placements placements, Node out, Node slot) {
    EACH (placement, placements) {
        Node update = scatter_member(out, placement_at);
        write_offset(cpu, placement, update, slot);
        move(cpu, element_place(placement.items, slot), field_place(update, "item"));
    }
}

static void place_items_of_spans(CpuBuilder *cpu, Placements placements, Node n, Node spans) {
    Builder *code = &cpu->code;
    Node made = add_declaration(code, mutable_variable(&type_i64, "made"), index_constant(0));
    Node i = begin_elements(cpu, n, LOOP_SERIAL), in = load_element(cpu, LOADS, i),
         k = begin_span_loop(cpu, spans, i);
    place_items(cpu, placements, call_unit(cpu, "out", cpu->unit->body, NODES(in, k)), made);
    add_update(code, made, PRIM_ADD, index_constant(1));
    end_block(code);
    end_block(code);
}

static Node take_batches(CpuBuilder *cpu) {
    Type *batch = new_record_type("kg_cpu_batch");
    add_field(batch, "offsets", pointer_to(&type_i64, 0));
    add_field(batch, "items", pointer_to(&type_void, 0));
    return take(cpu, pointer_to(batch, TO_CONST), "batches");
}

static void add_emit_entry(CpuBuilder *cpu) {
    const Unit *unit = cpu->unit;
    begin_entry(cpu, "emit");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), spans = take_spans(cpu, TO_CONST),
         targets = take_targets(cpu, "targets");
    Node batches = take_batches(cpu), states = take_memory(cpu, "lanes", 0),
         length = take_integer(cpu, "length");
    begin_loop(cpu, "emit");
    pass_on(cpu, n);
    pass_on(cpu, spans);
    pass_on(cpu, targets);
    Placements placements = {0};
    EACH (scatter, unit->scatters) {
        Node number = index_constant(scatter_at), batch = element_place(batches, number);
        Node offsets = pass(cpu, field_place(batch, "offsets"), pointer_to(&type_i64, UNALIASED),
                            format("offsets%d", scatter_at));
        PUSH(placements, begin_placement(cpu, scatter_at, element_place(targets, number), offsets));
        LAST(placements).items = pass(cpu, field_place(batch, "items"), pointer_to(scatter->item, UNALIASED),
                                      format("items%d", scatter_at));
    }
    pass_accesses(cpu, LOADS);
    Nodes lanes = unit->states.count ? pass_fields(cpu, states, length, NULL) : (Nodes){0};
    open_environment(cpu, NULL);
    if (unit->range) {
        place_items_of_spans(cpu, placements, n, spans);
    } else {
        Element element = begin_bodies(cpu, n);
        place_items(cpu, placements, element.out, element.i);
        if (lanes.count) combine_into(cpu, lanes, element.i, field_place(element.out, "value"));
        end_bodies(cpu, element);
    }
    end_loop(cpu);
    end_entry(cpu);
}

/* ---- The entries that serve one scatter at a time. */

/* Opens the block for the scatter of that number. */
static void begin_case(CpuBuilder *cpu, Node which, int number) {
    begin_if(&cpu->code, operation(PRIM_EQUAL, NODES(which, index_constant(number))));
}

static void apply_items(CpuBuilder *cpu, const Scatter *scatter, Node target, Node offsets, Node items,
                        Node picks, Node n) {
    Builder *code = &cpu->code;
    Node i = begin_elements(cpu, n, LOOP_SCALAR),
         pick = add_declaration(code, mutable_variable(&type_i64, "pick"), i);
    begin_if(code, cast_to(&type_bool, picks));
    add_assignment(code, pick, cast_to(&type_i64, element_place(picks, i)));
    end_block(code);
    Node offset = element_place(offsets, pick), place = element_place(target, offset);
    begin_if(code, operation(PRIM_EQUAL, NODES(offset, nowhere())));
    add_instruction(code, (Instruction){.kind = INSTR_CONTINUE});
    end_block(code);
    Node value = add_declaration(code, mutable_variable(memory_type(scatter->item), "value"), NULL);
    Node item = element_place(cast_to(pointer_to(scatter->item, TO_CONST), items), pick);
    add_byte_copy(code, value, place);
    add_assignment(code, value, call_unit(cpu, "merged", scatter->merge, NODES(value, item)));
    add_byte_copy(code, place, value);
    end_block(code);
}

static void add_apply_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "apply");
    Node which = take_integer(cpu, "scatter"), target = take(cpu, pointer_to(&type_char, 0), "target");
    Node offsets = take(cpu, pointer_to(&type_i64, TO_CONST), "offsets"),
         items = take_memory(cpu, "items", TO_CONST);
    Node picks = take(cpu, pointer_to(&type_u16, TO_CONST), "picks"), n = take_integer(cpu, "n");
    open_environment(cpu, NULL);
    EACH (scatter, cpu->unit->scatters) {
        if (!scatter->merge) continue;
        begin_case(cpu, which, scatter_at);
        apply_items(cpu, scatter, target, offsets, items, picks, n);
        end_block(&cpu->code);
    }
    end_entry(cpu);
}

static void add_neutral_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "neutral");
    Node which = take_integer(cpu, "scatter"), items = take_memory(cpu, "items", 0),
         n = take_integer(cpu, "n");
    open_environment(cpu, NULL);
    EACH (scatter, cpu->unit->scatters) {
        if (!scatter->neutral) continue;
        begin_case(cpu, which, scatter_at);
        Node i = begin_elements(cpu, n, element_tag(cpu));
        add_assignment(&cpu->code, element_place(cast_to(pointer_to(scatter->item, 0), items), i),
                       call_unit(cpu, "neutral", scatter->neutral, (Nodes){0}));
        end_block(&cpu->code);
        end_block(&cpu->code);
    }
    end_entry(cpu);
}

static void add_place_entry(CpuBuilder *cpu) {
    const Stage *stage = cpu->unit->stage;
    begin_entry(cpu, "place");
    Node which = take_integer(cpu, "scatter");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), target = take_targets(cpu, "target");
    Node offsets = take(cpu, pointer_to(&type_i64, 0), "offsets");
    pass_accesses(cpu, LOADS);
    open_environment(cpu, NULL);
    EACH (scatter, cpu->unit->scatters) {
        begin_case(cpu, which, scatter_at);
        Placement placement = begin_placement(cpu, scatter_at, pointee(target), offsets);
        Node i = begin_elements(cpu, n, LOOP_SCALAR);
        Node in = add_zeroed(&cpu->code, mutable_variable(cpu->unit->values[LOADS], "in"));
        EACH (load, stage->loads)
            if (load.kind == ACCESS_OFFSET || !follows_column(stage, load))
                move(cpu, part_place(in, load_at), element_place(access_pointer(cpu, load_at), i));
        write_offset(cpu, placement, call_unit(cpu, "update", scatter->place, NODES(in)), i);
        end_block(&cpu->code);
        end_block(&cpu->code);
    }
    end_entry(cpu);
}

/* The C compiler sees what is constant along the row, and so checks its indices once. */
static void run_along_row(CpuBuilder *cpu, const Scatter *scatter, Node n, Node to) {
    const Stage *stage = cpu->unit->stage;
    Builder *code = &cpu->code;
    Node row = add_zeroed(code, mutable_variable(cpu->unit->values[LOADS], "row"));
    EACH (load, stage->loads) {
        if (follows_column(stage, load) && !is_position(load)) continue;
        cpu->path->of_rows |= (AccessMask)1 << load_at;
        move(cpu, part_place(row, load_at), pointee(access_pointer(cpu, load_at)));
    }
    Node i = begin_elements(cpu, n, cpu->path->isa == ISA_BASELINE ? LOOP_SCALAR : LOOP_VECTOR);
    Node in = add_declaration(code, mutable_variable(row->type, "in"), row);
    EACH (load, stage->loads) {
        if (!follows_column(stage, load)) continue;
        if (is_position(load))
            add_update(code, part_place(in, load_at), PRIM_ADD, i);
        else
            move(cpu, part_place(in, load_at), element_place(access_pointer(cpu, load_at), i));
    }
    Node item = call_unit(cpu, "item", scatter->item_of, NODES(in)), place = element_place(to, i);
    if (scatter->update->combines && !has_scatter_accumulators(scatter->update))
        item = call_unit(cpu, "merged", scatter->merge, NODES(place, item));
    move(cpu, place, item);
    end_block(code);
}

static void add_row_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "row");
    Node which = take_integer(cpu, "scatter");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), to = take_memory(cpu, "to", 0);
    EACH (scatter, cpu->unit->scatters) {
        begin_case(cpu, which, scatter_at);
        begin_loop(cpu, format("row%d", scatter_at));
        pass_on(cpu, n);
        Node elements = pass(cpu, to, pointer_to(memory_type(scatter->item), UNALIASED), "to");
        pass_accesses(cpu, LOADS);
        open_environment(cpu, NULL);
        run_along_row(cpu, scatter, n, elements);
        end_loop(cpu);
        end_block(&cpu->code);
    }
    end_entry(cpu);
}

void add_scatter_entries(CpuBuilder *cpu) {
    bool merges = false, copies = false;
    EACH (scatter, cpu->unit->scatters) {
        merges |= scatter->merge != NULL;
        copies |= scatter->neutral != NULL;
    }
    add_emit_entry(cpu);
    if (merges) add_apply_entry(cpu);
    if (copies) add_neutral_entry(cpu);
    if (!cpu->unit->stage->column) return;
    add_place_entry(cpu);
    add_row_entry(cpu);
}
