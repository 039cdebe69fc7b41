/* The interpreter of a device's plan. A call walks the tree twice: before it takes memory, to learn which
 * stages may run, and then to run them. kgen/kernel/op.h describes the tree and its conditions. */
#include "runtime/call/binding.h"

static void choose_in(kg_binding *binding, const kg_plan_node *node) {
    const kg_plan_node *child = node->children, *end = child + node->child_count;
    if (node->kind == KG_PLAN_CHOICE && node->condition == KG_WHEN_ROWS_FIT) {
        child += kg_cuda_takes_rows(&binding->call, child[KG_PREFERRED].stage) ? KG_PREFERRED : KG_FALLBACK;
        end = child + 1;
    }
    for (; child < end; child++) {
        if (child->kind == KG_PLAN_STAGE)
            binding->chosen[child->stage->number] = true;
        else
            choose_in(binding, child);
    }
}

void kg_choose_stages(kg_binding *binding) {
    if (binding->call.variant->stage_count) choose_in(binding, kg_plan_of(binding));
}

KG_INLINE kg_status run_stage(kg_binding *binding, const kg_stage *stage) {
    if (binding->device == KG_CPU) {
        kg_cpu_run_stage(&binding->call, stage, binding->stage_scratch);
    } else {
        KG_TRY(kg_counts_before_stage(binding, stage));
        KG_TRY(kg_cuda_run_stage(&binding->call, stage, binding->stage_scratch));
    }
    return stage->kind == KG_STAGE_FILTER ? kg_counts_after_filter(binding, stage) : KG_OK;
}

/* The back end tests the condition, since it may have to share the space between the two versions. */
static kg_status run_versions(kg_binding *binding, const kg_plan_node *choice) {
    if (binding->device == KG_CPU) {
        kg_cpu_run_versions(&binding->call, choice, binding->stage_scratch);
        return KG_OK;
    }
    KG_TRY(kg_counts_before_stage(binding, choice->children[KG_FALLBACK].stage));
    return kg_cuda_run_versions(&binding->call, choice);
}

static kg_status run_sequence(kg_binding *binding, const kg_plan_node *sequence);

static kg_status run_choice(kg_binding *binding, const kg_plan_node *choice) {
    if (choice->condition == KG_WHEN_INTERIOR || choice->condition == KG_WHEN_INDEX32)
        return run_versions(binding, choice);
    if (choice->condition == KG_WHEN_SLICES_FIT && kg_cpu_run_slices(&binding->call, choice)) return KG_OK;
    const kg_plan_node *child = kg_chosen_child(choice, binding->chosen);
    return child->kind == KG_PLAN_STAGE ? run_stage(binding, child->stage) : run_sequence(binding, child);
}

static kg_status run_sequence(kg_binding *binding, const kg_plan_node *sequence) {
    for (int c = 0; c < sequence->child_count; c++) {
        const kg_plan_node *child = &sequence->children[c];
        KG_TRY(child->kind == KG_PLAN_STAGE    ? run_stage(binding, child->stage)
               : child->kind == KG_PLAN_CHOICE ? run_choice(binding, child)
                                               : run_sequence(binding, child));
    }
    return KG_OK;
}

kg_status kg_run_plan(kg_binding *binding) { return run_sequence(binding, kg_plan_of(binding)); }
