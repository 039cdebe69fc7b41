/* Fns that are not inlined as expressions, because they loop, assign or are large, and calls of them.
 *
 * Each step of a fn becomes an instruction of the same kind, after those that compute its expressions. An
 * array argument is not passed: the fn is specialised for each set of arrays that it is given, and takes the
 * caller's variables that they depend on as further parameters (lambda lifting).
 *
 * With `fn norm(v: f32[n])`, the call `norm(x[i])` becomes `fn0_norm(env, math, n, i)`, whose body loads
 * x[i, k] wherever the fn says v[k].
 *
 * Large structs and fixed arrays are not copied on the way in or out. The fn gets the address of such an
 * argument, and that of the place for such a result. If it always returns one var, that var lives there. */
#include "lower/lowerer.h"

/* Forcing a larger fn inline could double the code with each level of calls. */
enum { COSTLIEST_INLINED = 4000 };

bool is_passed_by_address(const Type *type) { return type->size > LARGEST_COPIED; }

static Node with_arrays(const Lowerer *lowerer, Node node) {
    return substitute(node, lowerer->arrays, lowerer->lambdas);
}

/* A var may change, so what one step has computed is forgotten after it. */
static Node lower_once(Lowerer *lowerer, Node node) {
    Scope scope = current_scope(lowerer);
    Node operand = lower(lowerer, with_arrays(lowerer, node));
    forget_since(lowerer, scope);
    return operand;
}

static void learn(Lowerer *lowerer, Node condition, bool truth) {
    if (!mentions_kind(condition, VARIABLE_MUTABLE))
        lowerer->facts = assume(lowerer->facts, condition, truth);
}

static void lower_steps(Lowerer *lowerer, Steps steps);

static void lower_assignment_step(Lowerer *lowerer, const Step *step) {
    bool guarded = step->guard != bool_constant(true);
    Scope scope = guarded ? open_if(lowerer, lower_once(lowerer, step->guard)) : current_scope(lowerer);
    Node value = with_arrays(lowerer, step->value);
    lower(lowerer, value); /* all of it, before any part of the var changes */
    lower_assignment(lowerer, with_arrays(lowerer, step->target), value);
    (guarded ? close_block : forget_since)(lowerer, scope);
}

static void lower_if(Lowerer *lowerer, const Step *step) {
    Scope scope = open_if(lowerer, lower_once(lowerer, step->value));
    learn(lowerer, step->value, true);
    lower_steps(lowerer, step->body);
    if (step->otherwise.count) {
        open_else(lowerer, scope);
        learn(lowerer, step->value, false);
        lower_steps(lowerer, step->otherwise);
    }
    close_block(lowerer, scope);
    if (can_finish(step->body) != can_finish(step->otherwise))
        learn(lowerer, step->value, can_finish(step->body));
}

/* A `for` over several indices is a nest of loops, and `break` leaves them all. */
static void lower_for(Lowerer *lowerer, const Step *step) {
    Scope scope = current_scope(lowerer);
    EACH (index, step->indices) {
        Node first = lower_once(lowerer, index->variable->begin),
             last = lower_once(lowerer, index->variable->end);
        Node counter = local_variable(&type_i64, fresh_name(lowerer, index->variable->name));
        const Instruction *loop = begin_for(&lowerer->code, counter, first, last, LOOP_SERIAL);
        if (!index_at) lowerer->loop = loop;
        remember(lowerer, index, counter);
    }
    lower_steps(lowerer, step->body);
    for (int level = 0; level < step->indices.count; level++) close_block(lowerer, scope);
}

static void lower_while(Lowerer *lowerer, const Step *step) {
    Scope scope = current_scope(lowerer);
    lowerer->loop = begin_while(&lowerer->code, bool_constant(true), LOOP_SERIAL);
    add_break_if(&lowerer->code, operation(PRIM_NOT, NODES(lower_once(lowerer, step->value))), lowerer->loop);
    learn(lowerer, step->value, true);
    lower_steps(lowerer, step->body);
    close_block(lowerer, scope);
}

static void lower_declaration(Lowerer *lowerer, const Step *step) {
    Scope scope = current_scope(lowerer);
    Node value = with_arrays(lowerer, step->value), variable = lowerer->result;
    if (step->target == lowerer->returned) {
        if (step->target->type->kind == TYPE_FIXED) variable = part_place(variable, 0);
        lower_into_new(lowerer, variable, value);
    } else {
        variable = lower_variable(lowerer, step->target->type, step->target->variable->name, value);
    }
    forget_since(lowerer, scope);
    remember(lowerer, step->target, variable);
}

