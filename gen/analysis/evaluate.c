/* Evaluates nodes and the statements of fns, by walking them.
 *
 * Each node has one slot. A variable's slot holds its value while it is bound. Any other node's slot caches
 * its value for one scope, and a new scope begins whenever a variable changes. */
#include "analysis/evaluate.h"

enum { MAX_DEPTH = 2000 };

typedef struct Slot {
    Datum value;
    uint64_t scope; /* for a variable or a running fn, anything but 0 */
} Slot;

/* How a list of statements ended. */
typedef enum Exit { EXIT_END, EXIT_BREAK, EXIT_CONTINUE, EXIT_RETURN } Exit;

static Datum value_of(Evaluator *evaluator, Node node);

static Slot *slot_of(Evaluator *evaluator, const void *key) {
    Slot *slot = map_get(&evaluator->slots, key);
    if (!slot) map_put(&evaluator->slots, key, slot = NEW(Slot, .scope = 0));
    return slot;
}

bool take_steps(Evaluator *evaluator, int64_t steps) {
    evaluator->failed |= (evaluator->steps_left -= steps) < 0;
    return !evaluator->failed;
}

static Datum failure(Evaluator *evaluator) {
    evaluator->failed = true;
    return (Datum){0};
}

static void assign(Evaluator *evaluator, Node variable, Datum value) {
    *slot_of(evaluator, variable) = (Slot){value, 1};
    evaluator->scope = ++evaluator->scopes;
}

Datum evaluate(Evaluator *evaluator, Node node, int count, const Node *variables, const Datum *values) {
    Slot saved[count + 1];
    uint64_t outer = evaluator->scope;
    evaluator->scope = ++evaluator->scopes;
    for (int i = 0; i < count; i++) {
        saved[i] = *slot_of(evaluator, variables[i]);
        assign(evaluator, variables[i], values[i]);
    }
    Datum result = value_of(evaluator, node);
    for (int i = count - 1; i >= 0; i--) *slot_of(evaluator, variables[i]) = saved[i];
    evaluator->scope = outer;
    return result;
}

Datum evaluate_combine(Evaluator *evaluator, const Monoid *monoid, Datum left, Datum right) {
    return evaluate(evaluator, monoid->combine, 2, (Node[]){monoid->left, monoid->right},
                    (Datum[]){left, right});
}

/* ---- Statements. */
static bool is_index_of(Evaluator *evaluator, const Type *array, Wide index) {
    evaluator->failed |= index < 0 || index >= array->length;
    return !evaluator->failed;
}

/* Values are shared, so each aggregate on the way to the target is copied. */
static void store(Evaluator *evaluator, Node target, Datum value) {
    if (target->kind == NODE_VARIABLE) {
        assign(evaluator, target, value);
        return;
    }
    evaluator->failed |= target->kind != NODE_PART && target->kind != NODE_ELEMENT;
    if (evaluator->failed) return;
    Node whole = argument(target, 0);
    Datum old = value_of(evaluator, whole);
    Wide at = target->kind == NODE_PART ? target->integer : value_of(evaluator, argument(target, 1)).integer;
    if (!take_steps(evaluator, part_count(whole->type)) ||
        (target->kind == NODE_ELEMENT && !is_index_of(evaluator, whole->type, at)))
        return;
    Datum *parts = duplicate(old.parts, sizeof(Datum) * (size_t)part_count(whole->type));
    parts[at] = value;
    store(evaluator, whole, (Datum){.parts = parts});
}

static Exit run_steps(Evaluator *evaluator, Steps steps, Datum *result);

static Exit run_for(Evaluator *evaluator, const Step *step, int level, Datum *result) {
    if (level == step->indices.count) return run_steps(evaluator, step->body, result);
    Node index = step->indices.items[level];
    Wide at = value_of(evaluator, index->variable->begin).integer,
         end = value_of(evaluator, index->variable->end).integer;
    for (; at < end && take_steps(evaluator, 1); at++) {
        assign(evaluator, index, (Datum){at});
        Exit exit = run_for(evaluator, step, level + 1, result);
        if (exit == EXIT_BREAK || exit == EXIT_RETURN) return exit;
    }
    return EXIT_END;
}

