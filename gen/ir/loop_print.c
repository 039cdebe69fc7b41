/* The loop IR as text, for `kgen --dump`. Nothing reads this text back. The language's operations are written
 * as calls, such as add(a, b), and native ones with C's operators. */
#include "ir/loop.h"

#include <inttypes.h>

static const char *type_text(const Type *type) {
    if (type->kind != TYPE_POINTER) return type->name;
    int qualifiers = pointer_qualifiers(type);
    return format("%s*%s%s", qualifiers & UNALIASED ? "unaliased " : "",
                  qualifiers & TO_CONST ? "const " : "", type_text(type->element));
}

static const char *list_text(Nodes nodes, const char *(*text)(Node node)) {
    Strings texts = {0};
    EACH (node, nodes) PUSH(texts, text(node));
    return join(texts, ", ");
}

static const char *constant_text(Node node) {
    if (node->type == &type_bool) return node->integer ? "true" : "false";
    return is_whole(node->type) ? wide_text(node->integer)
                                : format("%.*g", node->type->size == 8 ? 17 : 9, node->real);
}

const char *loop_node_text(Node node) {
    Strings parts = {0};
    EACH (inner, node->arguments) PUSH(parts, loop_node_text(inner));
    if (!parts.count)
        return is_constant(node)             ? constant_text(node)
               : node->kind == NODE_VARIABLE ? node->variable->name
                                             : "?";
    const Type *first = argument(node, 0)->type;
    switch (node->kind) {
    case NODE_PRIMITIVE:
        if (is_native(node))
            return format("(%s %s %s)", parts.items[0], native_operator(node->prim), LAST(parts));
        return format("%s(%s)", primitives[node->prim].name, join(parts, ", "));
    case NODE_CONVERT:
        if (node->type->kind == TYPE_POINTER && first->kind != TYPE_POINTER)
            return format("&%s", parts.items[0]);
        return format(node->type->kind == TYPE_POINTER ? "(%s)(%s)" : "%s(%s)", type_text(node->type),
                      parts.items[0]);
    case NODE_SELECT: return format("select(%s)", join(parts, ", "));
    case NODE_MAKE: return format("{%s}", join(parts, ", "));
    case NODE_PART:
        if (first->kind == TYPE_STRUCT)
            return format("%s.%s", parts.items[0], first->fields.items[node->integer].c_name);
        return format("%s[%s]", parts.items[0], wide_text(node->integer));
    case NODE_ELEMENT:
        return is_pointee(node) ? format("(*%s)", parts.items[0])
                                : format("%s[%s]", parts.items[0], LAST(parts));
    default: return "?";
    }
}

static const char *typed_name(Node variable) {
    return format("%s: %s", variable->variable->name, type_text(variable->type));
}

static const char *declared(Node variable) {
    return format("%s %s", is_variable(variable, VARIABLE_MUTABLE) ? "var" : "let", typed_name(variable));
}

/* `loops` are those around it, outermost first. */
static const char *instruction_text(const Instruction *instruction, const Instructions *loops) {
    static const char *const tags[] = {
        [LOOP_SERIAL] = "",        [LOOP_SCALAR] = " scalar",           [LOOP_BY_FOURS] = " by fours",
        [LOOP_VECTOR] = " vector", [LOOP_FEW_VECTORS] = " few vectors", [LOOP_UNROLLED] = " unrolled"};
    Node target = instruction->target;
    const char *value = instruction->value    ? loop_node_text(instruction->value)
                        : instruction->zeroed ? "zero"
                                              : NULL;
    switch (instruction->kind) {
    case INSTR_DECLARE: return value ? format("%s = %s", declared(target), value) : declared(target);
    case INSTR_ASSIGN: return format("%s = %s", loop_node_text(target), value);
    case INSTR_COPY_BYTES:
        return format("copy %" PRId64 " bytes to %s from %s", instruction->bytes, loop_node_text(target),
                      value);
    case INSTR_CALL:
        return format("%s%scall %s(%s)", target ? declared(target) : "", target ? " = " : "",
                      instruction->callee->name, list_text(instruction->arguments, loop_node_text));
    case INSTR_IF: return format("if %s%s", value, instruction->likely ? " likely" : "");
    case INSTR_FOR:
        return format("for %s in %s..%s%s", target->variable->name, value, loop_node_text(instruction->end),
                      tags[instruction->tag]);
    case INSTR_WHILE: return format("while %s%s", value, tags[instruction->tag]);
    case INSTR_BREAK:
        for (int at = 0; loops->items && at < loops->count - 1; at++)
            if (loops->items[at] == instruction->loop) return format("break %d loops", loops->count - at);
        return "break";
    case INSTR_CONTINUE: return "continue";
    default: return value ? format("return %s", value) : "return";
    }
}

/* A line of the spec is shown where it differs from the last one shown. */
static void print_block(Text *text, Instructions block, int depth, Instructions *loops, int *shown) {
    EACH (instruction, block) {
        int line = instruction->span.source ? line_of(instruction->span) : 0;
        append(text, "%*s%s%s\n", 4 * depth, "", instruction_text(instruction, loops),
               line == *shown ? "" : format("  # line %d", line));
        *shown = line;
        if (is_loop(instruction)) PUSH(*loops, instruction);
        print_block(text, instruction->body, depth + 1, loops, shown);
        loops->count -= is_loop(instruction);
        if (instruction->otherwise.count) append(text, "%*selse\n", 4 * depth, "");
        print_block(text, instruction->otherwise, depth + 1, loops, shown);
    }
}

void print_loop_code(Text *text, const LoopCode *code) {
    static const char *const linkages[] = {[LINK_INLINE] = "inline",
                                           [LINK_OUTLINE] = "outline",
                                           [LINK_CPU_LOOP] = "loop",
                                           [LINK_CPU_ENTRY] = "entry"};
    EACH (record, code->records) {
        Strings fields = {0};
        EACH (field, record->fields) PUSH(fields, format("%s: %s", field.name, type_text(field.type)));
        append(text, "struct %s {%s}\n", record->name, join(fields, ", "));
    }
    EACH (table, code->tables)
        append(text, "table %s = %s\n", typed_name(table.variable), loop_node_text(table.value));
    EACH (function, code->functions) {
        append(text, "%s %s(%s)%s\n", linkages[function->linkage], function->name,
               list_text(function->parameters, typed_name),
               function->result == &type_void ? "" : format(" -> %s", type_text(function->result)));
        print_block(text, function->body, 1, &(Instructions){0}, &(int){0});
    }
}
