/* Refuses a fn with which a parallel scan or reduction would differ from a loop. The error shows a
 * counterexample from laws.c, and its help gives the source text of a sequential loop to use in its place. */
#include "check/foldings.h"

bool check_flag(Checker *checker, const Expr *call, const char *label) {
    const Expr *expr = labelled(call, label);
    if (!expr) return false;
    Node flag = check_condition(checker, expr);
    if (!is_constant(flag))
        fail(checker, expr->span, "'%s' must be true or false, and known at build time", label);
    return flag == bool_constant(true);
}

static Span whole_span(const Expr *argument) {
    if (argument->kind != EXPR_GENERATOR) return argument->span;
    return span_through(argument->parts.items[0]->span, argument->clauses->span);
}

/* Records the edit with which --upgrade adds these options. A call that already has such an option was
 * written after version 0.1, and is left alone. */
static void add_options(Checker *checker, const Expr *call, const char *options) {
    Span last = whole_span(LAST(call->parts));
    if (!labelled(call, "assume_associative") && !labelled(call, "assume_commutative"))
        add_edit(checker->report, (Span){last.source, last.end, last.end}, options);
}

/* The source text of a fn that folds an array of that rank from left to right. For a scan, it takes the
 * number of items to fold. */
static const char *sequential_fn(const Item *fn, const Type *state, int rank, bool scans) {
    bool generic = fn->variables.count > 0;
    const char *element = generic ? "T" : read_type(innermost(state))->name, *name = fn->name.text;
    Strings lengths = {0}, loops = {0}, indices = {0}, fixed = {0};
    for (int axis = 0; axis < rank; axis++) {
        PUSH(lengths, rank > 1 ? format("n%d", axis) : "n");
        PUSH(indices, rank > 1 ? format("k%d", axis) : "k");
        PUSH(loops, format("%s in %s", LAST(indices), scans ? "end" : LAST(lengths)));
    }
    for (; state->kind == TYPE_FIXED; state = state->element) {
        PUSH(fixed, wide_text(state->length));
        PUSH(lengths, LAST(fixed));
    }
    const char *type = fixed.count ? format("%s[%s]", element, join(fixed, ", ")) : element;
    return format("fn %s_in_order%s(start: %s, items: %s[%s]%s) -> %s "
                  "{ var total = start; for %s { total = %s(total, items[%s]) } return total }",
                  name, generic ? "<T>" : "", type, element, join(lengths, ", "), scans ? ", end: i64" : "",
                  type, join(loops, ", "), name, join(indices, ", "));
}

static void advise_loop(Checker *checker, const Expr *call, const Domain *domain, Folding folding,
                        bool scans) {
    const Item *fn = find_item(checker, NAMES_OF_CALLABLES, call->parts.items[0]->name);
    const Expr *items = call->parts.items[2];
    const char *name = fn->name.text, *start = excerpt(call->parts.items[1]->span);
    if (domain->batch || domain->keep != bool_constant(true) || !is_rectangular(domain->indices) ||
        folding.item.lengths.count) {
        add_help(
            checker->report,
            "to combine from left to right, write a fn with a for loop that does total = %s(total, item)",
            name);
        if (domain->batch)
            add_help(checker->report, "a fn cannot loop over the batch, so name that axis, as in T[n]");
        return;
    }
    const char *array = format(items->kind == EXPR_GENERATOR ? "[%s]" : "%s", excerpt(whole_span(items)));
    add_help(checker->report, "to combine from left to right, use a loop: %s",
             sequential_fn(fn, folding.start->type, domain->indices.count, scans));
    if (scans)
        add_help(checker->report,
                 "each element i takes a loop of its own, and is then %s_in_order(%s, %s, %s)", name, start,
                 array, check_flag(checker, call, "exclusive") ? "i" : "i + 1");
    else
        add_help(checker->report, "the result is then %s_in_order(%s, %s)", name, start, array);
}

bool check_associative(Checker *checker, const Expr *call, const Domain *domain, Folding folding,
                       Laws *laws) {
    const Expr *fn = call->parts.items[0];
    bool scans = equal(call->name.text, "scan"), assumed = check_flag(checker, call, "assume_associative");
    *laws = sample_laws(domain, folding, fn->name.text, !scans);
    if (assumed || !laws->not_associative) return true;
    fail(checker, fn->span,
         "'%s' runs in parallel and needs an associative fn, and '%s' is not associative: %s",
         call->name.text, fn->name.text, laws->not_associative);
    add_options(checker, call,
                scans ? ", assume_associative: true"
                      : ", assume_associative: true, assume_commutative: true");
    advise_loop(checker, call, domain, folding, scans);
    add_help(checker->report, "if your data never has such values, add the option assume_associative: true");
    return false;
}

void fail_not_commutative(Checker *checker, const Expr *call, const Laws *laws) {
    const Expr *fn = call->parts.items[0];
    fail(checker, fn->span, "'for ..' takes the batch in any order, and '%s' is not commutative: %s",
         fn->name.text, laws->not_commutative);
    add_options(checker, call, ", assume_commutative: true");
    add_help(checker->report, "name that axis, as in T[n], since 'reduce' keeps the order of a named axis");
    add_help(checker->report, "if the order does not matter to you, add the option assume_commutative: true");
}
