/* What a call means: a cast, a struct, a fn, a primitive or another built-in function. */
#include "check/checker.h"

#include <string.h>

static const Builtin *const builtin_lists[] = {number_builtins, reduction_builtins, sequence_builtins};

const Expr *labelled(const Expr *call, const char *label) {
    EACH (given, call->parts)
        if (given->label.text && equal(given->label.text, label)) return given;
    return NULL;
}

bool has_arguments(Checker *checker, const Expr *call, int count, const char *labels) {
    int plain = 0, errors = checker->report->errors;
    EACH (given, call->parts) {
        Name label = given->label;
        if (!label.text && plain++ != given_at) {
            fail(checker, given->span, "an argument without a name cannot follow one with a name");
        } else if (label.text && !strstr(format(" %s ", labels), format(" %s ", label.text))) {
            fail(checker, label.span, "'%s' has no option '%s'", call->name.text, label.text);
            if (*labels) add_help(checker->report, "it has: %s", labels);
        } else if (label.text && labelled(call, label.text) != given) {
            fail(checker, label.span, "'%s' is given twice", label.text);
        }
    }
    if (plain != count && errors == checker->report->errors)
        fail(checker, call->span, "'%s' takes %d argument%s, but got %d", call->name.text, count,
             count == 1 ? "" : "s", plain);
    return errors == checker->report->errors;
}

Values check_arguments(Checker *checker, const Expr *call, int first) {
    Values values = {0};
    for (int i = first; i < call->parts.count; i++)
        PUSH(values, check_expression(checker, call->parts.items[i]));
    return values;
}

/* Puts the arguments in the order of the item's parameters or fields; none after an error. */
static bool match_arguments(Checker *checker, const Expr *call, const Item *item, Values *matched) {
    Values given = check_arguments(checker, call, 0);
    int wanted = item->parameters.count;
    *matched = (Values){NEW_ARRAY(Value, wanted), wanted, wanted};
    const char *what = item->kind == ITEM_STRUCT ? "field" : "parameter";
    if (given.count > wanted)
        return !failed(fail(checker, call->span, "'%s' has %d %s%s, but got %d values", item->name.text,
                            wanted, what, wanted == 1 ? "" : "s", given.count));
    EACH (expr, call->parts) {
        int place = expr->label.text ? -1 : expr_at;
        Suggestion suggestion = {.wanted = expr->label.text};
        EACH (parameter, item->parameters)
            place = parameter.name.text == expr->label.text ? parameter_at : place;
        if (place < 0) {
            EACH (parameter, item->parameters) offer(&suggestion, parameter.name.text);
            fail(checker, expr->label.span, "'%s' has no %s '%s'", item->name.text, what, expr->label.text);
            add_suggestion(checker->report, &suggestion);
            return false;
        }
        if (matched->items[place].node)
            return !failed(
                fail(checker, expr->span, "'%s' is given twice", item->parameters.items[place].name.text));
        matched->items[place] = given.items[expr_at];
    }
    EACH (parameter, item->parameters)
        if (!matched->items[parameter_at].node)
            return !failed(fail(checker, call->span, "'%s' needs a value for its %s '%s'", item->name.text,
                                what, parameter.name.text));
    return !any_failed(given);
}

static Value construct(Checker *checker, const Expr *call, const Type *record) {
    Values values = {0}, shapes = {0};
    Nodes parts = {0};
    if (!match_arguments(checker, call, map_get(&checker->struct_items, record), &values))
        return poisoned(call->span);
    EACH (field, record->fields) {
        Value value = values.items[field_at];
        const char *target = format("the field '%s'", field.name);
        bool fixed = field.type->kind == TYPE_FIXED;
        PUSH(parts,
             fixed ? fit(checker, value, field.type, target) : coerce(checker, value, field.type, target));
        PUSH(shapes, (Value){LAST(parts), fixed ? (Nodes){0} : value.lengths, .span = value.span});
    }
    Value shape = conform(checker, shapes, call->span);
    return failed(shape) ? shape : with_node(shape, make(record, parts));
}

static Value call_type(Checker *checker, const Expr *call) {
    const Type *type = resolve_type(checker, &(Expr){EXPR_NAME, .span = call->name.span, .name = call->name});
    if (type->kind == TYPE_STRUCT) return construct(checker, call, type);
    if (is_poison(type) || !has_arguments(checker, call, 1, "")) return poisoned(call->span);
    return cast(checker, check_expression(checker, call->parts.items[0]), type, call->span);
}

static Strings builtin_names(void) {
    Strings known = builtin_type_names();
    for (int prim = 0; prim < PRIM_COUNT; prim++)
        if (primitives[prim].traits & CALLABLE) PUSH(known, primitives[prim].name);
    for (int i = 0; i < COUNT_OF(builtin_lists); i++)
        for (const Builtin *builtin = builtin_lists[i]; builtin->name; builtin++) PUSH(known, builtin->name);
    return known;
}

bool is_users_callable(Checker *checker, Name name) {
    return find_item(checker, NAMES_OF_CALLABLES, name) || find_types(checker, name);
}

bool is_callable(Checker *checker, Name name) {
    return is_users_callable(checker, name) || contains(builtin_names(), name.text);
}

static Value fail_unknown_function(Checker *checker, const Expr *call) {
    if (find_item(checker, NAMES_OF_OPS, call->name)) {
        fail(checker, call->name.span, "'%s' is an op, and ops cannot be called from a spec",
             call->name.text);
        add_help(checker->report, "move the shared work into a fn");
        return poisoned(call->span);
    }
    return fail_unknown(checker, NAMES_OF_CALLABLES, call->name, "function", builtin_names());
}

Value check_call(Checker *checker, const Expr *call) {
    const Item *item = find_item(checker, NAMES_OF_CALLABLES, call->name);
    Values values = {0};
    if (item && item->kind == ITEM_FN && !map_get(&checker->frame->types, call->name.text))
        return !item->broken && match_arguments(checker, call, item, &values)
                   ? call_fn(checker, item, values, call->span)
                   : poisoned(call->span);
    if (find_types(checker, call->name)) return call_type(checker, call);
    for (int i = 0; i < COUNT_OF(builtin_lists); i++)
        for (const Builtin *builtin = builtin_lists[i]; builtin->name; builtin++)
            if (equal(builtin->name, call->name.text)) return builtin->check(checker, call, builtin->variant);
    for (int prim = 0; prim < PRIM_COUNT; prim++)
        if (primitives[prim].traits & CALLABLE && equal(primitives[prim].name, call->name.text))
            return has_arguments(checker, call, primitives[prim].arity, "")
                       ? apply_primitive(checker, (Prim)prim, check_arguments(checker, call, 0), call->name,
                                         call->span)
                       : poisoned(call->span);
    return fail_unknown_function(checker, call);
}
