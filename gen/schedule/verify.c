/* The plan's verifier. It states the rules that code generation and the runtime rely on, and checks them
 * afresh, without trusting the pass that made the plan. It walks each tree in the order of a run, and tracks
 * which scratch has been written. */
#include "schedule/planner.h"

typedef LIST(const Operand *) OperandList;

typedef struct Verifier {
    const Plan *plan;
    const PlanNode *root;
    Condition foreign;        /* that only the other device can test */
    const PlanNode *interior; /* the choice whose interior the current kernel is, or NULL */
    int step;
    const char *fault; /* the first */
} Verifier;

static void require(Verifier *verifier, bool holds, const char *rule) {
    if (!holds && !verifier->fault) verifier->fault = format("step %d: %s", verifier->step, rule);
}

static bool has_operand(OperandList list, const Operand *operand) {
    EACH (known, list)
        if (known == operand) return true;
    return false;
}

/* ---- One kernel. */

static void verify_sinks(Verifier *verifier, const Stage *stage) {
    EACH (sink, stage->sinks) {
        require(verifier, !sink.in_epilogue || has_epilogue(stage), "an epilogue has no accumulator");
        if (is_accumulator(sink))
            require(verifier,
                    sink.value->type == sink.variable->type && sink.identity->type == sink.value->type,
                    "an accumulator, its identity and its items differ in type");
        if (sink.kind == SINK_STORE)
            require(verifier,
                    sink.value->type == sink.buffer->type && sink.at.count == sink.buffer->lengths.count,
                    format("a store to %s has the wrong type or rank", sink.buffer->name));
    }
    bool scans = find_sink(stage, SINK_SCAN) && !scans_in_passes(stage);
    require(verifier, stage->sorted ? !stage->sinks.count : stage->sinks.count > 0,
            "a kernel has no sink, or a primitive has one");
    int targets = target_sinks(stage).count;
    bool scatters = find_sink(stage, SINK_SCATTER), appends = find_sink(stage, SINK_APPEND);
    bool reduces_rows = has_epilogue(stage) && (stage->outer.count || stage->batch == BATCH_OUTER);
    require(verifier,
            targets <= (scatters && !appends ? MAX_SCATTERS : 1) &&
                !(scans && (targets || find_sink(stage, SINK_REDUCE) || stores_of(stage, false).count)) &&
                !(scatters && (stage->range ? stage->sinks.count > 1 : reduces_rows)),
            "no skeleton runs these sinks together");
}

/* The variables, besides the uniform ones, that a sink may use. */
static Nodes scope_of(const Plan *plan, const Stage *stage, bool epilogue, int phase) {
    Nodes scope = axes_of(stage, epilogue);
    Accesses loads = epilogue ? stage->epilogue_loads : stage->loads;
    if (runs_over_batch(stage, epilogue)) PUSH(scope, plan->program->batch);
    if (stage->range && !epilogue) PUSH(scope, stage->range);
    EACH (access, loads)
        if (access.buffer) PUSH(scope, access.value);
    EACH (sink, stage->sinks)
        if (is_accumulator(sink) && (epilogue ? sink.kind != SINK_SCAN || !scans_in_passes(stage)
                                              : sink.phase < phase || stage->rescaling))
            PUSH(scope, sink.variable);
    return scope;
}

static void verify_scope(Verifier *verifier, Nodes scope, Node node) {
    EACH (variable, node->free)
        if (!needs_only_uniforms(variable) && position_in(scope, variable) < 0)
            require(verifier, false, format("%s is used outside its scope", variable->variable->name));
}

/* Is the index sure to leave its range in the first or the last iteration? */
static bool overruns(Nodes axes, Node index, Node length) {
    Facts facts = NULL;
    Nodes lowest = {0}, highest = {0};
    EACH (axis, axes) {
        Node first = index_constant(0), last = difference(axis->variable->end, index_constant(1));
        bool rises = !affine_form(index) || index_step(index, axis)->high >= 0;
        facts = assume(facts, binary(PRIM_LESS, first, axis->variable->end), true);
        PUSH(lowest, rises ? first : last);
        PUSH(highest, rises ? last : first);
    }
    return proves_less(facts, substitute(index, axes, lowest), index_constant(0)) ||
           proves_at_most(facts, length, substitute(index, axes, highest));
}

static bool is_tested(const Verifier *verifier, Node index, Node length) {
    const PlanNode *interior = verifier->interior;
    Nodes slacks = range_slacks(index, length);
    if (interior) slacks = inside_halo(interior->children.items[PREFERRED]->stage, interior->halo, slacks);
    EACH (slack, slacks)
        if (!affine_form(slack) || !is_condition(verifier->plan, corner_condition(slack))) return false;
    return true;
}

