/* Checks the rules of the loop IR, in one walk over each function that keeps the variables in scope. Some of
 * these faults would compile as C and give wrong results, such as a variable that hides another. */
#include "ir/loop.h"

typedef struct Verifier {
    const LoopFunction *function;
    Interner spellings;
    Map in_scope;   /* from a name to its variable */
    Nodes declared; /* those variables, in order */
    Instructions loops;
    const char *fault;
} Verifier;

static bool require(Verifier *verifier, bool condition, const char *rule, Node node) {
    if (!condition && !verifier->fault)
        verifier->fault = format("in %s: %s%s%s", verifier->function->name, rule, node ? ": " : "",
                                 node ? loop_node_text(node) : "");
    return condition;
}

static bool is_pointer(const Type *type) { return type->kind == TYPE_POINTER; }
static bool is_byte(const Type *type) { return type == &type_bool || type == &type_u8; }

/* Structs of the library's are the same if their names are. A bool is held in memory as a u8. */
static bool is_assignable(const Type *to, const Type *from) {
    if (to == from || (is_byte(to) && is_byte(from))) return true;
    if (!is_pointer(to) || !is_pointer(from))
        return to->kind == TYPE_STRUCT && to->c_name && equal(to->c_name, from->c_name);
    return !(pointer_qualifiers(from) & ~pointer_qualifiers(to) & TO_CONST) &&
           (to->element == &type_void || from->element == &type_void ||
            is_assignable(to->element, from->element));
}

static bool is_place(Node node) {
    if (node->kind != NODE_PART && node->kind != NODE_ELEMENT) return node->kind == NODE_VARIABLE;
    return is_pointer(argument(node, 0)->type) || is_place(argument(node, 0));
}

static bool is_writable(Node place) {
    if (place->kind != NODE_PART && place->kind != NODE_ELEMENT) return is_variable(place, VARIABLE_MUTABLE);
    Node whole = argument(place, 0);
    return is_pointer(whole->type) ? !(pointer_qualifiers(whole->type) & TO_CONST) : is_writable(whole);
}

static const char *name_of(Verifier *verifier, Node variable) {
    return intern_string(&verifier->spellings, variable->variable->name);
}

static bool has_matching_operands(Node node) {
    const Type *first = argument(node, 0)->type, *last = LAST(node->arguments)->type;
    if (is_native(node)) return is_pointer(first) ? is_integer(last) : is_integer(first) && first == last;
    return node->arguments.count == primitives[node->prim].arity &&
           (first == last || primitives[node->prim].traits & TAKES_COUNT || typed_operand(node->prim));
}

static void verify_expression(Verifier *verifier, Node node) {
    EACH (inner, node->arguments) verify_expression(verifier, inner);
    const Type *first = node->arguments.count ? argument(node, 0)->type : node->type;
    bool typed = true;
    switch (node->kind) {
    case NODE_CONSTANT: break;
    case NODE_VARIABLE:
        require(verifier,
                is_variable(node, VARIABLE_GLOBAL) ||
                    map_get(&verifier->in_scope, name_of(verifier, node)) == node,
                "a variable is not in scope", node);
        break;
    case NODE_PRIMITIVE: typed = has_matching_operands(node); break;
    case NODE_CONVERT:
        typed = is_pointer(first) || (is_pointer(node->type) ? is_place(argument(node, 0))
                                                             : is_number(first) && is_number(node->type));
        break;
    case NODE_SELECT:
        typed = first == &type_bool && is_assignable(node->type, argument(node, 2)->type);
        break;
    case NODE_PART: typed = node->integer >= 0 && node->integer < part_count(first); break;
    case NODE_ELEMENT:
        typed = (is_pointer(first) || first->kind == TYPE_FIXED) && is_integer(argument(node, 1)->type);
        break;
    default: require(verifier, false, "an expression holds a node that is not lowered", NULL);
    }
    require(verifier, typed, "an operand has the wrong type", node);
}

static void verify_value(Verifier *verifier, const Type *type, Node value) {
    verify_expression(verifier, value);
    require(verifier, type->kind != TYPE_FIXED && is_assignable(type, value->type),
            "a value has the wrong type", value);
}

static void declare(Verifier *verifier, Node variable) {
    bool is_local = is_variable(variable, VARIABLE_LOCAL) || is_variable(variable, VARIABLE_MUTABLE);
    if (!require(verifier, is_local, "what is declared is no local variable", variable)) return;
    const char *name = name_of(verifier, variable);
    require(verifier, !map_get(&verifier->in_scope, name), "a name is declared twice", variable);
    map_put(&verifier->in_scope, name, variable);
    PUSH(verifier->declared, variable);
}

static void leave_scope(Verifier *verifier, int declared) {
    for (; verifier->declared.count > declared; verifier->declared.count--)
        map_put(&verifier->in_scope, name_of(verifier, LAST(verifier->declared)), NULL);
}

