/* The CPU's loops for a reduction along axes.
 *
 * Elements are folded into an array of independent states, the lanes. So one vector loop serves rows, columns
 * and whole arrays, and the order of the arithmetic is the one that the library chose. Rows of a few vectors
 * have a second loop, which keeps its lanes in registers and has no scalar remainder. */
#include "lower/cpu_loop.h"

static void advance_accesses(CpuBuilder *cpu, Node n) {
    for (int number = 0, count = body_accesses(cpu); number < count; number++)
        add_update(&cpu->code, access_pointer(cpu, number), PRIM_ADD, n);
}

/* A vector loop cannot branch to a slow path for a huge angle or quotient, so it assumes that there is none.
 */
static bool speculates(const CpuBuilder *cpu) {
    return cpu->path->vectorised && cpu->unit->has_fast_path && !gathers(cpu->unit) &&
           !cpu->path->parts.count;
}

static void run_bodies(CpuBuilder *cpu, Nodes terms, Chunk chunk, LoopTag tag) {
    Node i = begin_elements(cpu, chunk.length, tag);
    put_state(cpu, terms, i, field_place(run_body(cpu, native(PRIM_ADD, chunk.first, i)), "value"));
    end_block(&cpu->code);
}

/* The terms of a chunk are computed again if the assumption was wrong. */
static void speculate_into(CpuBuilder *cpu, Nodes terms, Chunk chunk) {
    Node math = cpu->math;
    Node outside = add_zeroed(&cpu->code, mutable_variable(&type_u32, "outside_fast_domain"));
    choose_math(cpu, "speculative", outside);
    run_bodies(cpu, terms, chunk, LOOP_VECTOR);
    cpu->math = math;
    begin_if(&cpu->code, cast_to(&type_bool, outside));
    run_bodies(cpu, terms, chunk, LOOP_SCALAR);
    end_block(&cpu->code);
}

/* Folds the next n elements into a lane each. */
static void fold_into_lanes(CpuBuilder *cpu, Nodes lanes, Node n) {
    if (!speculates(cpu)) {
        Element element = begin_bodies(cpu, n);
        combine_into(cpu, lanes, element.i, field_place(element.out, "value"));
        end_bodies(cpu, element);
        return;
    }
    Chunk chunk = begin_chunks(cpu, n);
    Nodes terms = declare_states(cpu, "terms", CHUNK);
    speculate_into(cpu, terms, chunk);
    Node i = begin_elements(cpu, chunk.length, LOOP_VECTOR);
    combine_into(cpu, lanes, native(PRIM_ADD, chunk.first, i), get_state(cpu, "term", terms, i));
    end_block(&cpu->code);
    end_chunks(cpu, chunk);
}

void add_terms_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "terms");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), states = take_memory(cpu, "states", 0);
    begin_loop(cpu, "terms");
    pass_on(cpu, n);
    pass_accesses(cpu, LOADS);
    Nodes fields = pass_fields(cpu, states, n, NULL);
    open_environment(cpu, NULL);
    if (speculates(cpu))
        speculate_into(cpu, fields, (Chunk){index_constant(0), n});
    else
        run_bodies(cpu, fields, (Chunk){index_constant(0), n}, LOOP_VECTOR);
    end_loop(cpu);
    end_entry(cpu);
}

/* A version of the loop for one constant width, in which the C compiler keeps the lanes in registers. */
static void fold_in_registers(CpuBuilder *cpu, Node lanes, Node left, Node width, int light_lanes) {
    Builder *code = &cpu->code;
    Node count = index_constant(light_lanes);
    begin_if(code, operation(PRIM_EQUAL, NODES(width, count)));
    begin_if(code, operation(PRIM_AT_MOST, NODES(index_constant((Wide)2 * light_lanes), left)));
    Node near =
        add_declaration(code, mutable_variable(fixed_type(lanes->type->element, light_lanes), "near"), NULL);
    add_byte_copy(code, near, pointee(lanes));
    begin_while(code, operation(PRIM_AT_MOST, NODES(count, left)), LOOP_SERIAL);
    Node i = begin_elements(cpu, count, LOOP_UNROLLED);
    combine_into(cpu, NODES(near), i, field_place(run_body(cpu, i), "value"));
    end_block(code);
    advance_accesses(cpu, count);
    add_update(code, left, PRIM_SUB, count);
    end_block(code);
    add_byte_copy(code, pointee(lanes), near);
    end_block(code);
    end_block(code);
}

static void add_fold_entry(CpuBuilder *cpu, int light_lanes) {
    Builder *code = &cpu->code;
    begin_entry(cpu, "fold");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), states = take_memory(cpu, "lanes", 0),
         length = take_integer(cpu, "length");
    Node first = take_integer(cpu, "first"), width = take_integer(cpu, "width");
    begin_loop(cpu, "fold");
    Node left = pass(cpu, n, &type_i64, "left");
    pass_on(cpu, width);
    pass_accesses(cpu, LOADS);
    Nodes lanes = pass_fields(cpu, states, length, first);
    open_environment(cpu, NULL);
    if (light_lanes) fold_in_registers(cpu, lanes.items[0], left, width, light_lanes);
    begin_while(code, operation(PRIM_LESS, NODES(index_constant(0), left)), LOOP_SERIAL);
    Node count = add_declaration(code, local_variable(&type_i64, "n"),
                                 unguarded_select(operation(PRIM_LESS, NODES(left, width)), left, width));
    fold_into_lanes(cpu, lanes, count);
    advance_accesses(cpu, count);
    add_update(code, left, PRIM_SUB, width);
    end_block(code);
    end_loop(cpu);
    end_entry(cpu);
}

