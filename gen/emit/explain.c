/* kgen --explain: each op's plan in a few lines for its author, who wants to know what is fused, what is
 * stored and what is checked. It shows the general stages, and mentions each faster alternative beside them.
 */
#include "emit/printer.h"
#include "schedule/cost.h"

typedef struct Explanation {
    const Variant *variant;
    Text text;
    int stages; /* so far */
} Explanation;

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
    Strings reads = {0}, rows = {0}, gathers = {0}, writes = {0};
    for (AccessRole group = LOADS; group < ACCESS_ROLES; group++) {
        Accesses accesses = accesses_in_role(stage, group);
        EACH (access, accesses)
            if (access.kind == ACCESS_LOAD || access.kind == ACCESS_STORE)
                add_name(access.row                   ? &rows
                         : access.kind == ACCESS_LOAD ? &reads
                                                      : &writes,
                         label_of(access.buffer->operand));
    }
    EACH (capture, unit->captures)
        if (capture.array && !contains(rows, label_of(capture.array)))
            add_name(&gathers, label_of(capture.array));
    for (SortInput input = 0; input < SORT_INPUTS; input++)
        if (stage->sort_inputs[input]) add_name(&reads, label_of(stage->sort_inputs[input]->buffer->operand));
    if (target_of(stage)) add_name(&writes, label_of(target_of(stage)->operand));
    EACH (scatter, unit->scatters) add_name(&writes, label_of(scatter->sink->buffer->operand));
    add_clause(text, "reads", reads);
    add_clause(text, "gathers rows of", rows);
    add_clause(text, "gathers from", gathers);
    add_clause(text, "writes", writes);
}

static const char *work_text(const Plan *plan, const PlanNode *node) {
    Work work = cost_of_tree(plan, node).items[0];
    return format("%s bytes; about %s operations", polynomial_text(work.bytes),
                  polynomial_text(work.operations));
}

/* The node is a stage, or a choice between versions of one. `specialisation` describes its faster version, or
 * is NULL. */
static void explain_stage(Explanation *explanation, const PlanNode *node, const char *specialisation) {
    const Stage *stage = node->stage ? node->stage : node->children.items[FALLBACK]->stage;
    const Unit *unit = explanation->variant->units.items[stage->number];
    Text *text = &explanation->text;
    append(text, "    stage %d, line %d: %s", ++explanation->stages, line_of(stage->span),
           skeleton_name(skeleton_of(stage)));
    bool has_inner = stage->inner.count || stage->batch == BATCH_INNER;
    if (has_inner || stage->range)
        append(text, " along %s",
               stage->range ? "a computed range" : space_text(stage->inner, stage->batch == BATCH_INNER));
    if (stage->outer.count || stage->batch == BATCH_OUTER)
        append(text, " for each of %s", space_text(stage->outer, stage->batch == BATCH_OUTER));
    explain_arrays(text, unit);
    append(text, "\n      %s\n", work_text(explanation->variant->plan, node));
    if (stage->contraction)
        append(text, "      unless it is thin or tiny, %s in tiles, which use each value many times\n",
               stage->contraction->is_pairwise ? "a GPU runs it" : "it runs");
    if (specialisation) append(text, "      %s\n", specialisation);
    EACH (site, unit->sites)
        append(text, "      checked at run time: %s (line %d)\n",
               target_of(stage) && site == target_of(stage)->overflow
                   ? format("the capacity of %s", site->array)
                   : excerpt(site->span),
               line_of(site->span));
}

/* Those that get a number. */
static int count_stages(const PlanNode *node) {
    if (node->kind == PLAN_CHOICE) return count_stages(node->children.items[FALLBACK]);
    int count = node->stage != NULL;
    EACH (child, node->children) count += count_stages(child);
    return count;
}

static void explain_node(Explanation *explanation, const PlanNode *node) {
    if (node->kind != PLAN_CHOICE) {
        if (node->stage) explain_stage(explanation, node, NULL);
        EACH (child, node->children) explain_node(explanation, child);
        return;
    }
    const PlanNode *fallback = node->children.items[FALLBACK];
    if (node->condition == WHEN_INTERIOR) {
        explain_stage(explanation, node,
                      "in the interior, away from the edges, neighbours are read in order with no test");
    } else if (node->condition == WHEN_RANGES_SHARED) {
        explain_stage(explanation, node,
                      "unless they are short or strided, whole rows are checked once and read in vectors");
    } else if (node->condition == WHEN_INDEX32) {
        explain_stage(
            explanation, node,
            node->children.items[PREFERRED]->stage->defers_checks
                ? "unless an array is empty, huge or counted, it has 32-bit offsets and checks with no branch"
                : "unless an array is empty, huge or counted, it has 32-bit offsets and no check");
    } else {
        append(&explanation->text,
               "    stages %d to %d are fused where a row fits on the chip, and read it once\n      %s\n",
               explanation->stages + 1, explanation->stages + count_stages(fallback),
               work_text(explanation->variant->plan, node));
        explain_node(explanation, fallback);
    }
}

static void explain_steps(Explanation *explanation, const PlanNode *root) {
    EACH (step, root->children) {
        const char *reason = NULL;
        Stages stages = stages_in(step);
        EACH (stage, stages) reason = reason ? reason : stage->unfused;
        if (step_at)
            append(&explanation->text, "    not fused: %s\n",
                   reason ? reason : "each covers its own part of the array");
        explain_node(explanation, step);
    }
}

