/* A plan as text, for `kgen --dump`. The tree is shown by indentation, and a kernel as its space, its
 * accesses and its sinks. tests/plans reads this text. */
#include "ir/print.h"
#include "schedule/planner.h"

enum { INDENT = 2 };

static const char *name_of(NodePrinter *printer, const Buffer *buffer) {
    return unique_name(printer, buffer, buffer->name);
}

static const char *memory_name(NodePrinter *printer, const Operand *operand) {
    return is_scratch(operand) ? unique_name(printer, operand, format("$%s", operand->name)) : operand->name;
}

static const char *element_text(NodePrinter *printer, const Buffer *buffer, Nodes at) {
    return format("%s[%s]", name_of(printer, buffer), nodes_text(printer, at));
}

static const char *axes_text(NodePrinter *printer, const char *words, Nodes axes, bool batched) {
    Strings parts = {0};
    if (batched) PUSH(parts, "the batch");
    if (axes.count) PUSH(parts, ranges_text(printer, axes));
    return parts.count ? format(" %s %s", words, join(parts, ", ")) : "";
}

static const char *source_text(NodePrinter *printer, Access load) {
    const char *text = element_text(printer, load.buffer, load.at);
    if (load.byte) text = format("%s at byte %s", text, node_text(printer, load.byte));
    if (!load.row) return text;
    text = format("%s in row [%s]", text, nodes_text(printer, load_indices(load.row)));
    return load.found == bool_constant(true) ? text
                                             : format("%s if %s", text, node_text(printer, load.found));
}

static void print_loads(NodePrinter *printer, Accesses loads) {
    EACH (access, loads) {
        const char *variable = node_text(printer, access.value);
        if (access.kind == ACCESS_LOAD)
            print_line(printer, "load %s = %s", variable, source_text(printer, access));
        else if (access.kind == ACCESS_BATCH_OFFSET)
            print_line(printer, "position %s of %s", variable, name_of(printer, access.buffer));
        else if (access.kind == ACCESS_OFFSET)
            print_line(printer, "position %s of %s", variable,
                       element_text(printer, access.buffer, access.at));
        else
            print_line(printer, "position %s", variable);
    }
}

static void print_sink(NodePrinter *printer, const Stage *stage, Sink sink) {
    const char *phase = is_of_columns(stage, sink) ? "for each column: "
                        : sink.phase               ? format("phase %d: ", sink.phase)
                                                   : "";
    const char *keep = sink.keep ? format(" if %s", node_text(printer, sink.keep)) : "";
    const char *value = node_text(printer, sink.value);
    if (is_accumulator(sink)) {
        const char *verb = sink.kind == SINK_REDUCE ? "reduce" : sink.exclusive ? "scan exclusive" : "scan";
        const char *monoid = monoid_text(printer, sink.monoid), *identity = node_text(printer, sink.identity);
        print_line(printer, "%s%s %s: %s = %s from %s of %s", phase, verb, node_text(printer, sink.variable),
                   sink.variable->type->name, monoid, identity, value);
    } else if (sink.kind == SINK_STORE) {
        print_line(printer, "%sstore %s = %s", phase, element_text(printer, sink.buffer, sink.at), value);
    } else {
        print_line(printer, "%s %s <- %s%s", sink.kind == SINK_APPEND ? "append" : "scatter",
                   name_of(printer, sink.buffer), value, keep);
    }
}

static void print_keys(NodePrinter *printer, const Stage *stage) {
    print_line(printer, "locates rows along %s", node_text(printer, stage->row_axis));
    printer->indent += INDENT;
    print_loads(printer, stage->row_keys);
    EACH (check, stage->row_checks) print_line(printer, "%s", node_text(printer, check));
    printer->indent -= INDENT;
}

static void print_contraction(NodePrinter *printer, const Contraction *contraction) {
    print_line(printer, "in tiles of %s", contraction->is_pairwise ? "pairs" : "products");
    printer->indent += INDENT;
    for (Side side = LEFT; side < SIDES; side++)
        EACH (operand, contraction->operands[side]) {
            const char *value = node_text(printer, operand);
            print_line(printer, "%s = %s", node_text(printer, contraction->variables[side].items[operand_at]),
                       value);
        }
    print_line(printer, "terms %s", nodes_text(printer, contraction->terms));
    printer->indent -= INDENT;
}