/* Folds a row of at least `width` elements into that many local lanes. The row starts with a partial vector,
 * which is computed whole, and in which the identity then replaces the terms that the next vector has too.
 * That takes a loop of its own, or the C compiler would make the body's loads conditional. */
static Nodes fold_row(CpuBuilder *cpu, Node identity, Node n, int width) {
    Builder *code = &cpu->code;
    Nodes near = declare_states(cpu, "near", width);
    Node count = index_constant(width), one = index_constant(1);
    Node i = begin_elements(cpu, count, LOOP_VECTOR), term = field_place(run_body(cpu, i), "value");
    put_state(cpu, near, i, call_unit(cpu, "next", cpu->unit->combine, NODES(identity, term)));
    end_block(code);
    Node rest = operation(PRIM_AND, NODES(native(PRIM_SUB, n, one), index_constant(width - 1)));
    Node done = add_declaration(code, mutable_variable(&type_i64, "done"), native(PRIM_ADD, rest, one));
    i = begin_lanes(cpu, width);
    put_state(cpu, near, i, or_identity(cpu, get_state(cpu, "lane", near, i), i, done, identity));
    end_block(code);

    begin_while(code, operation(PRIM_LESS, NODES(done, n)), LOOP_SERIAL);
    i = begin_elements(cpu, count, LOOP_VECTOR);
    combine_into(cpu, near, i, field_place(run_body(cpu, native(PRIM_ADD, done, i)), "value"));
    end_block(code);
    add_update(code, done, PRIM_ADD, count);
    end_block(code);
    return near;
}

static void add_fold_rows_entry(CpuBuilder *cpu, int width, int kept) {
    Builder *code = &cpu->code;
    begin_entry(cpu, "fold_rows");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), rows = take_integer(cpu, "rows");
    Node pitches = take(cpu, pointer_to(&type_i64, TO_CONST), "pitches"),
         states = take_memory(cpu, "lanes", 0);
    Node length = take_integer(cpu, "length"), first = take_integer(cpu, "first");
    begin_loop(cpu, "fold_rows");
    pass_on(cpu, n);
    pass_on(cpu, rows);
    pass_on(cpu, pitches);
    pass_accesses(cpu, LOADS);
    Nodes lanes = pass_fields(cpu, states, length, first);
    open_environment(cpu, NULL);
    Node identity = call_unit(cpu, "identity", cpu->unit->identity, (Nodes){0});
    const Instruction *loop = begin_blocks(cpu);
    Nodes near = fold_row(cpu, identity, n, width);
    Node group = local_variable(&type_i64, "group");
    begin_for(code, group, index_constant(0), index_constant(width / kept), LOOP_SERIAL);
    Node i = begin_elements(cpu, index_constant(kept), LOOP_VECTOR);
    combine_into(
        cpu, lanes, i,
        get_state(cpu, "term", near, native(PRIM_ADD, native(PRIM_MUL, group, index_constant(kept)), i)));
    end_block(code);
    end_block(code);
    EACH (lane, lanes) add_update(code, lane, PRIM_ADD, index_constant(kept));
    end_blocks(cpu, loop, rows, pitches);
    end_loop(cpu);
    end_entry(cpu);
}

static int64_t narrower(int64_t size, const Type *type) {
    while (size > 1 && size > type->alignment) size /= 2;
    return size;
}

void add_fold_entries(CpuBuilder *cpu, int light_lanes) {
    enum { MOST_FIELDS = 4, KEPT_BYTES = 16, FEWEST_KEPT = 4 };
    const Stage *stage = cpu->unit->stage;
    CpuPath *path = cpu->path;
    bool one_loop = path->vectorised && !speculates(cpu) && !path->parts.count;
    add_fold_entry(cpu, one_loop ? light_lanes : 0);
    bool has_rows = stage->outer.count || stage->batch == BATCH_OUTER;
    if (!one_loop || !has_rows || state_type(cpu)->fields.count > MOST_FIELDS ||
        has_expensive_combine(cpu->unit))
        return;
    add_fold_columns_entry(cpu);
    /* A vector loop takes a whole vector of its narrowest values at a time. */
    int64_t of_state = KEPT_BYTES / FEWEST_KEPT;
    EACH (field, state_type(cpu)->fields) of_state = narrower(of_state, field.type);
    int64_t narrowest = of_state;
    for (int number = 0, count = body_accesses(cpu); number < count; number++)
        narrowest = narrower(narrowest, access_pointer(cpu, number)->type->element);
    path->row_width = (int)((path->isa == ISA_WIDE ? 64 : 32) / narrowest);
    path->row_lanes = (int)(KEPT_BYTES / of_state);
    add_fold_rows_entry(cpu, path->row_width, path->row_lanes);
}
