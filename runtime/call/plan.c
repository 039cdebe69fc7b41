/* The interpreter of a device's plan. Before a call takes memory it rules out the stages that cannot run, and
 * afterwards it walks the tree to run the rest. kgen/kernel/op.h describes the tree and its conditions. */
#include "runtime/call/binding.h"

static void rule_out(bool *chosen, const kg_plan_node *node) {
    if (node->kind == KG_PLAN_STAGE) chosen[node->stage->number] = false;
    for (int c = 0; c < node->child_count; c++) rule_out(chosen, &node->children[c]);
}

void kg_choose_all_stages(kg_binding *binding) {
    const kg_variant *variant = binding->call.variant;
    bool on_cpu = binding->device == KG_CPU;
    for (int s = 0; s < variant->stage_count; s++)
        binding->chosen[s] = (on_cpu ? variant->stages[s]->cpu : variant->stages[s]->cuda) != NULL;
}

void kg_choose_rows(kg_binding *binding, const kg_plan_node *node) {
    if (node->kind == KG_PLAN_CHOICE && node->condition == KG_WHEN_ROWS_FIT) {
        bool fits = kg_cuda_takes_rows(&binding->call, node->children[KG_PREFERRED].stage);
        rule_out(binding->chosen, &node->children[fits ? KG_FALLBACK : KG_PREFERRED]);
        if (fits) return;
    }
    for (int c = 0; c < node->child_count; c++) kg_choose_rows(binding, &node->children[c]);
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

static kg_status run_node(kg_binding *binding, const kg_plan_node *node) {
    if (node->kind == KG_PLAN_STAGE) return run_stage(binding, node->stage);
    if (node->kind == KG_PLAN_SEQUENCE) {
        for (int c = 0; c < node->child_count; c++) KG_TRY(run_node(binding, &node->children[c]));
        return KG_OK;
    }
    if (node->condition >= KG_WHEN_INTERIOR) return run_versions(binding, node);
    void *scratch = binding->has_counts ? NULL : binding->stage_scratch;
    if (binding->device == KG_CPU && kg_cpu_run_slices(&binding->call, node, scratch)) return KG_OK;
    kg_status status;
    if (node->cuda && !binding->has_counts && kg_cuda_run_chain(&binding->call, node, &status)) return status;
    return run_node(binding, kg_chosen_child(node, binding->chosen));
}

kg_status kg_run_plan(kg_binding *binding) {
    const kg_variant *variant = binding->call.variant;
    return run_node(binding, binding->device == KG_CPU ? variant->cpu_plan : variant->cuda_plan);
}
