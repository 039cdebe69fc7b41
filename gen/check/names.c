/* Scopes: a file's items, what it imports, and the names inside the item being checked. */
#include "base/habits.h"
#include "check/checker.h"

#include <string.h>

enum { DEEPEST_USE = 2000 };

typedef struct Scope {
    Map items[NAMESPACE_COUNT];
    LIST(const File *) visible; /* the file itself, then its imports, nearest first */
} Scope;

Value fail(Checker *checker, Span span, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    error_at_list(checker->report, span, pattern, arguments);
    va_end(arguments);
    return poisoned(span);
}

static Namespace namespace_of(const Item *item) {
    return item->kind == ITEM_CONST ? NAMES_OF_VALUES
           : item->kind == ITEM_OP  ? NAMES_OF_OPS
                                    : NAMES_OF_CALLABLES;
}

static Scope *scope_of(Checker *checker, const File *file) {
    Scope *scope = map_get(&checker->scopes, file);
    if (scope) return scope;
    scope = NEW_ARRAY(Scope, 1);
    map_put(&checker->scopes, file, scope);
    EACH (item, file->items)
        if (!map_get(&scope->items[namespace_of(item)], item->name.text))
            map_put(&scope->items[namespace_of(item)], item->name.text, item);
    Map seen = {0};
    map_add(&seen, file);
    PUSH(scope->visible, file);
    EACH (known, scope->visible)
        EACH (imported, known->imports)
            if (map_add(&seen, imported)) PUSH(scope->visible, imported);
    return scope;
}

static const Item *item_in(Checker *checker, const File *file, Namespace space, const char *name) {
    return map_get(&scope_of(checker, file)->items[space], name);
}

void report_duplicates(Checker *checker, const File *file) {
    EACH (item, file->items) {
        const Item *first = item_in(checker, file, namespace_of(item), item->name.text);
        if (first == item) continue;
        fail(checker, item->name.span, "'%s' is defined twice", item->name.text);
        add_note(checker->report, first->name.span, "it is first defined here");
    }
}

static bool imports(const File *file, const File *other) {
    EACH (imported, file->imports)
        if (imported == other) return true;
    return false;
}

const Item *find_item(Checker *checker, Namespace space, Name name) {
    const File *home = checker->frame->item->file;
    const Item *found = NULL;
    EACH (file, scope_of(checker, home)->visible) {
        const Item *item = item_in(checker, file, space, name.text);
        if (item && file == home) return item;
        if (item && found && imports(home, file) == imports(home, found->file))
            fail(checker, name.span, "'%s' is defined in both %s and %s", name.text,
                 found->file->source->path, file->source->path);
        found = found ? found : item;
    }
    return found;
}

/* C's names for a function: expf, fabs, fmaxf, and CUDA's __expf. */
static const char *function_meant_by(const char *name, Strings builtin) {
    name += strspn(name, "_");
    size_t length = strlen(name);
    for (size_t front = 0; length > 2 && front <= (name[0] == 'f'); front++)
        for (size_t back = 0; back <= (name[length - 1] == 'f'); back++) {
            const char *core = format("%.*s", (int)(length - front - back), name + front);
            if (contains(builtin, core)) return core;
        }
    return NULL;
}

static bool explain_habit(Checker *checker, Namespace space, const char *name, Strings builtin) {
    if (checker->report->muted) return true;
    bool called = space == NAMES_OF_CALLABLES;
    const char *type = called ? type_meant_by(name) : NULL, *advice = advice_on_word(name),
               *function = called ? function_meant_by(name, builtin) : NULL;
    advice = type       ? format("write %s", type)
             : function ? format("write '%s', which takes every type", function)
                        : advice;
    if (advice) add_help(checker->report, "%s", advice);
    return advice;
}

Value fail_unknown(Checker *checker, Namespace space, Name name, const char *what, Strings builtin) {
    const Scope *scope = scope_of(checker, checker->frame->item->file);
    Suggestion suggestion = {.wanted = name.text};
    /* Seeking the nearest name takes a look at each, so it is done only for errors that are shown. */
    bool is_shown = !is_flooded(checker->report);
    if (is_shown && space == NAMES_OF_VALUES)
        EACH (binding, checker->frame->bindings) offer(&suggestion, binding->name.text);
    EACH (variable, checker->frame->item->variables)
        if (space == NAMES_OF_CALLABLES) offer(&suggestion, variable.name.text);
    EACH (file, scope->visible) {
        if (file->lacks_import) {
            checker->report->muted = true;
            return poisoned(name.span);
        }
        if (!is_shown) continue;
        EACH (item, file->items)
            if (namespace_of(item) == space) offer(&suggestion, item->name.text);
    }
    EACH (known, builtin) offer(&suggestion, known);
    fail(checker, name.span, "unknown %s '%s'", what, name.text);
    if (!explain_habit(checker, space, name.text, builtin)) add_suggestion(checker->report, &suggestion);
    return poisoned(name.span);
}

bool enter_item(Checker *checker, Frame *frame, const Item *item, Span use) {
    if (map_get(&checker->open, item)) {
        fail(checker, use,
             item->kind == ITEM_FN ? "'%s' calls itself, and fns cannot be recursive"
                                   : "'%s' is defined in terms of itself",
             item->name.text);
        return false;
    }
    if (checker->depth == DEEPEST_USE) {
        fail(checker, use, "more than %d definitions use one another in a row", DEEPEST_USE);
        return false;
    }
    *frame = (Frame){item, .outer = checker->frame};
    map_put(&checker->open, item, item);
    checker->frame = frame;
    checker->depth++;
    return true;
}

void leave_item(Checker *checker) {
    map_put(&checker->open, checker->frame->item, NULL);
    checker->frame = checker->frame->outer;
    checker->depth--;
}

Binding *find_binding(const Checker *checker, const char *name) {
    return map_get(&checker->frame->values, name);
}

Binding *bind_name(Checker *checker, Name name, Value value) {
    Binding *binding = NEW(Binding, name, value, .shadowed = find_binding(checker, name.text));
    map_put(&checker->frame->values, name.text, binding);
    PUSH(checker->frame->bindings, binding);
    return binding;
}

void unbind_down_to(Checker *checker, int count) {
    Frame *frame = checker->frame;
    for (; frame->bindings.count > count; frame->bindings.count--)
        map_put(&frame->values, LAST(frame->bindings)->name.text, LAST(frame->bindings)->shadowed);
}

bool is_new_name(Checker *checker, const Expr *expr) {
    return expr->kind == EXPR_NAME && !find_binding(checker, expr->name.text) &&
           !find_item(checker, NAMES_OF_VALUES, expr->name);
}
