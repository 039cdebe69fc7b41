/* Refuses `a // b`, where the comment reads as a division. syntax/comments.c finds the candidates. */
#include "check/checker.h"

static bool is_in_scope(Checker *checker, const Expr *expr, Strings indices);

static bool clauses_are_in_scope(Checker *checker, const Clauses *clauses, Strings *indices) {
    EACH (loop, clauses->loops) {
        if ((loop.begin && !is_in_scope(checker, loop.begin, *indices)) ||
            !is_in_scope(checker, loop.end, *indices))
            return false;
        PUSH(*indices, loop.index.text);
    }
    return !clauses->condition || is_in_scope(checker, clauses->condition, *indices);
}

static bool is_in_scope(Checker *checker, const Expr *expr, Strings indices) {
    const char *name = expr->name.text;
    if (expr->clauses && !clauses_are_in_scope(checker, expr->clauses, &indices)) return false;
    EACH (part, expr->parts)
        if (!is_in_scope(checker, part, indices)) return false;
    if (expr->kind == EXPR_CALL) return is_callable(checker, expr->name);
    return expr->kind != EXPR_NAME || !is_new_name(checker, expr) || contains(indices, name) ||
           equal(name, "pi");
}

void check_divisor(Checker *checker, const Divisor *divisor) {
    Strings indices = {0};
    if (divisor->value->kind == EXPR_BOOL || !clauses_are_in_scope(checker, &divisor->clauses, &indices) ||
        !is_in_scope(checker, divisor->value, indices))
        return;
    report_divisor(checker->report, divisor);
    add_edit(checker->report, divisor->slashes, "#");
}
