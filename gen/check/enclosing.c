/* Tracks the loops and conditions around the expression that is being checked. Scans, sorts, filters and
 * reductions over the batch leave their place in the expression and become work of their own, so each takes
 * along the condition under which the spec reaches it:
 *
 *     k < m ? cumsum(x[k])[0] : 0    scans    needed_if(k < m, x[k][i])
 *
 * The pass `guard` (transform/guards.c) makes use of that. */
#include "check/checker.h"

void enclose(Checker *checker, Node node) {
    if (checker->frame->program && !is_poison(node->type) && !mentions_kind(node, VARIABLE_INDEX_PARAMETER))
        PUSH(checker->frame->enclosing, node);
}

/* Does the condition hold for any value of the index? */
static Node for_some(Node index, Node condition) {
    if (mentions(condition, index))
        return fold(builtin_monoid(MONOID_OR, &type_bool), FOLD_ANY_ORDER, index, condition,
                    bool_constant(false));
    return both(binary(PRIM_LESS, index->variable->begin, index->variable->end), condition);
}

/* Like any total over the batch that has indices, this gets an array: inside another loop over the batch,
 * those indices could depend on the batch element. */
static Node outside_batch(Checker *checker, Node condition, Span span) {
    if (!(condition->traits & HAS_BATCH_FOLD) || !mentions_kind(condition, VARIABLE_INDEX)) return condition;
    Value array = materialize(checker, single(condition, span), "needed");
    return failed(array) ? bool_constant(true) : array.node;
}

/* Do the first `count` enclosing loops and conditions let anything through? The answer may depend on the
 * `known` indices, and on the batch element if `batched`. */
static Node is_reached(Checker *checker, int count, Nodes known, bool batched, Span span) {
    Node reached = bool_constant(true);
    bool over_batch = false;
    while (count--) {
        Node around = checker->frame->enclosing.items[count];
        if (is_variable(around, VARIABLE_BATCH) && !over_batch) {
            /* Further out, the batch element is another one. */
            Node outer = is_reached(checker, count, concatenate(known, reached->free), false, span);
            reached = both(outside_batch(checker, outer, span), reached);
            over_batch = true;
        } else if (is_variable(around, VARIABLE_INDEX)) {
            if (position_in(known, around) < 0 && (!over_batch || mentions(reached, around)))
                reached = for_some(around, reached);
        } else if (!over_batch) {
            reached = both(around, reached);
        }
    }
    if (!batched && (over_batch || batch_in(reached)))
        reached = for_some(checker->frame->program->batch, reached);
    return reached;
}

Node where_needed(Checker *checker, Node node, bool batched, Span span) {
    const Frame *frame = checker->frame;
    if (frame->always_needed || !frame->enclosing.count || !(node->traits & (HAS_CHECK | HAS_CALL)))
        return node;
    Node simple = simplify(NULL, node);
    if (!(simple->traits & (HAS_CHECK | HAS_CALL))) return node;
    return needed_if(is_reached(checker, frame->enclosing.count, simple->free, batched, span), simple);
}

bool has_computed_lengths(const Checker *checker, Value value, int first_buffer) {
    const Program *program = checker->frame->program;
    EACH (length, value.lengths) {
        if (length->traits & HAS_BATCH_FOLD) return true;
        for (int i = first_buffer; i < program->buffers.count; i++) {
            const Buffer *buffer = program->buffers.items[i];
            if (length->traits & HAS_LOAD ||
                (buffer->kind == BUFFER_FILTER && mentions(length, buffer->lengths.items[0])))
                return true;
        }
    }
    return false;
}

Value check_enclosed(Checker *checker, const Expr *expr) {
    Frame *frame = checker->frame;
    if (!frame->program || frame->always_needed) return check_expression(checker, expr);
    int first_buffer = frame->program->buffers.count, errors = checker->report->errors;
    Value value = check_expression(checker, expr);
    if (checker->report->errors > errors || !has_computed_lengths(checker, value, first_buffer)) return value;
    /* An array's length counts even where its elements do not. */
    frame->always_needed = true;
    value = check_expression(checker, expr);
    frame->always_needed = false;
    return value;
}

Value check_if(Checker *checker, const Expr *expr, Node condition, bool truth) {
    int outside = checker->frame->enclosing.count;
    if (condition->type == &type_bool) enclose(checker, truth ? condition : unary(PRIM_NOT, condition));
    Value value = check_enclosed(checker, expr);
    checker->frame->enclosing.count = outside;
    return value;
}

void mark_batch_statement(Checker *checker) {
    Buffers buffers = checker->frame->program->buffers;
    for (int i = checker->frame->earlier_buffers; i < buffers.count; i++)
        buffers.items[i]->in_batch_statement = true;
}
