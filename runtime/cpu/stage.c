/* The back end's entry points: choosing the driver, and where an inside twin holds. */
#include "core/settings.h"
#include "cpu/drivers.h"

/* Below this, the extra jobs cost more than a twin saves. */
enum { SMALLEST_INSIDE = 64 };

void kg_with_job(const kg_call *call, const kg_stage *stage, const kg_box *box, void *scratch,
                 void (*use)(kg_job *job, void *context), void *context) {
    KG_ENVIRONMENT(environment, stage);
    kg_job job;
    job.call = call;
    job.stage = stage;
    job.kernels = stage->cpu;
    job.loops = kg_loops_of(stage);
    job.environment = environment;
    job.scratch = scratch;
    kg_fill_environment(call, stage, environment);
    kg_resolve_space(call, stage, box, &job.space);
    use(&job, context);
}

bool kg_with_boxes(const kg_call *call, const kg_stage *stage, void *scratch,
                   void (*use)(kg_job *job, void *context), void *context) {
    if (!stage->inside || kg_get_settings()->reference) return false;
    int rank = stage->outer_rank + stage->inner_rank;
    kg_box rest, inside;
    int64_t size = stage->batch == KG_BATCH_NONE ? 1 : call->batch.room;
    for (int a = 0; a < rank; a++) {
        const int *margins = stage->margins + 2 * (ptrdiff_t)a;
        rest.begin[a] = 0;
        rest.end[a] = kg_call_extent(call, stage->axes[a]).room;
        inside.begin[a] = margins[0];
        inside.end[a] = rest.end[a] - margins[1];
        size = kg_length_product(size, kg_greatest(0, inside.end[a] - inside.begin[a]));
    }
    if (size < SMALLEST_INSIDE) return false;

    kg_with_job(call, stage->inside, &inside, scratch, use, context);
    for (int a = 0; a < rank; a++) {
        kg_box low = rest, high = rest;
        rest.begin[a] = low.end[a] = inside.begin[a];
        rest.end[a] = high.begin[a] = inside.end[a];
        if (low.begin[a] < low.end[a]) kg_with_job(call, stage, &low, scratch, use, context);
        if (high.begin[a] < high.end[a]) kg_with_job(call, stage, &high, scratch, use, context);
    }
    return true;
}

size_t kg_cpu_stage_scratch(const kg_call *call, const kg_stage *stage) {
    switch (stage->kind) {
    case KG_STAGE_REDUCE: return kg_cpu_reduce_scratch(call, stage);
    case KG_STAGE_SCAN: return kg_cpu_scan_scratch(call, stage);
    case KG_STAGE_FILTER: return kg_cpu_filter_scratch(call, stage);
    case KG_STAGE_SCATTER: return kg_cpu_scatter_scratch(call, stage);
    case KG_STAGE_SORT: return kg_cpu_sort_scratch(call, stage);
    default: return 0;
    }
}

static void drive(kg_job *job, KG_UNUSED void *context) {
    if (job->space.outer_size == 0) return;
    job->call->scope->launches++;
    switch (job->stage->kind) {
    case KG_STAGE_REDUCE: kg_cpu_reduce(job); break;
    case KG_STAGE_SEGMENTS: kg_cpu_segments(job); break;
    case KG_STAGE_SCAN: kg_cpu_scan(job); break;
    case KG_STAGE_FILTER: kg_cpu_filter(job); break;
    case KG_STAGE_SCATTER: kg_cpu_scatter(job); break;
    default: kg_cpu_sort(job);
    }
}

void kg_cpu_run_stage(const kg_call *call, const kg_stage *stage, void *scratch) {
    if (stage->kind == KG_STAGE_MAP)
        kg_cpu_map(call, stage);
    else
        kg_with_job(call, stage, NULL, scratch, drive, NULL);
}
