/* Resolves the names of types, sets and structs. */
#include "base/c_names.h"
#include "check/checker.h"

#include <string.h>

static const struct {
    const char *name;
    TypeKind kind;
} builtin_sets[] = {{"Float", TYPE_REAL},
                    {"Half", TYPE_HALF},
                    {"Complex", TYPE_COMPLEX},
                    {"Signed", TYPE_SIGNED},
                    {"Unsigned", TYPE_UNSIGNED}};

Strings builtin_type_names(void) {
    Strings names = {0};
    for (int i = 0; i < NUMBER_TYPE_COUNT; i++) PUSH(names, number_types[i]->name);
    for (int i = 0; i < COUNT_OF(builtin_sets); i++) PUSH(names, builtin_sets[i].name);
    return names;
}

static const Types *just(const Type *type) {
    Types *set = NEW_ARRAY(Types, 1);
    PUSH(*set, type);
    return set;
}

static const Types *builtin_types(const char *name) {
    Types set = {0};
    for (int i = 0; i < NUMBER_TYPE_COUNT; i++) {
        bool member = equal(number_types[i]->name, name);
        for (int j = 0; j < COUNT_OF(builtin_sets); j++)
            member |= builtin_sets[j].kind == number_types[i]->kind && equal(builtin_sets[j].name, name);
        if (member) PUSH(set, number_types[i]);
    }
    return set.count ? duplicate(&set, sizeof set) : NULL;
}

static const Type *check_struct(Checker *checker, const Item *item) {
    Type *record =
        NEW(Type, TYPE_STRUCT, item->name.text, format("%s_%s", item->file->module.text, item->name.text),
            .packed = item->packed, .declaration = declaration_of(item));
    map_put(&checker->struct_items, record, item);
    int errors = checker->report->errors;
    Strings c_names = {0};
    Map seen = {0};
    EACH (field, item->parameters) {
        const Type *type = resolve_fixed_type(checker, &field.type);
        if (!map_add(&seen, field.name.text))
            fail(checker, field.name.span, "'%s' has two fields named '%s'", item->name.text,
                 field.name.text);
        if (record->fields.count == MAX_ELEMENT_BYTES / 16)
            return fail(checker, field.name.span, "a struct can have at most %d fields", record->fields.count)
                .node->type;
        /* In C++ a member may not have the name of a type that the struct uses. */
        if (innermost(type)->declaration) PUSH(c_names, innermost(type)->c_name);
        PUSH(record->fields,
             (Field){field.name.text, claim_c_name(&c_names, field.name.text), field.doc, type, 0});
        errors -= is_poison(type);
    }
    lay_out(record);
    if (!record->fields.count) fail(checker, item->name.span, "a struct needs at least one field");
    if (record->size > MAX_ELEMENT_BYTES)
        fail(checker, item->name.span, "a struct can have at most %d bytes", MAX_ELEMENT_BYTES);
    if (checker->report->errors != errors) return &type_poison;
    PUSH(checker->module->records, record);
    return record;
}

static const Types *item_types(Checker *checker, const Item *item, Span use) {
    const Types *known = map_get(&checker->meanings, item);
    Frame frame;
    if (known) return known;
    if (item->broken || !enter_item(checker, &frame, item, use)) return just(&type_poison);
    if (item->kind == ITEM_STRUCT) {
        known = just(check_struct(checker, item));
    } else {
        Types set = resolve_set(checker, item->members);
        known = duplicate(&set, sizeof set);
    }
    leave_item(checker);
    map_put(&checker->meanings, item, known);
    return known;
}

const Types *find_types(Checker *checker, Name name) {
    const Type *variable = map_get(&checker->frame->types, name.text);
    if (variable) return just(variable);
    const Item *item = find_item(checker, NAMES_OF_CALLABLES, name);
    return item && item->kind != ITEM_FN ? item_types(checker, item, name.span) : builtin_types(name.text);
}

