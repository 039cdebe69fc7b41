/* Gives each array that is stored its memory, and one stage that fills it. */
#include "schedule/planner.h"

/* A constant axis becomes several stores if its positions are computed in different ways. */
enum { LONGEST_UNROLLED = 4, MAX_UNROLLED_STORES = 24 };

static Node shared_index(Planner *planner, const char *name, Node place, Node begin, Node end) {
    Node key = make_tuple(NODES(place, begin, end)), index = map_get(&planner->shared, key);
    if (!index) map_put(&planner->shared, key, index = new_index(name, begin, end));
    return index;
}

Node stage_axis(Planner *planner, int place, Node length) {
    return shared_index(planner, "i", index_constant(place), index_constant(0), canonical(unclamped(length)));
}

Nodes stage_axes(Planner *planner, Nodes lengths) {
    Nodes axes = {0};
    EACH (length, lengths) PUSH(axes, stage_axis(planner, length_at, length));
    return axes;
}

Node stage_range(Planner *planner, Node begin, Node end) {
    return shared_index(planner, "k", index_constant(-1), begin, end);
}

Buffer *new_scratch(const char *name, const Type *type, bool batched, Nodes lengths) {
    Operand *operand = NEW(Operand, name, .type = type, .batched = batched, .lengths = lengths);
    return NEW(Buffer, BUFFER_ELEMENTS, name, .type = type, .batched = batched, .lengths = lengths,
               .operand = operand);
}

void add_stage(Planner *planner, Stage stage) {
    Stage *added = copy_stage(&stage);
    hoist_loops(planner, added);
    Roots roots = roots_of(added, false);
    EACH (root, roots) *root = simplify(NULL, *root);
    PUSH(planner->plan->stages, added);
}

static bool should_unroll(Node axis, Access store, int stores) {
    Node length = axis->variable->end;
    if (!is_constant(length) || length->integer < 1 || length->integer * stores > MAX_UNROLLED_STORES)
        return false;
    bool listed = false, irregular = false;
    Nodes nodes = reachable(NODES(store.value), 0);
    EACH (node, nodes) {
        listed |= node->kind == NODE_ELEMENT && mentions(argument(node, 1), axis) &&
                  argument(node, 0)->kind == NODE_MAKE && !is_uniform(argument(node, 0));
        irregular |= node->kind == NODE_LOAD
                         ? mentions(node, axis) && !same_nodes(load_indices(node), store.at)
                         : position_in(node->arguments, axis) >= 0;
    }
    return listed || (irregular && length->integer <= LONGEST_UNROLLED);
}

void add_map(Planner *planner, Span span, Buffer *target, Nodes axes, Nodes at, Node value) {
    Stage stage = {STAGE_MAP, span, .batch = target->batched ? BATCH_OUTER : BATCH_NONE};
    Access whole = {ACCESS_STORE, target, at, value};
    Nodes kept = {0};
    PUSH(stage.body.stores, whole);
    EACH (axis, axes) {
        Accesses before = stage.body.stores;
        if (!should_unroll(axis, whole, before.count)) {
            PUSH(kept, axis);
            continue;
        }
        stage.body.stores = (Accesses){0};
        EACH (store, before)
            for (int i = 0; i < axis->variable->end->integer; i++)
                PUSH(stage.body.stores, substitute_in_store(store, NODES(axis), NODES(index_constant(i))));
    }
    stage.outer = stage_axes(planner, lengths_of(kept));
    EACH (store, stage.body.stores)
        stage.body.stores.items[store_at] = substitute_in_store(store, kept, stage.outer);
    add_stage(planner, stage);
}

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

static Node when_kept(Node keep, Node item) { return select_between(keep, item, zero_of(item->type)); }

/* Turns the loops into the stage's axes and range, in the nodes too. */
static void adopt_loops(Planner *planner, Stage *stage, Nodes loops, Nodes nodes) {
    Nodes old = {0}, values = {0};
    EACH (loop, loops) {
        Node begin = substitute(resolve(planner, loop->variable->begin), old, values);
        Node end = substitute(resolve(planner, loop->variable->end), old, values);
        if (loop_at < loops.count - 1 ||
            (has_known_range(loop) && is_axis_length(planner->plan, difference(end, begin)))) {
            PUSH(stage->outer, stage_axis(planner, loop_at, difference(end, begin)));
            PUSH(values, binary(PRIM_ADD, LAST(stage->outer), begin));
        } else {
            stage->range = stage_range(planner, stage->begin = begin, stage->end = end);
            PUSH(values, stage->range);
        }
        PUSH(old, loop);
    }
    EACH (node, nodes) nodes.items[node_at] = substitute(resolve(planner, node), old, values);
}

static uint32_t colliding_mask(const Stage *stage) {
    Nodes loops = stage->range ? concatenate(stage->outer, NODES(stage->range)) : stage->outer;
    Nodes colliding = colliding_loops(loops, stage->at);
    uint32_t mask = 0;
    EACH (loop, loops)
        if (loop_at <= MAX_STAGE_AXES && position_in(colliding, loop) >= 0) mask |= UINT32_C(1) << loop_at;
    return mask;
}

