/* An op's specialisations and parameters. */
#include "check/checker.h"

static bool is_value(const Parameter *parameter) {
    return parameter->role == ROLE_INPUT && !parameter->type.is_array && !parameter->type.like.text;
}

static bool is_an_axis(const Item *item, const char *name) {
    EACH (parameter, item->parameters)
        EACH (length, parameter.type.lengths)
            if (length->kind == EXPR_NAME && length->name.text == name) return true;
    return false;
}

static void declare_parameter(Checker *checker, const Parameter *parameter) {
    Program *program = checker->frame->program;
    const TypeSyntax *syntax = &parameter->type;
    Name name = parameter->name;
    int number = program->operands.count;
    Operand *operand = NEW(Operand, name.text, &program->interface->parameters.items[number], number,
                           syntax->element ? resolve_type(checker, syntax->element) : &type_poison,
                           .batched = syntax->batched);
    PUSH(program->operands, operand);
    if (find_binding(checker, name.text)) fail(checker, name.span, "'%s' is declared twice", name.text);
    if (syntax->batched && !program->batch) program->batch = new_batch();
    if (!is_value(parameter)) {
        bind_name(checker, name, (Value){0})->operand = operand;
        return;
    }
    bool is_length = is_integer(operand->type) && is_an_axis(checker->frame->item, name.text);
    operand->value =
        new_variable(read_type(operand->type),
                     (Variable){VARIABLE_VALUE, name.text, operand->number, .is_length = is_length});
    bind_name(checker, name, single(operand->value, name.span));
}

static void name_lengths(Checker *checker, const Parameter *parameter) {
    Program *program = checker->frame->program;
    EACH (expr, parameter->type.lengths) {
        if (is_output_role(parameter->role) || !is_new_name(checker, expr)) continue;
        PUSH(program->named_lengths,
             new_variable(&type_i64, (Variable){VARIABLE_LENGTH, expr->name.text, .is_length = true}));
        bind_name(checker, expr->name, single(LAST(program->named_lengths), expr->span));
    }
}

static void declare_capacity(Checker *checker, Operand *operand) {
    const TypeSyntax *syntax = &syntax_of(checker, operand)->type;
    EACH (expr, syntax->lengths) {
        if (!is_capacity_syntax(expr)) continue;
        if (expr_at || syntax->batched || !is_output_role(operand->parameter->role)) {
            fail(checker, expr->span,
                 "a length that the data decides stands on the first axis of an output without '..'");
            operand->type = &type_poison;
        }
        const Binding *count = declare_count(checker, expr);
        if (count->pending && !is_poison(operand->type)) operand->count_name = count->name.text;
    }
}

static void copy_like(Checker *checker, Operand *operand) {
    Name name = syntax_of(checker, operand)->type.like;
    const Binding *binding = find_binding(checker, name.text);
    const Operand *model = binding ? binding->operand : NULL;
    if (!is_output_role(operand->parameter->role))
        fail(checker, syntax_of(checker, operand)->type.span, "'like' can stand only in an op's outputs");
    else if (!binding)
        fail_unknown(checker, NAMES_OF_VALUES, name, "input", (Strings){0});
    else if (!model || is_output_role(model->parameter->role))
        fail(checker, name.span, "'like' needs an array input, and '%s' is none", name.text);
    else
        *operand = (Operand){operand->name,
                             operand->parameter,
                             operand->number,
                             model->type,
                             .batched = model->batched,
                             .lengths = nodes_of(model->lengths.count, model->lengths.items),
                             .like = model};
}

static const Expr *first_new_name(Checker *checker, const Expr *expr) {
    for (int i = 0; expr->kind == EXPR_BINARY && i < expr->parts.count; i++) {
        const Expr *found = first_new_name(checker, expr->parts.items[i]);
        if (found) return found;
    }
    return is_new_name(checker, expr) ? expr : NULL;
}

/* Undecided counts may stand in an output's lengths, though nowhere else. */
static Node check_axis(Checker *checker, const Operand *operand, const Expr *expr) {
    LIST(Binding *) pending = {0};
    EACH (binding, checker->frame->bindings)
        if (binding->pending && is_output_role(operand->parameter->role)) {
            PUSH(pending, binding);
            binding->pending = false;
        }
    Node length = poison();
    int promised = checker->frame->program->promised.count;
    const Expr *unknown = first_new_name(checker, expr);
    if (unknown) {
        expr = unknown;
        fail_unknown(checker, NAMES_OF_VALUES, expr->name, "length", (Strings){0});
        add_help(checker->report,
                 is_output_role(operand->parameter->role)
                     ? "pass it as %s: i64, or write %s <= CAPACITY if the data decides it"
                     : "pass it as %s: i64, or let %s stand alone as some input's length",
                 expr->name.text, expr->name.text);
        bind_name(checker, expr->name, poisoned(expr->span));
    } else {
        length = check_length(checker, is_capacity_syntax(expr) ? expr->parts.items[0] : expr);
    }
    EACH (binding, pending) binding->pending = true;
    if (is_undecided(checker, length)) checker->frame->program->promised.count = promised;
    return length;
}