static const Type *derive_type(Checker *checker, const Expr *call) {
    static const struct {
        const char *name;
        const Type *(*derive)(const Type *);
    } functions[] = {{"real", real_type}, {"complex", complex_type}, {"wide", wide_type}, {"common", NULL}};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        if (!equal(functions[i].name, call->name.text)) continue;
        if (!has_arguments(checker, call, functions[i].derive ? 1 : 2, "")) return &type_poison;
        const Type *a = resolve_type(checker, call->parts.items[0]),
                   *b = resolve_type(checker, LAST(call->parts));
        if (is_poison(a) || is_poison(b)) return &type_poison;
        const Type *result = functions[i].derive ? functions[i].derive(a) : common_type(a, b);
        return result ? result
                      : type_of(fail(checker, call->span, "there is no %s type for %s", call->name.text,
                                     a == b ? a->name : format("%s and %s", a->name, b->name)));
    }
    fail(checker, call->name.span, "'%s' does not make a type", call->name.text);
    add_help(checker->report, "types are derived with common(A, B), real(T), complex(T) and wide(T)");
    return &type_poison;
}

static const Types *resolve_member(Checker *checker, const Expr *expr) {
    if (expr->kind == EXPR_CALL) return just(derive_type(checker, expr));
    if (expr->kind != EXPR_NAME) return just(type_of(fail(checker, expr->span, "expected a type")));
    const Types *set = find_types(checker, expr->name);
    return set ? set
               : just(type_of(
                     fail_unknown(checker, NAMES_OF_CALLABLES, expr->name, "type", builtin_type_names())));
}

Types resolve_set(Checker *checker, Exprs members) {
    Types set = {0};
    Map seen = {0};
    EACH (member, members) {
        const Types *types = resolve_member(checker, member);
        EACH (type, *types)
            if (map_add(&seen, type)) PUSH(set, type);
    }
    return set;
}

const Type *resolve_type(Checker *checker, const Expr *expr) {
    const Types *set = resolve_member(checker, expr);
    if (set->count == 1) return set->items[0];
    fail(checker, expr->span, "'%s' is a set of types, and one type is needed here", expr->name.text);
    add_help(checker->report, "declare a type variable, as in op name<T: %s>, and write T", expr->name.text);
    return &type_poison;
}

const Type *resolve_fixed_type(Checker *checker, const TypeSyntax *syntax) {
    if (syntax->like.text || syntax->batched)
        return type_of(fail(checker, syntax->span, "'%s' can stand only in an op's parameters",
                            syntax->batched ? ".." : "like"));
    const Type *type = resolve_type(checker, syntax->element);
    for (int axis = syntax->lengths.count - 1; axis >= 0 && !is_poison(type); axis--) {
        const Expr *expr = syntax->lengths.items[axis];
        Node length = check_length(checker, expr);
        if (is_poison(length->type)) return length->type;
        if (!is_constant(length) || length->integer < 1)
            return type_of(
                fail(checker, expr->span, "the length of a fixed array must be a constant, and at least 1"));
        if (length->integer > MAX_ELEMENT_BYTES / type->size)
            return type_of(
                fail(checker, syntax->span, "a fixed array can have at most %d bytes", MAX_ELEMENT_BYTES));
        type = fixed_type(type, (int64_t)length->integer);
    }
    return type;
}

const char *bind_type_variables(Checker *checker, Types chosen) {
    Frame *frame = checker->frame;
    Strings parts = {0};
    EACH (variable, frame->item->variables) {
        if (map_get(&frame->types, variable.name.text))
            fail(checker, variable.name.span, "there are two type variables named '%s'", variable.name.text);
        if (variable.derived) continue;
        const Type *type = chosen.items[parts.count];
        map_put(&frame->types, variable.name.text, type);
        PUSH(parts, format("%s = %s", variable.name.text, type->name));
    }
    const char *label = parts.count ? join(parts, ", ") : NULL;
    checker->report->context = label && !strstr(label, type_poison.name) ? format("with %s", label) : NULL;
    EACH (variable, frame->item->variables)
        if (variable.derived)
            map_put(&frame->types, variable.name.text, resolve_type(checker, variable.derived));
    return label;
}