/* A load was listed because of a proof or a condition, which must hold again. A store is in range by
 * construction, which the prover may fail to see, so only a proof of the opposite counts against it. */
static void verify_access(Verifier *verifier, Access access, Nodes axes, Facts facts) {
    EACH (index, access.at) {
        Node length = access.buffer->lengths.items[index_at];
        verify_scope(verifier, axes, index);
        if (access.row && is_integer_constant(index, 0)) continue;
        if (!proves_in_range(facts, index, length) && !is_tested(verifier, index, length) &&
            (access.kind == ACCESS_LOAD || overruns(axes, index, length)))
            require(verifier, false, format("an access to %s leaves its range", access.buffer->name));
    }
}

static bool has_empty_space(const Stage *stage) {
    Nodes lengths = lengths_of(axes_of(stage, false));
    EACH (length, lengths)
        if (proves_at_most(NULL, length, index_constant(0))) return true;
    return false;
}

/* The facts are those that its choice grants to the kernel's body. */
static void verify_kernel(Verifier *verifier, const Stage *stage, Facts facts) {
    verify_sinks(verifier, stage);
    if (verifier->fault) return;
    EACH (sink, stage->sinks) {
        Nodes scope = scope_of(verifier->plan, stage, sink.in_epilogue, sink.phase);
        verify_scope(verifier, scope, sink.value);
        if (sink.keep) verify_scope(verifier, scope, sink.keep);
    }
    Nodes keys = {0}, located = nodes_of_rows(stage);
    EACH (key, stage->row_keys) PUSH(keys, key.value);
    if (stage->range) PUSH(keys, stage->range);
    EACH (node, located) verify_scope(verifier, keys, node);
    for (int epilogue = 0; epilogue <= 1 && !has_empty_space(stage); epilogue++) {
        Accesses loads = epilogue ? stage->epilogue_loads : stage->loads, stores = stores_of(stage, epilogue);
        EACH (load, loads)
            if (load.kind != ACCESS_OFFSET)
                verify_access(verifier, load, axes_of(stage, epilogue), epilogue ? NULL : facts);
        EACH (store, stores) verify_access(verifier, store, axes_of(stage, epilogue), NULL);
    }
}

/* ---- Memory. `written` lists the operands that earlier stages are sure to have written. */

static void verify_memory(Verifier *verifier, Stage *stage, OperandList *written) {
    BufferUses uses = buffer_uses_of(stage);
    EACH (use, uses) {
        const Operand *operand = use.buffer->operand;
        const Lifetime *lifetime = map_get(&verifier->plan->lifetimes, operand);
        if (!is_scratch(operand)) {
            if (use.writes && operand->parameter->role == ROLE_INPUT)
                require(verifier, false, format("the input %s is written", operand->name));
            continue;
        }
        if (!use.writes && !has_operand(*written, operand) && !has_empty_space(stage))
            require(verifier, false, format("the scratch %s is read before it is written", operand->name));
        if (verifier->plan->operands.count &&
            (!lifetime || verifier->step < lifetime->first || verifier->step > lifetime->last))
            require(verifier, false, format("the scratch %s is used outside its lifetime", operand->name));
    }
    EACH (use, uses)
        if (use.writes && !has_operand(*written, use.buffer->operand)) PUSH(*written, use.buffer->operand);
}

static bool writes(const PlanNode *node, const Operand *operand) {
    Stages stages = stages_in(node);
    EACH (stage, stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (use, uses)
            if (use.writes && use.buffer->operand == operand) return true;
    }
    return false;
}

static bool outlives_step(const Verifier *verifier, const Operand *operand) {
    if (!is_scratch(operand)) return true;
    for (int step = verifier->step + 1; step < verifier->root->children.count; step++) {
        Stages stages = stages_in(verifier->root->children.items[step]);
        EACH (stage, stages)
            if (touches(stage, operand)) return true;
    }
    return false;
}

/* Whatever `one` writes for later steps or the caller, `other` must write too. */
static void verify_same_results(Verifier *verifier, const PlanNode *one, const PlanNode *other) {
    Stages stages = stages_in(one);
    EACH (stage, stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (use, uses)
            if (use.writes && !writes(other, use.buffer->operand) &&
                outlives_step(verifier, use.buffer->operand))
                require(verifier, false,
                        format("only one alternative of a choice writes %s", use.buffer->name));
    }
}

/* ---- The tree. */

static void verify_node(Verifier *verifier, const PlanNode *node, const PlanNode *chosen_by,
                        OperandList *written);

