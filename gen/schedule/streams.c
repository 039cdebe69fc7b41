/* Hands a stage's regular reads to its skeleton, and finds the margins inside which more of them are regular.
 */
#include "schedule/planner.h"

#include <string.h>

enum { LARGEST_STEP = 1 << 20, SHORTEST_WITH_MARGINS = 32 };

Node stream_start(Node index, Nodes axes) {
    const Linear *form = wrapping_form(index);
    EACH (axis, axes) form = add_forms(1, form, -factor_of(form, axis), wrapping_form(axis), 0);
    return node_of_form(form);
}

bool is_regular(const Plan *plan, Facts facts, Nodes axes, const Buffer *buffer, Nodes at) {
    EACH (index, at) {
        if (index->traits & NEEDS_GUARD) return false;
        EACH (axis, axes) {
            Wide step = factor_of(wrapping_form(index), axis);
            if (step < -LARGEST_STEP || step > LARGEST_STEP) return false;
        }
        Node start = stream_start(index, axes);
        if (may_have_count(plan, start) || !is_length(start) ||
            !proves_in_range(facts, index, buffer->lengths.items[index_at]))
            return false;
    }
    return true;
}

typedef struct Streaming {
    const Plan *plan;
    Facts facts;
    Nodes axes;
    Streams *loads;
    int budget, gathers;
} Streaming;

static Node batch_offset(Streams *loads, Buffer *buffer) {
    EACH (stream, *loads)
        if (stream.kind == STREAM_BATCH_OFFSET && stream.buffer->operand == buffer->operand)
            return stream.value;
    PUSH(*loads, (Stream){STREAM_BATCH_OFFSET, buffer, .value = new_local(&type_i64, "offset")});
    return LAST(*loads).value;
}

static Node streaming_rule(Rewriter *rewriter, Node node) {
    Streaming *streaming = rewriter->context;
    if (!(node->traits & HAS_LOAD)) return node;
    if (node->kind != NODE_LOAD) return rewrite_arguments(rewriter, node);
    Nodes at = load_indices(node);
    if (streaming->budget > 0 &&
        is_regular(streaming->plan, streaming->facts, streaming->axes, node->buffer, at)) {
        streaming->budget--;
        PUSH(*streaming->loads,
             (Stream){STREAM_LOAD, node->buffer, at, new_local(node->type, node->buffer->name)});
        return LAST(*streaming->loads).value;
    }
    streaming->gathers++;
    at = load_indices(rewrite_arguments(rewriter, node));
    if (node->buffer->batched) PUSH(at, batch_offset(streaming->loads, node->buffer));
    return load(node->buffer, at);
}

/* Leaves room for the positions and offsets that the stage may need. */
static int stream_budget(Stage *stage) {
    Accesses accesses = accesses_of(stage);
    Map seen[2] = {{0}};
    int budget = MAX_STREAMS - (1 + has_finish(stage)) * (axes_of(stage, false).count + 1);
    EACH (access, accesses)
        budget -= access.writes ||
                  (access.buffer->batched && map_add(&seen[access.in_finish], access.buffer->operand));
    return budget;
}

static void add_positions(Stage *stage, bool finish) {
    Part *part = finish ? &stage->finish : &stage->body;
    Nodes positions = concatenate(axes_of(stage, finish), NODES(batch_variable()));
    Roots roots = roots_of(stage, finish);
    EACH (position, positions) {
        bool used = false;
        EACH (root, roots) used |= mentions(*root, position);
        if (used)
            PUSH(part->loads, (Stream){position == batch_variable() ? STREAM_BATCH_INDEX : STREAM_INDEX,
                                       .value = position});
    }
}

int make_streams(const Plan *plan, Stage *stage, Facts facts) {
    Streaming streaming = {plan, facts, .budget = stream_budget(stage)};
    for (int finish = 0; finish <= 1; finish++) {
        streaming.axes = axes_of(stage, finish);
        streaming.loads = finish ? &stage->finish.loads : &stage->body.loads;
        streaming.facts = finish ? NULL : facts;
        Rewriter rewriter = {streaming_rule, .context = &streaming};
        Roots roots = roots_of(stage, finish);
        EACH (root, roots) *root = rewrite(&rewriter, simplify(streaming.facts, *root));
        /* An item that is harmless to compute need not wait for its condition. */
        Node item = stage->item;
        if (item && item->kind == NODE_SELECT && argument(item, 0) == stage->keep &&
            !(argument(item, 1)->traits & NEEDS_GUARD))
            stage->item = argument(item, 1);
        add_positions(stage, finish);
    }
    if (stage->kind == STAGE_SCATTER)
        stage->base =
            stage->target->batched ? batch_offset(&stage->body.loads, stage->target) : index_constant(0);
    return streaming.gathers;
}

Facts inside_facts(const Stage *stage, const int *margins) {
    Facts facts = NULL;
    Nodes axes = axes_of(stage, false);
    EACH (axis, axes) {
        const int *margin = &margins[(size_t)2 * (size_t)axis_at];
        if (margin[0] || margin[1])
            facts = assume_between(facts, axis, index_constant(margin[0]),
                                   difference(axis->variable->end, index_constant(margin[1])));
    }
    return facts;
}

int count_gathers(const Plan *plan, const Stage *stage, Facts facts) {
    return make_streams(plan, copy_stage(stage), facts);
}

static int gathers_inside(const Plan *plan, const Stage *stage, const int *margins) {
    return count_gathers(plan, stage, inside_facts(stage, margins));
}

static void find_inside(const Plan *plan, Stage *stage) {
    Nodes axes = axes_of(stage, false);
    int *margins = stage->margins, everywhere = gathers_inside(plan, stage, margins);
    if (!everywhere) return;
    for (int side = 0; side < 2 * axes.count; side++) {
        Node length = axes.items[side / 2]->variable->end;
        margins[side] = is_constant(length) && length->integer < SHORTEST_WITH_MARGINS ? 0 : WIDEST_MARGIN;
    }
    int fewest = gathers_inside(plan, stage, margins);
    if (fewest >= everywhere) {
        memset(margins, 0, sizeof stage->margins);
        if (stage->kind == STAGE_MAP && (axes.count || stage->batch)) stage->inside = usual_twin(plan, stage);
        return;
    }
    for (int side = 0; side < 2 * axes.count; side++) {
        int widest = margins[side];
        for (margins[side] = 0; margins[side] < widest && gathers_inside(plan, stage, margins) > fewest;)
            margins[side]++;
    }
    Stage *inside = copy_stage(stage);
    make_streams(plan, inside, inside_facts(stage, margins));
    stage->inside = inside;
}

void choose_streams(const Plan *plan, Stage *stage) {
    if (stage->kind == STAGE_SORT) return;
    if (stage->kind == STAGE_MAP ||
        (stage->kind == STAGE_REDUCE && !stage->outer.count && stage->batch != BATCH_OUTER))
        find_inside(plan, stage);
    make_streams(plan, stage, NULL);
}
