/* The CPU's loops for stages whose writes or ranges depend on the data.
 *
 * A filter's loop gives every element's item and whether it is kept, without a branch, and the library
 * compacts them. A scatter's gives each item and its byte offset. Applying those is another loop, so that the
 * first vectorises, and so that the library can decide which thread may touch what. */
#include "lower/cpu_loop.h"

#include <kgen/kernel/op.h>

static const Type *integer_record(const char *c_name, const char *first, const char *second) {
    Type *record = new_record_type(c_name);
    add_field(record, first, &type_i64);
    add_field(record, second, &type_i64);
    return record;
}

Node take_spans(CpuBuilder *cpu, int qualifiers) {
    return take(cpu, pointer_to(integer_record("kg_cpu_span", "begin", "end"), qualifiers), "spans");
}

Node begin_span_loop(CpuBuilder *cpu, Node spans, Node i) {
    Node span = element_place(spans, i);
    Node end = add_declaration(&cpu->code, local_variable(&type_i64, "end"), field_place(span, "end"));
    Node k = local_variable(&type_i64, "k");
    begin_for(&cpu->code, k, field_place(span, "begin"), end, LOOP_SCALAR);
    return k;
}

void add_ranges_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "ranges");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), spans = take_spans(cpu, 0);
    open_environment(cpu, NULL);
    pass_accesses(cpu, LOADS);
    Node i = begin_elements(cpu, n, LOOP_SCALAR);
    Node span = call_unit(cpu, "span", cpu->unit->range, NODES(load_element(cpu, LOADS, i)));
    for (int side = 0; side < 2; side++) {
        Node place = part_place(element_place(spans, i), side);
        add_assignment(&cpu->code, place, part_place(span, side));
    }
    end_block(&cpu->code);
    end_entry(cpu);
}

static Node pass_items(CpuBuilder *cpu, Node items) {
    return pass(cpu, items, pointer_to(item_type(cpu->unit->stage), UNALIASED), "items");
}

void add_select_entry(CpuBuilder *cpu) {
    const Unit *unit = cpu->unit;
    Builder *code = &cpu->code;
    begin_entry(cpu, "select");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), keep = take(cpu, pointer_to(&type_u8, 0), "keep");
    Node items = take_memory(cpu, "items", 0), total = take_memory(cpu, "total", 0);
    begin_loop(cpu, "select");
    pass_on(cpu, n);
    keep = pass(cpu, keep, pointer_to(&type_u8, UNALIASED), "keep");
    items = pass_items(cpu, items);
    pass_on(cpu, total);
    pass_accesses(cpu, LOADS);
    open_environment(cpu, NULL);
    const Type *type = unit->states.count ? unit->states.items[0] : NULL;
    Node state = type ? add_declaration(code, mutable_variable(type, "state"), value_at(total, type)) : NULL;
    Element element = begin_bodies(cpu, n);
    Node i = element.i, out = element.out;
    add_assignment(code, element_place(keep, i), field_place(out, "keep"));
    move(cpu, element_place(items, i), field_place(out, "item"));
    if (state)
        add_assignment(code, state,
                       call_unit(cpu, "next", unit->combine, NODES(state, field_place(out, "value"))));
    end_bodies(cpu, element);
    if (state) add_assignment(code, value_at(total, type), state);
    end_loop(cpu);
    end_entry(cpu);
}

static Node nowhere(void) { return global_variable(&type_i64, "KG_CPU_NOWHERE"); }

/* The variables of the loop that finds where a scatter's items go. */
typedef struct Placement {
    Node layout; /* a kg_cpu_target */
    Node places; /* a kg_accumulator_def, if the items go to accumulators */
    Node offsets, items;
} Placement;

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

static void place_item(CpuBuilder *cpu, Placement placement, Node out, Node slot) {
    Builder *code = &cpu->code;
    Node base = scaled(field_place(out, "base"), field_place(placement.layout, "size"));
    Node offset =
        add_declaration(code, mutable_variable(&type_u64, "offset"),
                        native(PRIM_ADD, base, offset_within_element(placement, field_place(out, "byte"))));
    for (int axis = 0; axis < target_of(cpu->unit->stage)->lengths.count; axis++)
        add_update(code, offset, PRIM_ADD,
                   scaled(part_place(field_place(out, "at"), axis),
                          part_place(field_place(placement.layout, "strides"), axis)));
    add_assignment(code, element_place(placement.offsets, slot),
                   unguarded_select(field_place(out, "keep"), cast_to(&type_i64, offset), nowhere()));
    move(cpu, element_place(placement.items, slot), field_place(out, "item"));
}

