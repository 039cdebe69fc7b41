/* The records of a module's Python table and stub: Python's names for things, docstrings and annotations. */
#include "base/c_names.h"
#include "emit/printer.h"

#include <kgen/kernel/op.h>
#include <string.h>

static bool is_python_keyword(const char *name) {
    static const char keywords[] =
        " False None True and as assert async await break class continue def del elif else except finally for"
        " from global if import in is lambda nonlocal not or pass raise return try while with yield ";
    return strstr(keywords, format(" %s ", name)) != NULL;
}

static const char *claim_python_name(Strings *taken, const char *name) {
    size_t length = strlen(name);
    /* Python gives a meaning to names such as __doc__, and none of those ends in a third underscore. */
    if (length > 4 && strncmp(name, "__", 2) == 0 && equal(name + length - 2, "__"))
        name = format("%s_", name);
    while (is_python_keyword(name) || contains(*taken, name)) name = format("%s_", name);
    PUSH(*taken, name);
    return name;
}

static Strings strings_of(const char *const *words) {
    Strings strings = {0};
    while (*words) PUSH(strings, *words++);
    return strings;
}

/* Python decodes docstrings strictly. For a stub, the result may stand between triple quotes. */
static const char *docstring(const char *text, bool for_stub) {
    Text clean = {0};
    for (const char *at = text; *at;) {
        uint32_t code = 0;
        int length = utf8_decode(at, &code);
        if (!length || (code < ' ' && code != '\n'))
            append(&clean, " ");
        else if (for_stub && (code == '"' || code == '\\'))
            append(&clean, "\\%c", *at);
        else
            append_bytes(&clean, at, (size_t)length);
        if (for_stub && code == '\n' && at[1] != '\n') append(&clean, "    ");
        at += length ? length : 1;
    }
    return text_of(&clean);
}

static const char *op_documentation(const OpInterface *op) {
    Text text = {0};
    if (op->declaration->doc) append(&text, "%s\n\n", op->declaration->doc);
    append(&text, "%s", op->signature);
    EACH (parameter, op->parameters)
        if (parameter.doc) append(&text, "\n%s: %s", parameter.name, parameter.doc);
    return text_of(&text);
}

/* What a Python value must be to suit the parameter in some specialisation. */
static const char *annotation(const PrintedOp *op, int parameter) {
    const Operand *first = op->variants.items[0]->plan->operands.items[parameter];
    if (!first->value && (first->parameter->role == ROLE_INOUT || first->lengths.count)) return "_Array";
    bool any_struct = false, any_complex = false, all_whole = true;
    EACH (variant, op->variants) {
        const Type *type = variant->plan->program->operands.items[parameter]->type;
        any_struct |= type->kind == TYPE_STRUCT;
        any_complex |= type->kind == TYPE_COMPLEX;
        all_whole &= is_whole(type);
    }
    const char *value = any_struct ? "_Struct" : any_complex ? "_Complex" : all_whole ? "_Integer" : "_Real";
    return first->value ? value : format("_Array | %s", value);
}

/* The highest cost of one element among an elementwise op's specialisations. It is 0 for any other op, and
 * for one whose cost depends on its loops. */
static int element_cost(const PrintedOp *op) {
    int max = 0;
    EACH (variant, op->variants) {
        int cost = 0;
        EACH (operand, variant->plan->operands)
            if (operand->lengths.count) return 0;
        EACH (stage, variant->plan->stages) {
            Nodes nodes = nodes_in_stage(stage);
            EACH (node, nodes)
                if (node && node->traits & (HAS_LOOP | HAS_CALL)) return 0;
            if (!only_stores(stage)) return 0;
            if (!stage->is_specialisation) cost += stage_cost(stage);
        }
        if (cost > max) max = cost;
    }
    return max;
}

typedef struct Parameters {
    Strings plain, annotated;
} Parameters;

static void add(Parameters *list, const char *name, const char *type, const char *preset) {
    PUSH(list->plain, preset ? format("%s=%s", name, preset) : name);
    PUSH(list->annotated,
         type ? format("%s: %s%s", name, type, preset ? format(" = %s", preset) : "") : name);
}

