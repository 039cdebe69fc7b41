/* The pass `accesses`: takes the regular reads out of each kernel's expressions and lists them, so that its
 * skeleton can load them in vectors. A read is regular if its indices are affine in the axes and in range, by
 * proof or by a condition of the plan (assume.c). Any other stays in the expression as a gather. The indices
 * that the body uses as values are listed likewise.
 *
 *     store y[i] = x[i + 1] * table[k[i]]     becomes     load a = x[i + 1]; load b = k[i]
 *                                                         store y[i] = a * table[b] */
#include "schedule/planner.h"

/* Can the runtime's tables describe the index? */
static bool follows_axes(const Plan *plan, Nodes axes, Node index) {
    const Affine *form = affine_form(index);
    if (!form || may_have_count(plan, form->start)) return false;
    EACH (step, form->steps)
        if (position_in(axes, form->indices.items[step_at]) < 0 || may_have_count(plan, step) ||
            (!is_constant(step) && !plan->program->speculates_on))
            return false;
    return true;
}

bool is_regular(const Plan *plan, Facts facts, Nodes axes, const Buffer *buffer, Nodes at) {
    EACH (index, at)
        if (!follows_axes(plan, axes, index) ||
            !proves_in_range(facts, index, buffer->lengths.items[index_at]))
            return false;
    return true;
}

typedef struct AccessChooser {
    const Plan *plan;
    Stage *stage;
    Facts facts;
    Guards guards;
    Nodes axes;
    Accesses *loads;
    int budget, gathers;
} AccessChooser;

/* Is the read regular? If it is so only by assumption, the stage gains that. */
static bool take_as_regular(AccessChooser *chooser, Node read) {
    Nodes at = load_indices(read), assumed = chooser->stage->assumed;
    EACH (index, at) {
        Node length = read->buffer->lengths.items[index_at];
        if (!follows_axes(chooser->plan, chooser->axes, index)) return false;
        if (proves_in_range(chooser->facts, index, length)) continue;
        if (!map_get(&chooser->guards.tested, read) ||
            !guesses_in_range(chooser->plan, &chooser->guards, read, index, length))
            return false;
        assumed = concatenate(assumed, range_slacks(index, length));
    }
    chooser->stage->assumed = assumed;
    return true;
}

bool stores_regularly(Plan *plan, const Stage *stage, Buffer *target, Nodes at, Node condition) {
    Node place = load(target, at);
    Guards guards = find_guards(plan, NODES(select_between(condition, place, zero_of(place->type))));
    AccessChooser chooser = {plan, copy_stage(stage), .guards = guards, .axes = stage->outer};
    EACH (index, at)
        if (index->traits & NEEDS_GUARD) return false;
    if (!take_as_regular(&chooser, place)) return false;
    assume_all(plan, chooser.stage->assumed);
    return true;
}

Node batch_offset(Accesses *loads, Buffer *buffer) {
    EACH (access, *loads)
        if (access.kind == ACCESS_BATCH_OFFSET && access.buffer->operand == buffer->operand)
            return access.value;
    PUSH(*loads, (Access){ACCESS_BATCH_OFFSET, buffer, .value = new_local(&type_i64, "offset")});
    return LAST(*loads).value;
}

/* What the skeleton computes of a scatter's offset. Axes that only move along rows then need no positions,
 * and so they can coalesce. */
static Node target_offset(Stage *stage, Sink *scatter) {
    if (!stage->column)
        return scatter->buffer->batch ? batch_offset(&stage->loads, scatter->buffer) : index_constant(0);
    Nodes columns = take_columns(stage, scatter);
    PUSH(stage->loads,
         (Access){ACCESS_OFFSET, scatter->buffer, columns, .value = new_local(&type_i64, "offset")});
    return LAST(stage->loads).value;
}

static Node access_rule(Rewriter *rewriter, Node node) {
    AccessChooser *chooser = rewriter->context;
    if (!(node->traits & HAS_LOAD)) return node;
    if (node->kind != NODE_LOAD) return rewrite_arguments(rewriter, node);
    Nodes at = load_indices(node);
    if (chooser->budget > 0 && take_as_regular(chooser, node)) {
        chooser->budget--;
        PUSH(*chooser->loads,
             (Access){ACCESS_LOAD, node->buffer, at, .value = new_local(node->type, node->buffer->name)});
        return LAST(*chooser->loads).value;
    }
    chooser->gathers++;
    at = load_indices(rewrite_arguments(rewriter, node));
    if (node->buffer->batch) PUSH(at, batch_offset(chooser->loads, node->buffer));
    return load(node->buffer, at);
}

/* How many loads fit beside the stores, and the positions and offsets that the kernel may need. */
static int access_budget(Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    Map seen[2] = {{0}};
    int budget = MAX_ACCESSES - (1 + has_epilogue(stage)) * (axes_of(stage, false).count + 1);
    EACH (use, uses)
        budget -= use.writes || (use.buffer->batch && map_add(&seen[use.in_epilogue], use.buffer->operand));
    return budget;
}

static void add_positions(const Plan *plan, Stage *stage, bool epilogue) {
    Accesses *loads = epilogue ? &stage->epilogue_loads : &stage->loads;
    Nodes positions = axes_of(stage, epilogue);
    if (plan->program->batch) positions = concatenate(positions, NODES(plan->program->batch));
    Roots roots = roots_of(stage, epilogue);
    EACH (position, positions) {
        bool used = false;
        EACH (root, roots) used |= mentions(*root, position);
        if (used)
            PUSH(*loads, (Access){is_variable(position, VARIABLE_BATCH) ? ACCESS_BATCH_INDEX : ACCESS_INDEX,
                                  .value = position});
    }
}

int make_accesses(const Plan *plan, Stage *stage, Facts facts) {
    AccessChooser chooser = {plan, stage, .budget = access_budget(stage)};
    Targets targets = target_sinks(stage);
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        Roots roots = roots_of(stage, epilogue);
        EACH (root, roots) *root = simplify(epilogue ? NULL : facts, *root);
    }
    drop_affine_checks(plan, stage);
    stage->column = column_axis(stage);
    EACH (target, targets)
        if (target->kind == SINK_SCATTER) target->base = target_offset(stage, target);
    chooser.guards = find_guards(plan, nodes_in_stage(stage));
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        chooser.axes = axes_of(stage, epilogue);
        chooser.loads = epilogue ? &stage->epilogue_loads : &stage->loads;
        chooser.facts = epilogue ? NULL : facts;
        Rewriter rewriter = {access_rule, .context = &chooser};
        Roots roots = roots_of(stage, epilogue);
        EACH (root, roots) *root = rewrite(&rewriter, *root);
        /* An item that is harmless to compute need not wait for its condition. */
        EACH (target, targets)
            if (!(kept_value(target)->traits & NEEDS_GUARD)) target->value = kept_value(target);
        add_positions(plan, stage, epilogue);
    }
    return chooser.gathers;
}

int count_gathers(const Plan *plan, const Stage *stage, Facts facts) {
    return make_accesses(plan, copy_stage(stage), facts);
}

void choose_accesses(Plan *plan) {
    Stages stages = stages_in(plan->root);
    EACH (stage, stages)
        if (!stage->sorted && !stage->is_specialisation) make_accesses(plan, stage, NULL);
    commit_assumptions(plan);
}