static void explain_chains(Text *text, const PlanNode *steps, int stages_before) {
    EACH (step, steps->children) {
        int count = count_stages(step);
        if (is_rescaling_choice(step))
            append(text,
                   "    on a GPU, stages %d to %d are one kernel that rescales its sums and stores no score, "
                   "if the sizes suit it%s\n",
                   stages_before + 1, stages_before + count,
                   step->children.items[PREFERRED]->stage->rescaling->masks.count ? "; it skips masked tiles"
                                                                                  : "");
        if (is_chain_choice(step)) {
            Strings names = {0};
            EACH (operand, step->private) PUSH(names, label_of(operand));
            const char *stages = count > 1
                                     ? format("stages %d to %d", stages_before + 1, stages_before + count)
                                     : format("stage %d", stages_before + 1);
            const char *kept = names.count ? format(", and stores only a %s of %s",
                                                    step->tiled ? "tile" : "slice", join(names, ", "))
                                           : "";
            append(text, "    on %s, a large call runs %s %s%s\n", step->tiled ? "a GPU" : "the CPU", stages,
                   step->tiled ? "tile by tile" : "slice by slice", kept);
            explain_chains(text, step->children.items[FALLBACK], stages_before);
        }
        stages_before += count;
    }
}

/* Counts the kernels or the primitives that run if every choice takes its preferred alternative. */
static int count_preferred(const PlanNode *node, PlanKind kind) {
    if (node->tiled) return kind == PLAN_KERNEL;
    if (node->kind == PLAN_CHOICE) return count_preferred(node->children.items[PREFERRED], kind);
    int count = node->kind == kind;
    EACH (child, node->children) count += count_preferred(child, kind);
    return count;
}

static bool holds_f64(const Type *type) {
    EACH (field, type->fields)
        if (holds_f64(innermost(field.type))) return true;
    return real_type(type) == &type_f64;
}

/* Which calls an alternative serves. */
static const char *calls_text(const Program *program) {
    Strings conditions = {0};
    EACH (slack, program->conditions)
        PUSH(conditions, is_prim(slack, PRIM_SUB) ? format("%s <= %s", length_text(argument(slack, 1)),
                                                           length_text(argument(slack, 0)))
                                                  : format("0 <= %s", length_text(slack)));
    EACH (length, program->uncounted) {
        bool is_fixed = false;
        EACH (entry, program->specialized) is_fixed |= program->constants.count && entry.variable == length;
        if (!is_fixed) PUSH(conditions, format("%s has no count", length_text(length)));
    }
    return format("%s%s%s%s%s", program->constants.count ? " with " : "", constants_text(program),
                  program->omits[DEVICE_CPU]   ? " on a GPU"
                  : program->omits[DEVICE_GPU] ? " on the CPU"
                                               : "",
                  conditions.count ? " if " : "", join(conditions, ", "));
}

static void explain_variant(Text *text, const Variant *variant) {
    const Plan *plan = variant->plan;
    Explanation details = {.variant = variant};
    bool uses_f64 = false, has_f64 = false;
    explain_steps(&details, plan->root);
    for (Device device = 0; device < DEVICE_COUNT; device++)
        if (plan->for_device[device]) explain_chains(&details.text, plan->for_device[device], 0);
    EACH (unit, variant->units) uses_f64 |= unit->uses_f64;
    EACH (operand, plan->operands) {
        has_f64 |= operand->parameter && holds_f64(operand->type);
        if (!operand->parameter)
            append(&details.text, "    scratch: %s, %d byte%s for each of %s%s\n", label_of(operand),
                   (int)operand->type->size, operand->type->size == 1 ? "" : "s",
                   operand->batched ? "the batch and " : "", shape_text(operand->lengths));
    }
    append(text, "  %s%s: %d stage%s", variant->name, calls_text(plan->program), details.stages,
           details.stages == 1 ? "" : "s");
    const PlanNode *on_gpu = plan->for_device[DEVICE_GPU];
    if (on_gpu) {
        int launches = count_preferred(on_gpu, PLAN_KERNEL);
        append(text, ", %d GPU launch%s%s", launches, launches == 1 ? "" : "es",
               count_preferred(on_gpu, PLAN_PRIMITIVE) ? " besides the sorts' own" : "");
    }
    append(text, "\n%s", text_of(&details.text));
    if (uses_f64 && !has_f64)
        append(text, "    f64 arithmetic, though no parameter is f64: it is slow on most GPUs\n");
}

/* Its plans, in the order in which a call tries them. */
static void explain_plans(Text *text, const Variant *general) {
    int missing = general->plan->program->specialized.count > 0;
    EACH (entry, general->plan->program->specialized) missing *= entry.values.count;
    EACH (variant, general->alternatives) {
        Nodes constants = variant->plan->program->constants;
        int next = variant_at + 1;
        bool is_last = next == general->alternatives.count ||
                       !same_nodes(constants, general->alternatives.items[next]->plan->program->constants);
        explain_variant(text, variant);
        missing -= constants.count && is_last;
    }
    explain_variant(text, general);
    if (missing)
        append(text, "  variants of @specialize that would pass a limit, and are left out: %d\n", missing);
}

const char *explain_module(const Printer *printer) {
    Text text = {0};
    EACH (op, printer->ops) {
        append(&text, "%s\n", op.interface->signature);
        EACH (variant, op.variants) explain_plans(&text, variant);
        append(&text, "\n");
    }
    return text_of(&text);
}
