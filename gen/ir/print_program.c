/* Prints the array IR. Each array is a line with its type and shape, followed by its definition, in which i0,
 * i1, ... are the indices of its axes:
 *
 *     y: f32[n] = elements -> y
 *         x[i0] * a
 *
 * The arrow names the parameter that the array is a version of. */
#include "ir/print.h"

#include "ir/build.h"

enum { INDENT = 4 };

static const char *name_of(NodePrinter *printer, const Buffer *buffer) {
    return unique_name(printer, buffer, buffer->name);
}

static const char *array_type_text(NodePrinter *printer, const Type *type, bool batched, Nodes lengths) {
    return format("%s[%s%s]", type->name,
                  !batched        ? ""
                  : lengths.count ? ".., "
                                  : "..",
                  nodes_text(printer, lengths));
}

static void print_update(NodePrinter *printer, const Update *update) {
    if (update->loops.count) print_line(printer, "for %s", ranges_text(printer, update->loops));
    if (update->per_batch_element) print_line(printer, "for each batch element");
    if (update->condition != bool_constant(true))
        print_line(printer, "if %s", node_text(printer, update->condition));
    if (update->in_range != bool_constant(true))
        print_line(printer, "checking %s", node_text(printer, update->in_range));
    print_line(printer, "at [%s]%s", nodes_text(printer, update->at),
               update->injective  ? ", all distinct"
               : update->contends ? ", one whole value at a time"
                                  : "");
    if (update->collisions.loops.count)
        print_line(printer, "colliding in %s", nodes_text(printer, update->collisions.loops));
    const char *place = node_text(printer, update->place), *value = node_text(printer, update->value);
    print_line(printer, "%s %s= %s", place,
               update->combines ? monoid_text(printer, &(Monoid){.kind = update->monoid}) : "", value);
}

static const char *definition_text(NodePrinter *printer, const Buffer *buffer) {
    switch (buffer->kind) {
    case BUFFER_INPUT: return "input";
    case BUFFER_ELEMENTS: return buffer->is_unset ? "unset" : "elements";
    case BUFFER_UPDATE: return format("update of %s", name_of(printer, buffer->previous));
    case BUFFER_FILTER: return format("filter over [%s]", nodes_text(printer, buffer->space));
    case BUFFER_SCAN: {
        const char *monoid = monoid_text(printer, buffer->monoid);
        return format("%s scan(%s, %s)", buffer->exclusive ? "exclusive" : "inclusive", monoid,
                      node_text(printer, buffer->identity));
    }
    case BUFFER_SORT: break;
    }
    const Sort *sort = &buffer->sort;
    static const char *const roles[SORT_INPUTS] = {"of", "with values", "with codes", "with positions"};
    Strings inputs = {0};
    for (SortInput input = 0; input < SORT_INPUTS; input++)
        if (sort->inputs[input])
            PUSH(inputs, format("%s %s", roles[input], name_of(printer, sort->inputs[input])));
    return format("%s%s %s%s", sort->descending ? "descending " : "", sort->gives_order ? "argsort" : "sort",
                  join(inputs, ", "),
                  sort->bits ? format(", low %s bits", node_text(printer, sort->bits)) : "");
}

static void print_buffer(NodePrinter *printer, const Buffer *buffer) {
    const char *name = name_of(printer, buffer),
               *type = array_type_text(printer, buffer->type, buffer->batch, buffer->lengths);
    print_line(printer, "%s: %s = %s%s", name, type, definition_text(printer, buffer),
               buffer->operand ? format(" -> %s", buffer->operand->name) : "");
    printer->indent += INDENT;
    if (buffer->in_batch_statement && !buffer->batch && !buffer->operand)
        print_line(printer, "once for the whole batch");
    if (buffer->kind == BUFFER_UPDATE) print_update(printer, &buffer->update);
    if (buffer->keep) print_line(printer, "if %s", node_text(printer, buffer->keep));
    if (buffer->body) print_line(printer, "%s", node_text(printer, buffer->body));
    printer->indent -= INDENT;
}

static void print_steps(NodePrinter *printer, Steps steps) {
    static const char *const keywords[] = {
        [STEP_DECLARE] = "let",       [STEP_ASSIGN] = "set",   [STEP_IF] = "if",
        [STEP_FOR] = "for",           [STEP_WHILE] = "while",  [STEP_BREAK] = "break",
        [STEP_CONTINUE] = "continue", [STEP_RETURN] = "return"};
    printer->indent += INDENT;
    EACH (step, steps) {
        Strings words = {0};
        PUSH(words, keywords[step->kind]);
        if (step->indices.count) PUSH(words, ranges_text(printer, step->indices));
        if (step->target) PUSH(words, format("%s =", node_text(printer, step->target)));
        if (step->value) PUSH(words, node_text(printer, step->value));
        if (step->guard && step->guard != bool_constant(true))
            PUSH(words, format("checking %s", node_text(printer, step->guard)));
        print_line(printer, "%s", join(words, " "));
        print_steps(printer, step->body);
        if (step->otherwise.count) print_line(printer, "else");
        print_steps(printer, step->otherwise);
    }
    printer->indent -= INDENT;
}

static void print_function(NodePrinter *printer, const Function *function) {
    print_line(printer, "%sfn %s(%s) -> %s", function->external ? "extern " : "",
               unique_name(printer, function, function->name), nodes_text(printer, function->parameters),
               function->result->name);
    print_steps(printer, function->steps);
}

const char *program_title(NodePrinter *printer, const Program *program) {
    Strings conditions = {0};
    if (program->constants.count) PUSH(conditions, constants_text(program));
    EACH (slack, program->conditions) PUSH(conditions, format("0 <= %s", node_text(printer, slack)));
    EACH (length, program->uncounted) PUSH(conditions, format("%s has no count", node_text(printer, length)));
    return format("%s%s%s%s%s", program->interface->declaration->name,
                  program->label ? format(" with %s", program->label) : "",
                  program->prefers_inlining ? " storing less" : "", conditions.count ? " if " : "",
                  join(conditions, ", "));
}

void print_program(Text *out, const Program *program) {
    NodePrinter printer = {.out = out};
    print_line(&printer, "op %s", program_title(&printer, program));
    printer.indent = INDENT;
    EACH (operand, program->operands)
        if (operand->value)
            print_line(&printer, "%s: %s = input", node_text(&printer, operand->value), operand->type->name);
    EACH (buffer, program->buffers) print_buffer(&printer, buffer);
    EACH (function, printer.functions) print_function(&printer, function); /* The list grows on the way. */
}
