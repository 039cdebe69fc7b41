/* The CPU's loops for stages with gathered rows. Keys are read where they lie, since that happens only once
 * for each row:
 *
 *     for i in 0..n { keys.s2 = *(at[0] + i * steps[0]); offsets[i] = locate(&env, math, keys) }
 *
 * A stage with a range reads its rows where they lie too, and folds each into a row of totals. */
#include "lower/cpu_loop.h"

static Node take_addresses(CpuBuilder *cpu, const char *name) {
    return take(cpu, pointer_to(pointer_to(&type_void, 0), TO_CONST), name);
}

static Node pointer_at(Node address, AccessRole role, Access access) {
    return cast_to(pointer_to(access_type(role, access), TO_CONST), address);
}

/* Without steps, it is that of the first set. */
static Node read_key(Access key, int number, Node at, Node steps, Node i) {
    Node first = element_place(at, index_constant(number));
    Node distance =
        steps ? native(PRIM_MUL, i, element_place(steps, index_constant(number))) : index_constant(0);
    return is_position(key) ? native(PRIM_ADD, cast_to(&type_i64, first), distance)
                            : pointee(pointer_at(advance_bytes(first, distance), ROW_KEYS, key));
}

static Node read_keys(CpuBuilder *cpu, Node at, Node steps, Node i) {
    Node keys = add_zeroed(&cpu->code, mutable_variable(cpu->unit->values[ROW_KEYS], "keys"));
    EACH (key, cpu->unit->stage->row_keys)
        add_assignment(&cpu->code, part_place(keys, key_at), read_key(key, key_at, at, steps, i));
    return keys;
}

void add_locate_entry(CpuBuilder *cpu) {
    const Stage *stage = cpu->unit->stage;
    begin_entry(cpu, "locate");
    Node at = take_addresses(cpu, "at"), steps = take(cpu, pointer_to(&type_i64, TO_CONST), "steps");
    Node n = take_integer(cpu, "n"), offsets = take_memory(cpu, "offsets", 0);
    open_environment(cpu, NULL);
    Node i = begin_elements(cpu, n, LOOP_SCALAR);
    Nodes given = NODES(read_keys(cpu, at, stage->range ? NULL : steps, i));
    if (stage->range)
        PUSH(given, read_key((Access){.kind = ACCESS_INDEX}, stage->row_keys.count, at, steps, i));
    Node rows = call_unit(cpu, "rows", cpu->unit->locate, given);
    add_assignment(&cpu->code, element_place(cast_to(pointer_to(rows->type, 0), offsets), i), rows);
    end_block(&cpu->code);
    end_entry(cpu);
}

static void add_range_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "shared_range");
    Node at = take_addresses(cpu, "at"), spans = take_spans(cpu, 0);
    open_environment(cpu, NULL);
    Node span = call_unit(cpu, "span", cpu->unit->range, NODES(read_keys(cpu, at, NULL, NULL)));
    for (int side = 0; side < 2; side++)
        add_assignment(&cpu->code, part_place(pointee(spans), side), part_place(span, side));
    end_entry(cpu);
}

static void add_fold_entry_for_rows(CpuBuilder *cpu) {
    const Unit *unit = cpu->unit;
    const Stage *stage = unit->stage;
    Builder *code = &cpu->code;
    begin_entry(cpu, "fold_gathered");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), spans = take_spans(cpu, TO_CONST), rows = take_addresses(cpu, "rows");
    Node totals = take_memory(cpu, "totals", 0);
    begin_loop(cpu, "fold_gathered");
    pass_on(cpu, n);
    pass_on(cpu, spans);
    pass_on(cpu, rows);
    pass_accesses(cpu, LOADS);
    Nodes fields = pass_fields(cpu, totals, n, NULL);
    open_environment(cpu, NULL);

    Node k = begin_span_loop(cpu, spans, index_constant(0));
    Nodes sources = {0}; /* for each load, its block or its only value */
    int row = 0;
    EACH (load, stage->loads) {
        PUSH(sources, access_pointer(cpu, load_at));
        if (!load.row) continue;
        Node source = pointer_at(element_place(rows, index_constant(row++)), LOADS, load);
        if (!follows_axis(load, stage->row_axis)) {
            source = pointee(source);
            cpu->path->of_rows |= (AccessMask)1 << load_at;
        }
        LAST(sources) = add_declaration(code, local_variable(source->type, format("row%d", load_at)), source);
    }
    Node i = begin_elements(cpu, n, cpu->path->isa == ISA_BASELINE ? LOOP_SCALAR : LOOP_VECTOR);
    Node in = add_zeroed(code, mutable_variable(unit->values[LOADS], "in"));
    EACH (source, sources)
        move(cpu, part_place(in, source_at),
             source->type->kind == TYPE_POINTER ? element_place(source, i) : source);
    Node term = field_place(call_unit(cpu, "out", unit->body, NODES(in, k)), "value");
    Node total = get_state(cpu, "total", fields, i);
    put_state(cpu, fields, i, call_unit(cpu, "next", unit->combine, NODES(total, term)));
    end_block(code);
    add_update(code, rows, PRIM_ADD, index_constant(row));
    end_block(code);
    end_loop(cpu);
    end_entry(cpu);
}

void add_row_segments_entries(CpuBuilder *cpu) {
    add_range_entry(cpu);
    add_fold_entry_for_rows(cpu);
}