static void verify_declaration(Verifier *verifier, const Instruction *instruction) {
    Node variable = instruction->target, value = instruction->value;
    if (value && value->kind == NODE_MAKE) {
        EACH (part, value->arguments) verify_expression(verifier, part);
    } else if (value) {
        verify_value(verifier, variable->type, value);
    }
    require(verifier, value || instruction->zeroed || is_writable(variable),
            "a variable can never get a value", variable);
    declare(verifier, variable);
}

static void verify_write(Verifier *verifier, const Instruction *instruction) {
    Node place = instruction->target, value = instruction->value;
    verify_expression(verifier, place);
    require(verifier, is_writable(place), "a place cannot be written", place);
    if (instruction->kind == INSTR_ASSIGN) {
        verify_value(verifier, place->type, value);
        return;
    }
    verify_expression(verifier, value);
    require(verifier, is_place(value), "bytes are copied from no place", value);
}

static void verify_call(Verifier *verifier, const Instruction *call) {
    const LoopFunction *callee = call->callee;
    bool typed = callee->linkage != LINK_EXTERNAL &&
                 require(verifier, call->arguments.count == callee->parameters.count,
                         "a call has the wrong number of arguments", NULL);
    EACH (given, call->arguments) {
        const Type *type = typed ? callee->parameters.items[given_at]->type : given->type;
        /* C passes an array by its address. */
        if (type->kind == TYPE_FIXED && type == given->type)
            verify_expression(verifier, given);
        else
            verify_value(verifier, type, given);
    }
    if (!call->target) return;
    require(verifier, is_assignable(call->target->type, callee->result), "a result has the wrong type",
            call->target);
    declare(verifier, call->target);
}

/* A jump leaves the loops up to `loop`, or all if that is NULL. */
static void verify_jump(Verifier *verifier, const Instruction *loop) {
    for (int at = verifier->loops.count - 1; at >= 0; at--) {
        const Instruction *left = verifier->loops.items[at];
        require(verifier, left->tag != LOOP_VECTOR && left->tag != LOOP_UNROLLED,
                "a jump leaves a vector loop", NULL);
        if (left == loop) return;
    }
    require(verifier, !loop, "a break is outside its loop", NULL);
}

static void verify_block(Verifier *verifier, Instructions block);

static void verify_loop(Verifier *verifier, Instruction *loop) {
    int declared = verifier->declared.count;
    bool counted = loop->kind == INSTR_FOR;
    verify_value(verifier, counted ? loop->target->type : &type_bool, loop->value);
    if (counted) {
        verify_value(verifier, loop->target->type, loop->end);
        require(verifier, !is_writable(loop->target), "a loop's index is mutable", loop->target);
        declare(verifier, loop->target);
    }
    require(verifier, loop->tag != LOOP_VECTOR || counted, "a vector loop has no index", NULL);
    require(verifier,
            loop->tag != LOOP_UNROLLED || (counted && is_constant(loop->value) && is_constant(loop->end)),
            "an unrolled loop has no constant bounds", NULL);
    PUSH(verifier->loops, loop);
    verify_block(verifier, loop->body);
    verifier->loops.count--;
    leave_scope(verifier, declared);
}

static void verify_instruction(Verifier *verifier, Instruction *instruction) {
    switch (instruction->kind) {
    case INSTR_DECLARE: verify_declaration(verifier, instruction); break;
    case INSTR_ASSIGN:
    case INSTR_COPY_BYTES: verify_write(verifier, instruction); break;
    case INSTR_CALL: verify_call(verifier, instruction); break;
    case INSTR_IF:
        verify_value(verifier, &type_bool, instruction->value);
        verify_block(verifier, instruction->body);
        verify_block(verifier, instruction->otherwise);
        break;
    case INSTR_FOR:
    case INSTR_WHILE: verify_loop(verifier, instruction); break;
    case INSTR_BREAK: verify_jump(verifier, instruction->loop ? instruction->loop : instruction); break;
    case INSTR_CONTINUE:
        require(verifier, verifier->loops.count, "a continue is outside any loop", NULL);
        break;
    case INSTR_RETURN:
        verify_jump(verifier, NULL);
        if (instruction->value) verify_value(verifier, verifier->function->result, instruction->value);
        require(verifier, instruction->value || verifier->function->result == &type_void,
                "a return has no value", NULL);
        break;
    }
}

static void verify_block(Verifier *verifier, Instructions block) {
    int declared = verifier->declared.count;
    EACH (instruction, block) verify_instruction(verifier, instruction);
    leave_scope(verifier, declared);
}

const char *verify_loop_code(const LoopCode *code) {
    Verifier verifier = {0};
    EACH (function, code->functions) {
        verifier.function = function;
        EACH (parameter, function->parameters) declare(&verifier, parameter);
        verify_block(&verifier, function->body);
        bool returns = function->body.count && LAST(function->body)->kind == INSTR_RETURN;
        require(&verifier, returns || function->result == &type_void, "it does not end with a return", NULL);
        leave_scope(&verifier, 0);
    }
    return verifier.fault;
}
