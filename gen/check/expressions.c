/* Checks an expression, by its kind. */
#include "check/checker.h"
#include "ir/position.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VALUE_AXES = 2 * MAX_AXES };

static Value check_integer(Checker *checker, const Expr *expr) {
    const char *text = expr->name.text;
    errno = 0;
    unsigned long long value = strtoull(text, NULL, strpbrk(text, "xX") ? 16 : 10);
    if (errno) return fail(checker, expr->span, "this integer does not fit in 64 bits");
    return single(integer_constant(&type_weak_integer, value), expr->span);
}

static bool has_nonzero_digit(const char *number) {
    size_t significand = strcspn(number, strpbrk(number, "xX") ? "pP" : "eEfF");
    return strspn(number, "0.xX") < significand;
}

static Value check_float(Checker *checker, const Expr *expr) {
    char *end = NULL;
    double value = strtod(expr->name.text, &end);
    float narrow = strtof(expr->name.text, NULL);
    if (isinf(*end ? narrow : value))
        return fail(checker, expr->span, "this number is too large for %s", *end ? "f32" : "f64");
    if ((*end ? narrow : value) == 0 && has_nonzero_digit(expr->name.text)) {
        fail(checker, expr->span, "this number is too small for %s, and would be 0", *end ? "f32" : "f64");
        add_help(checker->report,
                 *end && value != 0 ? "leave out the f, and compute in f64" : "write 0.0 if that is meant");
        add_edit(checker->report, expr->name.span, *end ? "0.0f" : "0.0");
    }
    return single(*end ? real_constant(&type_f32, narrow) : real_literal(value, narrow), expr->span);
}

Value constant_value(Checker *checker, const Item *item, Span use) {
    Value *known = map_get(&checker->meanings, item);
    Frame frame;
    if (!known && !item->broken && enter_item(checker, &frame, item, use)) {
        Value value = check_expression(checker, item->value);
        if (item->type.span.source) {
            const char *target = format("'%s'", item->name.text);
            Node stored = fit(checker, value, resolve_fixed_type(checker, &item->type), target);
            value = stored_from(spread(stored, (Nodes){0}, use), value);
        }
        leave_item(checker);
        known = duplicate(&value, sizeof value);
        map_put(&checker->meanings, item, known);
    }
    return known ? *known : poisoned(use);
}

static Value check_binding(Checker *checker, const Binding *binding, Span span) {
    if (binding->pending) {
        fail(checker, span, "the length '%s' is not known yet", binding->name.text);
        add_help(checker->report,
                 "name it where the data decides it: let kept: T[%s] = [x[i] for i in n if ...]",
                 binding->name.text);
        return poisoned(span);
    }
    checker->frame->reads_batch |=
        binding->operand ? binding->operand->batched : binding->of_batch || batch_in(binding->value.node);
    checker->frame->reads_total |= binding->is_total;
    if (!binding->operand) return binding->value;
    if (is_poison(binding->operand->type)) return poisoned(span);
    if (!binding->operand->latest)
        return fail(checker, span, "the output '%s' is read before it is defined", binding->name.text);
    return buffer_value(binding->operand->latest, span);
}

static Value check_name(Checker *checker, const Expr *expr) {
    static const char *names[] = {"pi", "inf", "nan", "true", "false"};
    static const double values[] = {3.14159265358979323846, INFINITY, NAN};
    const Binding *binding = find_binding(checker, expr->name.text);
    if (binding) return check_binding(checker, binding, expr->span);
    const Item *item = find_item(checker, NAMES_OF_VALUES, expr->name);
    if (item) return constant_value(checker, item, expr->span);
    for (int i = 0; i < COUNT_OF(values); i++)
        if (equal(names[i], expr->name.text))
            return single(real_constant(&type_weak_real, values[i]), expr->span);
    if (find_types(checker, expr->name) || find_item(checker, NAMES_OF_CALLABLES, expr->name))
        return fail(checker, expr->span, "'%s' is a type or a fn, and a value is needed here",
                    expr->name.text);
    return fail_unknown(checker, NAMES_OF_VALUES, expr->name, "name", (Strings){names, COUNT_OF(names), 0});
}

