/* What kind of array an assignment makes: a whole new one, an update of distinct elements, or a scatter. */
#include "check/foldings.h"

static Buffer version_of(const Assignment *assignment, BufferKind kind) {
    Operand *operand = assignment->operand;
    return (Buffer){kind,
                    operand->name,
                    assignment->statement->span,
                    operand->type,
                    operand->batched,
                    operand->lengths,
                    .operand = operand};
}

static bool covers(const Place *place, Nodes lengths) {
    if (place->loops.count != place->at.count) return false;
    EACH (index, place->at)
        if (position_in(place->loops, index) < 0 || position_in(place->at, index) != index_at ||
            !is_integer_constant(index->variable->begin, 0) ||
            !same_length(index->variable->end, lengths.items[index_at]))
            return false;
    return true;
}

static Node old_element(const Assignment *assignment) {
    return load(assignment->operand->latest, assignment->place.at);
}

/* What the place holds afterwards, where no other iteration touches it. */
static Node new_part(Checker *checker, const Assignment *assignment) {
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
    Buffer buffer = version_of(assignment, BUFFER_ELEMENTS);
    Node stored = new_element(checker, assignment),
         keep = both(assignment->condition, assignment->place.in_range);
    if (is_poison(stored->type)) return false;
    if (keep != bool_constant(true)) stored = select_between(keep, stored, old_element(assignment));
    buffer.body = substitute(stored, assignment->place.at, index_parameters(buffer.lengths.count));
    return add_buffer(checker, buffer);
}

/* Sets the update's monoid, and its value in the type in which it is combined. */
static bool check_combining(Checker *checker, const Assignment *assignment, Update *update) {
    static const char *const symbols[] = {"+", "*", "min", "max", "&", "|", "^", "-"};
    Name combiner = assignment->statement->combiner;
    const Type *type = assignment->place.part->type;
    int kind = 0;
    while (kind < COUNT_OF(symbols) && !equal(symbols[kind], combiner.text)) kind++;
    if (kind == COUNT_OF(symbols)) {
        fail(checker, combiner.span, "'%s=' cannot scatter, since the order of its writes would matter",
             combiner.text);
        add_help(checker->report, "a scatter takes = += -= *= min= max= &= |= ^=");
        return false;
    }
    if (is_poison(new_part(checker, assignment)->type)) return false;
    Node value = is_whole(type) ? cast(checker, assignment->value, type, combiner.span).node
                                : as_type(checker, assignment->value, read_type(type));
    bool subtracts = kind == COUNT_OF(symbols) - 1;
    update->combines = true;
    update->monoid = subtracts ? MONOID_ADD : (MonoidKind)kind;
    update->value = convert(has_scatter_accumulators(update) ? read_type(type) : type,
                            subtracts ? unary(PRIM_NEG, value) : value);
    return true;
}

/* Every batch element combines into every element: that is a reduction, which is faster and repeatable. */
static bool add_batch_total(Checker *checker, const Assignment *assignment, const Update *update) {
    Node item = as_read(update->value);
    Folding folding = for_any_grouping((Folding){builtin_monoid(update->monoid, item->type),
                                                 as_read(old_element(assignment)),
                                                 .item = single(item, assignment->statement->span)});
    Node total = fold(folding.monoid, FOLD_ANY_ORDER, batch_variable(),
                      select_between(update->condition, folding.item.node, folding.start), folding.start);
    Buffer buffer = version_of(assignment, BUFFER_ELEMENTS);
    Node stored = convert(buffer.type, folding_result(folding, total));
    buffer.body = substitute(stored, update->at, index_parameters(buffer.lengths.count));
    return add_buffer(checker, buffer);
}

static bool takes_remainder(Node length) {
    Nodes nodes = reachable(NODES(length), 0);
    EACH (node, nodes)
        if (is_prim(node, PRIM_REM) || is_prim(node, PRIM_MOD)) return true;
    return false;
}

/* The order of a statement's iterations means nothing, so the loops that can be axes may come first. A
 * remainder rises and falls with a count, which only the last loop may do. */
static Nodes known_loops_first(Nodes loops) {
    Nodes known = {0}, unsteady = {0}, others = {0};
    EACH (loop, loops) {
        Nodes *group = !has_known_range(loop)             ? &others
                       : takes_remainder(extent_of(loop)) ? &unsteady
                                                          : &known;
        PUSH(*group, loop);
    }
    return concatenate(concatenate(known, unsteady), others);
}

static bool add_update(Checker *checker, const Assignment *assignment, Update update) {
    update.loops = known_loops_first(update.loops);
    /* Stages have rectangular axes, and a scatter one more that may depend on them. */
    Nodes loops = update.loops, scratch = NODES(bool_constant(true));
    if (!bound_loops(&loops, loops.count - 1, &scratch))
        return !failed(fail(checker, assignment->statement->clauses.span,
                            "only one range of a statement can depend on the data"));
    const Place *place = &assignment->place;
    int rank = place->indices.count - assignment->components.count;
    if (!update.combines && !update.injective)
        update.collisions =
            (Collisions){colliding_loops(place->loops, place->indices), nodes_of(rank, place->indices.items),
                         nodes_of(rank, place->limits.items), assignment->components};
    Buffer buffer = version_of(assignment, BUFFER_UPDATE);
    buffer.update = update;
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

    Update update = {place->loops,
                     assignment->condition,
                     place->in_range,
                     place->at,
                     place->part,
                     .whole = assignment->element,
                     .per_batch_element = per_batch_element};
    update.injective = !per_batch_element && !colliding_loops(place->loops, place->at).count;
    if (!statement->combiner.text ||
        (!per_batch_element && !colliding_loops(place->loops, place->indices).count))
        update.value = new_part(checker, assignment);
    else if (!check_combining(checker, assignment, &update))
        return false;
    if (is_poison(update.value->type)) return false;
    return whole && of_element ? add_batch_total(checker, assignment, &update)
                               : add_update(checker, assignment, update);
}
