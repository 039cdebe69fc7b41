/* let and var: declared types, index names, and naming a new length. */
#include "check/checker.h"

/* A let that takes more code than this at each use, or ends a very long chain, gets a buffer, however small
 * its array is. */
enum { HEAVIEST_DIRECT = 2000 };

static Binding *pending_binding(const Checker *checker, Node length) {
    if (!is_variable(length, VARIABLE_COUNT)) return NULL;
    Binding *binding = find_binding(checker, length->variable->name);
    while (binding && !(binding->pending && binding->value.node == length)) binding = binding->shadowed;
    return binding;
}

Value decide_length(Checker *checker, Node length, Value array, const char *owner) {
    Binding *binding = pending_binding(checker, length);
    if (!binding || !checker->frame->program) return array;
    if (!failed(array) && !array.lengths.count)
        array = fail(checker, array.span, "a single value cannot decide the length '%s'", binding->name.text);
    const Origin *origin = array.origin;
    if (!failed(array)) array = limit_length(checker, array, length->variable->end, binding->name, owner);
    array.origin = failed(array) ? NULL : origin;
    binding->pending = false;
    binding->value.node = array.lengths.count && !failed(array) ? array.lengths.items[0] : poison();
    EACH (operand, checker->frame->program->operands)
        EACH (old, operand->lengths) {
            if (failed(array) && mentions(old, length))
                operand->type = &type_poison;
            else if (!failed(array))
                operand->lengths.items[old_at] =
                    as_length(substitute(old, NODES(length), NODES(binding->value.node)));
        }
    return array;
}

bool is_undecided(const Checker *checker, Node length) {
    EACH (variable, length->free)
        if (pending_binding(checker, variable)) return true;
    return false;
}

bool is_capacity_syntax(const Expr *expr) {
    return expr->kind == EXPR_BINARY && equal(expr->name.text, "<=") &&
           expr->parts.items[0]->kind == EXPR_NAME;
}

Binding *declare_count(Checker *checker, const Expr *expr) {
    const Expr *name = expr->parts.items[0];
    Node capacity = check_length(checker, expr->parts.items[1]);
    const Binding *known = find_binding(checker, name->name.text);
    if (known && known->pending && same_length(known->value.node->variable->end, capacity))
        return (Binding *)known;
    if (!is_new_name(checker, name))
        capacity = fail(checker, name->span, "'%s' is already defined, so the data cannot decide it",
                        name->name.text)
                       .node;
    if (is_poison(capacity->type)) return bind_name(checker, name->name, poisoned(name->span));
    Node count = new_variable(
        &type_i64, (Variable){VARIABLE_COUNT, name->name.text, .end = capacity, .is_length = true});
    Binding *binding = bind_name(checker, name->name, single(count, name->span));
    binding->pending = true;
    return binding;
}

/* One of the declared lengths, which may name or limit the value's own. */
static Node declared_length(Checker *checker, const Statement *statement, int axis, Value *value) {
    const Expr *expr = statement->type.lengths.items[axis];
    const Binding *binding = expr->kind == EXPR_NAME ? find_binding(checker, expr->name.text) : NULL;
    if (checker->frame->program && !axis && is_capacity_syntax(expr)) binding = declare_count(checker, expr);
    if (binding && binding->pending && !axis)
        *value = decide_length(checker, binding->value.node, *value, statement->name.text);
    else if (is_new_name(checker, expr) && (failed(*value) || axis < value->lengths.count))
        binding = bind_name(checker, expr->name,
                            failed(*value) ? *value
                                           : single(at_least_zero(value->lengths.items[axis]), expr->span));
    else
        return check_length(checker, expr);
    if (is_variable(binding->value.node, VARIABLE_COUNT))
        ((Variable *)binding->value.node->variable)->name = binding->name.text;
    return failed(binding->value) ? poison() : value->lengths.items[axis];
}

/* let t[i, j]: T[h, w] = ... */
static Value check_by_element(Checker *checker, const Statement *statement) {
    Exprs lengths = statement->type.lengths;
    if (lengths.count < statement->indices.count) {
        fail(checker, statement->name.span, "'%s' needs a type that gives each index its length",
             statement->name.text);
        add_help(checker->report, "write let %s[i]: f32[n] = ..., or let %s = [... for i in n]",
                 statement->name.text, statement->name.text);
        return poisoned(statement->span);
    }
    Clauses clauses = {.span = statement->span};
    EACH (name, statement->indices) PUSH(clauses.loops, (Loop){name, NULL, lengths.items[name_at]});
    Expr comprehension = {EXPR_COMPREHENSION, .span = statement->value->span, .clauses = &clauses};
    PUSH(comprehension.parts, statement->value);
    return check_expression(checker, &comprehension);
}

