/* Questions about one array of a program, and the walks over its expressions. */
#include "ir/program.h"

bool is_packed_place(const Update *update) {
    bool packed = false;
    for (Node path = update->place; path != update->whole; path = argument(path, 0))
        packed |= argument(path, 0)->type->packed;
    return packed && update->place->type->alignment > 1;
}

bool has_scatter_accumulators(const Update *update) {
    TypeKind kind = update->place->type->kind;
    bool real = kind == TYPE_HALF || kind == TYPE_REAL;
    return update->combines && ((update->monoid == MONOID_ADD && (real || kind == TYPE_COMPLEX)) ||
                                (update->monoid == MONOID_MUL && real));
}

bool merges_directly(const Update *update) {
    return !has_scatter_accumulators(update) ||
           (update->monoid == MONOID_ADD && update->place->type->kind != TYPE_HALF);
}

const char *constants_text(const Program *program) {
    Strings parts = {0};
    EACH (value, program->constants)
        PUSH(parts, format("%s = %s", program->specialized.items[value_at].variable->variable->name,
                           wide_text(value->integer)));
    return join(parts, ", ");
}

const char *label_of(const Operand *operand) { return operand->label ? operand->label : operand->name; }

bool has_plan_for(const Program *program, Device device) {
    return !program->omits[device] && !(device == DEVICE_GPU && program->attributes.cpu_only);
}

Programs with_alternatives(Program *program) {
    Programs all = {0};
    EACH (alternative, program->alternatives) PUSH(all, alternative);
    PUSH(all, program);
    return all;
}

int axis_count(const Buffer *buffer) { return buffer->lengths.count + (buffer->batch != NULL); }

Nodes nodes_in_buffer(const Buffer *buffer) {
    const Update *update = &buffer->update;
    Node own[] = {buffer->body,     buffer->keep,  update->condition,
                  update->in_range, update->place, update->value};
    Nodes nodes = nodes_of(update->at.count, update->at.items);
    for (int i = 0; i < COUNT_OF(own); i++)
        if (own[i]) PUSH(nodes, own[i]);
    EACH (loop, update->loops) nodes = concatenate(nodes, NODES(loop->variable->begin, loop->variable->end));
    return nodes;
}

static void rewrite_update(Rewriter *rewriter, Update *update) {
    Nodes old = {0}, renamed = {0};
    EACH (loop, update->loops) {
        const Variable *index = loop->variable;
        Node begin = rewrite(rewriter, substitute(index->begin, old, renamed));
        Node end = rewrite(rewriter, substitute(index->end, old, renamed));
        if (begin == index->begin && end == index->end) continue;
        PUSH(old, loop);
        PUSH(renamed, new_index(index->name, begin, end));
    }
    Collisions *collisions = &update->collisions;
    Nodes *lists[] = {&update->loops, &update->at, &collisions->loops, &collisions->indices,
                      &collisions->components};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        Nodes rewritten = {0};
        EACH (node, *lists[i]) PUSH(rewritten, rewrite(rewriter, substitute(node, old, renamed)));
        *lists[i] = rewritten;
    }
    Node *own[] = {&update->condition, &update->in_range, &update->place, &update->value};
    for (int i = 0; i < COUNT_OF(own); i++) *own[i] = rewrite(rewriter, substitute(*own[i], old, renamed));
}

void rewrite_buffer(Rewriter *rewriter, Buffer *buffer) {
    Node *own[] = {&buffer->keep, &buffer->body, &buffer->identity};
    for (int i = 0; i < COUNT_OF(own); i++)
        if (*own[i]) *own[i] = rewrite(rewriter, *own[i]);
    if (buffer->kind == BUFFER_UPDATE) rewrite_update(rewriter, &buffer->update);
}
