/* The CPU's loops for a map. One call takes all the rows of a tile, so what a body derives from its uniform
 * values is computed once. Besides the plain loop there may be one of two other versions.
 *
 * Speculative: a vector loop cannot branch to a slow path for a huge angle or quotient, or a bad index. So
 * this version assumes that there is none, and only if it met one does the plain loop do the work again.
 *
 * Separated, for a separable map that would stay scalar: in this version the C compiler sees what is constant
 * along a row, and that the index counts up. So what depends only on the row is computed once. */
#include "lower/cpu_loop.h"

typedef struct Tile {
    Node n, blocks, pitches;
} Tile;

static Tile begin_map_entry(CpuBuilder *cpu, const char *member) {
    begin_entry(cpu, member);
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), blocks = take_integer(cpu, "blocks");
    return (Tile){n, blocks, take(cpu, pointer_to(&type_i64, TO_CONST), "pitches")};
}

static void begin_map_loop(CpuBuilder *cpu, const char *name, Tile tile) {
    begin_loop(cpu, name);
    pass_on(cpu, tile.n);
    pass_on(cpu, tile.blocks);
    pass_on(cpu, tile.pitches);
}

static void loop_over_row(CpuBuilder *cpu, Node n) { end_bodies(cpu, begin_bodies(cpu, n)); }

static void loop_over_separated_row(CpuBuilder *cpu, Node n) {
    const Stage *stage = cpu->unit->stage;
    Node row = add_zeroed(&cpu->code, mutable_variable(cpu->unit->values[LOADS], "row"));
    EACH (load, stage->loads)
        if (!is_column_access(stage, load) || is_position(load))
            move(cpu, part_place(row, load_at), pointee(access_pointer(cpu, load_at)));
    Node i = begin_elements(cpu, n, LOOP_VECTOR);
    Node in = add_declaration(&cpu->code, mutable_variable(row->type, "in"), row);
    EACH (load, stage->loads) {
        if (!is_column_access(stage, load))
            cpu->path->of_rows |= (AccessMask)1 << load_at;
        else if (is_position(load))
            add_update(&cpu->code, part_place(in, load_at), PRIM_ADD, i);
        else
            move(cpu, part_place(in, load_at), element_place(access_pointer(cpu, load_at), i));
    }
    store_element(cpu, LOADS, call_unit(cpu, "out", cpu->unit->body, NODES(in)), i);
    end_block(&cpu->code);
}

static void loop_over_blocks(CpuBuilder *cpu, Tile tile, void (*loop_over)(CpuBuilder *, Node n)) {
    const Instruction *blocks = begin_blocks(cpu);
    loop_over(cpu, tile.n);
    end_blocks(cpu, blocks, tile.blocks, tile.pitches);
}

static void add_map_loop(CpuBuilder *cpu, const char *name, Tile tile,
                         void (*loop_over)(CpuBuilder *, Node n)) {
    begin_map_loop(cpu, name, tile);
    pass_accesses(cpu, LOADS);
    open_environment(cpu, NULL);
    loop_over_blocks(cpu, tile, loop_over);
    end_loop(cpu);
}

static void add_speculative_loop(CpuBuilder *cpu, Tile tile) {
    Builder *code = &cpu->code;
    Node right = add_declaration(code, mutable_variable(&type_bool, "right"), NULL);
    begin_map_loop(cpu, "speculative_map", tile);
    Node verdict = pass(cpu, address_of(right), pointer_to(&type_bool, 0), "right");
    pass_accesses(cpu, LOADS);
    Node outside =
        add_declaration(code, mutable_variable(&type_u32, "outside_fast_domain"), zero_of(&type_u32));
    open_environment(cpu, outside);
    loop_over_blocks(cpu, tile, loop_over_row);
    add_assignment(code, pointee(verdict), operation(PRIM_EQUAL, NODES(outside, zero_of(&type_u32))));
    end_loop(cpu);
    begin_if(code, right);
    add_return(code, NULL);
    end_block(code);
}

void add_map_entries(CpuBuilder *cpu) {
    const Unit *unit = cpu->unit;
    CpuPath *path = cpu->path;
    Tile tile = begin_map_entry(cpu, "map");
    /* A gather might read, the second time, what the first time has stored. */
    if (path->vectorised && (unit->stage->defers_checks || (unit->has_fast_path && !gathers(unit))))
        add_speculative_loop(cpu, tile);
    add_map_loop(cpu, "map", tile, loop_over_row);
    end_entry(cpu);

    Accesses stores = accesses_in_role(unit->stage, STORES);
    EACH (store, stores)
        if (stays_unrounded(cpu, store))
            path->unrounded |= (AccessMask)1 << (unit->stage->loads.count + store_at);

    if (path->isa == ISA_BASELINE || path->vectorised || !is_separable(unit->stage)) return;
    add_map_loop(cpu, "separated_map", begin_map_entry(cpu, "separated_map"), loop_over_separated_row);
    end_entry(cpu);
}
