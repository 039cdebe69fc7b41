/* Calls of fns. Each is checked once for each list of types. */
#include "check/checker.h"

/* A larger constant array is passed as other arrays are, without a copy. */
enum { MAX_COPIED = 64 };

typedef struct Formal {
    const Type *type; /* of an element */
    Nodes lengths;
    bool copied;    /* a single value or a small fixed array */
    Loss *argument; /* stands for what the argument has lost, and learns what the fn does with it */
} Formal;

typedef struct Instance {
    Function function; /* its parameters are followed by the lengths that they name */
    const Type *result;
    LIST(Formal) formals;
    Losses returned;
    bool failed;
} Instance;

static Formal check_formal(Checker *checker, const TypeSyntax *syntax, Nodes *named) {
    if (syntax->like.text || syntax->batched)
        return (Formal){resolve_fixed_type(checker, syntax), .copied = true};
    Formal formal = {resolve_type(checker, syntax->element), .copied = true};
    Wide elements = 1;
    EACH (expr, syntax->lengths) {
        if (is_new_name(checker, expr)) {
            PUSH(*named,
                 new_variable(&type_i64, (Variable){VARIABLE_LOCAL, expr->name.text, .is_length = true}));
            bind_name(checker, expr->name, single(LAST(*named), expr->span));
        }
        Node length = check_length(checker, expr);
        formal.type = is_poison(length->type) ? &type_poison : formal.type;
        formal.copied &= is_constant(length) && length->integer > 0 &&
                         (elements *= formal.copied ? length->integer : 0) <= MAX_COPIED;
        PUSH(formal.lengths, length);
    }
    return formal;
}

static Node bind_formal(Checker *checker, Name name, Formal formal) {
    const Type *type = formal.type;
    if (find_binding(checker, name.text)) fail(checker, name.span, "'%s' is declared twice", name.text);
    for (int axis = formal.lengths.count - 1; axis >= 0 && formal.copied && !is_poison(type); axis--)
        type = fixed_type(type, (int64_t)formal.lengths.items[axis]->integer);
    Node variable = new_local(boxed(new_local(type, ""))->type, name.text);
    Value value = formal.copied ? spread(unboxed(variable, type), (Nodes){0}, name.span)
                                : spread(apply(variable, index_parameters(formal.lengths.count)),
                                         formal.lengths, name.span);
    bind_name(checker, name, with_losses(value, with_loss((Losses){0}, formal.argument)));
    return variable;
}

static void check_signature(Checker *checker, Instance *instance) {
    const Item *fn = checker->frame->item;
    Nodes named = {0}, *parameters = &instance->function.parameters;
    while (parameters->count < fn->parameters.count) {
        PUSH(instance->formals, (Formal){0});
        PUSH(*parameters, NULL);
    }
    /* Single values come first, since a length may use one. */
    for (int arrays = 0; arrays <= 1; arrays++)
        EACH (parameter, fn->parameters) {
            if ((parameter.type.lengths.count > 0) != arrays) continue;
            Formal formal = check_formal(checker, &parameter.type, &named);
            formal.argument = NEW(Loss, LOSS_ARGUMENT, parameter.name.span, .parameter = parameter_at);
            instance->formals.items[parameter_at] = formal;
            parameters->items[parameter_at] = bind_formal(checker, parameter.name, formal);
            instance->failed |= is_poison(formal.type);
        }
    EACH (length, named) PUSH(*parameters, length);
    instance->result = checker->frame->result = resolve_fixed_type(checker, &fn->type);
    instance->failed |= is_poison(instance->result);
    instance->function.result = boxed(new_local(instance->result, ""))->type;
}

