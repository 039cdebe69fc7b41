/* Fns that stay C functions. One is printed for each set of arrays that it is given, so it reads them
 * directly. */
#include "emit/emitter.h"

/* Forcing a larger fn inline could double the code with each level of calls. */
enum { COSTLIEST_INLINED = 4000 };

static Node with_arrays(const Emitter *emitter, Node node) {
    return substitute(node, emitter->arrays, emitter->lambdas);
}

/* A var may change, so what one step has computed is forgotten after it. */
static const char *emit_once(Emitter *emitter, Node node) {
    Scope scope = current_scope(emitter);
    const char *text = emit(emitter, with_arrays(emitter, node));
    forget_since(emitter, scope);
    return text;
}

static void learn(Emitter *emitter, Node condition, bool truth) {
    if (!mentions_kind(condition, VARIABLE_MUTABLE))
        emitter->facts = assume(emitter->facts, condition, truth);
}

static void emit_steps(Emitter *emitter, Steps steps);

static void emit_assignment(Emitter *emitter, const Step *step) {
    bool guarded = step->guard != bool_constant(true);
    Scope scope =
        guarded ? open_block(emitter, "if (%s)", emit_once(emitter, step->guard)) : current_scope(emitter);
    Node value = with_arrays(emitter, step->value);
    emit(emitter, value); /* all of it, before any part of the var changes */
    emit_store(emitter, with_arrays(emitter, step->target), value);
    (guarded ? close_block : forget_since)(emitter, scope);
}

static void emit_if(Emitter *emitter, const Step *step) {
    Scope scope = open_block(emitter, "if (%s)", emit_once(emitter, step->value));
    learn(emitter, step->value, true);
    emit_steps(emitter, step->body);
    if (step->otherwise.count) {
        open_else(emitter, scope);
        learn(emitter, step->value, false);
        emit_steps(emitter, step->otherwise);
    }
    close_block(emitter, scope);
    if (can_finish(step->body) != can_finish(step->otherwise))
        learn(emitter, step->value, can_finish(step->body));
}

static void emit_for(Emitter *emitter, const Step *step, int level) {
    if (level == step->indices.count) {
        emit_steps(emitter, step->body);
        return;
    }
    Node index = step->indices.items[level];
    const char *first = emit_once(emitter, index->variable->begin),
               *last = emit_once(emitter, index->variable->end);
    const char *name = fresh_name(emitter, index->variable->name);
    Scope scope = open_block(emitter, "for (int64_t %s = %s; %s < %s; %s++)", name, first, name, last, name);
    remember(emitter, index, name);
    emit_for(emitter, step, level + 1);
    close_block(emitter, scope);
}

static void emit_loop(Emitter *emitter, const Step *step) {
    const char *outer_exit = emitter->loop_exit;
    emitter->loop_exit = step->indices.count > 1 ? fresh_name(emitter, "done") : NULL;
    if (step->kind == STEP_FOR) {
        emit_for(emitter, step, 0);
    } else {
        Scope scope = open_block(emitter, "for (;;)");
        line(emitter, "if (!%s) break;", emit_once(emitter, step->value));
        learn(emitter, step->value, true);
        emit_steps(emitter, step->body);
        close_block(emitter, scope);
    }
    if (emitter->loop_exit) line(emitter, "%s:;", emitter->loop_exit);
    emitter->loop_exit = outer_exit;
}

static void emit_declaration(Emitter *emitter, const Step *step) {
    Scope scope = current_scope(emitter);
    const char *name = emit_variable(emitter, step->target->type, step->target->variable->name,
                                     with_arrays(emitter, step->value));
    forget_since(emitter, scope);
    remember(emitter, step->target, name);
}

static void emit_steps(Emitter *emitter, Steps steps) {
    EACH (step, steps) switch (step->kind) {
        case STEP_DECLARE: emit_declaration(emitter, step); break;
        case STEP_ASSIGN: emit_assignment(emitter, step); break;
        case STEP_IF: emit_if(emitter, step); break;
        case STEP_FOR:
        case STEP_WHILE: emit_loop(emitter, step); break;
        case STEP_BREAK:
            line(emitter, "%s;", emitter->loop_exit ? format("goto %s", emitter->loop_exit) : "break");
            break;
        case STEP_CONTINUE: line(emitter, "continue;"); break;
        case STEP_RETURN: line(emitter, "return %s;", emit_once(emitter, step->value)); break;
        }
}

/* The same for every call that passes the same arrays. */
static Node arrays_key(Node call) {
    Nodes bodies = NODES(bool_constant(true));
    EACH (given, call->arguments) {
        Node body = given;
        for (int axis = 0; body->kind == NODE_LAMBDA; axis++) body = open_binder(body, index_parameter(axis));
        if (given->kind == NODE_LAMBDA) PUSH(bodies, body);
    }
    return intern_node(
        (NodeData){NODE_CALL, .type = call->type, .function = call->function, .arguments = bodies});
}

/* The caller's variables that those arrays depend on. */
static Nodes borrowed_variables(Node key) {
    Nodes borrowed = {0};
    EACH (variable, key->free)
        if (!is_uniform(variable) && !is_variable(variable, VARIABLE_INDEX_PARAMETER))
            PUSH(borrowed, variable);
    return borrowed;
}

