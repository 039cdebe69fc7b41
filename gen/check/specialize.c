/* Checks an op's @specialize: that each name is a length or an integer parameter, and each value a constant
 * that it can take. The body is checked without those values, so they change no type and cause no error in
 * it. transform/specialize.c puts them in afterwards. */
#include "check/checker.h"

int64_t count_constant_choices(const Item *op) {
    int64_t count = op->specialized.count > 0;
    EACH (entry, op->specialized) count *= count <= MAX_CONSTANT_CHOICES ? entry.values.count : 1;
    return count;
}

/* NULL after an error. */
static Node find_variable(Checker *checker, Name name) {
    const Binding *binding = find_binding(checker, name.text);
    if (!binding) {
        Suggestion suggestion = {.wanted = name.text};
        EACH (known, checker->frame->bindings) offer(&suggestion, known->name.text);
        fail(checker, name.span, "'%s' is not a length or a parameter of '%s'", name.text,
             checker->frame->item->name.text);
        add_suggestion(checker->report, &suggestion);
        return NULL;
    }
    Node variable = binding->value.node;
    if (binding->operand)
        fail(checker, name.span, "'%s' is an array, but @specialize takes lengths and integer parameters",
             name.text);
    else if (is_variable(variable, VARIABLE_COUNT))
        fail(checker, name.span, "the data decides '%s', so it is not known at the call", name.text);
    else if (is_integer(variable->type))
        return variable;
    else if (!is_poison(variable->type))
        fail(checker, name.span, "'%s' is %s, but @specialize takes lengths and integer parameters",
             name.text, checker->frame->program->operands.items[variable->variable->number]->type->name);
    return NULL;
}

/* NULL after an error. */
static Node check_value(Checker *checker, Node variable, const Expr *expr) {
    Value value = check_expression(checker, expr);
    if (failed(value)) return NULL;
    Node node = value.node;
    /* The runtime compares values as i64. */
    Wide high = variable->high < INT64_MAX ? variable->high : INT64_MAX;
    if (value.lengths.count || !is_integer(node->type) || !is_constant(node))
        fail(checker, expr->span, "a value of @specialize must be a constant integer");
    else if (node->integer < variable->low || node->integer > high)
        fail(checker, expr->span, "'%s' cannot be specialised for %s: it must be from %s to %s",
             variable->variable->name, wide_text(node->integer), wide_text(variable->low), wide_text(high));
    else
        return integer_constant(variable->type, node->integer);
    return NULL;
}

void check_specialize(Checker *checker) {
    Program *program = checker->frame->program;
    Map names = {0};
    EACH (entry, checker->frame->item->specialized) {
        if (!map_add(&names, entry.name.text)) {
            fail(checker, entry.name.span, "'%s' is specialised twice", entry.name.text);
            add_help(checker->report, "list all its values in one place, as in %s: 64 | 128",
                     entry.name.text);
            continue;
        }
        Specialized checked = {.variable = find_variable(checker, entry.name)};
        if (!checked.variable) continue;
        EACH (expr, entry.values) {
            Node value = check_value(checker, checked.variable, expr);
            if (value && position_in(checked.values, value) >= 0)
                fail(checker, expr->span, "'%s' has the value %s twice", entry.name.text,
                     wide_text(value->integer));
            else if (value)
                PUSH(checked.values, value);
        }
        PUSH(program->specialized, checked);
    }
}
