/* The typing rules of scalar expressions, one case for each kind of node, and the scopes of a fn's variables.
 */
#include "ir/print.h"
#include "ir/verify.h"

static const char *describe_fault(Node node, const char *fault) {
    Text parts = {0};
    const char *text = node_text(&(NodePrinter){.out = &parts}, node);
    return format("%s, in\n%s%s", fault, text_of(&parts), text);
}

static const Type *type_at(Node node, int at) { return argument(node, at)->type; }

static bool are_indices(Node node, int first, int end) {
    while (first < end && type_at(node, first) == &type_i64) first++;
    return first == end;
}

static const char *primitive_fault(Node node) {
    const Primitive *row = &primitives[node->prim];
    if (node->arguments.count != row->arity) return "a primitive has the wrong number of operands";
    const Type *type = type_at(node, typed_operand(node->prim));
    EACH (operand, node->arguments) {
        const Type *wanted = operand_at < typed_operand(node->prim)    ? &type_u64
                             : operand_at && row->traits & TAKES_COUNT ? &type_i64
                                                                       : type;
        if (operand->type != wanted || !is_number(wanted)) return "an operand has the wrong type";
    }
    return node->type == result_type(node->prim, type) ? NULL : "a primitive has the wrong result type";
}

static const char *binder_fault(Node node) {
    Node index = argument(node, BOUND_INDEX);
    const Type *body = type_at(node, BOUND_BODY);
    if (!is_variable(index, VARIABLE_INDEX) && !is_variable(index, VARIABLE_BATCH))
        return "a binder binds something that is no index";
    if (!are_indices(node, BOUND_INDEX, BOUND_BODY)) return "a range is not of i64";
    if ((index->variable->begin != argument(node, BOUND_BEGIN) ||
         index->variable->end != argument(node, BOUND_END)))
        return "a binder and its index have different ranges";
    if (node->kind == NODE_SEARCH)
        return body == &type_bool && node->type == &type_i64 ? NULL
                                                             : "a search must test a bool and give an i64";
    if (node->kind == NODE_TABULATE)
        return node->type->kind == TYPE_FIXED && node->type->element == body &&
                       is_integer_constant(argument(node, BOUND_END), node->type->length)
                   ? NULL
                   : "a table's type does not match its body and range";
    if (node->kind == NODE_FOLD &&
        (type_at(node, FOLD_IDENTITY) != body || node->monoid->combine->type != body))
        return "a fold's body, identity and monoid have different types";
    return node->type == body ? NULL : "a binder and its body have different types";
}

static const char *parts_fault(Node node) {
    if (node->arguments.count != part_count(node->type)) return "an aggregate has the wrong number of parts";
    EACH (piece, node->arguments)
        if (piece->type != part_type(node->type, piece_at)) return "a part has the wrong type";
    return NULL;
}

static const char *load_fault(const NodeVerifier *verifier, Node node) {
    const Buffer *buffer = node->buffer;
    if (verifier->readable && !map_get(verifier->readable, buffer))
        return "an array is read before it is defined";
    if (node->arguments.count != axis_count(buffer)) return "a load has the wrong number of indices";
    if (!are_indices(node, 0, node->arguments.count)) return "an index is no i64";
    return node->type == buffer->type ? NULL : "a load and its array have different types";
}

static const char *call_fault(Node node) {
    Nodes parameters = node->function->parameters;
    if (node->arguments.count != parameters.count) return "a call has the wrong number of arguments";
    EACH (parameter, parameters)
        if (type_at(node, parameter_at) != parameter->type) return "an argument has the wrong type";
    return node->type == node->function->result ? NULL : "a call has the wrong result type";
}

static const char *unless(bool holds, const char *fault) { return holds ? NULL : fault; }