/* Gives the values their common type and returns their nodes, or none after an error. */
static Nodes unify(Checker *checker, Values values, Span span) {
    const Type *type = shared_type(checker, values, span);
    Nodes nodes = {0};
    EACH (value, values) {
        PUSH(nodes, type ? as_type(checker, value, type) : poison());
        if (is_poison(LAST(nodes)->type)) return (Nodes){0};
    }
    return nodes;
}

static Value check_binary(Checker *checker, const Expr *expr) {
    Value first = check_expression(checker, expr->parts.items[0]);
    bool is_and = equal(expr->name.text, "&&"), skips = is_and || equal(expr->name.text, "||");
    Value second = skips ? check_if(checker, LAST(expr->parts), first.node, is_and)
                         : check_expression(checker, LAST(expr->parts));
    return apply_binary(checker, expr->name, first, second, expr->span);
}

static Value check_conditional(Checker *checker, const Expr *expr) {
    Value condition = check_expression(checker, expr->parts.items[0]);
    condition.node = as_condition(checker, condition);
    Value then = check_if(checker, expr->parts.items[1], condition.node, true);
    Value otherwise = check_if(checker, expr->parts.items[2], condition.node, false);
    Values parts = VALUES(condition, then, otherwise);
    Value shape = conform(checker, parts, expr->span);
    Nodes sides =
        failed(shape) ? (Nodes){0} : unify(checker, VALUES(parts.items[1], parts.items[2]), expr->span);
    return sides.count ? with_node(shape, select_between(parts.items[0].node, sides.items[0], sides.items[1]))
                       : poisoned(expr->span);
}

static Value check_list(Checker *checker, const Expr *expr) {
    Values parts = check_arguments(checker, expr, 0);
    if (any_failed(parts)) return poisoned(expr->span);
    Nodes row = parts.items[0].lengths;
    EACH (entry, parts)
        if (!same_lengths(entry.lengths, row))
            return fail(checker, entry.span, "a list's entries must have one shape, but %s follows %s",
                        describe(entry), describe(parts.items[0]));
    Nodes nodes = unify(checker, parts, expr->span);
    if (!nodes.count) return poisoned(expr->span);
    Node index = new_index("i", index_constant(0), index_constant(nodes.count));
    Node entry = element(make(fixed_type(nodes.items[0]->type, nodes.count), nodes), index);
    return over_indices((Value){entry, row, .span = expr->span}, NODES(index));
}

const Site *site_of(Checker *checker, const Expr *subscript) {
    Span span = subscript->span;
    const char *key = intern_string(
        checker->names, format("%p %d %s", (const void *)span.source, line_of(span), excerpt(span)));
    if (!map_get(&checker->sites, key))
        map_put(&checker->sites, key, NEW(Site, excerpt(root_of(subscript)->span), span));
    return map_get(&checker->sites, key);
}

Node check_index(const Site *site, Node index, Node length, Node body) {
    return !(index->traits & HAS_CHECK) && proves_in_range(NULL, index, length)
               ? body
               : checked(site, index, length, body);
}

static Value check_subscript(Checker *checker, const Expr *expr) {
    Values parts = check_arguments(checker, expr, 0);
    Value array = parts.items[0];
    Nodes indices = {0};
    bool sound = !failed(array);
    for (int i = 1; i < parts.count; i++) {
        PUSH(indices, as_index(checker, parts.items[i], "an index"));
        sound &= !is_poison(LAST(indices)->type);
    }
    if (!sound) return poisoned(expr->span);
    const Site *site = site_of(checker, expr);
    if (indices.count > array.lengths.count) {
        fail(checker, expr->span, "'%s' is %s, so it cannot take %d %s", excerpt(array.span), describe(array),
             indices.count, indices.count == 1 ? "index" : "indices");
        if (batch_in(array.node))
            add_help(checker->report,
                     "the body describes one batch element; to index an axis, name it, as in T[.., n]");
        return poisoned(expr->span);
    }
    Value rows = rows_at(array, indices);
    for (int axis = indices.count - 1; axis >= 0; axis--) {
        Node index = indices.items[axis], length = array.lengths.items[axis];
        if (parts.items[axis + 1].node->type->weak &&
            !is_usable_index(checker, index, length, parts.items[axis + 1].span))
            return poisoned(expr->span);
        rows.node = check_index(site, index, length, rows.node);
    }
    return rows;
}

