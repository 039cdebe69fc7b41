/* Lines, blocks and names. */
#include "emit/emitter.h"

static void start_line(Emitter *emitter, const char *pattern, va_list arguments) {
    enum { DEEPEST_INDENT = 20 };
    append(&emitter->text, "%*s",
           4 * (1 + (emitter->depth < DEEPEST_INDENT ? emitter->depth : DEEPEST_INDENT)), "");
    append_list(&emitter->text, pattern, arguments);
    emitter->unit->written_out += emitter->computes_arrays;
}

void line(Emitter *emitter, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    start_line(emitter, pattern, arguments);
    va_end(arguments);
    append(&emitter->text, "\n");
}

/* The number comes first, so that no name of the user's can make it a keyword or a macro. */
const char *fresh_name(Emitter *emitter, const char *hint) {
    return format(hint ? "v%d_%s" : "v%d", emitter->names++, hint);
}

void remember(Emitter *emitter, Node node, const char *text) {
    map_put(&emitter->values, node, text);
    PUSH(emitter->known, node);
}

Scope current_scope(const Emitter *emitter) { return (Scope){emitter->known.count, emitter->facts}; }

void forget_since(Emitter *emitter, Scope scope) {
    for (; emitter->known.count > scope.known; emitter->known.count--)
        map_put(&emitter->values, LAST(emitter->known), NULL);
    emitter->facts = scope.facts;
}

Scope open_block(Emitter *emitter, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    start_line(emitter, pattern, arguments);
    va_end(arguments);
    append(&emitter->text, " {\n");
    emitter->depth++;
    return current_scope(emitter);
}

void open_else(Emitter *emitter, Scope scope) {
    forget_since(emitter, scope);
    emitter->depth--;
    open_block(emitter, "} else");
}

void close_block(Emitter *emitter, Scope scope) {
    forget_since(emitter, scope);
    emitter->depth--;
    line(emitter, "}");
}

void finish_function(Emitter *emitter, const char *qualifier, const char *result, const char *name,
                     const char *parameters) {
    Unit *unit = emitter->unit;
    append(&unit->functions, "\n%s %s %s_%s(const %s_env *env, kg_math math%s%s) {\n%s}\n", qualifier, result,
           unit->name, name, unit->name, *parameters ? ", " : "", parameters, text_of(&emitter->text));
}

const char *capture_name(Unit *unit, Capture capture) {
    int at = 0;
    while (at < unit->captures.count && (unit->captures.items[at].variable != capture.variable ||
                                         unit->captures.items[at].array != capture.array))
        at++;
    if (at == unit->captures.count) PUSH(unit->captures, capture);
    return format("c%d_%s", at, capture.array ? capture.array->name : capture.variable->variable->name);
}

bool is_counted(const Plan *plan, Node variable) {
    return variable == batch_size() || is_variable(variable, VARIABLE_COUNT) ||
           position_in(plan->countable, variable) >= 0;
}
