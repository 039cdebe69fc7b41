/* Names and lowers the stages of a module's ops, and gathers the records that its files are made from. */
#include "emit/printer.h"

#include "base/c_names.h"

#include <inttypes.h>
#include <kgen/kernel/op.h>

static void claim_global(Printer *printer, const char *name, const Declaration *declaration) {
    name = intern_string(&printer->c_names, name);
    const Declaration *owner = map_get(&printer->owners, name);
    map_put(&printer->owners, name, declaration);
    if (owner) {
        error_at(printer->report, declaration->span, "two things would have the C name '%s'", name);
        add_note(printer->report, owner->span, "this is the other");
    } else if (is_standard_name(name)) {
        error_at(printer->report, declaration->span, "C already has a meaning for '%s'", name);
        add_help(printer->report, "rename this, or the module");
    }
}

static void check_c_names(Printer *printer) {
    const Module *module = printer->module;
    EACH (record, module->records) {
        claim_global(printer, record->c_name, record->declaration);
        claim_global(printer, dtype_name(record), record->declaration);
    }
    EACH (constant, module->constants)
        claim_global(printer, format("%s_%s", module->name, constant.declaration->name),
                     constant.declaration);
    EACH (op, printer->ops) {
        claim_global(printer, op.name, op.interface->declaration);
        static const char *const suffixes[] = {"cpu", "cuda", "cuda_scratch"};
        EACH (variant, op.variants)
            for (int i = 0; i < (op.cpu_only ? 1 : COUNT_OF(suffixes)); i++)
                claim_global(printer, format("%s_%s", variant->name, suffixes[i]), op.interface->declaration);
    }
}

static void check_size(const Unit *unit, Report *report) {
    if (unit->specialised <= MAX_SPECIALISED) return;
    error_at(report, unit->stage->span,
             "the arrays that this passes to fns would take more than %d lines of C", MAX_SPECIALISED);
    add_help(
        report,
        "a fn is compiled anew for each array that it is given: pass on the same array, or single values");
}

/* What tells a kernel of @specialize from the general one in a profile: "_d64", or "_km1" for k = -1. */
static const char *constants_suffix(const Program *program) {
    Text suffix = {0};
    EACH (value, program->constants)
        append(&suffix, "_%s%s%s", program->specialized.items[value_at].variable->variable->name,
               value->integer < 0 ? "m" : "",
               wide_text(value->integer < 0 ? -value->integer : value->integer));
    return text_of(&suffix);
}

/* NULL if it is too large. As in the planner, that is an error only for the general program. */
static Variant *lower_variant(Printer *printer, const char *name, const Program *program, const Map *plans,
                              int *stage_count) {
    Variant *variant = NEW(Variant, name, .plan = map_get(plans, program));
    EACH (stage, variant->plan->stages) {
        /* A specialisation comes just before its general kernel, and is named after it. */
        const char *unit = format("kg%d_%s%s%s", *stage_count, name, constants_suffix(program),
                                  shares_ranges(stage)       ? "_by_rows"
                                  : stage->is_specialisation ? "_interior"
                                                             : "");
        *stage_count += !stage->is_specialisation;
        PUSH(variant->units, lower_stage(variant->plan, stage, unit));
    }
    Report *report = variant->plan->report;
    int errors = report->errors;
    EACH (unit, variant->units) check_size(unit, report);
    if (report->errors > errors) return NULL;
    EACH (unit, variant->units) PUSH(printer->units, unit);
    EACH (alternative, program->alternatives) {
        Variant *lowered = lower_variant(printer, name, alternative, plans, stage_count);
        if (lowered) PUSH(variant->alternatives, lowered);
    }
    return variant;
}

static void lower_op(Printer *printer, Op checked, const Map *plans, int *stage_count) {
    PrintedOp op = {checked.interface,
                    format("%s_%s", printer->module->name, checked.interface->declaration->name),
                    .cpu_only = checked.programs.items[0]->attributes.cpu_only};
    int errors = printer->report->errors;
    EACH (program, checked.programs) {
        const char *name = op.name;
        EACH (type, program->types) name = format("%s_%s", name, type->name);
        PUSH(op.variants, lower_variant(printer, name, program, plans, stage_count));
        if (printer->report->errors > errors) return;
    }
    PUSH(printer->ops, op);
}