bool is_usable_index(Checker *checker, Node index, Node length, Span span) {
    if (!is_constant(index) ||
        (index->integer >= 0 && (!is_constant(length) || index->integer < length->integer)))
        return true;
    fail(checker, span, "index %s is outside an axis of length %s", wide_text(index->integer),
         length_text(length));
    if (index->integer < 0)
        add_help(checker->report, "negative indices do not wrap; write %s - %s", length_text(length),
                 wide_text(-index->integer));
    return false;
}

int find_field(Checker *checker, const Type *type, Name name) {
    Suggestion suggestion = {.wanted = name.text};
    EACH (field, type->fields)
        if (field.name == name.text) return field_at;
    EACH (field, type->fields) offer(&suggestion, field.name);
    fail(checker, name.span, "%s has no field '%s'", type->name, name.text);
    add_suggestion(checker->report, &suggestion);
    if (type->kind == TYPE_COMPLEX) add_help(checker->report, "its parts are real(z) and imag(z)");
    return -1;
}

static Value check_field(Checker *checker, const Expr *expr) {
    Value record = check_expression(checker, expr->parts.items[0]);
    int field = failed(record) ? -1 : find_field(checker, type_of(record), expr->name);
    return field < 0 ? poisoned(expr->span) : spread(part(record.node, field), record.lengths, expr->span);
}

static Value check_kind(Checker *checker, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_INTEGER: return check_integer(checker, expr);
    case EXPR_FLOAT: return check_float(checker, expr);
    case EXPR_BOOL: return single(bool_constant(equal(expr->name.text, "true")), expr->span);
    case EXPR_NAME: return check_name(checker, expr);
    case EXPR_UNARY:
        return apply_unary(checker, expr->name, check_expression(checker, expr->parts.items[0]), expr->span);
    case EXPR_BINARY: return check_binary(checker, expr);
    case EXPR_CONDITIONAL: return check_conditional(checker, expr);
    case EXPR_CALL: return check_call(checker, expr);
    case EXPR_INDEX: return check_subscript(checker, expr);
    case EXPR_FIELD: return check_field(checker, expr);
    case EXPR_LIST: return check_list(checker, expr);
    case EXPR_COMPREHENSION: return check_comprehension(checker, expr);
    case EXPR_GENERATOR: break;
    }
    fail(checker, expr->span, "this function does not take a 'for'");
    add_help(checker->report, "put it in brackets to make an array");
    return poisoned(expr->span);
}

Value check_expression(Checker *checker, const Expr *expr) {
    Value value = check_kind(checker, expr);
    value.span = expr->span;
    set_position(value.node, expr->span);
    if (expr->divisor) check_divisor(checker, expr->divisor);
    value = trace_origin(checker, expr, value);
    if (value.node->depth > MAX_CHAIN)
        return fail(checker, expr->span, "this value depends on a chain of more than %d operations",
                    MAX_CHAIN);
    if (value.lengths.count > MAX_VALUE_AXES)
        return fail(checker, expr->span, "an array can have at most %d axes", MAX_AXES);
    return failed(value) ? poisoned(expr->span) : value;
}

void promise_length(Checker *checker, Node length) {
    Program *program = checker->frame->program;
    if (!program || is_constant(length) || !is_length(length)) return;
    length->notes->never_wraps = true;
    if (position_in(program->promised, length) < 0) PUSH(program->promised, length);
}

Node check_length(Checker *checker, const Expr *expr) {
    Node length = as_index(checker, check_expression(checker, expr), "a length");
    if (is_poison(length->type)) return length;
    length = as_length(length);
    if (checker->frame->program && !is_length(length)) {
        fail(checker, expr->span, "this length cannot be known before the op runs");
        add_help(checker->report, "a length is made of other lengths, constants and integer parameters, with "
                                  "+ - * / %% div mod min max");
        return poison();
    }
    if (is_constant(length) && (length->integer < 0 || length->integer > MAX_LENGTH))
        return fail(checker, expr->span, "a length cannot be %s", wide_text(length->integer)).node;
    promise_length(checker, length);
    return length;
}
