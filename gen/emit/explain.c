/* kgen --explain: each op's plan, in words. */
#include "emit/printer.h"

static const char *space_text(Nodes axes, bool batched) {
    Strings parts = {0};
    if (batched) PUSH(parts, "..");
    EACH (axis, axes) PUSH(parts, length_text(axis->variable->end));
    return format("[%s]", join(parts, ", "));
}

static void add_name(Strings *names, const char *name) {
    if (!contains(*names, name)) PUSH(*names, name);
}

static void add_clause(Text *text, const char *verb, Strings names) {
    if (names.count) append(text, "; %s %s", verb, join(names, ", "));
}

static void explain_arrays(Text *text, const Unit *unit) {
    const Stage *stage = unit->stage;
    Strings reads = {0}, gathers = {0}, writes = {0};
    for (AccessRole group = LOADS; group < ACCESS_ROLES; group++) {
        Accesses accesses = accesses_in_role(stage, group);
        EACH (access, accesses)
            if (access.kind <= ACCESS_STORE)
                add_name(access.kind == ACCESS_LOAD ? &reads : &writes, access.buffer->operand->name);
    }
    EACH (capture, unit->captures)
        if (capture.array) add_name(&gathers, capture.array->name);
    if (stage->keys) add_name(&reads, stage->keys->buffer->operand->name);
    if (stage->target) add_name(&writes, stage->target->operand->name);
    add_clause(text, "reads", reads);
    add_clause(text, "gathers from", gathers);
    add_clause(text, "writes", writes);
}

static void explain_stage(Text *text, const Unit *unit, int number) {
    const Stage *stage = unit->stage;
    append(text, "    stage %d, line %d: %s", number, line_of(stage->span), stage_kind_names[stage->kind]);
    bool has_inner = stage->inner.count || stage->batch == BATCH_INNER;
    if (has_inner || stage->range)
        append(text, " along %s",
               stage->range ? "a computed range" : space_text(stage->inner, stage->batch == BATCH_INNER));
    if (stage->outer.count || stage->batch == BATCH_OUTER)
        append(text, " for each of %s", space_text(stage->outer, stage->batch == BATCH_OUTER));
    explain_arrays(text, unit);
    append(text, "\n");
    if (unit->interior)
        append(text, "      %s\n",
               unit->interior->stage->index32_lengths.count
                   ? "unless an array is empty, huge or counted, it has 32-bit offsets and no check"
                   : "away from the edges its neighbours are read in order, with no test");
    EACH (site, unit->sites)
        append(text, "      checked at run time: %s (line %d)\n",
               stage->target && site == stage->target->overflow ? format("the room for %s", site->array)
                                                                : excerpt(site->span),
               line_of(site->span));
}

static bool holds_f64(const Type *type) {
    EACH (field, type->fields)
        if (holds_f64(innermost(field.type))) return true;
    return real_type(type) == &type_f64;
}

static void explain_variant(Text *text, const Variant *variant) {
    const Plan *plan = variant->plan;
    int stages = 0, launches = 0, sorts = 0;
    bool uses_f64 = false, has_f64 = false;
    Text details = {0};
    EACH (unit, variant->units) {
        const Stage *stage = unit->stage;
        uses_f64 |= unit->uses_f64;
        if (stage->kind != STAGE_ROWS) {
            explain_stage(&details, unit, ++stages);
            *(stage->kind == STAGE_SORT ? &sorts : &launches) += 1;
            continue;
        }
        append(&details, "    stages %d to %d are fused where a row fits on the chip, and read it once\n",
               stages + 1, stages + stage->stages_spanned);
        launches += 1 - stage->stages_spanned;
    }
    EACH (operand, plan->operands) {
        has_f64 |= operand->parameter && holds_f64(operand->type);
        if (!operand->parameter)
            append(&details, "    scratch: %s, %d bytes for each of %s%s\n", operand->name,
                   (int)operand->type->size, operand->batched ? "the batch and " : "",
                   shape_text(operand->lengths));
    }
    append(text, "  %s: %d stage%s", variant->name, stages, stages == 1 ? "" : "s");
    if (!plan->program->attributes.cpu_only)
        append(text, ", %d GPU launch%s%s", launches, launches == 1 ? "" : "es",
               sorts ? " besides the sorts' own" : "");
    append(text, "\n%s", text_of(&details));
    if (uses_f64 && !has_f64)
        append(text, "    f64 arithmetic, though no parameter is f64: it is slow on most GPUs\n");
}

const char *explain_module(const Printer *printer) {
    Text text = {0};
    EACH (op, printer->ops) {
        append(&text, "%s\n", op.interface->signature);
        EACH (variant, op.variants) explain_variant(&text, variant);
        append(&text, "\n");
    }
    return text_of(&text);
}
