/* Assignments that write only part of an array, or may write one place several times: scatters.
 *
 *     y[2 * i] += x[i]     each iteration has its own place, so it computes old + x[i] and stores that
 *     y[at[i]] += x[i]     iterations may collide, so the update keeps x[i] and the monoid that combines it
 *     y[at[i]] = x[i]      it notes the colliding loops, for the pass `elect`
 *     s += x               over a batch, this is a reduction and no update at all */
#include "check/foldings.h"

/* Sets the update's monoid, and its value in the type in which it is combined. */
static bool check_combining(Checker *checker, const Assignment *assignment, Update *update) {
    static const struct {
        const char *symbol;
        MonoidKind monoid;
    } operators[] = {{"+", MONOID_ADD},   {"-", MONOID_ADD}, {"*", MONOID_MUL}, {"min", MONOID_MIN},
                     {"max", MONOID_MAX}, {"&", MONOID_AND}, {"|", MONOID_OR},  {"^", MONOID_XOR}};
    Name combiner = assignment->statement->combiner;
    const Type *type = assignment->place.part->type;
    int row = 0;
    while (row < COUNT_OF(operators) && !equal(operators[row].symbol, combiner.text)) row++;
    if (row == COUNT_OF(operators)) {
        fail(checker, combiner.span, "'%s=' cannot scatter, since the order of its writes would matter",
             combiner.text);
        add_help(checker->report, "a scatter takes = += -= *= min= max= &= |= ^=");
        return false;
    }
    if (is_poison(new_part(checker, assignment)->type)) return false;
    Node value = is_whole(type) ? cast(checker, assignment->value, type, combiner.span).node
                                : as_type(checker, assignment->value, read_type(type));
    bool subtracts = equal(combiner.text, "-");
    update->combines = true;
    update->monoid = operators[row].monoid;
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
    Node total = fold(folding.monoid, FOLD_ANY_ORDER, checker->frame->program->batch,
                      select_between(update->condition, folding.item.node, folding.start), folding.start);
    Buffer buffer = version_of(checker, assignment, BUFFER_ELEMENTS);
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

/* A statement's iterations have no order, so the loops that can be a stage's axes may come first. An extent
 * with a remainder can shrink as a count grows, and only the last loop may do that. */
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

static bool add_updated_version(Checker *checker, const Assignment *assignment, Update update) {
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
    Buffer buffer = version_of(checker, assignment, BUFFER_UPDATE);
    buffer.update = update;
    return add_buffer(checker, buffer);
}

bool update_version(Checker *checker, const Assignment *assignment, bool per_batch_element, bool writes_all) {
    const Place *place = &assignment->place;
    Update update = {place->loops,
                     assignment->condition,
                     place->in_range,
                     place->at,
                     place->part,
                     .whole = assignment->element,
                     .per_batch_element = per_batch_element};
    update.injective = !per_batch_element && !colliding_loops(place->loops, place->at).count;
    if (!assignment->statement->combiner.text ||
        (!per_batch_element && !colliding_loops(place->loops, place->indices).count))
        update.value = new_part(checker, assignment);
    else if (!check_combining(checker, assignment, &update))
        return false;
    if (is_poison(update.value->type)) return false;
    return writes_all ? add_batch_total(checker, assignment, &update)
                      : add_updated_version(checker, assignment, update);
}
