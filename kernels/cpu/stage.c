/* The CPU back end's entry points, which set up a job and hand it to the stage's driver. */
#include "kernels/cpu/drivers.h"
#include "kernels/cpu/stack.h"
#include "platform/settings.h"

/* In a smaller interior, the extra jobs for the halo cost more than the interior version saves. */
enum { SMALLEST_INTERIOR = 64 };

void kg_with_job(const kg_call *call, const kg_stage *stage, const kg_box *box, void *scratch,
                 void (*use)(kg_job *job, void *context), void *context) {
    KG_ENVIRONMENT(environment, stage);
    kg_job job;
    job.call = call;
    job.stage = stage;
    job.versions = NULL;
    job.kernels = stage->cpu;
    job.loops = kg_loops_of(stage);
    job.environment = environment;
    job.scratch = scratch;
    kg_fill_environment(call, stage, environment);
    kg_resolve_space(call, stage, box, &job.space);
    job.space.environment = environment;
    use(&job, context);
}

/* False if nothing is left. */
static bool clip(kg_box *box, const kg_box *within, int rank) {
    for (int a = 0; a < rank; a++) {
        box->begin[a] = kg_max(box->begin[a], within->begin[a]);
        box->end[a] = kg_min(box->end[a], within->end[a]);
        if (box->begin[a] >= box->end[a]) return false;
    }
    return true;
}

bool kg_with_boxes(const kg_call *call, const kg_plan_node *choice, const kg_box *within, void *scratch,
                   void (*use)(kg_job *job, void *context), void *context) {
    if (kg_get_settings()->reference) return false;
    kg_box boxes[KG_MAX_BOXES];
    int count = kg_version_boxes(call, choice, SMALLEST_INTERIOR, boxes);
    for (int b = 0; b < count; b++) {
        const kg_stage *stage = choice->children[b == 0 ? KG_PREFERRED : KG_FALLBACK].stage;
        if (!within || clip(&boxes[b], within, stage->outer_rank))
            kg_with_job(call, stage, &boxes[b], scratch, use, context);
    }
    return count > 0;
}

kg_status kg_cpu_with_stack(const kg_call *call, kg_status (*run)(void *context), void *context) {
    size_t bytes = 0;
    for (int s = 0; s < call->variant->stage_count; s++) {
        size_t needed = kg_stage_stack_bytes(call->variant->stages[s]);
        if (bytes < needed) bytes = needed;
    }
    return kg_with_stack(call->op->name, bytes, run, context);
}

size_t kg_cpu_stage_scratch(const kg_call *call, const kg_stage *stage) {
    const struct kg_cpu_driver *driver = ((const kg_cpu_kernels *)stage->cpu)->driver;
    return driver && driver->scratch ? driver->scratch(call, stage) : 0;
}

void kg_run_job(kg_job *job, KG_UNUSED void *context) {
    if (job->space.outer_size == 0) return;
    if (job->kernels->driver)
        job->kernels->driver->run(job);
    else
        kg_run_map(job);
}

static void drive(kg_job *job, void *versions) {
    job->versions = versions;
    /* The totals of a stage of scatters have an epilogue even if there are no elements. */
    if (job->space.outer_size == 0 && !(job->stage->scatters && job->stage->state_size)) return;
    job->call->scope->launches++;
    job->kernels->driver->run(job);
}

void kg_cpu_run_stage(const kg_call *call, const kg_stage *stage, void *scratch) {
    if (stage->kind == KG_STAGE_MAP)
        kg_cpu_map(call, stage);
    else
        kg_with_job(call, stage, NULL, scratch, drive, NULL);
}

void kg_cpu_run_versions(const kg_call *call, const kg_plan_node *choice, void *scratch) {
    const kg_stage *general = choice->children[KG_FALLBACK].stage;
    /* The boxes of a reduction to one value share its total, which is the driver's work. */
    if (general->kind == KG_STAGE_REDUCE && !general->outer_rank)
        kg_with_job(call, general, NULL, scratch, drive, (void *)choice);
    else if (choice->condition == KG_WHEN_RANGES_SHARED)
        kg_with_job(call, choice->children[KG_PREFERRED].stage, NULL, scratch, drive, (void *)choice);
    else if (kg_with_boxes(call, choice, NULL, scratch, kg_run_job, NULL))
        call->scope->launches++;
    else
        kg_cpu_run_stage(call, general, scratch);
}
