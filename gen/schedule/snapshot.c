/* The pass `snapshot`: cures write-after-read hazards. In the program an array never changes, but all the
 * versions of a parameter share its memory. If a version is read after the next one has overwritten it, or by
 * other iterations of the kernel that overwrites it, then it is copied to scratch as soon as it exists, and
 * every read of it goes to the copy.
 *
 *     store x[i] = x[n - 1 - i]     becomes     store old_x[i] = x[i]
 *                                               store x[i] = old_x[n - 1 - i]
 *
 * Many of these copies later vanish, when `merge` forwards them to their readers. */
#include "schedule/planner.h"

/* The set of buffers that are overwritten before their last read. */
static Map find_hazards(Stages stages) {
    Map hazards = {0}, current = {0}; /* from an operand to the version that it holds, once it is written */
    EACH (stage, stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (read, uses) {
            if (read.writes) continue;
            const Buffer *held = map_get(&current, read.buffer->operand);
            if ((held && held != read.buffer) || !survives_writes(stage, uses, read, read.buffer->operand))
                map_add(&hazards, read.buffer);
        }
        EACH (write, uses)
            if (write.writes) map_put(&current, write.buffer->operand, write.buffer);
    }
    return hazards;
}

/* The context maps a buffer to its copy. */
static Node redirecting_rule(Rewriter *rewriter, Node original) {
    if (!(original->traits & HAS_LOAD)) return original;
    Node node = rewrite_arguments(rewriter, original);
    Buffer *copy = original->kind == NODE_LOAD ? map_get(rewriter->context, node->buffer) : NULL;
    return copy ? load(copy, node->arguments) : node;
}

static void redirect_reads(Stage *stage, Rewriter *rewriter) {
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        Roots roots = roots_of(stage, epilogue);
        EACH (root, roots) *root = rewrite(rewriter, *root);
    }
    Sink *scatter = find_sink(stage, SINK_SCATTER);
    if (!scatter) return;
    Nodes at = {0};
    EACH (index, scatter->at) PUSH(at, rewrite(rewriter, index));
    scatter->at = at;
}

static Stage *copying_kernel(Plan *plan, Buffer *buffer, Map *copies) {
    Buffer *copy = new_scratch(format("old_%s", buffer->name), buffer->type, buffer->batch, buffer->lengths);
    copy->operand->label = format("a copy of %s", buffer->name);
    map_put(copies, buffer, copy);
    return fill_kernel(plan, buffer->span, copy, load(buffer, index_parameters(buffer->lengths.count)));
}

void add_snapshots(Plan *plan) {
    Stages before = stages_in(plan->root), after = {0};
    Map hazards = find_hazards(before), copies = {0};
    if (!hazards.count) return;
    EACH (buffer, plan->program->buffers) {
        Buffer *stored = map_get(&plan->stored, buffer);
        if (buffer->kind == BUFFER_INPUT && map_get(&hazards, stored))
            PUSH(after, copying_kernel(plan, stored, &copies));
    }
    Rewriter rewriter = {redirecting_rule, .context = &copies};
    EACH (stage, before) {
        redirect_reads(stage, &rewriter);
        PUSH(after, stage);
        BufferUses uses = buffer_uses_of(stage);
        EACH (use, uses)
            if (use.writes && map_get(&hazards, use.buffer) && !map_get(&copies, use.buffer))
                PUSH(after, copying_kernel(plan, (Buffer *)use.buffer, &copies));
    }
    plan->root = sequence_of(after);
}