static void lower_update(Planner *planner, const Buffer *buffer, Buffer *target) {
    enum { CONDITION, IN_RANGE, VALUE, BYTE, AT };
    const Update *update = &buffer->update;
    Nodes loops = update->loops;
    Nodes nodes = concatenate(
        NODES(update->condition, update->in_range, update->value, byte_offset(update, update->place)),
        update->at);
    ENSURE(bound_loops(&loops, loops.count - 1, &nodes));
    Stage stage = {STAGE_SCATTER, buffer->span, .target = target};
    adopt_loops(planner, &stage, loops, nodes);
    const Node *given = nodes.items;
    stage.at = nodes_from(nodes, AT);
    stage.keep = both(given[CONDITION], given[IN_RANGE]);

    if (update->injective && !stage.range && update->place == update->whole &&
        is_regular(planner->plan, NULL, stage.outer, target, stage.at)) {
        Node old = load(map_get(&planner->readable, buffer->previous), stage.at);
        add_map(planner, buffer->span, target, stage.outer, stage.at,
                select_between(stage.keep, given[VALUE], old));
        return;
    }
    stage.item = when_kept(stage.keep, make_tuple(concatenate(NODES(given[VALUE], given[BYTE]), stage.at)));
    target->update.colliding_loops = colliding_mask(&stage);
    stage.batch = target->batched || update->per_batch_element ? BATCH_OUTER : BATCH_NONE;
    add_stage(planner, stage);
}

static void lower_sequence(Planner *planner, const Buffer *buffer, Buffer *target) {
    Stage stage = {.span = buffer->span, .batch = buffer->batched ? BATCH_OUTER : BATCH_NONE};
    Nodes axes = stage_axes(planner, buffer->kind == BUFFER_FILTER ? buffer->space : buffer->lengths);
    stage.outer = nodes_of(buffer->kind == BUFFER_FILTER ? 0 : axes.count - 1, axes.items);
    stage.inner = nodes_from(axes, stage.outer.count);
    if (buffer->kind == BUFFER_SCAN) {
        Node body = fill_index_parameters(resolve(planner, buffer->body), axes);
        stage.kind = STAGE_SCAN;
        stage.exclusive = buffer->exclusive;
        PUSH(stage.accumulators,
             (Accumulator){buffer->monoid, buffer->identity, body, new_local(body->type, "running"), 0});
        PUSH(stage.epilogue.stores,
             (Access){ACCESS_STORE, target, axes, boxed(LAST(stage.accumulators).variable)});
    } else if (buffer->kind == BUFFER_FILTER) {
        stage.kind = STAGE_FILTER;
        stage.target = target;
        stage.keep = fill_index_parameters(resolve(planner, buffer->keep), axes);
        stage.item = when_kept(stage.keep, fill_index_parameters(resolve(planner, buffer->body), axes));
    } else {
        stage.kind = STAGE_SORT;
        stage.target = target;
        stage.keys =
            resolve(planner, load(buffer->sort.keys, index_parameters(buffer->sort.keys->lengths.count)));
    }
    add_stage(planner, stage);
}

static void add_copy(Planner *planner, Span span, Buffer *target, Node body) {
    Nodes axes = stage_axes(planner, target->lengths);
    add_map(planner, span, target, axes, axes, fill_index_parameters(body, axes));
}

/* An update works where its previous version lies; all else that is no parameter's lies in scratch. */
static Buffer *stored_buffer(Planner *planner, const Buffer *buffer, bool in_operand, const Map *stored) {
    Buffer *target = duplicate(buffer, sizeof *buffer);
    if (buffer->kind == BUFFER_UPDATE)
        target->operand = ((const Buffer *)map_get(stored, buffer->previous))->operand;
    else if (!in_operand)
        target->operand = new_scratch(buffer->name, buffer->type, buffer->batched, buffer->lengths)->operand;
    map_put(&planner->origins, target, buffer);
    return target;
}

void lower_program(Planner *planner) {
    const Program *program = planner->plan->program;
    Uses uses = find_uses(program);
    Map stored = {0};
    EACH (buffer, program->buffers) {
        bool updated = buffer->next && buffer->next->kind == BUFFER_UPDATE;
        bool in_operand = buffer->operand && (buffer->kind != BUFFER_ELEMENTS || !buffer->next || updated);
        Node body = buffer->kind == BUFFER_ELEMENTS ? resolve(planner, buffer->body) : NULL;
        if (body && !in_operand && should_inline(&uses, buffer, body)) {
            map_put(&planner->inlined, buffer, body);
            continue;
        }
        Buffer *target = stored_buffer(planner, buffer, in_operand, &stored);
        map_put(&stored, buffer, target);
        if (body)
            add_copy(planner, buffer->span, target, body);
        else if (buffer->kind == BUFFER_UPDATE)
            lower_update(planner, buffer, target);
        else if (buffer->kind != BUFFER_INPUT)
            lower_sequence(planner, buffer, target);
        if (map_get(planner->snapshots, buffer)) {
            Node original = load(target, index_parameters(buffer->lengths.count));
            target =
                new_scratch(format("old_%s", buffer->name), buffer->type, buffer->batched, buffer->lengths);
            add_copy(planner, buffer->span, target, original);
        }
        map_put(&planner->readable, buffer, target);
    }
}
