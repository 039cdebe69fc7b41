/* Refuses a statement that reads as a recurrence.
 *
 *     y = x
 *     y[i] = y[i - 1] + x[i] for i in 1..n
 *
 * A statement reads everything before it writes, so this is no running sum. It is told from a stencil by its
 * dependence distances: every place of y that it reads, and also writes, is written by an earlier iteration.
 * On an inout array such a statement is an ordinary shift or upwind stencil, so only outputs are looked at.
 */
#include "check/checker.h"

#include <ctype.h>
#include <string.h>

typedef enum Dependence {
    DEPENDENCE_NONE, /* on the place itself, on a fixed one, or on one that is not written */
    DEPENDENCE_EARLIER,
    DEPENDENCE_OTHER /* later or unknown */
} Dependence;

/* The indices and fields after an array's name. */
typedef struct Path {
    Nodes indices;
    Strings fields;
} Path;

typedef struct Search {
    Checker *checker;
    const Assignment *assignment;
    Path written;
    LIST(Span) mentions; /* of the output's name */
    Span earlier;        /* the first such read */
    bool has_other;
} Search;

static Path path_of(const Checker *checker, const Expr *expr) {
    if (expr->kind == EXPR_NAME) return (Path){0};
    Path path = path_of(checker, expr->parts.items[0]);
    if (expr->kind == EXPR_FIELD) PUSH(path.fields, expr->name.text);
    for (int i = 1; i < expr->parts.count; i++) {
        const Value *index = checked_value(checker, expr->parts.items[i]);
        PUSH(path.indices, index ? convert(&type_i64, index->node) : NULL);
    }
    return path;
}

static bool has_other_field(Path a, Path b) {
    for (int i = 0; i < a.fields.count && i < b.fields.count; i++)
        if (a.fields.items[i] != b.fields.items[i]) return true;
    return false;
}

/* Whether the index changes with that loop, or with one inside the statement's expression. */
static bool moves_with(Node index, Node loop, Nodes loops) {
    EACH (variable, index->free)
        if (variable == loop || (is_variable(variable, VARIABLE_INDEX) && position_in(loops, variable) < 0))
            return true;
    return false;
}

/* Sets the distance, in iterations of the loop that moves along this axis, to the one that writes `read`. */
static Dependence solve_axis(Facts facts, Nodes loops, Node written, Node read, Nodes *distances) {
    int at = loops.count - 1;
    while (at >= 0 && !factor_of(wrapping_form(written), loops.items[at])) at--;
    Node gap = difference(read, written);
    if (is_integer_constant(gap, 0)) return DEPENDENCE_EARLIER;
    if (at < 0)
        return proves_less(facts, read, written) || proves_less(facts, written, read) ? DEPENDENCE_NONE
                                                                                      : DEPENDENCE_OTHER;
    Node loop = loops.items[at];
    Wide step = factor_of(wrapping_form(written), loop);
    if (!moves_with(read, loop, loops) || (is_constant(gap) && gap->integer % step)) return DEPENDENCE_NONE;
    bool is_mirrored = factor_of(wrapping_form(read), loop) * step < 0;
    if (is_mirrored || (!is_constant(gap) && step != 1 && step != -1)) return DEPENDENCE_OTHER;
    ENSURE(at < distances->count);
    distances->items[at] = canonical(is_constant(gap) ? index_constant(gap->integer / step)
                                                      : binary(PRIM_MUL, gap, index_constant(step)));
    return DEPENDENCE_EARLIER;
}

/* The prover knows nothing of parity, so a condition such as i % 2 == 1 is tried on samples. */
static bool fails_on_all_samples(Node condition) {
    enum { SAMPLES = 256, MIN_VALUE = 16, SPREAD = 64 };
    bool is_periodic = false;
    Nodes nodes = reachable(NODES(condition), 0);
    EACH (node, nodes)
        is_periodic |= is_prim(node, PRIM_REM) || is_prim(node, PRIM_MOD) || is_prim(node, PRIM_AND);
    if (!is_periodic || condition->traits & NEEDS_GUARD) return false;
    for (int sample = 0; sample < SAMPLES; sample++) {
        Nodes values = {0};
        EACH (variable, condition->free) {
            if (!is_integer(variable->type)) return false;
            Wide random = hash_bytes((uint64_t)variable_at, &sample, sizeof sample) % SPREAD;
            PUSH(values,
                 integer_constant(variable->type, is_uniform(variable)
                                                      ? (1 + sample % 2) * (1 + sample / 2 % 2 * 2 * SPREAD)
                                                      : MIN_VALUE + random));
        }
        if (substitute(condition, condition->free, values) != bool_constant(false)) return false;
    }
    return true;
}

/* False if the iteration at these distances from the current one provably does not happen. */
static bool may_run(Facts facts, const Assignment *assignment, Nodes distances) {
    Nodes loops = assignment->place.loops, moved = {0};
    EACH (loop, loops) PUSH(moved, canonical(binary(PRIM_ADD, loop, distances.items[loop_at])));
    EACH (loop, loops)
        if (proves_less(facts, moved.items[loop_at], substitute(loop->variable->begin, loops, moved)) ||
            proves_at_most(facts, substitute(loop->variable->end, loops, moved), moved.items[loop_at]))
            return false;
    Node condition = substitute(assignment->condition, loops, moved);
    return simplify(facts, condition) != bool_constant(false) &&
           !fails_on_all_samples(both(assignment->condition, condition));
}

