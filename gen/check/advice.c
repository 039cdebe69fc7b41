/* What to do about a value that does not fit where it is stored. A cure that keeps the value comes first, and
 * one that does not says what it loses. */
#include "check/checker.h"

void expect_written_type(Checker *checker, const TypeSyntax *syntax) {
    const Binding *model = syntax && syntax->like.text ? find_binding(checker, syntax->like.text) : NULL;
    if (model && model->operand) syntax = &syntax_of(checker, model->operand)->type;
    checker->frame->written_type = syntax ? syntax->element : NULL;
}

const char *type_as_written(Checker *checker, const Type *type) {
    const Expr *written = checker->frame->written_type;
    if (!written) return type->name;
    if (written->kind == EXPR_NAME)
        return map_get(&checker->frame->types, written->name.text) == type ? written->name.text : type->name;
    /* A cast cannot say real(T), but a derived variable may stand for it. */
    EACH (variable, checker->frame->item->variables)
        if (variable.derived && map_get(&checker->frame->types, variable.name.text) == type)
            return variable.name.text;
    return type->name;
}

/* The type that holds both, spelt by a type variable if one has it. NULL if there is none. */
static const char *type_for_both(Checker *checker, const Type *a, const Type *b) {
    const Type *type = common_type(a, b), *result = checker->frame->result;
    if (!type) return NULL;
    if (type->weak && result && widens_to(type, innermost(result))) type = read_type(innermost(result));
    EACH (variable, checker->frame->item->variables)
        if (map_get(&checker->frame->types, variable.name.text) == type) return variable.name.text;
    return default_type(type)->name;
}

static void advise_declaration(Checker *checker, const Type *from, const Type *type, const char *target) {
    const Statement *var = checker->frame->assigned_var;
    const char *wider = type_for_both(checker, from, type);
    if (var && !var->type.span.source && wider)
        add_help(checker->report, "it has the type of its first value; write var %s = %s(%s)", var->name.text,
                 wider, excerpt(var->value->span));
    else if (wider)
        add_help(checker->report, "to keep the value, declare %s as %s", target, wider);
}

static void advise_cast(Checker *checker, const Type *from, const Type *type, const char *text) {
    const char *name = type_as_written(checker, type);
    bool takes_part = from->kind == TYPE_COMPLEX && type->kind != TYPE_COMPLEX;
    if (takes_part && widens_to(real_type(from), type))
        add_help(checker->report, "for a part of it, write real(%s), or abs(%s)", text, text);
    else if (takes_part)
        add_help(checker->report, "for a part of it, write %s(real(%s)), or %s(abs(%s))", name, text, name,
                 text);
    else if (type == &type_bool)
        add_help(checker->report, "to test it, write (%s) != 0", text);
    else if (!is_whole(type))
        add_help(checker->report, "to round it, write %s(%s)", name, text);
    else
        add_help(checker->report, "to %s it, write saturate(%s, %s); %s(%s) %s",
                 is_whole(from) ? "clamp" : "round", name, text, name, text,
                 is_whole(from) ? "wraps" : "drops the fraction");
}

Node refuse_store(Checker *checker, Value value, const Type *type, const char *target, bool offers_cast) {
    const Type *from = nominal_type(value);
    fail(checker, value.span, "cannot store %s in %s, which is %s", from->name, target, type->name);
    if (!is_number(from) || !is_number(type)) return poison();
    advise_declaration(checker, from, type, target);
    bool is_untyped_var = checker->frame->assigned_var && !checker->frame->assigned_var->type.span.source;
    if (offers_cast && !is_untyped_var) advise_cast(checker, from, type, excerpt(value.span));
    return poison();
}
