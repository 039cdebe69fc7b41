/* Functions, variables and scopes. */
#include "lower/lowerer.h"

Lowerer begin_lowering(Unit *unit, const char *name, const Type *result, Span span) {
    Lowerer lowerer = {unit, .code = begin_function((LoopFunction){format("%s_%s", unit->name, name),
                                                                   LINK_INLINE, result, .span = span})};
    lowerer.env = add_parameter(&lowerer.code, local_variable(pointer_to(unit->env, TO_CONST), "env"));
    lowerer.math = add_parameter(&lowerer.code, local_variable(new_record_type("kg_math"), "math"));
    return lowerer;
}

const LoopFunction *finish_lowering(Lowerer *lowerer) {
    if (lowerer->computes_arrays) lowerer->unit->specialised += lowerer->code.added;
    PUSH(lowerer->unit->code.functions, lowerer->code.function);
    return lowerer->code.function;
}

bool is_too_large(const Lowerer *lowerer) {
    return lowerer->unit->specialised + (lowerer->computes_arrays ? lowerer->code.added : 0) >
           MAX_SPECIALISED;
}

/* The number comes first, so that no name of the user's can make it a keyword or a macro. */
const char *fresh_name(Lowerer *lowerer, const char *hint) {
    return format(hint ? "v%d_%s" : "v%d", lowerer->names++, hint);
}

static Node fresh_local(Lowerer *lowerer, const Type *type) {
    lowerer->unit->local_bytes += type->size;
    return local_variable(type, fresh_name(lowerer, NULL));
}

Node define(Lowerer *lowerer, Node expression) {
    return add_declaration(&lowerer->code, fresh_local(lowerer, expression->type), expression);
}

Node define_by_call(Lowerer *lowerer, const LoopFunction *callee, Nodes operands) {
    return add_call(&lowerer->code, fresh_local(lowerer, callee->result), callee, operands);
}

void remember(Lowerer *lowerer, Node node, Node operand) {
    map_put(&lowerer->operands, node, operand);
    PUSH(lowerer->known, node);
}

Node value_in(Lowerer *lowerer, Node place) {
    Node variable = new_local(place->type, "value");
    remember(lowerer, variable, place);
    return variable;
}

Scope current_scope(const Lowerer *lowerer) { return (Scope){lowerer->known.count, lowerer->facts}; }

void forget_since(Lowerer *lowerer, Scope scope) {
    for (; lowerer->known.count > scope.known; lowerer->known.count--)
        map_put(&lowerer->operands, LAST(lowerer->known), NULL);
    lowerer->facts = scope.facts;
}

Scope open_if(Lowerer *lowerer, Node condition) {
    begin_if(&lowerer->code, condition);
    return current_scope(lowerer);
}

void open_else(Lowerer *lowerer, Scope scope) {
    forget_since(lowerer, scope);
    begin_else(&lowerer->code);
}

void close_block(Lowerer *lowerer, Scope scope) {
    forget_since(lowerer, scope);
    end_block(&lowerer->code);
}

Node begin_array_loop(Lowerer *lowerer, const Type *array) {
    Node index = local_variable(&type_i32, fresh_name(lowerer, NULL));
    begin_for(&lowerer->code, index, integer_constant(&type_i32, 0),
              integer_constant(&type_i32, array->length), LOOP_SERIAL);
    return index;
}
