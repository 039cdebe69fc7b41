/* Refuses an update of which the reader cannot tell how often it runs.
 *
 *     s += x      names the batch, so it runs for each batch element
 *     c += 1      names nothing of the batch, and would run once
 *
 * The second must say which it means: `c += 1 for ..`, or `c = c + 1`. */
#include "check/checker.h"

#include <string.h>

/* Repeating min=, max=, &= or |= changes nothing, and the other operators cannot run over a batch. */
static bool counts_repeats(Name combiner) {
    return combiner.text && !combiner.text[1] && strchr("+-*^", *combiner.text);
}

static bool names_index(const Expr *expr, Name index) {
    if (!expr) return false;
    EACH (part, expr->parts)
        if (names_index(part, index)) return true;
    if (expr->clauses)
        EACH (loop, expr->clauses->loops)
            if (names_index(loop.begin, index) || names_index(loop.end, index)) return true;
    return (expr->kind == EXPR_NAME && expr->name.text == index.text) ||
           (expr->clauses && names_index(expr->clauses->condition, index));
}

/* Whether the statement's loops all combine into one place, so that a reduction can stand for them. The text
 * counts too, since h[min(k, 0)] folds to a constant but cannot be written outside the loop over k. */
static bool has_one_place(const Assignment *assignment) {
    EACH (index, assignment->place.indices)
        if (mentions_kind(index, VARIABLE_INDEX)) return false;
    EACH (loop, assignment->statement->clauses.loops)
        if (names_index(assignment->statement->target, loop.index)) return false;
    return assignment->place.loops.count && *assignment->statement->combiner.text != '^';
}

static const char *as_assignment(Checker *checker, const Assignment *assignment) {
    const Statement *statement = assignment->statement;
    const Type *type = assignment->place.part->type, *given = type_of(assignment->value);
    const char *target = span_text(statement->target->span), *value = span_text(statement->value->span),
               *cast = type_as_written(checker, type);
    bool reduces = has_one_place(assignment);
    if (reduces)
        value = format("%s(%s(%s) %s)", *statement->combiner.text == '*' ? "prod" : "sum", cast, value,
                       span_text(statement->clauses.span));
    else if (is_integer(type) && !common_type(type, given))
        value = format("%s(%s)", cast, value);
    else if (statement->value->kind == EXPR_BINARY || statement->value->kind == EXPR_CONDITIONAL)
        value = format("(%s)", value);
    const char *result = format("%s %s %s", target, statement->combiner.text, value);
    bool wraps = is_integer(type) &&
                 (type->size < type_i32.size || !widens_to(reduces ? wide_type(type) : given, type));
    /* One edit serves every specialisation, and another may wrap. */
    if (wraps || checker->frame->item->variables.count) result = format("%s(%s)", cast, result);
    return format("%s = %s", target, result);
}

void check_repeats(Checker *checker, const Assignment *assignment) {
    const Statement *statement = assignment->statement;
    const Frame *frame = checker->frame;
    Binding *binding = find_binding(checker, assignment->operand->name);
    Name combiner = statement->combiner;
    if (!frame->program->batch || assignment->operand->batched) return;
    if (frame->reads_batch) binding->accumulator = combiner.text;
    bool is_total = binding->is_total;
    binding->is_total |= frame->reads_batch || frame->reads_total;
    if (frame->reads_batch || !counts_repeats(combiner)) return;

    /* These plainly follow the pass over the batch, or scatter along a loop of their own. */
    bool scales = *combiner.text == '*' && !equal(binding->accumulator, "*");
    if (frame->reads_total || (is_total && (!binding->accumulator || scales)) ||
        (!has_one_place(assignment) &&
         unindexed_loops(assignment->place.loops, assignment->place.indices).count))
        return;

    Span span = span_through(statement->target->span,
                             has_one_place(assignment) ? statement->span : statement->value->span);
    const char *once = as_assignment(checker, assignment);
    Clauses clauses = statement->clauses;
    fail(checker, span,
         "this names nothing of the batch, so it would run once, and not for each batch element");
    if (clauses.loops.count)
        add_help(checker->report, "to run it for each, write for .., %s in ...",
                 clauses.loops.items[0].index.text);
    else
        add_help(checker->report, "to run it for each, write %s for ..", excerpt(span));
    add_help(checker->report, "to run it once, write %s", once);
    add_edit(checker->report, span, once);
}
