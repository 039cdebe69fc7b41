/* Builds the kernel of a statement that updates part of an array. Its loops become the kernel's axes, or for
 * a last loop whose bounds come from data, its range. The update is a scatter, unless no two iterations meet
 * and its indices are affine and in range; a plain store is then enough:
 *
 *     y[bin[i]] += x[i]         scatter y[bin[i]] += x[i]
 *     y[i + 1] = x[i] if c[i]   store y[i + 1] = c[i] ? x[i] : y[i + 1] */
#include "schedule/planner.h"

/* Where a field or component lies within the element. */
static Node byte_offset(const Update *update, Node path) {
    if (path == update->whole) return index_constant(0);
    Node outer = argument(path, 0);
    Node own =
        outer->type->kind == TYPE_STRUCT
            ? index_constant(outer->type->fields.items[path->integer].offset)
            : binary(PRIM_MUL, path->kind == NODE_PART ? index_constant(path->integer) : argument(path, 1),
                     index_constant(path->type->size));
    return binary(PRIM_ADD, byte_offset(update, outer), own);
}

Node when_kept(Node keep, Node item) { return select_between(keep, item, zero_of(item->type)); }

/* Gives the stage an axis or a range for each loop, and rewrites the nodes in terms of those. */
static void adopt_loops(Plan *plan, Stage *stage, Nodes loops, Nodes nodes) {
    Nodes old = {0}, values = {0};
    EACH (loop, loops) {
        Node begin = substitute(resolve(plan, loop->variable->begin), old, values);
        Node end = substitute(resolve(plan, loop->variable->end), old, values);
        if (loop_at < loops.count - 1 ||
            (has_known_range(loop) && is_axis_length(plan, difference(end, begin)))) {
            PUSH(stage->outer, stage_axis(plan, loop_at, difference(end, begin)));
            PUSH(values, binary(PRIM_ADD, LAST(stage->outer), begin));
        } else {
            stage->range = stage_range(plan, stage->begin = begin, stage->end = end);
            PUSH(values, stage->range);
        }
        PUSH(old, loop);
    }
    EACH (node, nodes) nodes.items[node_at] = substitute(resolve(plan, node), old, values);
}

static uint32_t colliding_mask(const Stage *stage, Nodes at) {
    Nodes loops = stage->range ? concatenate(stage->outer, NODES(stage->range)) : stage->outer;
    Nodes colliding = colliding_loops(loops, at);
    uint32_t mask = 0;
    EACH (loop, loops)
        if (loop_at <= MAX_STAGE_AXES && position_in(colliding, loop) >= 0) mask |= UINT32_C(1) << loop_at;
    return mask;
}

Stage *update_kernel(Plan *plan, const Buffer *buffer, Buffer *target) {
    enum { CONDITION, IN_RANGE, VALUE, BYTE, AT };
    const Update *update = &buffer->update;
    Nodes loops = update->loops;
    Nodes nodes = concatenate(
        NODES(update->condition, update->in_range, update->value, byte_offset(update, update->place)),
        update->at);
    ENSURE(bound_loops(&loops, loops.count - 1, &nodes));
    Stage *stage = NEW(Stage, .span = buffer->span);
    adopt_loops(plan, stage, loops, nodes);
    const Node *given = nodes.items;
    Nodes at = nodes_from(nodes, AT);
    Node keep = both(given[CONDITION], given[IN_RANGE]);

    if (update->injective && !stage->range && update->place == update->whole &&
        stores_regularly(plan, stage, target, at, given[CONDITION])) {
        Node old = load(map_get(&plan->stored, buffer->previous), at);
        return map_kernel(plan, buffer->span, target, stage->outer, at,
                          select_between(keep, given[VALUE], old));
    }
    Node item = when_kept(keep, make_tuple(concatenate(NODES(given[VALUE], given[BYTE]), at)));
    PUSH(stage->sinks, (Sink){SINK_SCATTER, item, .buffer = target, .at = at, .keep = keep,
                              .colliding_loops = colliding_mask(stage, at)});
    stage->batch = target->batch || update->per_batch_element ? BATCH_OUTER : BATCH_NONE;
    return stage;
}
