/* An op's assignments: from their syntax to one value for each iteration of some loops. */
#include "check/checker.h"

static Operand *written_operand(Checker *checker, const Expr *root) {
    const Binding *binding = root->kind == EXPR_NAME ? find_binding(checker, root->name.text) : NULL;
    if (binding && binding->operand && binding->operand->parameter->role != ROLE_INPUT)
        return binding->operand;
    if (root->kind == EXPR_NAME && !binding) {
        fail_unknown(checker, NAMES_OF_VALUES, root->name, "output", (Strings){0});
        add_help(checker->report, "a new name is declared with let");
    } else if (!binding || !failed(binding->value)) {
        fail(checker, root->span, "'%s' cannot be assigned, as it is neither an output nor inout",
             excerpt(root->span));
        if (binding && binding->operand) add_help(checker->report, "declare it as inout %s", root->name.text);
    }
    return NULL;
}

/* Gives the axes that the left side leaves open an index each. */
static bool index_open_axes(Checker *checker, Assignment *assignment) {
    Place *place = &assignment->place;
    Nodes lengths = assignment->operand->lengths, open = {0}, open_lengths = {0};
    while (place->at.count < lengths.count || place->part->type->kind == TYPE_FIXED) {
        bool own_axis = place->at.count < lengths.count;
        Node length = own_axis ? lengths.items[place->at.count] : index_constant(place->part->type->length);
        Node index = new_index("i", index_constant(0), length);
        if (own_axis) {
            PUSH(place->at, index);
        } else {
            place->part = element(place->part, index);
            PUSH(assignment->components, index);
        }
        PUSH(open, index);
        PUSH(open_lengths, length);
        PUSH(place->loops, index);
        PUSH(place->indices, index);
        PUSH(place->limits, length);
    }
    if (!fills(checker, assignment->value, open_lengths, assignment->target)) return false;
    if (assignment->value.lengths.count) assignment->value = rows_at(assignment->value, open);
    return true;
}

/* If the value is all of a filter or sort, and the output has no earlier version, that buffer becomes the
 * output's first version, with no copy. */
static bool adopt(Checker *checker, const Assignment *assignment) {
    Operand *operand = assignment->operand;
    Value value = assignment->value;
    if (operand->latest || !value.lengths.count || !same_lengths(value.lengths, operand->lengths) ||
        !widens_to(type_of(value), operand->type))
        return false;
    Node stored = into_filter(checker, as_type(checker, value, operand->type), value.lengths);
    Buffer *buffer = whole_buffer(stored, value.lengths);
    if (!buffer || buffer->operand || (buffer->kind != BUFFER_FILTER && buffer->kind != BUFFER_SORT) ||
        buffer->batch != batch_of(checker, operand))
        return false;
    buffer->operand = operand;
    buffer->name = operand->name;
    operand->latest = buffer;
    return true;
}

static bool has_decided_lengths(Checker *checker, const Operand *operand, Span span) {
    EACH (length, operand->lengths)
        if (is_undecided(checker, length)) {
            fail(checker, span, "the length of '%s', %s, is not known yet", operand->name,
                 length_text(length));
            add_help(checker->report,
                     "name it where the data decides it: let kept: T[m] = [x[i] for i in n if ...]");
            return false;
        }
    return true;
}

/* The condition may use the indices that the target introduces, so it comes second. A target that holds a
 * scan or the like is then checked again, to put that under the condition too. */
static void check_target(Checker *checker, Assignment *assignment, Domain *domain) {
    const Statement *statement = assignment->statement;
    Nodes lengths = assignment->operand ? assignment->operand->lengths : (Nodes){0};
    int buffers = checker->frame->program->buffers.count;
    Place first = assignment->place = check_place(checker, statement->target, assignment->element, lengths);
    bool runs_ahead = checker->frame->program->buffers.count > buffers;
    EACH (index, first.indices) runs_ahead |= (index->traits & HAS_BATCH_FOLD) != 0;
    EACH (index, first.loops) enclose(checker, index);
    add_condition(checker, domain, &statement->clauses);
    if (first.failed || domain->failed || !runs_ahead) return;
    assignment->place = check_place(checker, statement->target, assignment->element, lengths);
    assignment->place.loops = first.loops;
}

static bool can_repeat(Checker *checker, const Operand *operand, const Statement *statement) {
    Span span = statement->clauses.span;
    if (!checker->frame->program->batch)
        return !failed(fail(checker, span, "'for ..' needs an op with an input that has '..'"));
    if (operand->batched)
        return !failed(fail(checker, span,
                            "a statement on '%s' already runs for the whole batch, and needs no 'for ..'",
                            operand->name));
    if (statement->combiner.text) return true;
    fail(checker, span, "'=' cannot run 'for ..', since each batch element would overwrite the last");
    add_help(checker->report,
             "combine them, as with +=, or put the 'for ..' inside a reduction: sum(x for ..)");
    return false;
}

static bool check_sides(Checker *checker, Assignment *assignment) {
    const Statement *statement = assignment->statement;
    Operand *operand = assignment->operand;
    bool plain = statement->target->kind == EXPR_NAME && !statement->combiner.text &&
                 !statement->clauses.loops.count && !statement->clauses.condition;
    Clauses clauses = statement->clauses;
    if (clauses.over_batch && operand && !can_repeat(checker, operand, statement)) return false;
    /* 'for ..' has the effect of naming a batch value. */
    checker->frame->reads_batch |= clauses.over_batch;
    clauses.over_batch = false;
    Domain domain = open_loops(checker, &clauses, false);
    assignment->element = new_local(operand ? operand->type : &type_poison, "element");
    check_target(checker, assignment, &domain);
    assignment->condition = domain.keep;
    assignment->value = check_expression(checker, statement->value);
    if (operand && plain && operand->lengths.count)
        assignment->value =
            decide_length(checker, operand->lengths.items[0], assignment->value, operand->name);
    if (!operand || domain.failed || assignment->place.failed || failed(assignment->value) ||
        !has_decided_lengths(checker, operand, statement->target->span))
        return false;
    EACH (index, assignment->place.loops) PUSH(domain.indices, index);
    assignment->place.loops = domain.indices;
    expect_written_type(checker, &syntax_of(checker, operand)->type);
    check_recurrence(checker, assignment);
    if (plain && adopt(checker, assignment)) return true;
    if (!index_open_axes(checker, assignment)) return false;
    check_repeats(checker, assignment);
    return add_version(checker, assignment);
}

void check_assignment(Checker *checker, const Statement *statement) {
    int outside = checker->frame->bindings.count;
    Operand *operand = written_operand(checker, root_of(statement->target));
    Assignment assignment = {operand, statement, .target = format("'%s'", excerpt(statement->target->span))};
    if (!check_sides(checker, &assignment) && operand && !operand->latest) operand->type = &type_poison;
    if (operand && (operand->batched || checker->frame->reads_batch)) mark_batch_statement(checker);
    unbind_down_to(checker, outside);
}
