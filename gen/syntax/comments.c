/* Finds comments that read as Python's floor division.
 *
 * In `y = i // w` the `// w` is a comment, so the division would vanish. The lexer marks each `//` that
 * follows a value on its line. Here the comment's text is parsed as code. If it is an expression, the value
 * keeps it, and the checker refuses it if all its names are in scope. Anything else is prose. */
#include "syntax/parser.h"

#include <string.h>

/* Would this token close or continue a bracket or block that the comment stands in? */
static bool is_enclosing_syntax(const Token *token) {
    static const char *const symbols[] = {")", "]", "{", "}", ",", ":", ".."};
    for (int i = 0; i < COUNT_OF(symbols); i++)
        if (token_is(token, symbols[i])) return true;
    return false;
}

/* Whether the code from `start` to `value` has opened more of one thing than it has closed. */
static bool has_open(const Token *start, const Token *value, const char *opener, const char *closer) {
    int depth = 0;
    for (const Token *token = start; token <= value; token++)
        depth = token_is(token, opener) ? depth + 1 : token_is(token, closer) && depth ? depth - 1 : depth;
    return depth > 0;
}

/* Whether that code could go on with this token after an expression. Python's ** counts as code too. */
static bool continues_as_code(const Token *token, const Token *start, const Token *value) {
    if (token_is(token, ";")) token++;
    if (token->kind == TOKEN_END || token_is(token, "{") || token_is(token, "}") || equal(token->text, "**"))
        return true;
    if (token_is(token, ":")) return has_open(start, value, "?", ":");
    if (is_enclosing_syntax(token))
        return has_open(start, value, "(", ")") || has_open(start, value, "[", "]");
    if (token_is(token, "let") || token_is(token, "var"))
        return token[1].kind == TOKEN_NAME && (token_is(token + 2, "=") || token_is(token + 2, ":"));
    return token->kind == TOKEN_NAME && (token_is(token + 1, "=") || token_is(token + 1, "+="));
}

/* A line may end in an operator, whose operand is on the next one. */
static void drop_trailing_operator(Tokens tokens) {
    Token *last = tokens.count > 2 ? &LAST(tokens) - 1 : NULL;
    if (last && last->kind == TOKEN_SYMBOL && !last->text[1] && strchr("+-*/", last->text[0]))
        *last = last[1];
}

Divisor *parse_divisor(const Parser *outer, const Token *value) {
    Span comment = value->comment;
    if (!comment.source) return NULL;
    const char *text = comment.source->text + comment.begin + strlen("//");
    text += *text == '=';
    Report silent = {0};
    Source *source = source_from_bytes("", text, (size_t)(comment.source->text + comment.end - text));
    Tokens tokens = tokenize(source, outer->names, &silent);
    /* A comment that starts with a bracket gives a shape or an interval. */
    if (token_is(tokens.items, "[")) return NULL;
    drop_trailing_operator(tokens);

    jmp_buf recovery;
    Parser *parser = NEW(Parser, tokens.items, &silent, outer->names, .recovery = &recovery);
    if (setjmp(recovery)) return NULL;
    Expr *expr = parse_expression(parser);
    Clauses clauses = parse_clauses(parser);
    if (!continues_as_code(parser->token, outer->item_start, value)) return NULL;
    comment.end = comment.begin + (int)strlen("//");
    return NEW(Divisor, comment, expr, clauses, is_enclosing_syntax(parser->token));
}

void report_divisor(Report *report, const Divisor *divisor) {
    error_at(report, divisor->slashes, "'//' starts a comment, so this does not divide");
    add_help(report, "write div(a, b) to divide and round down, or start the comment with #");
}

bool report_swallowed_code(const Parser *parser) {
    for (const Token *token = parser->item_start; token < parser->token; token++) {
        const Divisor *divisor = parse_divisor(parser, token);
        if (!divisor ||
            !(divisor->swallows_syntax || token->comment.source->text[divisor->slashes.end] == '='))
            continue;
        report_divisor(parser->report, divisor);
        return true;
    }
    return false;
}
