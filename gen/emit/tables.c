/* The constant tables through which the runtime knows an op: its operands, the program that computes its
 * lengths, its stages, and each device's plan. kgen/kernel/op.h declares their types. */
#include "base/c_names.h"
#include "emit/printer.h"
#include "emit/scatter_tables.h"

#include <inttypes.h>

typedef struct Tables {
    const Printer *printer;
    const PrintedOp *op;
    Variant *variant;
    Strings lengths; /* an entry for each slot */
    Map slots;
    Text text;
} Tables;

static const char *array_of(const char *type, Strings entries, const char *indent) {
    if (!entries.count) return "NULL";
    const char *start = indent ? format("\n%s", indent) : "";
    return format("(const %s[]){%s%s}", type, start, join(entries, indent ? format(",%s", start) : ", "));
}

static int slot_of(Tables *tables, Node length);

static const char *slot_entry(Tables *tables, Node length) {
    Node read = length->kind == NODE_CONVERT ? argument(length, 0) : length, parameter = NULL;
    int64_t offset = 0;
    if (is_constant(length)) return format("KG_LENGTH_CONSTANT, .value = %s", constant_text(length));
    if (is_variable(length, VARIABLE_LENGTH))
        return format("KG_LENGTH_NAMED, .countable = %s",
                      is_counted(tables->variant->plan, length) ? "true" : "false");
    if (is_variable(length, VARIABLE_BATCH_SIZE)) return "KG_LENGTH_BATCH";
    if (is_variable(length, VARIABLE_COUNT))
        return format("KG_LENGTH_DATA, .a = %d", slot_of(tables, length->variable->end));
    if (locate_in_value(read, &parameter, &offset))
        return format("KG_LENGTH_VALUE, .a = %d, .value = %" PRId64 ", .dtype = %s",
                      parameter->variable->number, offset, dtype_name(read->type));
    ENSURE(length->kind == NODE_PRIMITIVE);
    int a = slot_of(tables, argument(length, 0)), b = slot_of(tables, argument(length, 1));
    const char *name = length->prim == PRIM_QUOT  ? "quotient"
                       : length->prim == PRIM_REM ? "remainder"
                                                  : primitives[length->prim].name;
    return format("KG_LENGTH_%s, .a = %d, .b = %d", upper_case(name), a, b);
}

static int slot_of(Tables *tables, Node length) {
    const int *known = map_get(&tables->slots, length);
    if (known) return *known;
    PUSH(tables->lengths,
         format("{%s, .text = %s}", slot_entry(tables, length), c_string(length_text(length))));
    map_put(&tables->slots, length, NEW(int, tables->variant->slots.count));
    PUSH(tables->variant->slots, length);
    return tables->variant->slots.count - 1;
}

static const char *slot_list(Tables *tables, Nodes lengths) {
    Strings slots = {0};
    EACH (length, lengths) PUSH(slots, format("%d", slot_of(tables, length)));
    return array_of("int", slots, NULL);
}

static const char *part_entry(Access access, Nodes axes) {
    if (!access.byte) return "NULL";
    Strings steps = {0};
    EACH (axis, axes) PUSH(steps, wide_text(factor_of(wrapping_form(access.byte), axis)));
    return format("&(const kg_part_def){%" PRId64 ", %s, %s}", access.value->type->size,
                  wide_text(wrapping_form(access.byte)->constant), array_of("int", steps, NULL));
}

static const char *access_entry(Tables *tables, Access access, Nodes axes) {
    if (access.kind == ACCESS_INDEX)
        return format("{KG_ACCESS_INDEX, %d, NULL, NULL, NULL}", position_in(axes, access.value));
    if (access.kind == ACCESS_BATCH_INDEX) return "{KG_ACCESS_BATCH_INDEX, 0, NULL, NULL, NULL}";
    Nodes starts = {0}, steps = {0};
    EACH (index, access.at) {
        PUSH(starts, affine_form(index)->start);
        EACH (axis, axes) PUSH(steps, index_step(index, axis));
    }
    return format("{KG_ACCESS_%s, %d, %s, %s, %s}",
                  access.kind == ACCESS_LOAD     ? "LOAD"
                  : access.kind == ACCESS_STORE  ? "STORE"
                  : access.kind == ACCESS_OFFSET ? "OFFSET"
                                                 : "BATCH_OFFSET",
                  access.buffer->operand->number, slot_list(tables, starts), slot_list(tables, steps),
                  part_entry(access, axes));
}