static Record *describe_field(Printer *printer, Field field) {
    Record *record = new_record(&printer->records, "member");
    Strings shape = {0};
    for (const Type *type = field.type; type->kind == TYPE_FIXED; type = type->element)
        PUSH(shape, wide_text(type->length));
    set_text(record, "comment", c_comment(field.doc, "    "));
    set_text(record, "declaration", public_declaration(field.type, field.c_name));
    set_text(record, "name", c_string(field.name));
    set_text(record, "dtype", dtype_name(innermost(field.type)));
    set_number(record, "offset", field.offset);
    set_number(record, "rank", shape.count);
    set_text(record, "shape", join(shape, ", "));
    return record;
}

static Record *describe_struct(Printer *printer, const Type *type, int number) {
    Record *record = new_record(&printer->records, "struct");
    RecordList members = {0};
    EACH (field, type->fields) PUSH(members, describe_field(printer, field));
    set_list(record, "members", members);
    set_number(record, "number", number);
    set_text(record, "comment", c_comment(type->declaration->doc, ""));
    set_text(record, "name", type->c_name);
    set_text(record, "spec_name", c_string(type->name));
    set_text(record, "dtype", record_dtype(type));
    set_number(record, "size", type->size);
    set_number(record, "packed", type->packed);
    return record;
}

static Record *describe_op(Printer *printer, const PrintedOp *op, int number) {
    Record *record = new_record(&printer->records, "op");
    RecordList variants = {0};
    Text tables = {0};
    EACH (variant, op->variants) {
        append(&tables, "%s", variant_tables(printer, op, variant));
        PUSH(variants, new_record(record->all, "variant"));
        set_text(LAST(variants), "name", variant->name);
        set_number(LAST(variants), "number", variant_at);
        describe_typed_functions(printer, op, variant, LAST(variants));
    }
    const char *table = format("kg_op%d", number);
    set_list(record, "variants", variants);
    set_text(record, "name", op->name);
    set_word(record, "table", table);
    set_text(record, "tables", format("%s%s", text_of(&tables), op_tables(op, table)));
    describe_wrapper(printer, op, record);
    return record;
}

void describe_module(Printer *printer) {
    const Module *module = printer->module;
    Record *top = printer->top = new_record(&printer->records, "module");
    RecordList structs = {0}, constants = {0}, headers = {0}, ops = {0}, stages = {0}, cuda_stages = {0};
    EACH (type, module->records) PUSH(structs, describe_struct(printer, type, type_at));
    EACH (constant, module->constants) {
        PUSH(constants, new_record(top->all, "constant"));
        set_text(LAST(constants), "comment", c_comment(constant.declaration->doc, ""));
        set_text(LAST(constants), "name", format("%s_%s", module->name, constant.declaration->name));
        set_text(LAST(constants), "value", constant_text(constant.value));
    }
    EACH (header, module->headers) {
        PUSH(headers, new_record(top->all, "header"));
        set_text(LAST(headers), "path", header);
    }
    EACH (unit, printer->units) describe_stage(printer, unit, &stages, &cuda_stages);
    EACH (op, printer->ops) PUSH(ops, describe_op(printer, &op, op_at));
    RecordList chains = {0};
    EACH (op, printer->ops)
        EACH (variant, op.variants) describe_chains(printer, variant, &chains);
    set_list(top, "cuda_chains", chains);
    set_list(top, "structs", structs);
    set_list(top, "constants", constants);
    set_list(top, "headers", headers);
    set_list(top, "ops", ops);
    set_list(top, "stages", stages);
    set_list(top, "cuda_stages", cuda_stages);
    set_text(top, "name", module->name);
    set_number(top, "abi", KG_KERNEL_ABI);
    set_text(top, "comment", c_comment(module->doc, ""));
    set_text(top, "origin",
             c_comment(format("Written by kgen from %s. Edit that, not this.", file_name(module->path)), ""));
    set_text(top, "tuples", text_of(&printer->tuples.definitions));
}

Printer *lower_module(const Module *module, const Map *plans, bool with_cuda, Report *report) {
    Printer *printer = NEW(Printer, module, with_cuda, report, .tuples = {.module = module->name});
    int stage_count = 0;
    EACH (op, module->ops) lower_op(printer, op, plans, &stage_count);
    check_c_names(printer);
    EACH (op, printer->ops) check_struct_values(printer, &op);
    return printer;
}
