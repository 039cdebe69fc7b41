/* Turns an assignment into the next version of its array. One that writes every element exactly once defines
 * the version outright, so it can be fused like a let:
 *
 *     y[i] += x[i] if x[i] > 0    defines    y'[i0] = x[i0] > 0 ? y[i0] + x[i0] : y[i0]
 *
 * Any other is an update of the previous version, which updates.c builds. */
#include "check/checker.h"

Buffer version_of(const Checker *checker, const Assignment *assignment, BufferKind kind) {
    Operand *operand = assignment->operand;
    return (Buffer){kind,
                    operand->name,
                    assignment->statement->span,
                    operand->type,
                    batch_of(checker, operand),
                    operand->lengths,
                    .operand = operand};
}

/* Do the loops run over each element of the array exactly once? */
static bool covers(const Place *place, Nodes lengths) {
    if (place->loops.count != place->at.count) return false;
    EACH (index, place->at)
        if (position_in(place->loops, index) < 0 || position_in(place->at, index) != index_at ||
            !is_integer_constant(index->variable->begin, 0) ||
            !same_length(index->variable->end, lengths.items[index_at]))
            return false;
    return true;
}

Node old_element(const Assignment *assignment) {
    return load(assignment->operand->latest, assignment->place.at);
}

Node new_part(Checker *checker, const Assignment *assignment) {
    Node path = assignment->place.part;
    Name combiner = assignment->statement->combiner;
    if (!combiner.text) return coerce(checker, assignment->value, path->type, assignment->target);
    Node old = substitute(path, NODES(assignment->element), NODES(old_element(assignment)));
    return compound(checker, combiner, single(as_read(old), assignment->statement->target->span), path->type,
                    assignment->value, assignment->target);
}

static Node new_element(Checker *checker, const Assignment *assignment) {
    Node stored = new_part(checker, assignment), path = assignment->place.part;
    return is_poison(stored->type) || path == assignment->element
               ? stored
               : with_part(old_element(assignment), assignment->element, path, stored);
}

static bool add_whole(Checker *checker, const Assignment *assignment) {
    Buffer buffer = version_of(checker, assignment, BUFFER_ELEMENTS);
    Node stored = new_element(checker, assignment),
         keep = both(assignment->condition, assignment->place.in_range);
    if (is_poison(stored->type)) return false;
    if (keep != bool_constant(true)) stored = select_between(keep, stored, old_element(assignment));
    buffer.body = substitute(stored, assignment->place.at, index_parameters(buffer.lengths.count));
    return add_buffer(checker, buffer);
}

bool add_version(Checker *checker, Assignment *assignment) {
    const Operand *operand = assignment->operand;
    const Statement *statement = assignment->statement;
    const Place *place = &assignment->place;
    bool whole = covers(place, operand->lengths), of_element = place->part == assignment->element;
    if (!operand->latest &&
        !(whole && of_element && !statement->combiner.text && !statement->clauses.condition)) {
        fail(checker, statement->target->span, "the first statement on '%s' must define all of it",
             operand->name);
        const char *cure = operand->type->kind == TYPE_STRUCT ? format("%s(...)", operand->type->name)
                           : operand->type == &type_bool      ? "false"
                                                              : "0";
        add_help(checker->report, "nothing is zeroed unasked: write %s = %s first, or declare it inout",
                 operand->name, cure);
        return false;
    }
    bool per_batch_element = !operand->batched && checker->frame->reads_batch;
    if (per_batch_element && !statement->combiner.text) {
        fail(checker, statement->span, "'%s' has no '..', but this depends on the batch", operand->name);
        add_help(checker->report, "declare it with '..', or reduce over the batch, as in sum(x for ..)");
        return false;
    }
    if (whole && !per_batch_element) return add_whole(checker, assignment);
    return update_version(checker, assignment, per_batch_element, whole && of_element);
}
