/* The wrapper and the typed functions, as docs/reference/c-api.md describes them. */
#include "base/c_names.h"
#include "emit/printer.h"

/* A C parameter list that is being built. Every function of an op claims names in the same order, so a
 * parameter that must be renamed gets the same name in all of them. */
typedef struct Signature {
    Printer *printer;
    Strings taken, declared;
} Signature;

ValueRole value_role(const PrintedOp *op, int parameter) {
    bool all_real = true, any_struct = false;
    EACH (variant, op->variants) {
        TypeKind kind = variant->plan->operands.items[parameter]->value->type->kind;
        all_real &= kind == TYPE_REAL;
        any_struct |= kind == TYPE_STRUCT;
    }
    if (any_struct || !op->interface->parameters.items[parameter].is_generic) return VALUE_AS_IS;
    return all_real ? VALUE_AS_DOUBLE : VALUE_AS_SCALAR;
}

static const char *claim_name(Signature *signature, const char *name) {
    Printer *printer = signature->printer;
    while (map_get(&printer->owners, intern_string(&printer->c_names, name))) name = format("%s_", name);
    return claim_c_name(&signature->taken, name);
}

/* Returns the parameters' C names. */
static Strings begin_signature(const Program *program, Signature *signature, const char *needed) {
    Strings names = {0};
    PUSH(signature->taken, "stream");
    if (needed) PUSH(signature->taken, needed);
    EACH (operand, program->operands) PUSH(names, claim_name(signature, operand->name));
    return names;
}

static const char *add_parameter(Signature *signature, const char *type, const char *wanted) {
    const char *name = claim_name(signature, wanted);
    PUSH(signature->declared, format("%s%s", type, name));
    return name;
}

static const char *list_of(const char *type, Strings entries) {
    return entries.count ? format("(%s[]){%s}", type, join(entries, ", ")) : "NULL";
}

static const char *op_comment(const OpInterface *op) {
    Text text = {0};
    append(&text, "%s", op->signature);
    if (op->declaration->doc) append(&text, "\n%s", op->declaration->doc);
    EACH (parameter, op->parameters)
        if (parameter.doc) append(&text, "\n%s: %s", parameter.name, parameter.doc);
    return c_comment(text_of(&text), "");
}

void check_struct_values(Printer *printer, const PrintedOp *op) {
    EACH (variant, op->variants)
        EACH (operand, variant->plan->program->operands)
            if (operand->value && value_role(op, operand_at) == VALUE_AS_IS &&
                operand->type != op->variants.items[0]->plan->operands.items[operand_at]->type) {
                error_at(printer->report, operand->parameter->type_span,
                         "a value whose type varies must be a number, since C has to pass it");
                add_help(printer->report, "make it a 0-d array: %s: %s[]", operand->name,
                         excerpt(operand->parameter->type_span));
            }
}

void describe_wrapper(Printer *printer, const PrintedOp *op, Record *record) {
    const Program *program = op->variants.items[0]->plan->program;
    bool needs_device = true;
    EACH (operand, program->operands)
        needs_device &= operand->value || is_output_role(operand->parameter->role);
    Signature signature = {.printer = printer};
    Strings names = begin_signature(program, &signature, needs_device ? "device" : NULL), types = {0},
            arguments = {0};
    if (needs_device) PUSH(signature.declared, "kg_device device");
    EACH (variable, op->interface->variables)
        if (variable.deciding_input < 0) PUSH(types, add_parameter(&signature, "kg_dtype ", variable.name));
    EACH (operand, program->operands) {
        const char *name = names.items[operand_at];
        if (operand->value) {
            const char *by_role[] = {operand->value->type->c_name, "double", "kg_scalar"};
            PUSH(signature.declared, format("%s %s", by_role[value_role(op, operand_at)], name));
        } else {
            PUSH(signature.declared,
                 format("%skg_array *%s", operand->parameter->role == ROLE_INPUT ? "const " : "", name));
        }
        PUSH(arguments, format("%s%s", operand->value ? "&" : "", name));
    }
    set_text(record, "comment", op_comment(op->interface));
    set_text(record, "parameters", join(signature.declared, ", "));
    set_word(record, "device", needs_device ? "device" : "KG_CPU");
    set_text(record, "types", list_of("const kg_dtype", types));
    set_text(record, "arguments", list_of("const void *const", arguments));
}

static const char *in_place_comment(const Plan *plan, Strings names) {
    Strings pairs = {0};
    EACH (name, names) {
        Strings inputs = {0};
        EACH (input, names)
            if (plan->in_place[name_at] >> input_at & 1) PUSH(inputs, input);
        if (inputs.count) PUSH(pairs, format("%s may be %s", name, join(inputs, " or ")));
    }
    return pairs.count ? c_comment(format("In place: %s.", join(pairs, "; ")), "") : "";
}

static bool decides_a_length(const Variant *variant, const Operand *operand) {
    EACH (slot, variant->slots)
        if (operand->value && mentions(slot, operand->value)) return true;
    return false;
}

void describe_typed_functions(Printer *printer, const PrintedOp *op, const Variant *variant, Record *record) {
    const Program *program = variant->plan->program;
    Signature signature = {.printer = printer};
    Strings names = begin_signature(program, &signature, program->batch ? "batch" : NULL);
    Strings arguments = {0}, sizing = {0}, sizing_arguments = {0}, lengths = {0}, counts = {0};
    EACH (operand, program->operands) {
        const char *name = names.items[operand_at];
        PUSH(signature.declared,
             operand->value ? format("%s %s", operand->value->type->c_name, name)
                            : format("%s%s *%s", operand->parameter->role == ROLE_INPUT ? "const " : "",
                                     operand->type->c_name, name));
        PUSH(arguments, format("%s%s", operand->value ? "&" : "", name));
        PUSH(sizing_arguments, decides_a_length(variant, operand) ? LAST(arguments) : "NULL");
        if (decides_a_length(variant, operand)) PUSH(sizing, LAST(signature.declared));
    }
    if (program->batch) {
        PUSH(signature.declared, "int64_t batch");
        PUSH(sizing, LAST(signature.declared));
    }
    EACH (length, program->named_lengths) {
        PUSH(lengths, add_parameter(&signature, "int64_t ", length->variable->name));
        PUSH(sizing, LAST(signature.declared));
    }
    Map counted = {0};
    EACH (operand, program->operands)
        if (operand->capacity && map_add(&counted, operand->lengths.items[0]))
            PUSH(counts, add_parameter(&signature, "int64_t *", operand->lengths.items[0]->variable->name));
    const char *shape = format("%s, %s", program->batch ? "batch" : "1", list_of("const int64_t", lengths));
    set_text(record, "comment", in_place_comment(variant->plan, names));
    set_text(record, "parameters", join(signature.declared, ", "));
    set_text(record, "dense",
             format("%s, %s, %s", list_of("const void *const", arguments), shape,
                    list_of("int64_t *const", counts)));
    set_text(record, "scratch_parameters", sizing.count ? join(sizing, ", ") : "void");
    set_text(record, "scratch_dense",
             format("%s, %s, NULL", list_of("const void *const", sizing_arguments), shape));
    set_number(record, "has_cuda", !op->cpu_only);
}
