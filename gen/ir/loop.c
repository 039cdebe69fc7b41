/* The types and expressions of the loop IR. */
#include "ir/loop.h"

#include "ir/build.h"

const Type type_void = {.kind = TYPE_STRUCT, .name = "void", .c_name = "void", .alignment = 1};
const Type type_char = {.kind = TYPE_SIGNED, .name = "char", .c_name = "char", .size = 1, .alignment = 1};

typedef struct PointerType {
    Type type;
    int qualifiers;
} PointerType;

const Type *pointer_to(const Type *element, int qualifiers) {
    Type type = {.kind = TYPE_POINTER, .name = "pointer", .size = 8, .alignment = 8, .element = element};
    return &NEW(PointerType, type, qualifiers)->type;
}

int pointer_qualifiers(const Type *pointer) { return ((const PointerType *)pointer)->qualifiers; }

Type *new_record_type(const char *c_name) {
    return NEW(Type, .kind = TYPE_STRUCT, .name = c_name, .c_name = c_name, .alignment = 1);
}

static int64_t round_up(int64_t bytes, int alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

void add_field(Type *record, const char *name, const Type *type) {
    int64_t end = record->fields.count ? LAST(record->fields).offset + LAST(record->fields).type->size : 0;
    int64_t offset = round_up(end, type->alignment);
    PUSH(record->fields, (Field){.name = name, .c_name = name, .type = type, .offset = offset});
    if (type->alignment > record->alignment) record->alignment = type->alignment;
    record->size = round_up(offset + type->size, record->alignment);
}

Node local_variable(const Type *type, const char *name) { return new_local(type, name); }

Node mutable_variable(const Type *type, const char *name) {
    return new_variable(type, (Variable){VARIABLE_MUTABLE, .name = name});
}

Node global_variable(const Type *type, const char *name) {
    return new_variable(type, (Variable){VARIABLE_GLOBAL, .name = name});
}

Node part_place(Node whole, int64_t number) {
    return intern_node((NodeData){NODE_PART, .type = part_type(whole->type, number), .integer = number,
                                  .arguments = NODES(whole)});
}

Node field_place(Node record, const char *name) {
    int at = 0;
    while (at < record->type->fields.count && !equal(record->type->fields.items[at].name, name)) at++;
    ENSURE(at < record->type->fields.count);
    return part_place(record, at);
}

Node element_place(Node array, Node index) {
    return intern_node(
        (NodeData){NODE_ELEMENT, .type = array->type->element, .arguments = NODES(array, index)});
}

Node pointee(Node pointer) { return element_place(pointer, zero_of(&type_i32)); }

bool is_pointee(Node node) {
    return node->kind == NODE_ELEMENT && argument(node, 0)->type->kind == TYPE_POINTER &&
           argument(node, 1) == zero_of(&type_i32);
}

Node cast_to(const Type *type, Node value) {
    return intern_node((NodeData){NODE_CONVERT, .type = type, .arguments = NODES(value)});
}

Node address_of(Node place) { return cast_to(pointer_to(place->type, 0), place); }

Node operation(Prim prim, Nodes operands) {
    const Type *type = result_type(prim, operands.items[typed_operand(prim)]->type);
    return intern_node((NodeData){NODE_PRIMITIVE, prim, type, .arguments = operands});
}

Node native(Prim prim, Node a, Node b) {
    return intern_node((NodeData){NODE_PRIMITIVE, prim, a->type, .integer = true, .arguments = NODES(a, b)});
}

bool is_native(Node node) { return node->kind == NODE_PRIMITIVE && node->integer; }

const char *native_operator(Prim prim) {
    static const char *const operators[PRIM_COUNT] = {
        [PRIM_ADD] = "+", [PRIM_SUB] = "-", [PRIM_MUL] = "*", [PRIM_QUOT] = "/", [PRIM_SHR] = ">>"};
    return operators[prim];
}

Node unguarded_select(Node condition, Node then, Node otherwise) {
    return intern_node(
        (NodeData){NODE_SELECT, .type = then->type, .arguments = NODES(condition, then, otherwise)});
}

const LoopFunction *external_function(const char *name, const Type *result) {
    return NEW(LoopFunction, name, LINK_EXTERNAL, .result = result);
}

Node initialiser(const Type *type, Nodes parts) {
    return intern_node((NodeData){NODE_MAKE, .type = type, .arguments = parts});
}

bool is_loop(const Instruction *instruction) {
    return instruction->kind == INSTR_FOR || instruction->kind == INSTR_WHILE;
}
