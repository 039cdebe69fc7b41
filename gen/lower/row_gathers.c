/* The function that locates a stage's gathered rows. For `y[i, j] = table[token[i], j]` it is
 *
 *     locate(keys) -> rows     if keys.s2 is not below n, report it
 *                              out.offsets[0] = keys.s2 is below n ? keys.s2 * strides[0] * 4 : KG_NO_ROW */
#include "lower/lowerer.h"

void locate_row(Lowerer *lowerer, Access load, Node place) {
    Scope scope = open_if(lowerer, lower(lowerer, load.found));
    Node size = index_constant(load.buffer->type->size);
    add_assignment(&lowerer->code, place, native(PRIM_MUL, lower_offset(lowerer, load.row), size));
    open_else(lowerer, scope);
    add_assignment(&lowerer->code, place, global_variable(&type_i64, "KG_NO_ROW"));
    close_block(lowerer, scope);
}

void lower_locate(Unit *unit) {
    const Stage *stage = unit->stage;
    Type *rows = new_record_type(format("%s_rows", unit->name));
    add_field(rows, "offsets", fixed_type(&type_i64, row_count(stage)));
    PUSH(unit->code.records, rows);

    Lowerer lowerer = begin_lowering(unit, "locate", rows, stage->span);
    Node out = add_declaration(&lowerer.code, mutable_variable(rows, "out"), NULL);
    take_loads(&lowerer, ROW_KEYS);
    if (stage->range)
        remember(&lowerer, stage->range, add_parameter(&lowerer.code, mutable_variable(&type_i64, "k")));
    lower_all(&lowerer, stage->row_checks);
    int row = 0;
    EACH (load, stage->loads)
        if (load.row) locate_row(&lowerer, load, part_place(part_place(out, 0), row++));
    add_return(&lowerer.code, out);
    unit->locate = finish_lowering(&lowerer);
}

const char *driver_name(const Stage *stage, Device device) {
    if (stage->rescaling) return "rescaling";
    if (stage->reduces_columns) return "mixed_order";
    if (scans_in_passes(stage)) return "row_scans";
    if (device == DEVICE_GPU ? stage->contraction != NULL : has_columns_in_tiles(stage)) return "contraction";
    return shares_ranges(stage) ? "row_segments" : skeleton_name(skeleton_of(stage));
}