Value check_initializer(Checker *checker, const Statement *statement) {
    const TypeSyntax *syntax = &statement->type;
    Value value = statement->indices.count ? check_by_element(checker, statement)
                                           : check_expression(checker, statement->value);
    if (!syntax->span.source) return settled(checker, value);
    if (syntax->like.text) return fail(checker, syntax->span, "'like' can stand only in an op's outputs");
    const char *target = format("'%s'", statement->name.text);
    const Type *type = resolve_type(checker, syntax->element);
    Nodes lengths = {0};
    while (lengths.count < syntax->lengths.count) {
        PUSH(lengths, declared_length(checker, statement, lengths.count, &value));
        type = is_poison(LAST(lengths)->type) ? &type_poison : type;
    }
    if (is_poison(type) || !fills(checker, value, lengths, target)) return poisoned(value.span);
    expect_written_type(checker, syntax);
    return stored_from((Value){coerce(checker, value, type, target), lengths, .span = value.span}, value);
}

static bool is_small(Value value) {
    return has_fixed_shape(value) && volume(value.lengths)->integer <= SHORT_RANGE;
}

/* Two copies of a float reduction may round differently, so a let with one gets a buffer, which gives it one
 * value. A single value that may fault stays direct, and so is not evaluated where its uses are skipped. */
static bool has_inexact_reduction(Value value) {
    if (!value.lengths.count && (is_whole(value.node->type) || value.node->traits & (HAS_CHECK | HAS_CALL)))
        return false;
    Nodes loops = reachable(NODES(value.node), HAS_LOOP);
    EACH (node, loops)
        if (is_reduction(node) && !is_exact(node->monoid) && node->monoid->kind != MONOID_MIN &&
            node->monoid->kind != MONOID_MAX)
            return true;
    return false;
}

/* A small array that is costly, and that may be read far more often than it has elements. With a buffer it is
 * left to the cost model. */
static bool is_costly_table(const Program *program, Value value) {
    enum { CHEAP = 24 };
    bool has_more_readers = program->batch && !batch_in(value.node);
    EACH (operand, program->operands)
        EACH (length, operand->lengths)
            has_more_readers |= !is_constant(length) || length->integer > SHORT_RANGE;
    return value.lengths.count && has_more_readers && cost_of(NODES(value.node), CHEAP) > CHEAP;
}

void check_op_let(Checker *checker, const Statement *statement) {
    Value value = check_initializer(checker, statement);
    const Binding *known = find_binding(checker, statement->name.text);
    if (known && known->operand && known->operand->parameter->role != ROLE_INPUT) {
        fail(checker, statement->name.span, "this let hides the output '%s'", statement->name.text);
        add_help(checker->report, "to write the output, leave out 'let'");
        if (!known->operand->latest) known->operand->type = &type_poison;
    }
    bool direct = failed(value) || (is_small(value) && value.node->weight <= HEAVIEST_DIRECT &&
                                    value.node->depth <= MAX_CHAIN / 2);
    direct &=
        failed(value) || !(has_inexact_reduction(value) || is_costly_table(checker->frame->program, value));
    EACH (length, value.lengths) direct |= !is_length(length);
    if (!failed(value)) value.node = as_read(into_filter(checker, as_stored(value.node), value.lengths));
    Buffer *made = checker->frame->program->buffers.count > checker->frame->earlier_buffers
                       ? LAST(checker->frame->program->buffers)
                       : NULL;
    if (made && whole_buffer(as_stored(value.node), value.lengths) == made) made->name = statement->name.text;
    Value named = direct ? value : materialize(checker, value, statement->name.text);
    if (!failed(value))
        PUSH(checker->frame->program->lets, (NamedValue){statement->name.text, value.node->notes->position});
    named.origin = failed(named) ? NULL : value.origin;
    Binding *binding = bind_name(checker, statement->name, named);
    binding->of_batch = checker->frame->reads_batch;
    binding->is_total = checker->frame->reads_total;
    if (checker->frame->reads_batch && !has_computed_lengths(checker, value, checker->frame->earlier_buffers))
        mark_batch_statement(checker);
}