static Exit run_while(Evaluator *evaluator, const Step *step, Datum *result) {
    while (value_of(evaluator, step->value).integer && take_steps(evaluator, 1)) {
        Exit exit = run_steps(evaluator, step->body, result);
        if (exit == EXIT_BREAK || exit == EXIT_RETURN) return exit;
    }
    return EXIT_END;
}

static Exit run_step(Evaluator *evaluator, const Step *step, Datum *result) {
    switch (step->kind) {
    case STEP_DECLARE:
    case STEP_ASSIGN:
        if (!step->guard || value_of(evaluator, step->guard).integer)
            store(evaluator, step->target, value_of(evaluator, step->value));
        return EXIT_END;
    case STEP_IF:
        return run_steps(evaluator, value_of(evaluator, step->value).integer ? step->body : step->otherwise,
                         result);
    case STEP_FOR: return run_for(evaluator, step, 0, result) == EXIT_RETURN ? EXIT_RETURN : EXIT_END;
    case STEP_WHILE: return run_while(evaluator, step, result) == EXIT_RETURN ? EXIT_RETURN : EXIT_END;
    case STEP_BREAK: return EXIT_BREAK;
    case STEP_CONTINUE: return EXIT_CONTINUE;
    default: *result = value_of(evaluator, step->value); return EXIT_RETURN;
    }
}

static Exit run_steps(Evaluator *evaluator, Steps steps, Datum *result) {
    EACH (step, steps) {
        Exit exit = take_steps(evaluator, 1) ? run_step(evaluator, step, result) : EXIT_RETURN;
        if (exit != EXIT_END) return exit;
    }
    return EXIT_END;
}

/* A fn has one set of variables, so it cannot run again to compute an array that was passed to it. */
static Datum run_function(Evaluator *evaluator, const Function *function, const Datum *arguments) {
    Slot *running = slot_of(evaluator, function);
    if (function->external || running->scope) return failure(evaluator);
    uint64_t outer = evaluator->scope;
    Datum result = {0};
    running->scope = 1;
    EACH (parameter, function->parameters) assign(evaluator, parameter, arguments[parameter_at]);
    run_steps(evaluator, function->steps, &result);
    running->scope = 0;
    evaluator->scope = outer;
    return result;
}

/* ---- Binders. */
static Datum body_at(Evaluator *evaluator, Node binder, Wide index) {
    return evaluate(evaluator, argument(binder, BOUND_BODY), 1, &binder->arguments.items[BOUND_INDEX],
                    &(Datum){index});
}

static Datum fold_onto(Evaluator *evaluator, Node node, Datum total) {
    Node index = argument(node, BOUND_INDEX), body = argument(node, BOUND_BODY);
    Wide at = value_of(evaluator, argument(node, BOUND_BEGIN)).integer,
         end = value_of(evaluator, argument(node, BOUND_END)).integer;
    Slot saved = *slot_of(evaluator, index);
    uint64_t outer = evaluator->scope;
    for (; at < end && take_steps(evaluator, 1); at++) {
        assign(evaluator, index, (Datum){at});
        total = body->kind == NODE_FOLD && body->integer == FOLD_CONTINUED
                    ? fold_onto(evaluator, body, total)
                    : evaluate_combine(evaluator, node->monoid, total, value_of(evaluator, body));
    }
    *slot_of(evaluator, index) = saved;
    evaluator->scope = outer;
    return total;
}

static Datum tabulated(Evaluator *evaluator, Node node) {
    if (!take_steps(evaluator, node->type->length)) return failure(evaluator);
    Datum *parts = NEW_ARRAY(Datum, node->type->length);
    for (int64_t i = 0; i < node->type->length; i++) parts[i] = body_at(evaluator, node, i);
    return (Datum){.parts = parts};
}