static const char *capture_entry(Tables *tables, Unit *unit, Capture capture) {
    Node variable = capture.variable;
    const char *what = capture.array ? format("VIEW, %d", capture.array->number)
                       : is_variable(variable, VARIABLE_VALUE)
                           ? format("VALUE, %d", variable->variable->number)
                       : is_variable(variable, VARIABLE_BATCH_SIZE)
                           ? "BATCH, 0"
                           : format("%s, %d", is_counted(unit->plan, variable) ? "EXTENT" : "LENGTH",
                                    slot_of(tables, variable));
    return format("{KG_CAPTURE_%s, offsetof(%s_env, %s)}", what, unit->name, capture_name(unit, capture));
}

static int64_t local_bytes(const Unit *unit) {
    int64_t bytes = unit->local_bytes;
    Targets targets = target_sinks(unit->stage);
    EACH (target, targets) bytes += item_type(target)->size;
    for (AccessRole group = LOADS; group < ACCESS_ROLES; group++) {
        Accesses accesses = accesses_in_role(unit->stage, group);
        EACH (access, accesses) bytes += access.value->type->size;
    }
    return bytes;
}

static void print_body_members(Tables *tables, Unit *unit) {
    const Stage *stage = unit->stage;
    Strings accesses = {0}, captures = {0}, sites = {0};
    for (AccessRole group = LOADS; group < ACCESS_ROLES; group++) {
        Accesses members = accesses_in_role(stage, group);
        EACH (access, members) PUSH(accesses, access_entry(tables, access, axes_of(stage, false)));
    }
    EACH (capture, unit->captures) PUSH(captures, capture_entry(tables, unit, capture));
    EACH (site, unit->sites)
        PUSH(sites, format("{%s, %s, %s, %d, %d}", c_string(tables->op->name),
                           c_string(file_name(site->span.source->path)), c_string(site->array),
                           line_of(site->span), target_of(stage) && site == target_of(stage)->overflow));
    append(&tables->text,
           "    .load_count = %d, .store_count = %d, .epilogue_load_count = %d, .epilogue_store_count = "
           "%d,\n    "
           ".accesses = %s,\n"
           "    .capture_count = %d,\n    .captures = %s,\n    .sites = %s,\n    .environment_size = "
           "sizeof(%s_env), .cost = %d,\n",
           stage->loads.count, stores_of(stage, false).count, stage->epilogue_loads.count,
           stores_of(stage, true).count, array_of("kg_access_def", accesses, "        "), captures.count,
           array_of("kg_capture_def", captures, "        "), array_of("kg_site", sites, "        "),
           unit->name, stage_cost(unit->stage));
    append(&tables->text, "    .local_bytes = %" PRId64 ",\n", local_bytes(unit));
    if (stage->row_axis)
        append(&tables->text, "    .row_count = %d, .key_count = %d, .row_length = %d,\n", row_count(stage),
               stage->row_keys.count, slot_of(tables, stage->row_axis->variable->end));
    if (stage->contraction)
        append(&tables->text, "    .side_loads = {0x%" PRIX32 ", 0x%" PRIX32 "},\n",
               loads_of_side(stage, LEFT), loads_of_side(stage, RIGHT));
    if (has_epilogue(stage))
        append(&tables->text, "    .state_size = sizeof(%s_%s),\n", unit->name,
               skeleton_of(stage) == SKELETON_ROWS ? "carry" : "state");
}

static void print_target_members(Tables *tables, const Unit *unit) {
    const Stage *stage = unit->stage;
    const Buffer *buffer = target_of(stage);
    Text *text = &tables->text;
    if (!buffer) return;
    int target = buffer->operand->number;
    if (stage->sorted) {
        Sort sort = buffer->sort;
        Strings inputs = {0};
        for (SortInput input = 0; input < SORT_INPUTS; input++) {
            Node read = stage->sort_inputs[input];
            PUSH(inputs, format("%d", read ? read->buffer->operand->number : -1));
        }
        append(text, "    .sort = {%s, .sorted = %d, .order = %d, .bits = %d, .descending = %d},\n",
               join(inputs, ", "), sort.gives_order ? -1 : target, sort.gives_order ? target : -1,
               sort.bits ? slot_of(tables, sort.bits) : -1, sort.descending);
    } else if (find_sink(stage, SINK_APPEND)) {
        append(text, "    .target = %d, .length = %d,\n", target, slot_of(tables, buffer->lengths.items[0]));
    } else {
        append(text, "    %s,\n", scatter_members(unit));
    }
}

