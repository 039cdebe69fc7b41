/* The pass `elect`. Where several iterations assign to one place, the language lets any of them win, but the
 * place must hold one whole value. A number is written by one store, so it needs nothing. A struct, complex
 * number or fixed array takes several stores, which could mix the values of different threads. If one
 * iteration writes a whole element, its skeleton keeps the others out, and this pass only notes the need.
 * Otherwise the iterations first elect a winner, by a scatter of their indices, and only the winner assigns:
 *
 *     y[at[i]].z = z[i] for i in n    becomes    winners[at[i]] = i for i in n
 *                                                y[at[i]].z = z[i] for i in n if winners[at[i]] == i
 *
 * An iteration reads only a place for which it has voted, so the other places are left unset.
 *
 * With several colliding loops there is one round for each, among the winners of the round before. */
#include "transform/transform.h"

#include "ir/build.h"

static bool is_one_store(const Update *update) {
    return is_ordered(update->place->type) && !is_packed_place(update) &&
           !update->collisions.components.count;
}

/* Adds the round that decides the index of this loop, and gives the test that an iteration has won it. */
static Node add_round(Program *program, const Buffer *target, Node loop) {
    const Update *update = &target->update;
    const Collisions *collisions = &update->collisions;
    Nodes voters = {0};
    EACH (other, update->loops)
        if (position_in(collisions->components, other) < 0) PUSH(voters, other);
    Buffer *empty = NEW(Buffer, BUFFER_ELEMENTS, "winners", target->span, &type_i64, target->batch,
                        .lengths = collisions->lengths);
    Buffer *votes = empty->next = duplicate(empty, sizeof *empty);
    Node vote = new_local(&type_i64, "vote");
    empty->body = index_constant(0);
    empty->is_unset = true;
    votes->kind = BUFFER_UPDATE;
    votes->previous = empty;
    votes->update = (Update){voters,        update->condition, update->in_range, collisions->indices,
                             .place = vote, .whole = vote,     .value = loop};
    PUSH(program->buffers, empty);
    PUSH(program->buffers, votes);
    return binary(PRIM_EQUAL, load(votes, collisions->indices), loop);
}

static void elect(Program *program, Buffer *target, Report *report) {
    Update *update = &target->update;
    if (update->place == update->whole && !update->collisions.components.count) {
        update->contends = true;
        return;
    }
    if (update->collisions.indices.count + (target->batch != NULL) > MAX_AXES) {
        error_at(report, target->span, "an array can have at most %d axes", MAX_AXES);
        add_help(report, "this assignment needs one, with an axis for each of its indices, to choose among "
                         "colliding writes");
        return;
    }
    EACH (loop, update->collisions.loops) {
        Node has_won = add_round(program, target, loop);
        update->condition = both(both(update->condition, update->in_range), has_won);
    }
}

void elect_winners(Program *program, Report *report) {
    Buffers original = program->buffers;
    program->buffers = (Buffers){0};
    EACH (buffer, original) {
        if (buffer->update.collisions.loops.count && !is_one_store(&buffer->update))
            elect(program, buffer, report);
        buffer->update.collisions = (Collisions){0};
        PUSH(program->buffers, buffer);
    }
}
