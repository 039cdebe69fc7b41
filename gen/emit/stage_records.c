/* What the templates of both back ends know of a stage: its name, its skeleton and the C of its functions. */
#include "emit/code.h"
#include "emit/printer.h"
#include "emit/scatter_tables.h"

const char *stage_code(Tuples *tuples, const Unit *unit, bool for_nvcc) {
    const Stage *stage = unit->stage;
    Text text = {0};
    append(&text, "/* %s: %s, from line %d */\n", unit->plan->program->interface->declaration->name,
           skeleton_name(skeleton_of(stage)), line_of(stage->span));
    EACH (scatter, unit->scatters)
        if (has_scatter_accumulators(scatter->update))
            append(&text, "#define %s_accumulator%d %s\n", unit->name, scatter_at,
                   accumulator_initialiser(stage, scatter));
    return format("%s%s", text_of(&text), c_code(tuples, &unit->code, for_nvcc));
}

static Record *begin_stage(Printer *printer, const Unit *unit, bool for_nvcc) {
    Record *record = new_record(&printer->records, "stage");
    set_text(record, "name", unit->name);
    set_text(record, "code", stage_code(&printer->tuples, unit, for_nvcc));
    set_word(record, "skeleton", driver_name(unit->stage, for_nvcc ? DEVICE_GPU : DEVICE_CPU));
    return record;
}

void describe_stage(Printer *printer, Unit *unit, RecordList *for_c, RecordList *for_cuda) {
    /* The C file has every stage's types, since the op's tables need their layout. */
    PUSH(*for_c, begin_stage(printer, unit, false));
    describe_for_cpu(printer, unit, LAST(*for_c));
    if (!printer->with_cuda || !unit->stage->runs_on[DEVICE_GPU]) return;
    PUSH(*for_cuda, begin_stage(printer, unit, true));
    describe_for_cuda(printer, unit, LAST(*for_cuda));
}
