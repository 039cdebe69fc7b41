/* The records of templates/cpu.m4: the C of a stage's loops for each path, and their tables. */
#include "emit/code.h"
#include "emit/printer.h"
#include "lower/cpu.h"

#include <inttypes.h>

static void add_member(RecordList *members, Records *all, const char *name, const char *value) {
    PUSH(*members, new_record(all, "member"));
    set_word(LAST(*members), "name", name);
    set_text(LAST(*members), "value", value);
}

static void add_number(RecordList *members, Records *all, const char *name, int number) {
    if (number) add_member(members, all, name, format("%d", number));
}

static void add_mask(RecordList *members, Records *all, const char *name, AccessMask mask) {
    if (!mask) return;
    add_member(
        members, all, name,
        format("KG_ACCESS_MASK(0x%" PRIX64 ", 0x%" PRIX64 ")", (uint64_t)(mask >> 64), (uint64_t)mask));
}

static Record *describe_path(Printer *printer, const CpuPath *path) {
    Records *all = &printer->records;
    Record *record = new_record(all, "path");
    RecordList members = {0};
    EACH (entry, path->entries) add_member(&members, all, entry.member, entry.function->name);
    add_mask(&members, all, "unrounded", path->unrounded);
    add_mask(&members, all, "of_rows", path->of_rows);
    add_number(&members, all, "row_width", path->row_width);
    add_number(&members, all, "row_lanes", path->row_lanes);
    add_number(&members, all, "column_width", path->column_width);
    add_number(&members, all, "longest_span", path->longest_span);
    add_number(&members, all, "tile_rows", path->tile_rows);
    add_number(&members, all, "tile_columns", path->tile_columns);
    set_word(record, "name", path->name);
    set_number(record, "number", path->isa);
    /* A function starts with an empty line, and a struct does not. */
    const char *code = c_code(&printer->tuples, &path->code, false);
    set_text(record, "code", path->code.records.count ? format("\n%s", code) : code);
    set_list(record, "members", members);
    return record;
}

static const char *paths_initialiser(const Unit *unit) {
    Strings tables = {0};
    int last = unit->cpu->paths.count - 1; /* which also serves the wider instruction sets */
    for (int isa = ISA_BASELINE; isa <= ISA_WIDE; isa++) {
        const CpuPath *path = unit->cpu->paths.items[isa < last ? isa : last];
        PUSH(tables, format("&%s_cpu_loops_%s", unit->name, path->name));
    }
    return format("KG_CPU_BY_PATH(%s)", join(tables, ", "));
}

static const char *fields_initialiser(const Type *state) {
    Text text = {0};
    EACH (field, state->fields)
        append(&text, "{offsetof(%s, %s), sizeof(%s)}, ", state->c_name, field.c_name, field.type->c_name);
    return format("(const kg_cpu_field[]){%s{0, 0}}", text_of(&text));
}

/* An index comes from one of the epilogue's positions, and the named lengths have the first slots. */
static const char *triangle_initialiser(const Unit *unit) {
    const Stage *stage = unit->stage;
    const Linear *slack = stage->contraction->triangle;
    Text text = {0};
    EACH (term, slack->terms) {
        int access = -1;
        EACH (load, stage->epilogue_loads)
            if (load.value == term.atom) access = first_access(stage, EPILOGUE_LOADS) + load_at;
        int slot = position_in(unit->plan->program->named_lengths, term.atom);
        ENSURE(access >= 0 || slot >= 0);
        append(&text, "{%d, %d, %d}, ", (int)term.factor, access, slot);
    }
    return format("(const kg_cpu_term[]){%s{%d, -1, -1}}", text_of(&text), (int)slack->constant);
}

static void add_contraction_members(RecordList *members, Records *all, const Unit *unit) {
    add_member(
        members, all, "operand_sizes",
        format("{sizeof(%s), sizeof(%s)}", unit->operands[LEFT]->c_name, unit->operands[RIGHT]->c_name));
    add_number(members, all, "panel_pitch", panel_pitch(unit));
    add_number(members, all, "sums_products", factor_type(unit) != NULL);
    if (unit->stage->contraction->triangle) add_member(members, all, "triangle", triangle_initialiser(unit));
}

static RecordList kernels_members(Printer *printer, const Unit *unit) {
    Records *all = &printer->records;
    const CpuKernels *cpu = unit->cpu;
    Skeleton skeleton = skeleton_of(unit->stage);
    RecordList members = {0};
    if (cpu->paths.count) add_member(&members, all, "paths", paths_initialiser(unit));
    if (skeleton != SKELETON_MAP)
        add_member(&members, all, "driver",
                   format("&kg_cpu_%s_driver", driver_name(unit->stage, DEVICE_CPU)));
    const Sink *append = find_sink(unit->stage, SINK_APPEND);
    if (append)
        add_member(&members, all, "item_size",
                   format("sizeof(%s)", type_name(&printer->tuples, item_type(append))));
    if (skeleton == SKELETON_REDUCE || (skeleton == SKELETON_SCATTER && unit->states.count))
        add_member(&members, all, "fields", fields_initialiser(unit->states.items[0]));
    if (has_columns_in_tiles(unit->stage)) add_contraction_members(&members, all, unit);
    add_mask(&members, all, "updates", cpu->updates);
    add_mask(&members, all, "unread", cpu->unread);
    add_mask(&members, all, "uniform", cpu->uniform);
    add_number(&members, all, "light_lanes", cpu->light_lanes);
    return members;
}

void describe_for_cpu(Printer *printer, const Unit *unit, Record *record) {
    set_number(record, "on_cpu", unit->cpu != NULL);
    if (!unit->cpu) return;
    RecordList paths = {0};
    EACH (path, unit->cpu->paths) PUSH(paths, describe_path(printer, path));
    set_list(record, "paths", paths);
    set_list(record, "members", kernels_members(printer, unit));
}
