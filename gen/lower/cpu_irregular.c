/* The CPU's loops for filters, and for ranges that depend on the data. A filter's loop gives every element's
 * item and whether it is kept, without a branch, and the library compacts them. */
#include "lower/cpu_loop.h"

const Type *integer_record(const char *c_name, const char *first, const char *second) {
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
    items = pass(cpu, items, pointer_to(item_type(find_sink(unit->stage, SINK_APPEND)), UNALIASED), "items");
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
