/* `for` and `if` clauses, and the arrays that they make. */
#include "check/checker.h"

Node extent_of(Node index) { return difference(index->variable->end, index->variable->begin); }

bool is_rectangular(Nodes indices) {
    EACH (index, indices)
        EACH (other, indices)
            if (mentions(index->variable->begin, other) || mentions(index->variable->end, other))
                return false;
    return true;
}

static Node check_bound(Checker *checker, Value bound) {
    Node node = as_index(checker, bound, "a loop's bound");
    if (is_poison(node->type)) return node;
    /* Only i64 arithmetic can be handed to the runtime: a narrower type wraps sooner. */
    node = type_of(bound)->size == 8 || bound.node->kind != NODE_PRIMITIVE ? as_length(node) : node;
    promise_length(checker, node);
    return node;
}

/* Inside, every index is an i64; the spec sees it as its bounds' type. */
static Value check_loop(Checker *checker, Loop loop, bool has_block, Node *index) {
    Span span = loop.index.span;
    Value begin = loop.begin ? wrapped(check_expression(checker, loop.begin))
                             : single(integer_constant(&type_weak_integer, 0), span);
    Value end = wrapped(check_expression(checker, loop.end));
    if (end.lengths.count) {
        fail(checker, end.span, "a loop runs over indices, and this is an array, %s", describe(end));
        add_help(checker->report, "write for i in %s, and index the array",
                 length_text(end.lengths.items[0]));
        return poisoned(span);
    }
    if (has_block) {
        begin = frozen(checker, begin, loop.index);
        end = frozen(checker, end, loop.index);
    }
    Node first = check_bound(checker, begin), last = check_bound(checker, end);
    const Type *type = is_poison(first->type) || is_poison(last->type)
                           ? NULL
                           : shared_type(checker, VALUES(begin, end), end.span);
    if (!type || is_poison(as_type(checker, begin, type)->type) ||
        is_poison(as_type(checker, end, type)->type))
        return poisoned(span);
    *index = new_index(loop.index.text, first, last);
    promise_length(checker, extent_of(*index));
    return single(convert(default_type(type), *index), span);
}

Domain open_loops(Checker *checker, const Clauses *clauses, bool has_block) {
    Domain domain = {.keep = bool_constant(true)};
    const Program *program = checker->frame->program;
    domain.batch = clauses->over_batch && program ? program->batch : NULL;
    if (clauses->over_batch && !domain.batch)
        domain.failed =
            failed(fail(checker, clauses->span, "'for ..' needs an op with an input that has '..'"));
    checker->frame->reads_total |= clauses->over_batch;
    if (domain.batch) enclose(checker, domain.batch);
    EACH (loop, clauses->loops) {
        for (int i = 0; i < loop_at; i++)
            if (clauses->loops.items[i].index.text == loop.index.text)
                fail(checker, loop.index.span, "this 'for' has two indices named '%s'", loop.index.text);
        Node index = NULL;
        domain.failed |=
            failed(bind_name(checker, loop.index, check_loop(checker, loop, has_block, &index))->value);
        if (!index) continue;
        PUSH(domain.indices, index);
        enclose(checker, index);
    }
    return domain;
}

void add_condition(Checker *checker, Domain *domain, const Clauses *clauses) {
    if (!clauses->condition) return;
    domain->keep = check_condition(checker, clauses->condition);
    domain->failed |= is_poison(domain->keep->type);
    enclose(checker, domain->keep);
}

Node check_condition(Checker *checker, const Expr *expr) {
    Value condition = check_expression(checker, expr);
    if (!condition.lengths.count) return as_condition(checker, condition);
    fail(checker, expr->span, "this condition must be one bool, and it is %s", describe(condition));
    add_help(checker->report, "index it, or reduce it with any(...) or all(...)");
    return poison();
}

Domain check_generator(Checker *checker, const Expr *expr) {
    int outside = checker->frame->bindings.count, enclosing = checker->frame->enclosing.count;
    bool read_batch = checker->frame->reads_batch;
    Domain domain = open_loops(checker, expr->clauses, false);
    add_condition(checker, &domain, expr->clauses);
    domain.item = check_enclosed(checker, expr->parts.items[0]);
    checker->frame->enclosing.count = enclosing;
    if (expr->clauses->over_batch) checker->frame->reads_batch = read_batch;
    unbind_down_to(checker, outside);
    EACH (length, domain.item.lengths)
        EACH (index, domain.indices)
            if (mentions(length, index))
                domain.item = fail(checker, domain.item.span, "the length of this array depends on '%s'",
                                   index->variable->name);
    domain.failed |= failed(domain.item);
    return domain;
}

Value check_comprehension(Checker *checker, const Expr *expr) {
    Domain domain = check_generator(checker, expr);
    if (domain.failed) return poisoned(expr->span);
    if (domain.batch) return fail(checker, expr->clauses->span, "only a reduction can run 'for ..'");
    if (expr->clauses->condition) return filter(checker, domain, expr->span);
    if (!is_rectangular(domain.indices))
        return fail(checker, expr->clauses->span,
                    "an array is rectangular, so one index's range cannot depend on another");
    return over_indices(domain.item, domain.indices);
}