static void print_rescaling(NodePrinter *printer, const Rescaling *rescaling) {
    print_line(printer, "in one pass, by rescaling");
    printer->indent += INDENT;
    for (RescaledOperand which = 0; which < VALUE; which++) {
        const char *value = node_text(printer, rescaling->operands[which]);
        print_line(printer, "%s = %s", node_text(printer, rescaling->variables[which]), value);
    }
    EACH (mask, rescaling->masks)
        print_line(printer, "skips tiles %s %s", mask.truth ? "unless" : "where",
                   node_text(printer, mask.test));
    printer->indent -= INDENT;
}

static void print_sinks(NodePrinter *printer, const Stage *stage, bool epilogue) {
    print_loads(printer, epilogue ? stage->epilogue_loads : stage->loads);
    EACH (sink, stage->sinks)
        if (sink.in_epilogue == epilogue) print_sink(printer, stage, sink);
}

static void add_memory(NodePrinter *printer, Strings *names, const Buffer *buffer) {
    const char *name = memory_name(printer, buffer->operand);
    if (!contains(*names, name)) PUSH(*names, name);
}

/* A summary of the memory that a stage uses, in which all versions of a parameter have one name. */
static void print_memory(NodePrinter *printer, Stage *stage) {
    Strings reads = {0}, rows = {0}, gathers = {0}, writes = {0};
    BufferUses uses = buffer_uses_of(stage);
    Nodes nodes = nodes_in_stage(stage), loads = loads_under(nodes);
    EACH (use, uses) add_memory(printer, use.writes ? &writes : &reads, use.buffer);
    /* Until the plan is complete, affine reads may still be among these. */
    bool is_complete = stage->runs_on[DEVICE_CPU] || stage->runs_on[DEVICE_GPU];
    EACH (load, loads)
        if (is_complete && !stage->sorted) add_memory(printer, &gathers, load->buffer);
    EACH (load, stage->loads)
        if (load.row) add_memory(printer, &rows, load.buffer);
    if (reads.count) print_line(printer, "reads %s", join(reads, ", "));
    if (rows.count) print_line(printer, "gathers rows of %s", join(rows, ", "));
    if (gathers.count) print_line(printer, "gathers from %s", join(gathers, ", "));
    print_line(printer, "writes %s", join(writes, ", "));
    if (make_tuple(nodes)->traits & HAS_CHECK) print_line(printer, "checks indices");
}

static void print_stage(NodePrinter *printer, Stage *stage) {
    /* Arrays are named first, so that the variables that are loaded from them get the suffixes. */
    BufferUses uses = buffer_uses_of(stage);
    EACH (use, uses) name_of(printer, use.buffer);
    const char *outer = axes_text(printer, "for each of", stage->outer, stage->batch == BATCH_OUTER);
    const char *inner = axes_text(printer, "along", stage->inner, stage->batch == BATCH_INNER);
    print_line(printer, "%s %s%s%s", stage->sorted ? "primitive" : "kernel",
               skeleton_name(skeleton_of(stage)), outer, inner);
    printer->indent += INDENT;
    print_memory(printer, stage);
    if (stage->column) print_line(printer, "whole rows along %s", node_text(printer, stage->column));
    if (stage->range) {
        const char *begin = node_text(printer, stage->begin), *end = node_text(printer, stage->end);
        print_line(printer, "range %s in %s..%s", node_text(printer, stage->range), begin, end);
    }
    if (stage->row_axis) print_keys(printer, stage);
    print_sinks(printer, stage, false);
    if (stage->contraction) print_contraction(printer, stage->contraction);
    if (stage->rescaling) print_rescaling(printer, stage->rescaling);
    if (has_epilogue(stage)) {
        print_line(printer, "epilogue");
        printer->indent += INDENT;
        print_sinks(printer, stage, true);
        printer->indent -= INDENT;
    }
    printer->indent -= INDENT;
}