static void add_options(Parameters *list, const OpInterface *op, int outputs) {
    bool has_array_input = false, needs_out = false;
    EACH (parameter, op->parameters) {
        has_array_input |= parameter.is_array_input;
        needs_out |= parameter.role == ROLE_GIVEN;
    }
    const char *out = outputs == 1 ? "_Array" : "_Arrays";
    if (outputs) add(list, "out", needs_out ? out : format("%s | None", out), needs_out ? NULL : "None");
    if (!has_array_input) {
        add(list, "device", "_Any", "None");
        add(list, "like", "_Array | None", "None");
    }
    add(list, "stream", "_Any", "None");
    if (outputs) add(list, "keep_count", "_builtins.bool", "False");
}

static Record *describe_function(Records *all, const PrintedOp *op, const char *name) {
    Strings taken =
        strings_of((const char *[]){"out", "stream", "keep_count", "device", "like", "dtype", NULL});
    Strings keywords = {0}, results = {0}, named = {0};
    Parameters list = {0};
    EACH (parameter, op->interface->parameters) {
        if (is_output_role(parameter.role)) {
            PUSH(results, "_Any");
            continue;
        }
        const char *keyword = claim_python_name(&taken, parameter.name);
        PUSH(keywords, c_string(keyword));
        add(&list, keyword, annotation(op, parameter_at), NULL);
    }
    add(&list, "*", NULL, NULL);
    EACH (variable, op->interface->variables)
        if (variable.deciding_input < 0) PUSH(named, variable.name);
    EACH (variable, named) {
        const char *keyword = named.count == 1 ? "dtype" : claim_python_name(&taken, variable);
        PUSH(keywords, c_string(keyword));
        add(&list, keyword, "_Any", "None");
    }
    PUSH(keywords, "NULL");
    add_options(&list, op->interface, results.count);

    Record *record = new_record(all, "function");
    const char *doc = op_documentation(op->interface);
    set_text(record, "name", name);
    set_number(record, "element_cost", element_cost(op));
    set_text(record, "keywords", join(keywords, ", "));
    /* inspect.signature reads what comes before the dashes. */
    set_text(record, "c_doc",
             c_string(format("%s(%s)\n--\n\n%s", name, join(list.plain, ", "), docstring(doc, false))));
    set_text(record, "stub_doc", docstring(doc, true));
    set_text(record, "parameters", join(list.annotated, ", "));
    set_text(record, "result",
             results.count > 1 ? format("_builtins.tuple[%s]", join(results, ", "))
             : results.count   ? "_Any"
                               : "None");
    return record;
}

static Record *describe_constant(Records *all, Node value, const char *name) {
    Record *record = new_record(all, "constant");
    TypeKind kind = value->type->kind;
    const char *form = kind == TYPE_REAL    ? "KG_F64, {.f"
                       : kind == TYPE_BOOL  ? "KG_BOOL, {.u"
                       : value->integer < 0 ? "KG_I64, {.i"
                                            : "KG_U64, {.u";
    set_text(record, "name", name);
    set_text(record, "scalar", format("{%s = %s}}", form, constant_text(value)));
    set_word(record, "type", kind == TYPE_REAL ? "float" : kind == TYPE_BOOL ? "bool" : "int");
    return record;
}

Record *describe_python_module(const Printer *printer) {
    const Module *module = printer->module;
    Records *all = NEW(Records, .count = 0);
    Strings taken =
        strings_of((const char *[]){"kgen", "_builtins", "_typing", "_Buffer", "_DLPack", "_Any", "_Array",
                                    "_Arrays", "_Integer", "_Real", "_Complex", "_Struct", NULL});
    RecordList functions = {0}, structs = {0}, constants = {0};
    EACH (op, printer->ops)
        PUSH(functions,
             describe_function(all, &op, claim_python_name(&taken, op.interface->declaration->name)));
    EACH (constant, module->constants)
        PUSH(constants,
             describe_constant(all, constant.value, claim_python_name(&taken, constant.declaration->name)));
    EACH (type, module->records) {
        PUSH(structs, new_record(all, "struct"));
        set_text(LAST(structs), "name", claim_python_name(&taken, type->name));
    }
    Record *top = new_record(all, "module");
    const char *doc = module->doc ? module->doc : format("The ops of the kgen module %s.", module->name);
    set_list(top, "functions", functions);
    set_list(top, "structs", structs);
    set_list(top, "constants", constants);
    set_text(top, "name", module->name);
    set_number(top, "abi", KG_KERNEL_ABI);
    Strings beside = strings_of((const char *[]){"kgen", NULL});
    set_text(top, "submodule", claim_python_name(&beside, module->name));
    set_text(top, "c_doc", c_string(docstring(doc, false)));
    set_text(top, "stub_doc", docstring(doc, true));
    return top;
}