/* Of the node itself, whose arguments are sound. */
static const char *own_fault(const NodeVerifier *verifier, Node node) {
    const Type *type = node->type, *first = node->arguments.count ? type_at(node, 0) : type;
    if (type->weak) return "a literal has not been given a type";
    if (is_poison(type)) return "a value has an unknown type";
    switch (node->kind) {
    case NODE_CONSTANT: return unless(is_ordered(type), "a constant is no real number");
    case NODE_VARIABLE: return NULL;
    case NODE_PRIMITIVE: return primitive_fault(node);
    case NODE_CONVERT:
        return unless(is_ordered(type) && is_ordered(first), "a conversion is not between real numbers");
    case NODE_BITCAST: return unless(type->size == first->size, "a bitcast changes the size");
    case NODE_SELECT:
        return unless(first == &type_bool && type_at(node, 1) == type && type_at(node, 2) == type,
                      "a select needs a bool and two values of its own type");
    case NODE_MAKE: return parts_fault(node);
    case NODE_PART:
        return unless(node->integer >= 0 && node->integer < part_count(first) &&
                          part_type(first, (int64_t)node->integer) == type,
                      "there is no such part");
    case NODE_ELEMENT:
        return unless(first->kind == TYPE_FIXED && first->element == type && are_indices(node, 1, 2),
                      "an element needs a fixed array and an i64");
    case NODE_LOAD: return load_fault(verifier, node);
    case NODE_APPLY:
        return unless(first == type && are_indices(node, 1, node->arguments.count),
                      "a fn's array is read with the wrong types");
    case NODE_CHECK:
        return unless(are_indices(node, 0, 2) && type_at(node, 2) == type,
                      "a check needs two i64 and a value of its own type");
    case NODE_NEEDED_IF:
        return unless(first == &type_bool && type_at(node, 1) == type,
                      "needed_if needs a bool and a value of its own type");
    case NODE_CALL: return call_fault(node);
    case NODE_FOLD:
    case NODE_TABULATE:
    case NODE_SEARCH:
    case NODE_LAMBDA: break;
    }
    return binder_fault(node);
}

const char *scope_fault(Node node, Nodes bound) {
    EACH (variable, node->free)
        if (!is_uniform_variable(variable) && position_in(bound, variable) < 0)
            return describe_fault(node, format("the variable '%s' is not bound", variable->variable->name));
    return NULL;
}

static const char *scoped_node_fault(NodeVerifier *verifier, Node node, Nodes bound) {
    const char *fault = node ? node_fault(verifier, node) : NULL;
    return fault || !node ? fault : scope_fault(node, bound);
}

static const char *steps_fault(NodeVerifier *verifier, const Function *function, Steps steps, Nodes *bound);

/* A declaration's variable stays in `bound`. */
static const char *step_fault(NodeVerifier *verifier, const Function *function, const Step *step,
                              Nodes *bound) {
    const Type *wanted = step->target                ? step->target->type
                         : step->kind == STEP_RETURN ? function->result
                                                     : &type_bool;
    if (step->value && step->value->type != wanted)
        return describe_fault(step->value, "a statement's value has the wrong type");
    int outside = bound->count;
    const char *fault = NULL;
    EACH (index, step->indices) {
        if (!fault) fault = scoped_node_fault(verifier, index->variable->begin, *bound);
        if (!fault) fault = scoped_node_fault(verifier, index->variable->end, *bound);
        PUSH(*bound, index);
    }
    if (!fault) fault = scoped_node_fault(verifier, step->value, *bound);
    if (!fault) fault = scoped_node_fault(verifier, step->guard, *bound);
    if (!fault) fault = steps_fault(verifier, function, step->body, bound);
    if (!fault) fault = steps_fault(verifier, function, step->otherwise, bound);
    bound->count = outside;
    if (step->kind == STEP_DECLARE) PUSH(*bound, step->target);
    return fault ? fault : scoped_node_fault(verifier, step->target, *bound);
}

static const char *steps_fault(NodeVerifier *verifier, const Function *function, Steps steps, Nodes *bound) {
    int outside = bound->count;
    const char *fault = NULL;
    EACH (step, steps)
        if (!fault) fault = step_fault(verifier, function, step, bound);
    bound->count = outside;
    return fault;
}

const char *node_fault(NodeVerifier *verifier, Node node) {
    if (!map_add(&verifier->seen, node)) return NULL;
    const char *fault = NULL;
    EACH (inner, node->arguments)
        if ((fault = node_fault(verifier, inner))) return fault;
    if ((fault = own_fault(verifier, node))) return describe_fault(node, fault);
    if (node->kind == NODE_FOLD) return node_fault(verifier, node->monoid->combine);
    if (node->kind != NODE_CALL || !map_add(&verifier->seen, node->function)) return NULL;
    Nodes bound = nodes_from(node->function->parameters, 0);
    return steps_fault(verifier, node->function, node->function->steps, &bound);
}