static Dependence dependence_of(const Search *search, Facts facts, Path read) {
    Nodes loops = search->assignment->place.loops, distances = {0};
    if (has_other_field(read, search->written)) return DEPENDENCE_NONE;
    while (distances.count < loops.count) PUSH(distances, index_constant(0));
    bool is_unknown = false;
    for (int axis = 0; axis < read.indices.count && axis < search->written.indices.count; axis++) {
        Dependence along = solve_axis(facts, loops, search->written.indices.items[axis],
                                      read.indices.items[axis], &distances);
        if (along == DEPENDENCE_NONE) return along;
        is_unknown |= along == DEPENDENCE_OTHER;
    }
    if (is_unknown) return DEPENDENCE_OTHER;
    if (!may_run(facts, search->assignment, distances)) return DEPENDENCE_NONE;
    EACH (distance, distances) {
        if (is_integer_constant(distance, 0)) continue;
        /* In y[i - lag], the lag is taken to be what it looks like. */
        EACH (variable, distance->free)
            if (is_variable(variable, VARIABLE_VALUE) && is_integer(variable->type))
                facts = assume(facts, binary(PRIM_AT_MOST, zero_of(variable->type), variable), true);
        const Linear *lag = add_forms(-1, wrapping_form(distance), 0, constant_form(0), 0);
        return proves(facts, lag) ? DEPENDENCE_EARLIER : DEPENDENCE_OTHER;
    }
    return read.indices.count < search->written.indices.count ? DEPENDENCE_OTHER : DEPENDENCE_NONE;
}

static Facts under(const Search *search, Facts facts, const Expr *condition, bool truth) {
    const Value *value = condition ? checked_value(search->checker, condition) : NULL;
    return value && type_of(*value) == &type_bool && !value->lengths.count ? assume(facts, value->node, truth)
                                                                           : facts;
}

static void visit(Search *search, const Expr *expr, Facts facts) {
    const Expr *root = root_of(expr);
    if (root->kind == EXPR_NAME && root->name.text == search->assignment->operand->name) {
        Dependence dependence = dependence_of(search, facts, path_of(search->checker, expr));
        search->has_other |= dependence == DEPENDENCE_OTHER;
        if (dependence == DEPENDENCE_EARLIER && !search->earlier.source) search->earlier = expr->span;
        PUSH(search->mentions, root->name.span);
        for (; expr != root; expr = expr->parts.items[0])
            for (int i = 1; i < expr->parts.count; i++) visit(search, expr->parts.items[i], facts);
        return;
    }
    if (expr->clauses) {
        EACH (loop, expr->clauses->loops) {
            if (loop.begin) visit(search, loop.begin, facts);
            visit(search, loop.end, facts);
        }
        if (expr->clauses->condition) visit(search, expr->clauses->condition, facts);
        facts = under(search, facts, expr->clauses->condition, true);
    }
    EACH (part, expr->parts) {
        bool is_branch = expr->kind == EXPR_CONDITIONAL && part_at;
        visit(search, part, is_branch ? under(search, facts, expr->parts.items[0], part_at == 1) : facts);
    }
}

static bool has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

/* The statement, with a copy of the output to read from. */
static const char *reading_a_copy(const Search *search) {
    Span whole = search->assignment->statement->span;
    const char *name = "old", *text = whole.source->text;
    for (int number = 2; has_word(text, name); number++) name = format("old%d", number);
    Text edited = {0};
    append(&edited, "let %s = %s; ", name, search->assignment->operand->name);
    for (int at = whole.begin; at < whole.end;) {
        int end = at;
        EACH (mention, search->mentions) end = mention.begin == at ? mention.end : end;
        append(&edited, "%s", end > at ? name : format("%c", text[at]));
        at = end > at ? end : at + 1;
    }
    return text_of(&edited);
}

void check_recurrence(Checker *checker, const Assignment *assignment) {
    const Statement *statement = assignment->statement;
    const char *name = assignment->operand->name;
    if (assignment->operand->parameter->role == ROLE_INOUT || !assignment->operand->latest) return;
    Search search = {checker, assignment,
                     .written = {assignment->place.indices, path_of(checker, statement->target).fields}};
    visit(&search, statement->value, assume(NULL, assignment->condition, true));
    if (statement->clauses.condition) visit(&search, statement->clauses.condition, NULL);
    if (!search.earlier.source || search.has_other) return;
    fail(checker, search.earlier,
         "this reads as a recurrence, but it sees '%s' as it was before the statement", name);
    add_help(checker->report, "for running results use a scan, such as cumsum or scan(f, start, x)");
    add_help(checker->report,
             "for any other recurrence call a fn with a loop: var s = ...  for k in i + 1 { s = ... }");
    add_help(checker->report, "to read the earlier contents, write let old = %s first, and read from old",
             name);
    add_edit(checker->report, statement->span, reading_a_copy(&search));
}