static const char *condition_text(NodePrinter *printer, const PlanNode *choice) {
    if (is_rescaling_choice(choice)) return "rescaling: if its tiles fit on the chip";
    if (choice->condition == WHEN_ROWS_FIT) return "rows: if a row fits on the chip";
    if (choice->condition == WHEN_SLICES_FIT) return "slices: if a slice of the batch fits the cache";
    if (choice->condition == WHEN_CHAIN_FITS) {
        Strings names = {0};
        EACH (operand, choice->private) PUSH(names, memory_name(printer, operand));
        return format("chain %d: in %s of the batch and so many axes, which keep [%s] to themselves",
                      choice->sliced_axes, choice->tiled ? "tiles" : "slices", join(names, ", "));
    }
    if (choice->condition == WHEN_RANGES_SHARED) return "ranges: if neighbours share a range";
    const Stage *specialised = choice->children.items[PREFERRED]->stage;
    if (choice->condition == WHEN_INDEX32)
        return format("index32: if %s are small", nodes_text(printer, specialised->index32_lengths));
    Strings widths = {0};
    EACH (width, choice->halo) PUSH(widths, length_text(width));
    return format("interior: inside a halo of %s", join(widths, ", "));
}

static void print_tree(NodePrinter *printer, const PlanNode *node) {
    if (node->stage) {
        print_stage(printer, node->stage);
        return;
    }
    if (node->kind == PLAN_SEQUENCE)
        print_line(printer, "sequence");
    else
        print_line(printer, "choice %s", condition_text(printer, node));
    printer->indent += INDENT;
    EACH (child, node->children) {
        if (is_chain_choice(node) && child_at == PREFERRED) continue; /* it has the other's kernels */
        if (child_at && !is_chain_choice(node) && child == node->children.items[child_at - 1])
            print_line(printer, "the same");
        else
            print_tree(printer, child);
    }
    printer->indent -= INDENT;
}

static void print_arrays(NodePrinter *printer, const Plan *plan) {
    EACH (buffer, plan->program->buffers) {
        const Buffer *stored = map_get(&plan->stored, buffer);
        if (buffer->kind == BUFFER_INPUT) continue;
        print_line(printer, "%s is %s", name_of(printer, buffer),
                   !stored                       ? "inlined"
                   : is_scratch(stored->operand) ? "stored in scratch"
                                                 : format("stored in %s", stored->operand->name));
    }
}

static void print_operands(NodePrinter *printer, const Plan *plan) {
    EACH (output, plan->program->operands)
        EACH (input, plan->program->operands)
            if (plan->in_place[output_at] >> input_at & 1)
                print_line(printer, "%s may be %s", output->name, input->name);
    EACH (operand, plan->operands) {
        const Lifetime *lifetime = map_get(&plan->lifetimes, operand);
        if (!lifetime) continue;
        Strings lengths = {0};
        if (operand->batched) PUSH(lengths, "..");
        EACH (length, operand->lengths) PUSH(lengths, length_text(length));
        print_line(printer, "scratch %s: %s[%s] in steps %d to %d", memory_name(printer, operand),
                   operand->type->name, join(lengths, ", "), lifetime->first, lifetime->last);
    }
}

const char *plan_text(const Plan *plan) {
    static const char *const device_names[DEVICE_COUNT] = {"cpu", "gpu"};
    Text text = {0};
    NodePrinter printer = {.out = &text};
    print_line(&printer, "plan %s", program_title(&printer, plan->program));
    printer.indent = INDENT;
    EACH (condition, plan->conditions) print_line(&printer, "if 0 <= %s", length_text(condition));
    if (!plan->root->children.count) print_arrays(&printer, plan);
    print_operands(&printer, plan);
    if (!plan->for_device[DEVICE_CPU] && !plan->for_device[DEVICE_GPU]) {
        print_tree(&printer, plan->root);
        EACH (steps, plan->rescaled) {
            print_line(&printer, "a GPU may run steps %d to %d as", steps.first, steps.last);
            print_stage(&printer, steps.kernel);
        }
    }
    for (int device = 0; device < DEVICE_COUNT; device++) {
        if (!plan->for_device[device]) continue;
        printer.indent = INDENT;
        print_line(&printer, "on the %s", device_names[device]);
        printer.indent += INDENT;
        print_tree(&printer, plan->for_device[device]);
    }
    return format("%s\n", text_of(&text));
}
