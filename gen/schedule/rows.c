/* Finds runs of stages that go along the same rows, each needing the totals of those before it. A GPU can
 * keep a row in registers and do them all in one pass. */
#include "schedule/planner.h"

enum { MAX_PHASES = 6 };

/* The rows with one more stage, or NULL. */
static Stage *extended(Stage *rows, const Stage *next) {
    bool reduces =
        next->kind == STAGE_REDUCE && next->outer.count == rows->outer.count && rows->phases < MAX_PHASES;
    if (rows->body.stores.count || !(reduces || next->kind == STAGE_MAP) || next->batch != rows->batch ||
        !same_nodes(axes_of(next, false), axes_of(rows, false)))
        return NULL;
    Stage *later = copy_stage(next);
    forward(later, false, rows->epilogue.stores);
    forward(later, true, rows->epilogue.stores);
    if (!is_pure(later) || !can_join(rows, rows, later)) return NULL;
    Stage *longer = copy_stage(rows);
    EACH (accumulator, later->accumulators) {
        accumulator.phase = rows->phases;
        PUSH(longer->accumulators, accumulator);
    }
    EACH (store, later->epilogue.stores) PUSH(longer->epilogue.stores, store);
    longer->body = later->body;
    longer->phases += reduces;
    longer->stages_spanned++;
    return is_too_wide(longer) ? NULL : longer;
}

static bool is_read_from(const Plan *plan, int first, const Operand *operand) {
    for (int at = first; at < plan->stages.count; at++)
        if (touches(plan->stages.items[at], operand)) return true;
    return false;
}

static Stage *rows_from(const Plan *plan, int first) {
    const Stage *start = plan->stages.items[first];
    if (start->kind != STAGE_REDUCE || start->inner.count != 1 || start->batch == BATCH_INNER) return NULL;
    Stage *rows = NEW(Stage, STAGE_ROWS, start->span, start->batch, start->outer, .inner = start->inner);
    for (Stage *longer; first + rows->stages_spanned < plan->stages.count &&
                        (longer = extended(rows, plan->stages.items[first + rows->stages_spanned]));)
        rows = longer;
    Accesses all = rows->epilogue.stores;
    rows->epilogue.stores = (Accesses){0};
    EACH (store, all)
        if (store.buffer->operand->parameter ||
            is_read_from(plan, first + rows->stages_spanned, store.buffer->operand))
            PUSH(rows->epilogue.stores, store);
    return rows->stages_spanned > 1 ? rows : NULL;
}

void fuse_rows(Plan *plan) {
    Stages stages = {0};
    int next = 0;
    EACH (stage, plan->stages) {
        Stage *rows = stage_at < next ? NULL : rows_from(plan, stage_at);
        if (rows) {
            PUSH(stages, rows);
            next = stage_at + rows->stages_spanned;
        }
        PUSH(stages, stage);
    }
    plan->stages = stages;
}
