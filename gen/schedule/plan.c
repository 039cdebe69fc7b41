/* Building and walking the tree of a plan. */
#include "schedule/planner.h"

Plan *new_plan(const Program *program, Report *report) {
    return NEW(Plan, program, report, find_countable(program), .root = sequence_of((Stages){0}));
}

PlanNode *leaf_of(Stage *stage) {
    return NEW(PlanNode, stage->sorted ? PLAN_PRIMITIVE : PLAN_KERNEL, .stage = stage);
}

PlanNode *sequence_of(Stages stages) {
    PlanNode *sequence = NEW(PlanNode, .kind = PLAN_SEQUENCE);
    EACH (stage, stages) PUSH(sequence->children, leaf_of(stage));
    return sequence;
}

PlanNode *choice_of(Condition condition, PlanNode *preferred, PlanNode *fallback) {
    PlanNode *choice = NEW(PlanNode, PLAN_CHOICE, .condition = condition);
    PUSH(choice->children, preferred);
    PUSH(choice->children, fallback);
    return choice;
}

static void collect_stages(const PlanNode *node, Map *seen, Stages *stages) {
    if (node->stage && map_add(seen, node->stage)) PUSH(*stages, node->stage);
    EACH (child, node->children) collect_stages(child, seen, stages);
}

Stages stages_in(const PlanNode *node) {
    Map seen = {0};
    Stages stages = {0};
    collect_stages(node, &seen, &stages);
    return stages;
}

bool is_chain_choice(const PlanNode *node) {
    return node->kind == PLAN_CHOICE && node->condition == WHEN_CHAIN_FITS;
}

bool is_rescaling_choice(const PlanNode *node) {
    return node->kind == PLAN_CHOICE && node->children.items[PREFERRED]->stage &&
           node->children.items[PREFERRED]->stage->rescaling;
}

static bool holds_steps(const PlanNode *node) { return is_chain_choice(node) || is_rescaling_choice(node); }

PlanNode *unchained(const PlanNode *node) {
    PlanNode *steps = sequence_of((Stages){0});
    EACH (child, (holds_steps(node) ? node->children.items[FALLBACK] : node)->children) {
        if (!holds_steps(child)) {
            PUSH(steps->children, child);
            continue;
        }
        const PlanNode *inner = unchained(child);
        EACH (step, inner->children) PUSH(steps->children, step);
    }
    return steps;
}

bool is_versioning(const PlanNode *node) {
    return node->kind == PLAN_CHOICE && node->condition >= WHEN_INTERIOR;
}

static PlanNode *versioned(const Plan *plan, PlanNode *node, PlanNode *(*version)(const Plan *, PlanNode *)) {
    if (node->kind == PLAN_KERNEL) return version(plan, node);
    if (is_versioning(node)) return node;
    EACH (child, node->children) node->children.items[child_at] = versioned(plan, child, version);
    return node;
}

void version_kernels(Plan *plan, PlanNode *(*version)(const Plan *plan, PlanNode *kernel)) {
    plan->root = versioned(plan, plan->root, version);
    commit_assumptions(plan);
}