static void check_external(Checker *checker, Instance *instance) {
    enum { EXTERNAL_COST = 30 };
    const Item *fn = checker->frame->item;
    EACH (parameter, fn->parameters)
        if (parameter.type.is_array)
            fail(checker, parameter.type.span, "an extern fn takes numbers and structs, not arrays");
    if (fn->type.is_array)
        fail(checker, fn->type.span, "an extern fn returns a number or a struct, not an array");
    for (const char *at = fn->header.text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\\' || (*at == '?' && at[1] == '?'))
            fail(checker, fn->header.span, "C cannot include a file of this name");
    if (!contains(checker->module->headers, fn->header.text)) PUSH(checker->module->headers, fn->header.text);
    instance->function.external = true;
    instance->function.traits = HAS_CALL;
    instance->function.cost = EXTERNAL_COST;
}

static const Instance *instantiate(Checker *checker, const Item *fn, Types types, Span use) {
    Text text = {0};
    append(&text, "%p", (const void *)fn);
    EACH (type, types) append(&text, " %p", (const void *)type);
    const char *key = intern_string(checker->names, text_of(&text));
    Instance *instance = map_get(&checker->instances, key);
    Frame frame;
    if (instance || !enter_item(checker, &frame, fn, use)) return instance;
    const Report before = *checker->report;
    checker->report->call = types.count && use.source != NULL ? use : (Span){0};
    instance = NEW(Instance, .function = {.name = fn->name.text, .span = fn->name.span});
    bind_type_variables(checker, types);
    check_signature(checker, instance);
    if (fn->header.text)
        check_external(checker, instance);
    else
        instance->failed |= !check_fn_body(checker, &instance->function);
    instance->returned = frame.returned;
    instance->failed |= checker->report->errors != before.errors;
    checker->report->call = before.call;
    checker->report->context = before.context;
    leave_item(checker);
    map_put(&checker->instances, key, instance);
    map_put(&checker->meanings, fn, instance);
    return instance;
}

static Types allowed_types(Checker *checker, const Item *fn, TypeVariable variable) {
    Frame *caller = checker->frame;
    checker->frame = &(Frame){.item = fn};
    Types allowed = resolve_set(checker, variable.members);
    checker->frame = caller;
    return allowed;
}

static const Type *infer(Checker *checker, const Item *fn, TypeVariable variable, Values arguments,
                         Span span) {
    Values deciding = {0};
    EACH (parameter, fn->parameters) {
        const Expr *element = parameter.type.element;
        if (element && element->kind == EXPR_NAME && element->name.text == variable.name.text)
            PUSH(deciding, wrapped(arguments.items[parameter_at]));
    }
    if (!deciding.count)
        return type_of(fail(checker, variable.name.span,
                            "no parameter has the type '%s', so it cannot be inferred", variable.name.text));
    const Type *type = shared_type(checker, deciding, span);
    Types allowed = allowed_types(checker, fn, variable);
    if (!type || !allowed.count) return type ? default_type(type) : &type_poison;
    const Type *wider = NULL;
    EACH (member, allowed) {
        if (member == default_type(type) || is_poison(member)) return member;
        wider = !wider && widens_to(type, member) ? member : wider;
    }
    return wider ? wider
                 : type_of(fail(checker, span, "'%s' does not take %s for %s", fn->name.text, type->name,
                                variable.name.text));
}

static Node pass_array(Value array, Formal formal) {
    if (formal.copied) return boxed(pack(array, 0));
    Nodes indices = indices_over(array.lengths);
    Node lambda = rows_at(array, indices).node;
    for (int axis = indices.count - 1; axis >= 0; axis--)
        lambda = bind_index(NODE_LAMBDA, indices.items[axis], lambda);
    return lambda;
}

static bool has_lengths(Checker *checker, const Item *fn, int at, Value array, Nodes wanted) {
    if (same_lengths(array.lengths, wanted)) return true;
    return !failed(fail(checker, array.span, "'%s' needs an array of shape %s for '%s', and this is %s",
                        fn->name.text, shape_text(wanted), fn->parameters.items[at].name.text,
                        describe(array)));
}

/* Fills in the arrays and their lengths, once the single values are in place. */
static bool pass_arrays(Checker *checker, const Item *fn, const Instance *instance, Values arguments,
                        Nodes *passed) {
    Nodes parameters = instance->function.parameters;
    EACH (formal, instance->formals) {
        Value array = arguments.items[formal_at];
        if (!formal.lengths.count) continue;
        Nodes wanted = {0};
        EACH (length, formal.lengths) {
            int named = position_in(parameters, length);
            if (named >= 0 && passed->items[named] == length && length_at < array.lengths.count)
                passed->items[named] = at_least_zero(array.lengths.items[length_at]);
            PUSH(wanted, as_length(substitute(length, parameters, *passed)));
        }
        if (!has_lengths(checker, fn, formal_at, array, wanted)) return false;
        passed->items[formal_at] = pass_array(array, formal);
    }
    return true;
}

static bool is_inferred(const Item *fn, const TypeSyntax *type) {
    EACH (variable, fn->variables)
        if (type->element && type->element->name.text == variable.name.text) return true;
    return false;
}

/* Converts an argument, which also meets whatever the fn does with its parameter. */
static Value pass_value(Checker *checker, const Item *fn, int at, Formal formal, Value value) {
    const Parameter *parameter = &fn->parameters.items[at];
    const char *target = format("the parameter '%s' of '%s'", parameter->name.text, fn->name.text);
    Value passed = with_node(value, coerce(checker, value, formal.type, target));
    if (failed(passed) || !(is_integer(formal.type) || is_inferred(fn, &parameter->type))) return passed;
    if (is_inferred(fn, &parameter->type) && formal.type == &type_i32 && is_widened(value) &&
        formal.type->size < type_of(value)->size) {
        fail(checker, value.span, "this may not fit in %s, which is the type that '%s' gets from it",
             formal.type->name, fn->name.text);
        offer_cast(checker, origin_of(value).span, nominal_type(value),
                   format("write %s(%s) to keep it", type_of(value)->name, excerpt(value.span)));
    }
    passed = with_losses(passed, add_losses_of((Losses){0}, value, formal.type));
    if (formal.argument->is_index)
        note_use_as_index(value);
    else if (formal.argument->conversion)
        check_conversion_of(checker, passed, formal.argument->conversion);
    return passed;
}

/* What the result has lost, in the fn or before it. A declared float ends that. */
static Losses losses_of_call(const Item *fn, const Instance *instance, Values passed) {
    Losses losses = {0};
    const Type *result = innermost(instance->result);
    if (is_integer(result) || is_inferred(fn, &fn->type))
        EACH (loss, instance->returned) {
            if (loss->kind == LOSS_ARGUMENT) {
                ENSURE(loss->parameter >= 0 && loss->parameter < passed.count);
                losses = add_losses_of(losses, passed.items[loss->parameter], result);
            } else if (loss->kind != LOSS_FRACTION) {
                losses = with_loss(losses, duplicate(loss, sizeof *loss));
            }
        }
    return losses;
}

Value call_fn(Checker *checker, const Item *fn, Values arguments, Span span) {
    Types types = {0};
    EACH (variable, fn->variables) {
        if (variable.derived) continue;
        PUSH(types, infer(checker, fn, variable, arguments, span));
        if (is_poison(LAST(types))) return poisoned(span);
    }
    const Instance *instance = instantiate(checker, fn, types, span);
    if (!instance || instance->failed) return poisoned(span);
    Nodes passed = nodes_of(instance->function.parameters.count, instance->function.parameters.items);
    Values coerced = {0}, singles = {0};
    EACH (formal, instance->formals) {
        PUSH(coerced, pass_value(checker, fn, formal_at, formal, arguments.items[formal_at]));
        if (formal.lengths.count) continue;
        PUSH(singles, LAST(coerced));
        passed.items[formal_at] = LAST(coerced).node;
    }
    Value shape = conform(checker, singles, span);
    if (failed(shape) || any_failed(coerced) || !pass_arrays(checker, fn, instance, coerced, &passed))
        return poisoned(span);
    Value result = spread(unboxed(call(&instance->function, passed), instance->result), shape.lengths, span);
    return with_losses(result, losses_of_call(fn, instance, coerced));
}

void check_unused_fn(Checker *checker, const Item *fn) {
    Types unknown = {0};
    EACH (variable, fn->variables)
        if (!variable.derived) {
            allowed_types(checker, fn, variable);
            PUSH(unknown, &type_poison);
        }
    if (!map_get(&checker->meanings, fn)) instantiate(checker, fn, unknown, (Span){0});
}
