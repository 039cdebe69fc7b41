/* Runs the planner's passes. */
#include "schedule/planner.h"

static void lower_with_snapshots(Plan *plan) {
    Map snapshots = {0};
    for (size_t known = 0;; known = snapshots.count) {
        Planner planner = {plan, .snapshots = &snapshots};
        plan->stages = (Stages){0};
        lower_program(&planner);
        if (!find_snapshots(&planner, &snapshots)) return;
        ENSURE(snapshots.count > known);
    }
}

static void number_operands(Plan *plan) {
    Map seen = {0};
    EACH (operand, plan->program->operands) PUSH(plan->operands, operand);
    EACH (stage, plan->stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (use, uses) {
            Operand *operand = use.buffer->operand;
            if (operand->parameter) continue;
            if (map_add(&seen, operand)) {
                operand->number = plan->operands.count;
                operand->first_stage = stage_at;
                PUSH(plan->operands, operand);
            }
            operand->last_stage = stage_at;
        }
    }
}

static void check_limits(Stage *stage, Report *report) {
    int accesses = stage->body.loads.count + stage->body.stores.count + stage->epilogue.loads.count +
                   stage->epilogue.stores.count;
    if (accesses > MAX_ACCESSES || axes_of(stage, false).count > MAX_STAGE_AXES) {
        error_at(report, stage->span, "this statement has more than %d arrays or %d loops", MAX_ACCESSES,
                 MAX_STAGE_AXES);
        add_help(report, "split it into several");
    }
}

Plan *plan_program(const Program *program, Report *report) {
    Plan *plan = NEW(Plan, program, .countable = find_countable(program));
    int errors = report->errors;
    lower_with_snapshots(plan);
    EACH (stage, plan->stages) check_limits(stage, report);
    if (report->errors > errors) return plan;
    prune_stages(plan);
    merge_stages(plan);
    prune_stages(plan);
    if (!program->attributes.cpu_only) fuse_rows(plan);
    find_in_place(plan);
    split_maps(plan);
    number_operands(plan);
    EACH (stage, plan->stages) {
        choose_accesses(plan, stage);
        check_limits(stage, report);
    }
    return plan;
}
