#include "ir/program.h"

#include "ir/build.h"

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