/* nvcc 13.0 loses bytes of a misaligned field in a value that a real call returns. So the body, which is
 * inlined, is called from a function that stores its result, and `name` fetches it from there. */
static void return_through_memory(Emitter *body, const char *result, const char *name, Strings declared,
                                  Strings names) {
    Unit *unit = body->unit;
    const char *parameters = join(declared, ", ");
    Text passed = {0};
    EACH (given, names) append(&passed, ", %s", given);
    finish_function(body, "KG_INLINE", result, format("%s_body", name), parameters);

    Emitter store = {.unit = unit}, fetch = {.unit = unit};
    line(&store, "*result = %s_%s_body(env, math%s);", unit->name, name, text_of(&passed));
    PUSH(declared, format("%s *result", result));
    finish_function(&store, "KG_OUTLINE", "void", format("%s_store", name), join(declared, ", "));
    line(&fetch, "%s result;", result);
    line(&fetch, "%s_%s_store(env, math%s, &result);", unit->name, name, text_of(&passed));
    line(&fetch, "return result;");
    finish_function(&fetch, "KG_INLINE", result, name, parameters);
}

static bool is_computed(Node array) {
    return array->kind == NODE_LAMBDA ? is_computed(argument(array, BOUND_BODY)) : array->kind != NODE_LOAD;
}

static const char *print_function(Unit *unit, Node call, Nodes borrowed) {
    const Function *function = call->function;
    Emitter emitter = {.unit = unit};
    Strings declared = {0}, names = {0};
    Nodes parameters = concatenate(function->parameters, borrowed);
    EACH (parameter, parameters) {
        if (parameter_at < call->arguments.count && argument(call, parameter_at)->kind == NODE_LAMBDA) {
            PUSH(emitter.arrays, parameter);
            PUSH(emitter.lambdas, argument(call, parameter_at));
            emitter.computes_arrays |= is_computed(LAST(emitter.lambdas));
            continue;
        }
        const char *name = fresh_name(&emitter, parameter->variable->name);
        remember(&emitter, parameter, name);
        PUSH(names, name);
        unit->local_bytes += parameter->type->size;
        PUSH(declared, declaration(unit->tuples, parameter->type, name));
    }
    emit_steps(&emitter, function->steps);
    if (LAST(function->steps)->kind != STEP_RETURN)
        line(&emitter, "return %s; /* not reached */", emit(&emitter, zero_of(function->result)));
    const char *name = format("fn%d_%s", unit->helper_count++, function->name);
    const char *result = type_name(unit->tuples, function->result);
    bool outlined = function->cost > COSTLIEST_INLINED;
    if (outlined && holds_packed(function->result))
        return_through_memory(&emitter, result, name, declared, names);
    else
        finish_function(&emitter, outlined ? "KG_OUTLINE" : "KG_INLINE", result, name, join(declared, ", "));
    return format("%s_%s", unit->name, name);
}

/* Makes each bool within a struct 0 or 1. */
static void normalise_bools(Emitter *emitter, const Type *type, const char *place) {
    if (type == &type_bool) line(emitter, "%s = %s != 0;", place, place);
    EACH (field, type->fields)
        if (holds_bool(field.type))
            normalise_bools(emitter, field.type, format("%s%s", place, part_suffix(type, field_at)));
    if (type->kind != TYPE_FIXED) return;
    const char *index = fresh_name(emitter, NULL);
    Scope scope =
        open_block(emitter, "for (int %s = 0; %s < %d; %s++)", index, index, (int)type->length, index);
    normalise_bools(emitter, type->element, format("%s[%s]", place, index));
    close_block(emitter, scope);
}

/* The user's C function takes and returns structs as the header declares them. See type_name. */
static const char *emit_external_call(Emitter *emitter, Node call) {
    Strings given = {0};
    EACH (value, call->arguments) {
        PUSH(given, emit(emitter, value));
        if (!value->type->has_bool) continue;
        const char *own = emit_variable(emitter, value->type, NULL, value),
                   *passed = fresh_name(emitter, NULL);
        normalise_bools(emitter, value->type, own);
        line(emitter, "%s;", public_declaration(value->type, passed));
        line(emitter, "memcpy(&%s, &%s, sizeof %s);", passed, own, own);
        LAST(given) = passed;
    }
    const char *text = format("%s(%s)", call->function->name, join(given, ", "));
    if (!call->type->has_bool) return emit_constant(emitter, call->type, text);
    const char *returned = fresh_name(emitter, NULL),
               *result = emit_variable(emitter, call->type, NULL, NULL);
    line(emitter, "const %s = %s;", public_declaration(call->type, returned), text);
    line(emitter, "memcpy(&%s, &%s, sizeof %s);", result, returned, result);
    return result;
}

const char *emit_call(Emitter *emitter, Node call) {
    if (call->function->external) return emit_external_call(emitter, call);
    Node key = arrays_key(call);
    Nodes borrowed = borrowed_variables(key), passed = concatenate(call->arguments, borrowed);
    const char *name = map_get(&emitter->unit->helpers, key);
    if (!name) map_put(&emitter->unit->helpers, key, name = print_function(emitter->unit, call, borrowed));
    Strings given = {0};
    PUSH(given, "env, math");
    EACH (value, passed)
        if (value->kind != NODE_LAMBDA) PUSH(given, emit(emitter, value));
    return emit_constant(emitter, call->type, format("%s(%s)", name, join(given, ", ")));
}