static void print_stage_table(Tables *tables, Unit *unit) {
    static const char *const batch_places[] = {"NONE", "OUTER", "INNER"};
    const Stage *stage = unit->stage;
    RunSpace space = run_space(stage);
    bool on_gpu = tables->printer->with_cuda && stage->runs_on[DEVICE_GPU];
    if (on_gpu) append(&tables->text, "extern const struct kg_cuda_kernels %s_cuda;\n", unit->name);
    append(&tables->text,
           "static const kg_stage %s_stage = {\n    %s, KG_STAGE_%s, KG_BATCH_%s, .outer_rank = %d, "
           ".inner_rank = %d, .axes = %s,\n",
           unit->name, c_string(unit->name), upper_case(skeleton_name(skeleton_of(stage))),
           batch_places[space.batch], space.outer_rank, space.inner_rank,
           slot_list(tables, lengths_of(axes_of(stage, false))));
    if (!stage->sorted) print_body_members(tables, unit);
    print_target_members(tables, unit);
    append(&tables->text, "    .number = %d, .is_specialisation = %d, .cpu = %s, .cuda = %s,\n};\n",
           stage->number, stage->is_specialisation,
           stage->runs_on[DEVICE_CPU] ? format("&%s_cpu", unit->name) : "NULL",
           on_gpu ? format("&%s_cuda", unit->name) : "NULL");
}

static const char *condition_members(Tables *tables, const PlanNode *choice) {
    if (choice->condition == WHEN_ROWS_FIT) return "KG_WHEN_ROWS_FIT";
    if (choice->tiled) {
        const char *name = chain_name(tables->variant, choice);
        append(&tables->text, "extern const struct kg_cuda_chain %s_cuda;\n", name);
        return format("KG_WHEN_CHAIN_FITS, .sliced_axes = %d, .cuda = &%s_cuda", choice->sliced_axes, name);
    }
    if (choice->condition == WHEN_SLICES_FIT || choice->condition == WHEN_CHAIN_FITS) {
        Strings numbers = {0};
        EACH (operand, choice->private) PUSH(numbers, format("%d", operand->number));
        return format("KG_WHEN_%s, .sliced_axes = %d, .slot_count = %d, .slots = %s",
                      is_chain_choice(choice) ? "CHAIN_FITS" : "SLICES_FIT", choice->sliced_axes,
                      numbers.count, array_of("int", numbers, NULL));
    }
    if (choice->condition == WHEN_RANGES_SHARED) return "KG_WHEN_RANGES_SHARED";
    const Stage *specialised = choice->children.items[PREFERRED]->stage;
    if (choice->condition == WHEN_INDEX32)
        return format("KG_WHEN_INDEX32, .slot_count = %d, .slots = %s", specialised->index32_lengths.count,
                      slot_list(tables, specialised->index32_lengths));
    return format("KG_WHEN_INTERIOR, .halo = %s", slot_list(tables, choice->halo));
}

static const char *node_entry(Tables *tables, const PlanNode *node, int depth) {
    if (node->stage)
        return format("{KG_PLAN_STAGE, .stage = &%s_stage}",
                      tables->variant->units.items[node->stage->number]->name);
    Strings children = {0};
    EACH (child, node->children) PUSH(children, node_entry(tables, child, depth + 1));
    const char *kind = node->kind == PLAN_SEQUENCE
                           ? "KG_PLAN_SEQUENCE"
                           : format("KG_PLAN_CHOICE, .condition = %s", condition_members(tables, node));
    return format("{%s, .child_count = %d, .children = %s}", kind, children.count,
                  array_of("kg_plan_node", children, format("%*s", 4 * (depth + 3), "")));
}

static const char *plan_entry(Tables *tables, Device device) {
    const Plan *plan = tables->variant->plan;
    /* An op with no stages needs no device code, so it runs on a GPU even in a module that has none. */
    bool has_code = device == DEVICE_CPU || tables->printer->with_cuda || !plan->stages.count;
    if (!plan->for_device[device] || !has_code) return "NULL";
    return format("&(const kg_plan_node)%s", node_entry(tables, plan->for_device[device], 0));
}

