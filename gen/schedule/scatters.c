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

uint32_t colliding_mask(const Stage *stage, const Sink *scatter) {
    Nodes loops = stage->range ? concatenate(stage->outer, NODES(stage->range)) : axes_of(stage, false);
    Nodes colliding = colliding_loops(loops, scatter->at);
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
    PUSH(stage->sinks, (Sink){SINK_SCATTER, item, .buffer = target, .at = at, .keep = keep});
    stage->batch = target->batch || update->per_batch_element ? BATCH_OUTER : BATCH_NONE;
    return stage;
}

Node kept_value(const Sink *scatter) {
    Node value = scatter->value;
    return value->kind == NODE_SELECT && argument(value, 0) == scatter->keep ? argument(value, 1) : value;
}

void set_item(Sink *scatter, Node item) {
    Nodes parts = NODES(item);
    for (int at = SCATTER_BYTE; at < SCATTER_AT + scatter->at.count; at++)
        PUSH(parts, part(kept_value(scatter), at));
    Node tuple = make_tuple(parts);
    scatter->value = tuple->traits & NEEDS_GUARD ? when_kept(scatter->keep, tuple) : tuple;
}

/* ---- Several scatters into one array. */

bool scatters_commute(const Buffer *a, const Buffer *b) {
    const Update *x = &a->update, *y = &b->update;
    /* Rounding to a half after each statement is too coarse a step to leave out, and a product may overflow
     * there. */
    bool rounds = a->type->kind == TYPE_HALF || (x->monoid == MONOID_MUL && !is_whole(a->type));
    return x->combines && y->combines && x->monoid == y->monoid && x->place == x->whole &&
           y->place == y->whole && !rounds;
}

int scatter_owner(const Stage *stage, const Sink *scatter) {
    Targets targets = target_sinks(stage);
    int owner = 0;
    while (targets.items[owner]->buffer->operand != scatter->buffer->operand) owner++;
    return owner;
}

/* ---- Rows. In `y[at[i], j] += x[i, j]`, j is a column axis: it moves one index of the target in steps of 1,
 * and has no other say in where an item goes or whether it is kept. So a row's place is found and checked
 * once, and two rows either coincide or have no element in common. */

/* The column axis that is the scatter's index number `which`, or NULL. */
static Node column_at(const Stage *stage, const Sink *scatter, int which) {
    Node index = scatter->at.items[which];
    EACH (axis, stage->outer) {
        if (!mentions(index, axis) || !is_uniform(difference(index, axis))) continue;
        bool alone = !mentions(scatter->keep, axis);
        EACH (other, scatter->at) alone &= other_at == which || !mentions(other, axis);
        return alone ? axis : NULL;
    }
    return NULL;
}

Node column_axis(const Stage *stage) {
    enum { LONGEST_SHORT_ROW = 4 }; /* which is as well scattered element by element */
    Node column = NULL;
    EACH (sink, stage->sinks) {
        if (sink.kind != SINK_SCATTER || !sink.at.count || stage->range) return NULL;
        Node axis = column_at(stage, &sink, sink.at.count - 1);
        if (!axis || (column && axis != column) || sink.buffer->update.place != sink.buffer->update.whole)
            return NULL;
        column = axis;
    }
    return column && column->variable->end->high > LONGEST_SHORT_ROW ? column : NULL;
}

Nodes take_columns(const Stage *stage, Sink *scatter) {
    Node tuple = kept_value(scatter);
    Nodes parts = NODES(part(tuple, SCATTER_VALUE), part(tuple, SCATTER_BYTE)), columns = {0};
    EACH (index, scatter->at) {
        Node axis = column_at(stage, scatter, index_at);
        PUSH(columns, axis ? axis : index_constant(0));
        PUSH(parts, axis ? difference(index, axis) : part(tuple, SCATTER_AT + index_at));
    }
    scatter->value = when_kept(scatter->keep, make_tuple(parts));
    return columns;
}
