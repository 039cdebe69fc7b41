/* The statements of a fn. */
#include "check/checker.h"

static void check_block(Checker *checker, Block block, Steps *steps);

static Step *add_step(Checker *checker, Step step) {
    PUSH(*checker->frame->steps, duplicate(&step, sizeof step));
    return LAST(*checker->frame->steps);
}

static Node declare(Checker *checker, VariableKind kind, Name name, Node value) {
    bool defines = kind == VARIABLE_LOCAL && is_whole(value->type) && !(value->traits & NEEDS_GUARD) &&
                   !mentions_kind(value, VARIABLE_MUTABLE);
    Node variable =
        new_variable(value->type, (Variable){kind, name.text, .definition = defines ? value : NULL});
    add_step(checker, (Step){STEP_DECLARE, name.span, variable, .value = value});
    return variable;
}

Value frozen(Checker *checker, Value value, Name name) {
    Nodes nodes = nodes_of(value.lengths.count, value.lengths.items), changing = {0}, copies = {0};
    PUSH(nodes, value.node);
    Node all = make_tuple(nodes);
    EACH (variable, all->free)
        if (is_variable(variable, VARIABLE_MUTABLE)) {
            PUSH(changing, variable);
            PUSH(copies, declare(checker, VARIABLE_LOCAL, name, variable));
        }
    EACH (node, nodes) nodes.items[node_at] = substitute(node, changing, copies);
    return (Value){LAST(nodes), nodes_of(value.lengths.count, nodes.items), value.span, value.origin};
}

static void check_declaration(Checker *checker, const Statement *statement) {
    Value value = check_initializer(checker, statement);
    Name name = statement->name;
    bool changes = statement->kind == STATEMENT_VAR;
    if (changes && !has_fixed_shape(value))
        value = fail(checker, value.span, "a var holds a single value or a fixed array, and this is %s",
                     describe(value));
    if (failed(value)) {
        bind_name(checker, name, value)->variable =
            add_step(checker, (Step){STEP_DECLARE, name.span, poison(), .value = poison()})->target;
    } else if (!changes && (!has_fixed_shape(value) || is_constant(value.node))) {
        bind_name(
            checker, name,
            frozen(checker, (Value){as_read(value.node), value.lengths, value.span, value.origin}, name));
    } else {
        Node variable = declare(checker, changes ? VARIABLE_MUTABLE : VARIABLE_LOCAL, name, pack(value, 0));
        Value named = spread(variable, (Nodes){0}, name.span);
        named.origin = changes
                           ? with_losses(promoted_as_variable(named, value), origin_of(value).losses).origin
                           : value.origin;
        Binding *binding = bind_name(checker, name, named);
        binding->variable = changes ? variable : NULL;
        binding->declaration = statement;
        binding->branch_depth = checker->frame->branch_depth;
    }
}

static Node assigned_variable(Checker *checker, const Expr *root) {
    const Binding *binding = root->kind == EXPR_NAME ? find_binding(checker, root->name.text) : NULL;
    if (binding && binding->variable) return binding->variable;
    fail(checker, root->span, "only a var can be assigned, and '%s' is none", excerpt(root->span));
    if (root->kind == EXPR_NAME) add_help(checker->report, "declare it with var %s = ...", root->name.text);
    return poison();
}

/* A var takes on the losses of what it is always given. One that is set in a branch, as the bounds of a
 * binary search are, holds a choice and not the result of arithmetic. */
static void add_losses(Checker *checker, Binding *var, const Statement *statement, Value value) {
    const Type *type = type_of(var->value);
    if (var->branch_depth != checker->frame->branch_depth ||
        (var->declaration->type.span.source && !is_integer(type)))
        return;
    bool replaces =
        statement->target->kind == EXPR_NAME && !statement->combiner.text && !checker->frame->loop_depth;
    Losses losses = add_losses_of(replaces ? (Losses){0} : origin_of(var->value).losses, value, type);
    if (is_integer(type) && equal(statement->combiner.text, "/"))
        losses = add_division_loss(losses, var->value, value, statement->span);
    var->value = with_losses(var->value, losses);
}