static void lower_return(Lowerer *lowerer, Node value) {
    Scope scope = current_scope(lowerer);
    if (lowerer->result && !lowerer->returned)
        lower_into_new(lowerer, lowerer->result, with_arrays(lowerer, value));
    forget_since(lowerer, scope);
    add_return(&lowerer->code, lowerer->result ? NULL : lower_once(lowerer, value));
}

static void lower_steps(Lowerer *lowerer, Steps steps) {
    const Instruction *loop = lowerer->loop;
    Builder *code = &lowerer->code;
    Span outer = code->span;
    EACH (step, steps) {
        code->span = lowerer->step = step->span;
        switch (step->kind) {
        case STEP_DECLARE: lower_declaration(lowerer, step); break;
        case STEP_ASSIGN: lower_assignment_step(lowerer, step); break;
        case STEP_IF: lower_if(lowerer, step); break;
        case STEP_FOR: lower_for(lowerer, step); break;
        case STEP_WHILE: lower_while(lowerer, step); break;
        case STEP_BREAK: add_instruction(code, (Instruction){INSTR_BREAK, .loop = loop}); break;
        case STEP_CONTINUE: add_instruction(code, (Instruction){.kind = INSTR_CONTINUE}); break;
        case STEP_RETURN: lower_return(lowerer, step->value); break;
        }
        lowerer->loop = loop;
    }
    code->span = lowerer->step = outer;
}