static void place_items_of_spans(CpuBuilder *cpu, Placement placement, Node n, Node spans) {
    Builder *code = &cpu->code;
    Node made = add_declaration(code, mutable_variable(&type_i64, "made"), index_constant(0));
    Node i = begin_elements(cpu, n, LOOP_SERIAL), in = load_element(cpu, LOADS, i),
         k = begin_span_loop(cpu, spans, i);
    place_item(cpu, placement, call_unit(cpu, "out", cpu->unit->body, NODES(in, k)), made);
    add_update(code, made, PRIM_ADD, index_constant(1));
    end_block(code);
    end_block(code);
}

static const Type *target_type(void) {
    Type *target = new_record_type("kg_cpu_target");
    add_field(target, "size", &type_i64);
    add_field(target, "strides", fixed_type(&type_i64, KG_MAX_DIMS));
    add_field(target, "first", &type_i64);
    add_field(target, "pitch", &type_i64);
    return target;
}

static void add_emit_entry(CpuBuilder *cpu) {
    const Unit *unit = cpu->unit;
    Builder *code = &cpu->code;
    begin_entry(cpu, "emit");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), spans = take_spans(cpu, TO_CONST);
    Node target = take(cpu, pointer_to(target_type(), TO_CONST), "target");
    Node offsets = take(cpu, pointer_to(&type_i64, 0), "offsets"), items = take_memory(cpu, "items", 0);
    begin_loop(cpu, "emit");
    pass_on(cpu, n);
    pass_on(cpu, spans);
    pass_on(cpu, target);
    Placement placement = {.offsets = pass(cpu, offsets, pointer_to(&type_i64, UNALIASED), "offsets")};
    placement.items = pass_items(cpu, items);
    pass_accesses(cpu, LOADS);
    open_environment(cpu, NULL);
    placement.layout =
        add_declaration(code, local_variable(target->type->element, "layout"), pointee(target));
    if (has_scatter_accumulators(scatter_update(unit->stage))) {
        const Type *type = integer_record("kg_accumulator_def", "first", "pitch");
        placement.places = add_declaration(code, local_variable(type, "places"),
                                           global_variable(type, format("%s_accumulator", unit->name)));
    }
    if (unit->range) {
        place_items_of_spans(cpu, placement, n, spans);
    } else {
        Element element = begin_bodies(cpu, n);
        place_item(cpu, placement, element.out, element.i);
        end_bodies(cpu, element);
    }
    end_loop(cpu);
    end_entry(cpu);
}

static void add_apply_entry(CpuBuilder *cpu, const Type *type) {
    Builder *code = &cpu->code;
    begin_entry(cpu, "apply");
    Node target = take(cpu, pointer_to(&type_char, 0), "target");
    Node offsets = take(cpu, pointer_to(&type_i64, TO_CONST), "offsets");
    Node items = cast_to(pointer_to(type, TO_CONST), take_memory(cpu, "items", TO_CONST));
    Node picks = take(cpu, pointer_to(&type_u16, TO_CONST), "picks"), n = take_integer(cpu, "n");
    open_environment(cpu, NULL);
    Node i = begin_elements(cpu, n, LOOP_SCALAR),
         pick = add_declaration(code, mutable_variable(&type_i64, "pick"), i);
    begin_if(code, cast_to(&type_bool, picks));
    add_assignment(code, pick, cast_to(&type_i64, element_place(picks, i)));
    end_block(code);
    Node offset = element_place(offsets, pick), place = element_place(target, offset);
    begin_if(code, operation(PRIM_EQUAL, NODES(offset, nowhere())));
    add_instruction(code, (Instruction){.kind = INSTR_CONTINUE});
    end_block(code);
    Node value = add_declaration(code, mutable_variable(memory_type(type), "value"), NULL);
    add_byte_copy(code, value, place);
    add_assignment(code, value,
                   call_unit(cpu, "merged", cpu->unit->merge, NODES(value, element_place(items, pick))));
    add_byte_copy(code, place, value);
    end_block(code);
    end_entry(cpu);
}

static void add_neutral_entry(CpuBuilder *cpu, const Type *type) {
    begin_entry(cpu, "neutral");
    Node items = cast_to(pointer_to(type, 0), take_memory(cpu, "items", 0)), n = take_integer(cpu, "n");
    open_environment(cpu, NULL);
    Node item = element_place(items, begin_elements(cpu, n, element_tag(cpu)));
    add_assignment(&cpu->code, item, call_unit(cpu, "neutral", cpu->unit->neutral, (Nodes){0}));
    end_block(&cpu->code);
    end_entry(cpu);
}

void add_scatter_entries(CpuBuilder *cpu) {
    add_emit_entry(cpu);
    if (cpu->unit->merge) add_apply_entry(cpu, item_type(cpu->unit->stage));
    if (cpu->unit->neutral) add_neutral_entry(cpu, item_type(cpu->unit->stage));
}