static bool has_batched_input(const Program *program) {
    EACH (operand, program->operands)
        if (operand->batched && !is_output_role(operand->parameter->role)) return true;
    return false;
}

static void check_shape(Checker *checker, Operand *operand) {
    const Parameter *parameter = syntax_of(checker, operand);
    if (parameter->type.like.text) copy_like(checker, operand);
    EACH (expr, parameter->type.lengths) {
        Node length = check_axis(checker, operand, expr);
        if (mentions_kind(length, VARIABLE_COUNT) && (expr_at || operand->batched))
            length = fail(checker, expr->span,
                          "a length that the data decides stands on the first axis of an output without '..'")
                         .node;
        operand->type = is_poison(length->type) ? &type_poison : operand->type;
        PUSH(operand->lengths, length);
    }
    if (operand->lengths.count && is_variable(operand->lengths.items[0], VARIABLE_COUNT))
        operand->capacity = operand->lengths.items[0]->variable->end;
    if (operand->batched && !has_batched_input(checker->frame->program)) {
        fail(checker, parameter->type.span, "'%s' has '..', but no input does, so its shape is unknown",
             operand->name);
        add_help(checker->report, "give its length as a parameter, as in (n: i64) -> y: f32[n]");
    }
    if (!is_output_role(parameter->role) && !is_poison(operand->type))
        add_buffer(checker, (Buffer){BUFFER_INPUT, operand->name, parameter->name.span, operand->type,
                                     batch_of(checker, operand), operand->lengths, .operand = operand});
}

static void check_parameters(Checker *checker) {
    Program *program = checker->frame->program;
    const Item *item = checker->frame->item;
    bool writes = false;
    EACH (parameter, item->parameters) {
        declare_parameter(checker, &item->parameters.items[parameter_at]);
        writes |= parameter.role != ROLE_INPUT;
    }
    EACH (parameter, item->parameters) name_lengths(checker, &parameter);
    EACH (operand, program->operands) declare_capacity(checker, operand);
    EACH (operand, program->operands)
        if (!operand->value) check_shape(checker, operand);
    if (!writes) {
        fail(checker, item->name.span, "'%s' has no output and no inout parameter, so it can do nothing",
             item->name.text);
        add_help(checker->report, "add an output, as in -> y: f32[..]");
    }
}

static Program *check_specialisation(Checker *checker, const Item *item, const OpInterface *interface,
                                     Types types) {
    Attributes own = item->attributes, shared = item->file->attributes;
    Program *program = NEW(Program, interface,
                           {own.fastmath || shared.fastmath, own.serial || shared.serial,
                            own.cpu_only || shared.cpu_only, own.tf32 || shared.tf32},
                           .types = types);
    int errors = checker->report->errors;
    Frame frame;
    enter_item(checker, &frame, item, item->name.span);
    frame.program = program;
    program->label = bind_type_variables(checker, types);
    check_parameters(checker);
    check_specialize(checker);
    EACH (statement, item->body) {
        frame.earlier_buffers = program->buffers.count;
        frame.reads_batch = frame.reads_total = false;
        expect_written_type(checker, NULL);
        frame.enclosing.count = 0;
        if (statement->kind == STATEMENT_LET)
            check_op_let(checker, statement);
        else
            check_assignment(checker, statement);
    }
    EACH (operand, program->operands)
        if (!operand->value && !operand->latest && !is_poison(operand->type) &&
            errors == checker->report->errors)
            fail(checker, syntax_of(checker, operand)->name.span, "the output '%s' is never defined",
                 operand->name);
    checker->report->context = NULL;
    leave_item(checker);
    return program;
}

Op check_op(Checker *checker, const Item *item) {
    Op op = {.interface = interface_of(item)};
    LIST(Types) sets = {0};
    int64_t count = 1;
    checker->frame = &(Frame){.item = item};
    EACH (variable, item->variables) {
        if (variable.derived) continue;
        PUSH(sets, resolve_set(checker, variable.members));
        if (!variable.members.count) {
            fail(checker, variable.name.span, "an op's type variable needs a set of types");
            add_help(checker->report, "write %s: f32 | f64, or %s: Float", variable.name.text,
                     variable.name.text);
        }
        count *= count <= MAX_SPECIALISATIONS ? LAST(sets).count : 1;
    }
    checker->frame = NULL;
    int64_t choices = count_constant_choices(item);
    if (choices > MAX_CONSTANT_CHOICES) {
        fail(checker, item->specialized.items[0].name.span,
             "the values of this @specialize have more than %d combinations", MAX_CONSTANT_CHOICES);
        return op;
    }
    if (count * (1 + choices) > MAX_SPECIALISATIONS) {
        fail(checker, item->name.span, "'%s' would have more than %d specialisations", item->name.text,
             MAX_SPECIALISATIONS);
        return op;
    }
    for (int64_t number = 0; number < count; number++) {
        Types types = {0};
        int64_t stride = count;
        EACH (set, sets) {
            stride /= set.count;
            PUSH(types, set.items[number / stride % set.count]);
        }
        PUSH(op.programs, check_specialisation(checker, item, op.interface, types));
    }
    return op;
}