static const char *operand_entry(Tables *tables, const Operand *operand) {
    static const char *const roles[] = {"INPUT", "INOUT", "OPTIONAL", "GIVEN", "RESIZE"},
                             *const value_roles[] = {"VALUE", "DOUBLE", "SCALAR"};
    const char *role = !operand->parameter ? "TEMPORARY"
                       : operand->value    ? value_roles[value_role(tables->op, operand->number)]
                                           : roles[operand->parameter->role];
    const char *lengths = slot_list(tables, operand->lengths);
    const Lifetime *lifetime = map_get(&tables->variant->plan->lifetimes, operand);
    return format("{%s, KG_ROLE_%s, %s, %s, %d, %s, .capacity = %d, .like = %d, %s}", c_string(operand->name),
                  role, dtype_name(operand->value ? operand->value->type : operand->type),
                  operand->batched ? "true" : "false", operand->lengths.count, lengths,
                  operand->capacity ? slot_of(tables, operand->capacity) : -1,
                  operand->like ? operand->like->number : -1,
                  operand->parameter
                      ? format(".in_place = 0x%" PRIX32, tables->variant->plan->in_place[operand->number])
                      : format(".first_step = %d, .last_step = %d", lifetime->first, lifetime->last));
}

/* Where a call has the value of a parameter or a named length: the parameter's number, and any axis. */
static const char *source_of(const Program *program, Node variable) {
    EACH (operand, program->operands) {
        int axis = position_in(operand->lengths, variable);
        if (axis >= 0 && is_variable(variable, VARIABLE_LENGTH)) return format("%d, %d", operand_at, axis);
    }
    return format("%d, -1", variable->variable->number);
}

static const char *constant_list(const Program *program) {
    Strings entries = {0};
    EACH (value, program->constants)
        PUSH(entries, format("{%s, %s}", source_of(program, program->specialized.items[value_at].variable),
                             constant_text(index_constant(value->integer))));
    return array_of("kg_constant_def", entries, NULL);
}

const char *variant_tables(const Printer *printer, const PrintedOp *op, Variant *variant) {
    const Program *program = variant->plan->program;
    Tables tables = {printer, op, .variant = variant};
    Strings operands = {0}, stages = {0}, types = {0}, alternatives = {0};
    slot_list(&tables, program->named_lengths);
    EACH (operand, variant->plan->operands) PUSH(operands, operand_entry(&tables, operand));
    slot_list(&tables, program->promised);
    Nodes tested = concatenate(program->conditions, variant->plan->conditions);
    const char *conditions = slot_list(&tables, tested);
    EACH (alternative, variant->alternatives) {
        append(&tables.text, "%s", variant_tables(printer, op, alternative));
        PUSH(alternatives, alternative->entry);
    }
    EACH (unit, variant->units) {
        print_stage_table(&tables, unit);
        PUSH(stages, format("&%s_stage", unit->name));
    }
    EACH (type, program->types) PUSH(types, dtype_name(type));
    const char *cpu_plan = plan_entry(&tables, DEVICE_CPU), *cuda_plan = plan_entry(&tables, DEVICE_GPU);
    variant->entry = format(
        "{%s, %s, %d, %d, %d,\n        %s,\n        %s,\n        %s,\n        %s,\n        %s,\n"
        "        %d, %d, %s, %s, %d, %s}",
        c_string(program->constants.count ? format("%s with %s", variant->name, constants_text(program))
                                          : variant->name),
        array_of("kg_dtype", types, NULL), operands.count, tables.lengths.count, stages.count,
        array_of("kg_operand_def", operands, "            "),
        array_of("kg_length_def", tables.lengths, "            "), array_of("kg_stage *const", stages, NULL),
        cpu_plan, cuda_plan, tested.count, alternatives.count, conditions,
        array_of("kg_variant", alternatives, "        "), program->constants.count, constant_list(program));
    return text_of(&tables.text);
}

const char *op_tables(const PrintedOp *op, const char *table) {
    Strings variables = {0}, variants = {0};
    EACH (variable, op->interface->variables)
        PUSH(variables, format("{%s, %d}", c_string(variable.name), variable.deciding_input));
    EACH (variant, op->variants) PUSH(variants, variant->entry);
    Attributes attributes = op->variants.items[0]->plan->program->attributes;
    return format("static const kg_op %s = {\n    %s, %d, %d, %d, %s,\n    %s,\n    .serial = %d, .fastmath "
                  "= %d, .cpu_only = %d,\n};\n",
                  table, c_string(op->name), op->interface->parameters.count, variables.count, variants.count,
                  array_of("kg_type_variable", variables, NULL), array_of("kg_variant", variants, "        "),
                  attributes.serial, attributes.fastmath, attributes.cpu_only);
}