static void verify_choice(Verifier *verifier, const PlanNode *choice, OperandList *written) {
    require(verifier, choice->children.count == 2, "a choice does not have two alternatives");
    if (verifier->fault) return;
    const PlanNode *preferred = choice->children.items[PREFERRED],
                   *fallback = choice->children.items[FALLBACK];
    if (is_versioning(choice)) {
        const Stage *a = preferred->stage, *b = fallback->stage;
        require(verifier,
                a && b && a->batch == b->batch && same_nodes(a->outer, b->outer) &&
                    (same_nodes(a->inner, b->inner) || (only_stores(b) && b->outer.count)),
                "the versions of a kernel differ in their space");
    }
    require(verifier, choice->condition != verifier->foreign, "a choice belongs to the other device");
    const PlanNode *step = verifier->root->children.items[verifier->step];
    const PlanNode *apart = step->kind == PLAN_CHOICE ? step->children.items[FALLBACK] : step;
    require(verifier,
            is_versioning(choice) || choice == step ||
                (apart->children.count > 1 &&
                 choice == apart->children.items[apart->children.items[0]->stage != NULL]),
            "a choice between sequences is not a step, nor the start of one");
    if (verifier->fault) return;
    verify_same_results(verifier, preferred, fallback);
    verify_same_results(verifier, fallback, preferred);
    OperandList copy = {0};
    EACH (operand, *written) PUSH(copy, operand);
    verify_node(verifier, preferred, is_versioning(choice) ? choice : NULL, &copy);
    verify_node(verifier, fallback, NULL, written);
}

/* `chosen_by` is the versioning choice that prefers this node, if there is one. */
static void verify_node(Verifier *verifier, const PlanNode *node, const PlanNode *chosen_by,
                        OperandList *written) {
    Stage *stage = node->stage;
    if (node->kind == PLAN_CHOICE) {
        verify_choice(verifier, node, written);
    } else if (node->kind == PLAN_SEQUENCE) {
        EACH (child, node->children) verify_node(verifier, child, NULL, written);
    } else {
        require(verifier, stage->is_specialisation == (chosen_by != NULL),
                "a specialisation runs without its condition, or a general kernel with one");
        verifier->interior = chosen_by && chosen_by->condition == WHEN_INTERIOR ? chosen_by : NULL;
        verify_kernel(verifier, stage,
                      !chosen_by                              ? NULL
                      : chosen_by->condition == WHEN_INTERIOR ? interior_facts(stage, chosen_by->halo)
                                                              : index32_facts(stage));
        verify_memory(verifier, stage, written);
    }
}

static const char *tree_fault(const Plan *plan, const PlanNode *root, Condition foreign) {
    Verifier verifier = {plan, .root = root, .foreign = foreign};
    OperandList written = {0};
    require(&verifier, root->kind == PLAN_SEQUENCE && root->children.count == plan->root->children.count,
            "a device's plan is not a sequence of the root's steps");
    for (; verifier.step < root->children.count && !verifier.fault; verifier.step++)
        verify_node(&verifier, root->children.items[verifier.step], NULL, &written);
    return verifier.fault;
}

/* The kernel may run in place of any of its steps, and must write what they do. */
static const char *rescaling_fault(const Plan *plan, RescaledSteps steps) {
    Verifier verifier = {plan, plan->root, .step = steps.first};
    OperandList written = {0};
    EACH (operand, plan->operands) PUSH(written, operand);
    verify_kernel(&verifier, steps.kernel, NULL);
    PlanNode *apart = sequence_of((Stages){0});
    for (int step = steps.first; step <= steps.last; step++) {
        verifier.step = step;
        PUSH(apart->children, plan->root->children.items[step]);
        if (plan->operands.count) verify_memory(&verifier, steps.kernel, &written);
    }
    verify_same_results(&verifier, apart, leaf_of(steps.kernel));
    return verifier.fault;
}

const char *plan_fault(const Plan *plan) {
    const PlanNode *on_cpu = plan->for_device[DEVICE_CPU], *on_gpu = plan->for_device[DEVICE_GPU];
    const char *fault = tree_fault(plan, plan->root, WHEN_SLICES_FIT);
    if (!fault && on_cpu) fault = tree_fault(plan, unchained(on_cpu), WHEN_ROWS_FIT);
    if (!fault && on_gpu) fault = tree_fault(plan, unchained(on_gpu), WHEN_SLICES_FIT);
    EACH (steps, plan->rescaled)
        if (!fault) fault = rescaling_fault(plan, steps);
    return fault;
}
