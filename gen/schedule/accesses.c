/* Hands a stage's regular reads to its skeleton, and finds the margins inside which more of them are regular.
 */
#include "schedule/planner.h"

#include <string.h>

enum { LARGEST_STEP = 1 << 20, MIN_LENGTH_WITH_HALO = 32 };

Node access_start(Node index, Nodes axes) {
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
        Node start = access_start(index, axes);
        if (may_have_count(plan, start) || !is_length(start) ||
            !proves_in_range(facts, index, buffer->lengths.items[index_at]))
            return false;
    }
    return true;
}

typedef struct AccessChooser {
    const Plan *plan;
    Facts facts;
    Nodes axes;
    Accesses *loads;
    int budget, gathers;
} AccessChooser;

static Node batch_offset(Accesses *loads, Buffer *buffer) {
    EACH (access, *loads)
        if (access.kind == ACCESS_BATCH_OFFSET && access.buffer->operand == buffer->operand)
            return access.value;
    PUSH(*loads, (Access){ACCESS_BATCH_OFFSET, buffer, .value = new_local(&type_i64, "offset")});
    return LAST(*loads).value;
}

static Node access_rule(Rewriter *rewriter, Node node) {
    AccessChooser *chooser = rewriter->context;
    if (!(node->traits & HAS_LOAD)) return node;
    if (node->kind != NODE_LOAD) return rewrite_arguments(rewriter, node);
    Nodes at = load_indices(node);
    if (chooser->budget > 0 && is_regular(chooser->plan, chooser->facts, chooser->axes, node->buffer, at)) {
        chooser->budget--;
        PUSH(*chooser->loads,
             (Access){ACCESS_LOAD, node->buffer, at, new_local(node->type, node->buffer->name)});
        return LAST(*chooser->loads).value;
    }
    chooser->gathers++;
    at = load_indices(rewrite_arguments(rewriter, node));
    if (node->buffer->batched) PUSH(at, batch_offset(chooser->loads, node->buffer));
    return load(node->buffer, at);
}

/* Leaves room for the positions and offsets that the stage may need. */
static int access_budget(Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    Map seen[2] = {{0}};
    int budget = MAX_ACCESSES - (1 + has_epilogue(stage)) * (axes_of(stage, false).count + 1);
    EACH (use, uses)
        budget -= use.writes || (use.buffer->batched && map_add(&seen[use.in_epilogue], use.buffer->operand));
    return budget;
}

static void add_positions(Stage *stage, bool epilogue) {
    Part *part = epilogue ? &stage->epilogue : &stage->body;
    Nodes positions = concatenate(axes_of(stage, epilogue), NODES(batch_variable()));
    Roots roots = roots_of(stage, epilogue);
    EACH (position, positions) {
        bool used = false;
        EACH (root, roots) used |= mentions(*root, position);
        if (used)
            PUSH(part->loads, (Access){position == batch_variable() ? ACCESS_BATCH_INDEX : ACCESS_INDEX,
                                       .value = position});
    }
}

int make_accesses(const Plan *plan, Stage *stage, Facts facts) {
    AccessChooser chooser = {plan, facts, .budget = access_budget(stage)};
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        chooser.axes = axes_of(stage, epilogue);
        chooser.loads = epilogue ? &stage->epilogue.loads : &stage->body.loads;
        chooser.facts = epilogue ? NULL : facts;
        Rewriter rewriter = {access_rule, .context = &chooser};
        Roots roots = roots_of(stage, epilogue);
        EACH (root, roots) *root = rewrite(&rewriter, simplify(chooser.facts, *root));
        /* An item that is harmless to compute need not wait for its condition. */
        Node item = stage->item;
        if (item && item->kind == NODE_SELECT && argument(item, 0) == stage->keep &&
            !(argument(item, 1)->traits & NEEDS_GUARD))
            stage->item = argument(item, 1);
        add_positions(stage, epilogue);
    }
    if (stage->kind == STAGE_SCATTER)
        stage->base =
            stage->target->batched ? batch_offset(&stage->body.loads, stage->target) : index_constant(0);
    return chooser.gathers;
}

Facts interior_facts(const Stage *stage, const int *halo) {
    Facts facts = NULL;
    Nodes axes = axes_of(stage, false);
    EACH (axis, axes) {
        const int *width = &halo[(size_t)2 * (size_t)axis_at];
        if (width[0] || width[1])
            facts = assume_between(facts, axis, index_constant(width[0]),
                                   difference(axis->variable->end, index_constant(width[1])));
    }
    return facts;
}

int count_gathers(const Plan *plan, const Stage *stage, Facts facts) {
    return make_accesses(plan, copy_stage(stage), facts);
}

static int gathers_in_interior(const Plan *plan, const Stage *stage, const int *halo) {
    return count_gathers(plan, stage, interior_facts(stage, halo));
}

static void find_interior(const Plan *plan, Stage *stage) {
    Nodes axes = axes_of(stage, false);
    int *halo = stage->halo, everywhere = gathers_in_interior(plan, stage, halo);
    if (!everywhere) return;
    for (int side = 0; side < 2 * axes.count; side++) {
        Node length = axes.items[side / 2]->variable->end;
        halo[side] = is_constant(length) && length->integer < MIN_LENGTH_WITH_HALO ? 0 : MAX_HALO;
    }
    int fewest = gathers_in_interior(plan, stage, halo);
    if (fewest >= everywhere) {
        memset(halo, 0, sizeof stage->halo);
        if (stage->kind == STAGE_MAP && (axes.count || stage->batch))
            stage->interior = index32_specialisation(plan, stage);
        return;
    }
    for (int side = 0; side < 2 * axes.count; side++) {
        int widest = halo[side];
        for (halo[side] = 0; halo[side] < widest && gathers_in_interior(plan, stage, halo) > fewest;)
            halo[side]++;
    }
    Stage *interior = copy_stage(stage);
    make_accesses(plan, interior, interior_facts(stage, halo));
    stage->interior = interior;
}

void choose_accesses(const Plan *plan, Stage *stage) {
    if (stage->kind == STAGE_SORT) return;
    if (stage->kind == STAGE_MAP ||
        (stage->kind == STAGE_REDUCE && !stage->outer.count && stage->batch != BATCH_OUTER))
        find_interior(plan, stage);
    make_accesses(plan, stage, NULL);
}
