/* The JSON description of a module, for tools and bindings. */
#include "emit/printer.h"

static const char *json_string(const char *text) {
    if (!text) return "null";
    Text quoted = {0};
    for (const char *at = text; *at;) {
        uint32_t code = 0;
        int length = utf8_decode(at, &code);
        if (!length || code < ' ' || code == '"' || code == '\\')
            append(&quoted, "\\u%04X", length ? code : 0xFFFD);
        else
            append_bytes(&quoted, at, (size_t)length);
        at += length ? length : 1;
    }
    return format("\"%s\"", text_of(&quoted));
}

static const char *json_list(Strings entries, int depth) {
    const char *start = format("\n%*s", 2 * depth, "");
    return entries.count ? format("[%s  %s%s]", start, join(entries, format(",%s  ", start)), start) : "[]";
}

static const char *struct_entry(const Type *record) {
    Strings fields = {0};
    EACH (field, record->fields)
        PUSH(fields,
             format("{\"name\": %s, \"c_name\": %s, \"type\": %s, \"offset\": %d}", json_string(field.name),
                    json_string(field.c_name), json_string(field.type->name), (int)field.offset));
    return format("{\"name\": %s, \"c_name\": %s, \"size\": %d, \"alignment\": %d, \"fields\": %s}",
                  json_string(record->name), json_string(record->c_name), (int)record->size,
                  record->alignment, json_list(fields, 2));
}

/* The constants of each variant that @specialize has added. One variant may have several alternatives. */
static const char *constants_entry(const Variant *variant) {
    Strings entries = {0};
    EACH (alternative, variant->alternatives) {
        const Program *program = alternative->plan->program;
        Strings pairs = {0};
        EACH (value, program->constants)
            PUSH(pairs,
                 format("%s: %s", json_string(program->specialized.items[value_at].variable->variable->name),
                        wide_text(value->integer)));
        const char *entry = format("{%s}", join(pairs, ", "));
        if (pairs.count && !contains(entries, entry)) PUSH(entries, entry);
    }
    return format("[%s]", join(entries, ", "));
}

static const char *variant_entry(const PrintedOp *op, const Variant *variant) {
    const Program *program = variant->plan->program;
    Strings types = {0}, parameters = {0};
    EACH (variable, op->interface->variables)
        PUSH(types, format("%s: %s", json_string(variable.name),
                           json_string(program->types.items[types.count]->name)));
    EACH (operand, program->operands) PUSH(parameters, json_string(operand->type->name));
    return format(
        "{\"types\": {%s}, \"parameter_types\": [%s], \"cpu\": %s, \"cuda\": %s, \"constants\": %s}",
        join(types, ", "), join(parameters, ", "), json_string(format("%s_cpu", variant->name)),
        json_string(op->cpu_only ? NULL : format("%s_cuda", variant->name)), constants_entry(variant));
}

static const char *op_entry(const PrintedOp *op) {
    static const char *const roles[] = {"input", "inout", "optional", "given", "resize"};
    Strings parameters = {0}, variants = {0};
    EACH (operand, op->variants.items[0]->plan->program->operands)
        PUSH(parameters, format("{\"name\": %s, \"role\": \"%s\", \"type\": %s}", json_string(operand->name),
                                operand->value ? "value" : roles[operand->parameter->role],
                                json_string(excerpt(operand->parameter->type_span))));
    EACH (variant, op->variants) PUSH(variants, variant_entry(op, variant));
    return format("{\n      \"name\": %s,\n      \"function\": %s,\n      \"signature\": %s,\n      \"doc\": "
                  "%s,\n      \"parameters\": %s,\n"
                  "      \"specialisations\": %s\n    }",
                  json_string(op->interface->declaration->name), json_string(op->name),
                  json_string(op->interface->signature), json_string(op->interface->declaration->doc),
                  json_list(parameters, 3), json_list(variants, 3));
}

const char *module_manifest(const Printer *printer) {
    Strings structs = {0}, ops = {0};
    EACH (record, printer->module->records) PUSH(structs, struct_entry(record));
    EACH (op, printer->ops) PUSH(ops, op_entry(&op));
    return format("{\n  \"module\": %s,\n  \"structs\": %s,\n  \"ops\": %s\n}\n",
                  json_string(printer->module->name), json_list(structs, 1), json_list(ops, 1));
}