static void check_update(Checker *checker, const Statement *statement) {
    Place place = check_place(checker, statement->target,
                              assigned_variable(checker, root_of(statement->target)), (Nodes){0});
    Value value = check_expression(checker, statement->value);
    const char *target = format("'%s'", excerpt(statement->target->span));
    Node stored = poison();
    Binding *var = place.failed ? NULL : find_binding(checker, root_of(statement->target)->name.text);
    if (var && innermost(place.part->type) == type_of(var->value))
        checker->frame->assigned_var = var->declaration;
    expect_written_type(checker, var ? &var->declaration->type : NULL);
    if (!place.failed && !statement->combiner.text) {
        stored = fit(checker, value, place.part->type, target);
    } else if (!place.failed) {
        Value old = spread(place.part, (Nodes){0}, statement->target->span);
        if (fills(checker, value, old.lengths, target))
            stored = pack(with_node(old, compound(checker, statement->combiner, old,
                                                  innermost(place.part->type), value, target)),
                          0);
    }
    checker->frame->assigned_var = NULL;
    if (var && is_poison(stored->type))
        var->value =
            poisoned(var->name.span); /* Its type may be the fault, so its uses report nothing more. */
    else if (var && !failed(var->value))
        add_losses(checker, var, statement, value);
    add_step(checker, (Step){STEP_ASSIGN, statement->span, place.part, stored, .guard = place.in_range});
}

static void check_loop(Checker *checker, const Statement *statement) {
    Frame *frame = checker->frame;
    int outside = frame->bindings.count;
    Step step = {STEP_WHILE, .span = statement->span};
    if (statement->kind == STATEMENT_WHILE) {
        step.value = check_condition(checker, statement->value);
    } else {
        Domain domain = open_loops(checker, &statement->clauses, true);
        step = (Step){STEP_FOR, statement->span, .value = domain.failed ? poison() : domain.keep,
                      .indices = domain.indices};
    }
    frame->loop_depth++;
    check_block(checker, statement->body, &add_step(checker, step)->body);
    frame->loop_depth--;
    unbind_down_to(checker, outside);
}

static void check_statement(Checker *checker, const Statement *statement) {
    Frame *frame = checker->frame;
    expect_written_type(checker, NULL);
    switch (statement->kind) {
    case STATEMENT_LET:
    case STATEMENT_VAR: check_declaration(checker, statement); break;
    case STATEMENT_ASSIGN: check_update(checker, statement); break;
    case STATEMENT_IF: {
        Step *step = add_step(
            checker, (Step){STEP_IF, statement->span, .value = check_condition(checker, statement->value)});
        frame->branch_depth++;
        check_block(checker, statement->body, &step->body);
        check_block(checker, statement->otherwise, &step->otherwise);
        frame->branch_depth--;
        break;
    }
    case STATEMENT_FOR:
    case STATEMENT_WHILE: check_loop(checker, statement); break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        if (!frame->loop_depth)
            fail(checker, statement->span, "'%s' can stand only in a loop", excerpt(statement->span));
        else
            add_step(checker, (Step){statement->kind == STATEMENT_BREAK ? STEP_BREAK : STEP_CONTINUE,
                                     .span = statement->span});
        break;
    case STATEMENT_RETURN: {
        const char *target = format("the result of '%s'", frame->item->name.text);
        Value value = check_expression(checker, statement->value);
        expect_written_type(checker, &frame->item->type);
        Node stored = fit(checker, value, frame->result, target);
        if (!is_poison(stored->type))
            frame->returned = add_losses_of(frame->returned, value, innermost(frame->result));
        add_step(checker, (Step){STEP_RETURN, statement->span, .value = boxed(stored)});
        break;
    }
    }
}

static void check_block(Checker *checker, Block block, Steps *steps) {
    Frame *frame = checker->frame;
    Steps *outer = frame->steps;
    int outside = frame->bindings.count;
    frame->steps = steps;
    EACH (statement, block) check_statement(checker, statement);
    frame->steps = outer;
    unbind_down_to(checker, outside);
}

bool check_fn_body(Checker *checker, Function *function) {
    const Item *fn = checker->frame->item;
    check_block(checker, fn->body, &function->steps);
    if (can_finish(function->steps))
        fail(checker, fn->name.span, "'%s' can reach its end without a return", fn->name.text);
    Nodes roots = nodes_in_steps(function->steps);
    EACH (root, roots)
        if (is_poison(root->type)) return false;
    if (is_poison(function->result)) return false;
    summarise(function);
    return true;
}