static Datum searched(Evaluator *evaluator, Node node) {
    Wide low = value_of(evaluator, argument(node, BOUND_BEGIN)).integer,
         high = value_of(evaluator, argument(node, BOUND_END)).integer;
    while (low < high) {
        Wide middle = low + (high - low) / 2;
        if (body_at(evaluator, node, middle).integer)
            low = middle + 1;
        else
            high = middle;
    }
    return (Datum){low};
}

static Datum applied(Evaluator *evaluator, Node lambda, int rank, const Datum *indices) {
    Node variables[MAX_AXES] = {0};
    if (rank > MAX_AXES) return failure(evaluator);
    for (int axis = 0; axis < rank; axis++, lambda = argument(lambda, BOUND_BODY))
        variables[axis] = argument(lambda, BOUND_INDEX);
    return evaluate(evaluator, lambda, rank, variables, indices);
}

/* ---- Other nodes. */
static Datum from_arguments(Evaluator *evaluator, Node node) {
    int count = node->arguments.count;
    Datum few[4] = {0}, *given = few;
    if (node->kind == NODE_MAKE || count > COUNT_OF(few)) given = NEW_ARRAY(Datum, count);
    EACH (inner, node->arguments) given[inner_at] = value_of(evaluator, inner);
    if (evaluator->failed) return failure(evaluator);
    switch (node->kind) {
    case NODE_MAKE: return (Datum){.parts = given};
    case NODE_PART: return given[0].parts[node->integer];
    case NODE_ELEMENT:
        return is_index_of(evaluator, argument(node, 0)->type, given[1].integer)
                   ? given[0].parts[given[1].integer]
                   : failure(evaluator);
    case NODE_LOAD: return evaluator->element(evaluator, node->buffer, given);
    case NODE_APPLY: return applied(evaluator, given[0].lambda, count - 1, given + 1);
    case NODE_CALL: return run_function(evaluator, node->function, given);
    default: return evaluate_arithmetic(evaluator, node, given);
    }
}

static Datum computed(Evaluator *evaluator, Node node) {
    switch (node->kind) {
    case NODE_SELECT:
        return value_of(evaluator, argument(node, value_of(evaluator, argument(node, 0)).integer ? 1 : 2));
    case NODE_CHECK: {
        /* Sample arrays have an element at any index, so the read can go ahead. */
        Wide index = value_of(evaluator, argument(node, 0)).integer,
             length = value_of(evaluator, argument(node, 1)).integer;
        evaluator->exceeded_range |= index < 0 || index >= length;
        return value_of(evaluator, argument(node, 2));
    }
    case NODE_FOLD: return fold_onto(evaluator, node, value_of(evaluator, argument(node, FOLD_IDENTITY)));
    case NODE_NEEDED_IF: return value_of(evaluator, argument(node, 1));
    case NODE_TABULATE: return tabulated(evaluator, node);
    case NODE_SEARCH: return searched(evaluator, node);
    case NODE_LAMBDA: return (Datum){.lambda = node};
    default: return from_arguments(evaluator, node);
    }
}

static Datum value_of(Evaluator *evaluator, Node node) {
    if (!take_steps(evaluator, 1) || evaluator->depth > MAX_DEPTH) return failure(evaluator);
    if (is_constant(node)) return evaluate_constant(evaluator, node);
    Slot *slot = slot_of(evaluator, node);
    bool variable = node->kind == NODE_VARIABLE;
    if (variable ? slot->scope != 0 : slot->scope == evaluator->scope) return slot->value;
    evaluator->depth++;
    Datum value = variable ? evaluator->free_variable(evaluator, node) : computed(evaluator, node);
    evaluator->depth--;
    if (!variable) *slot = (Slot){value, evaluator->scope};
    return value;
}