/* A node that is the same for every call which passes the same arrays to the same fn. */
static Node specialisation_key(Node call) {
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
static Nodes lifted_variables(Node key) {
    Nodes lifted = {0};
    EACH (variable, key->free)
        if (!is_uniform(variable) && !is_variable(variable, VARIABLE_INDEX_PARAMETER)) PUSH(lifted, variable);
    return lifted;
}

static Builder begin_wrapper(const LoopFunction *wrapped, const char *name, Linkage linkage,
                             const Type *result) {
    return begin_function((LoopFunction){
        name, linkage, result, .parameters = nodes_from(wrapped->parameters, 0), .span = wrapped->span});
}

/* nvcc 13.0 loses bytes of a misaligned field in a value that a real call returns. So the inlined body is
 * called from an outlined function that stores its result, and an inlined one fetches it from there. */
static const LoopFunction *return_through_memory(Unit *unit, const LoopFunction *body) {
    Builder store = begin_wrapper(body, format("%s_store", body->name), LINK_OUTLINE, &type_void);
    Node place = pointee(add_parameter(&store, local_variable(pointer_to(body->result, 0), "result")));
    add_assignment(&store, place,
                   add_call(&store, local_variable(body->result, "value"), body, body->parameters));
    PUSH(unit->code.functions, store.function);

    Builder fetch = begin_wrapper(body, format("%s_fetch", body->name), LINK_INLINE, body->result);
    Node result = add_declaration(&fetch, mutable_variable(body->result, "result"), NULL);
    add_call(&fetch, NULL, store.function, concatenate(body->parameters, NODES(address_of(result))));
    add_return(&fetch, result);
    PUSH(unit->code.functions, fetch.function);
    return fetch.function;
}

static bool is_computed(Node array) {
    return array->kind == NODE_LAMBDA ? is_computed(argument(array, BOUND_BODY)) : array->kind != NODE_LOAD;
}

static void find_returned(Steps steps, Nodes *values) {
    EACH (step, steps) {
        if (step->kind == STEP_RETURN && position_in(*values, step->value) < 0) PUSH(*values, step->value);
        find_returned(step->body, values);
        find_returned(step->otherwise, values);
    }
}

/* The var that is the fn's result on every path, or NULL. */
static Node returned_var(const Function *function) {
    Nodes values = {0};
    find_returned(function->steps, &values);
    EACH (step, function->steps)
        if (values.count == 1 && step->kind == STEP_DECLARE && boxed(step->target) == values.items[0])
            return step->target;
    return NULL;
}

static const LoopFunction *lower_function(Unit *unit, Node call, Nodes lifted) {
    const Function *function = call->function;
    bool by_address = is_passed_by_address(function->result);
    Lowerer lowerer = begin_lowering(unit, format("fn%d_%s", unit->helper_count++, function->name),
                                     by_address ? &type_void : function->result, function->span);
    if (by_address) {
        const Type *pointer = pointer_to(function->result, 0);
        lowerer.result = pointee(add_parameter(&lowerer.code, local_variable(pointer, "result")));
        lowerer.returned = returned_var(function);
    }
    Nodes parameters = concatenate(function->parameters, lifted);
    EACH (parameter, parameters) {
        if (parameter_at < call->arguments.count && argument(call, parameter_at)->kind == NODE_LAMBDA) {
            PUSH(lowerer.arrays, parameter);
            PUSH(lowerer.lambdas, argument(call, parameter_at));
            lowerer.computes_arrays |= is_computed(LAST(lowerer.lambdas));
            continue;
        }
        bool is_address = is_passed_by_address(parameter->type);
        const Type *type = is_address ? pointer_to(parameter->type, TO_CONST) : parameter->type;
        Node variable = mutable_variable(type, fresh_name(&lowerer, parameter->variable->name));
        add_parameter(&lowerer.code, variable);
        remember(&lowerer, parameter, is_address ? pointee(variable) : variable);
        unit->local_bytes += type->size;
    }
    lower_steps(&lowerer, function->steps);
    /* This is never reached, but the C compiler may not see that. */
    if (LAST(function->steps)->kind != STEP_RETURN && !by_address)
        add_return(&lowerer.code, lower(&lowerer, zero_of(function->result)));
    bool outlined = function->cost > COSTLIEST_INLINED;
    if (outlined && !by_address && holds_packed(function->result))
        return return_through_memory(unit, finish_lowering(&lowerer));
    lowerer.code.function->linkage = outlined ? LINK_OUTLINE : LINK_INLINE;
    return finish_lowering(&lowerer);
}

/* Makes each bool within a struct 0 or 1. */
static void normalise_bools(Lowerer *lowerer, Node place) {
    const Type *type = place->type;
    if (type == &type_bool) add_assignment(&lowerer->code, place, read_memory(type, place));
    EACH (field, type->fields)
        if (holds_bool(field.type)) normalise_bools(lowerer, part_place(place, field_at));
    if (type->kind != TYPE_FIXED) return;
    normalise_bools(lowerer, element_place(place, begin_array_loop(lowerer, type)));
    end_block(&lowerer->code);
}

/* A struct as the module's header declares it, with real bools where generated code has bytes. */
static const Type *public_type(const Type *type) {
    Type *opaque = new_record_type(type->c_name);
    opaque->size = type->size;
    return opaque;
}

static Node lower_external_call(Lowerer *lowerer, Node call) {
    Builder *code = &lowerer->code;
    Nodes given = {0};
    EACH (value, call->arguments) {
        PUSH(given, lower(lowerer, value));
        if (!value->type->has_bool) continue;
        Node own = lower_variable(lowerer, value->type, NULL, value);
        normalise_bools(lowerer, own);
        LAST(given) = mutable_variable(public_type(value->type), fresh_name(lowerer, NULL));
        add_byte_copy(code, add_declaration(code, LAST(given), NULL), own);
    }
    const Type *type = call->type->has_bool ? public_type(call->type) : call->type;
    Node returned = define_by_call(lowerer, external_function(call->function->name, type), given);
    if (!call->type->has_bool) return returned;
    Node result = lower_variable(lowerer, call->type, NULL, NULL);
    add_byte_copy(code, result, returned);
    return result;
}

Node lower_call(Lowerer *lowerer, Node call, Node place) {
    if (call->function->external) return lower_external_call(lowerer, call);
    Node key = specialisation_key(call);
    Nodes lifted = lifted_variables(key), passed = concatenate(call->arguments, lifted);
    const LoopFunction *callee = map_get(&lowerer->unit->helpers, key);
    if (!callee) map_put(&lowerer->unit->helpers, key, callee = lower_function(lowerer->unit, call, lifted));
    Nodes given = NODES(lowerer->env, lowerer->math);
    if (is_passed_by_address(call->type)) {
        if (!place) place = lower_variable(lowerer, call->type, NULL, NULL);
        PUSH(given, address_of(place));
    }
    EACH (value, passed) {
        if (value->kind == NODE_LAMBDA) continue;
        Node operand = lower(lowerer, value);
        PUSH(given, is_passed_by_address(value->type) ? address_of(operand) : operand);
    }
    if (!place) return define_by_call(lowerer, callee, given);
    add_call(&lowerer->code, NULL, callee, given);
    return place;
}
