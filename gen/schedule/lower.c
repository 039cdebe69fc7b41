/* The pass `lower`: gives each stored array one stage that fills it, in the program's order. Reads of inlined
 * arrays are replaced by their bodies on the way. A reduction is still a loop inside an expression.
 *
 *     let t = x * x  (inlined)       kernel along i in 0..n
 *     y = cumsum(t)                    scan running = add(x[i] * x[i])
 *                                      epilogue: store y[i] = running */
#include "schedule/planner.h"

/* A stage with no sinks yet, whose first `outer_rank` axes are the outer ones. */
static Stage *stage_over(const Buffer *buffer, Nodes axes, int outer_rank) {
    return NEW(Stage, buffer->span, buffer->batch ? BATCH_OUTER : BATCH_NONE,
               nodes_of(outer_rank, axes.items), .inner = nodes_from(axes, outer_rank));
}

static Stage *scan_kernel(Plan *plan, const Buffer *buffer, Buffer *target) {
    Nodes axes = stage_axes(plan, buffer->lengths);
    Stage *stage = stage_over(buffer, axes, axes.count - 1);
    Node body = fill_index_parameters(resolve(plan, buffer->body), axes);
    Node running = new_local(body->type, "running");
    PUSH(stage->sinks, (Sink){SINK_SCAN, body, .monoid = buffer->monoid, .identity = buffer->identity,
                              .variable = running, .exclusive = buffer->exclusive});
    PUSH(stage->sinks, (Sink){SINK_STORE, boxed(running), .buffer = target, .at = axes, .in_epilogue = true});
    return stage;
}

static Stage *filter_kernel(Plan *plan, const Buffer *buffer, Buffer *target) {
    Nodes axes = stage_axes(plan, buffer->space);
    Stage *stage = stage_over(buffer, axes, 0);
    Node keep = fill_index_parameters(resolve(plan, buffer->keep), axes);
    Node item = when_kept(keep, fill_index_parameters(resolve(plan, buffer->body), axes));
    PUSH(stage->sinks, (Sink){SINK_APPEND, item, .buffer = target, .keep = keep});
    return stage;
}

static Stage *sort_primitive(Plan *plan, const Buffer *buffer, Buffer *target) {
    Nodes axes = stage_axes(plan, buffer->lengths);
    Stage *stage = stage_over(buffer, axes, axes.count - 1);
    for (SortInput input = 0; input < SORT_INPUTS; input++) {
        Buffer *source = buffer->sort.inputs[input];
        if (source)
            stage->sort_inputs[input] = resolve(plan, load(source, index_parameters(source->lengths.count)));
    }
    stage->sorted = target;
    return stage;
}

void lower_arrays(Plan *plan) {
    Stages stages = {0};
    EACH (buffer, plan->program->buffers) {
        Buffer *target = map_get(&plan->stored, buffer);
        if (!target || buffer->is_unset) continue;
        switch (buffer->kind) {
        case BUFFER_INPUT: break;
        case BUFFER_ELEMENTS:
            PUSH(stages, fill_kernel(plan, buffer->span, target, resolve(plan, buffer->body)));
            break;
        case BUFFER_UPDATE: PUSH(stages, update_kernel(plan, buffer, target)); break;
        case BUFFER_SCAN: PUSH(stages, scan_kernel(plan, buffer, target)); break;
        case BUFFER_FILTER: PUSH(stages, filter_kernel(plan, buffer, target)); break;
        case BUFFER_SORT: PUSH(stages, sort_primitive(plan, buffer, target)); break;
        }
    }
    plan->root = sequence_of(stages);
}
