/* The rules of a program: each array is defined from earlier ones, by expressions of the right types in which
 * only its own axes and loops are free. */
#include "ir/verify.h"

typedef struct Verifier {
    const Program *program;
    NodeVerifier nodes;
    Map defined; /* the buffers so far */
    int forbidden_traits;
    const char *fault; /* the first one */
} Verifier;

static void require(Verifier *verifier, bool holds, const char *fault) {
    if (!holds && !verifier->fault) verifier->fault = fault;
}

static void verify(Verifier *verifier, Node node, const Type *type, Nodes bound, const char *what) {
    if (verifier->fault) return;
    if (!node || node->type != type)
        verifier->fault =
            format("%s should be %s, and is %s", what, type->name, node ? node->type->name : "missing");
    else if (node->traits & verifier->forbidden_traits)
        verifier->fault = format("%s holds a node that an earlier pass should have removed", what);
    else if (!(verifier->fault = node_fault(&verifier->nodes, node)))
        verifier->fault = scope_fault(node, bound);
}

static void verify_update(Verifier *verifier, const Buffer *buffer, Nodes bound) {
    const Update *update = &buffer->update;
    require(verifier, buffer->previous, "it updates nothing");
    require(verifier, update->at.count == buffer->lengths.count,
            "it writes with the wrong number of indices");
    require(verifier, update->whole->type == buffer->type, "it writes elements of another type");
    if (update->per_batch_element) PUSH(bound, verifier->program->batch);
    EACH (loop, update->loops) {
        verify(verifier, loop->variable->begin, &type_i64, bound, "a loop's start");
        verify(verifier, loop->variable->end, &type_i64, bound, "a loop's end");
        PUSH(bound, loop);
    }
    EACH (index, update->at) verify(verifier, index, &type_i64, bound, "an index");
    verify(verifier, update->condition, &type_bool, bound, "its condition");
    verify(verifier, update->in_range, &type_bool, bound, "its range check");
    const Type *place = update->place->type;
    verify(verifier, update->value, has_scatter_accumulators(update) ? read_type(place) : place, bound,
           "its value");
    verify(verifier, update->place, place, concatenate(bound, NODES(update->whole)), "its place");
}

static void verify_definition(Verifier *verifier, const Buffer *buffer) {
    Nodes batch = buffer->batch ? NODES(buffer->batch) : (Nodes){0};
    Nodes axes = concatenate(
        batch, index_parameters((buffer->kind == BUFFER_FILTER ? buffer->space : buffer->lengths).count));
    switch (buffer->kind) {
    case BUFFER_INPUT: require(verifier, buffer->operand, "it is an input, but no parameter"); break;
    case BUFFER_ELEMENTS: verify(verifier, buffer->body, buffer->type, axes, "its element"); break;
    case BUFFER_UPDATE: verify_update(verifier, buffer, batch); break;
    case BUFFER_SCAN: {
        const Type *state = buffer->monoid->combine->type;
        require(verifier, buffer->lengths.count, "it scans along no axis");
        require(verifier,
                buffer->type == (state->kind == TYPE_FIXED ? tuple_type((Types){&state, 1, 1}) : state),
                "it and its monoid have different types");
        verify(verifier, buffer->body, state, axes, "its item");
        verify(verifier, buffer->identity, state, axes, "its identity");
        break;
    }
    case BUFFER_FILTER:
        require(verifier, buffer->lengths.count == 1 && is_variable(buffer->lengths.items[0], VARIABLE_COUNT),
                "its length is no count");
        verify(verifier, buffer->keep, &type_bool, axes, "its condition");
        verify(verifier, buffer->body, buffer->type, axes, "its item");
        break;
    case BUFFER_SORT: {
        const Sort *sort = &buffer->sort;
        const Buffer *keys = sort->inputs[SORT_KEYS], *values = sort->inputs[SORT_VALUES];
        for (SortInput input = 0; input < SORT_INPUTS; input++)
            require(verifier, !sort->inputs[input] || map_get(&verifier->defined, sort->inputs[input]),
                    "its keys are not defined before it");
        require(verifier, keys->lengths.count == buffer->lengths.count + sort->has_words,
                "its keys have the wrong rank");
        require(verifier, buffer->type == (sort->gives_order ? &type_i64 : (values ? values : keys)->type),
                "it has the wrong type");
        break;
    }
    }
}

static void verify_buffer(Verifier *verifier, const Buffer *buffer) {
    const Buffer *previous = buffer->previous;
    require(verifier, !buffer->type->weak && !is_poison(buffer->type), "its elements have no type");
    require(verifier, !buffer->batch || buffer->batch == verifier->program->batch,
            "its batch is not the program's");
    require(verifier, !previous || (map_get(&verifier->defined, previous) && previous->next == buffer),
            "its previous version does not come before it");
    require(verifier,
            !previous || (previous->type == buffer->type && previous->lengths.count == buffer->lengths.count),
            "its previous version has another type or rank");
    EACH (length, buffer->lengths) verify(verifier, length, &type_i64, (Nodes){0}, "a length");
    verify_definition(verifier, buffer);
    require(verifier, map_add(&verifier->defined, buffer), "it is defined twice");
}

const char *program_fault(const Program *program, int forbidden_traits) {
    Verifier verifier = {program, .nodes.readable = &verifier.defined, .forbidden_traits = forbidden_traits};
    const char *op = program->interface->declaration->name;
    Map finished = {0};
    EACH (buffer, program->buffers) {
        verify_buffer(&verifier, buffer);
        if (buffer->operand && !buffer->next) map_add(&finished, buffer->operand);
        if (verifier.fault) return format("the array '%s' of '%s': %s", buffer->name, op, verifier.fault);
    }
    EACH (operand, program->operands)
        if (!operand->value && !map_get(&finished, operand))
            return format("the parameter '%s' of '%s' has no last version", operand->name, op);
    return NULL;
}
