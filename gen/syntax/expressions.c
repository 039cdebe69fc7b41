/* Parses expressions and types. */
#include "syntax/parser.h"

#include <stdlib.h>
#include <string.h>

static Expr *new_expr(ExprKind kind, const Token *token) {
    return NEW(Expr, .kind = kind, .span = token->span, .name = name_of(token));
}

static void add_part(Parser *parser, Expr *whole, Expr *part) {
    PUSH(whole->parts, part);
    if (part->span.begin < whole->span.begin) whole->span.begin = part->span.begin;
    whole->span = span_since(parser, whole->span);
    if (part->depth >= whole->depth) whole->depth = part->depth + 1;
    if (whole->kind == EXPR_LIST && whole->parts.count > MAX_ELEMENT_BYTES) {
        error_at(parser->report, whole->name.span, "a fixed array can have at most %d bytes",
                 MAX_ELEMENT_BYTES);
        abandon(parser);
    }
    if (whole->depth > MAX_CHAIN || (whole->kind == EXPR_CALL && whole->parts.count > MAX_CHAIN + 1)) {
        error_at(parser->report, whole->name.span, "this expression chains more than %d operations",
                 MAX_CHAIN);
        abandon(parser);
    }
}

static bool at_loop(const Token *token) { return token->kind == TOKEN_NAME && token_is(token + 1, "in"); }

/* loops = "for" (".." | loop) ("," loop)*
 * loop  = NAME "in" expression (".." expression)? */
void parse_loops(Parser *parser, Clauses *clauses) {
    expect(parser, "for");
    clauses->over_batch = accept(parser, "..");
    for (bool first = !clauses->over_batch; first || (looking_at(parser, ",") && at_loop(following(parser)));
         first = false) {
        if (!first) advance(parser);
        if (looking_at(parser, "(")) {
            error_at(parser->report, parser->token->span, "a loop has no parentheses");
            add_help(parser->report, "write for i in n, or for i in a..b");
            abandon(parser);
        }
        Loop loop = {expect_name(parser, "an index name"), NULL, NULL};
        expect(parser, "in");
        loop.end = parse_expression(parser);
        if (accept(parser, "..")) {
            loop.begin = loop.end;
            loop.end = parse_expression(parser);
        }
        if (clauses->loops.count == MAX_AXES) {
            error_at(parser->report, loop.index.span, "one 'for' can have at most %d axes", MAX_AXES);
            abandon(parser);
        }
        PUSH(clauses->loops, loop);
    }
}

/* clauses = loops* ("if" expression)? */
Clauses parse_clauses(Parser *parser) {
    Clauses clauses = {.span = parser->token->span};
    if (looking_at(parser, "for")) parse_loops(parser, &clauses);
    if (looking_at(parser, "for")) {
        error_at(parser->report, parser->token->span, "there is only one 'for' for all the indices");
        add_help(parser->report, "write for i in h, j in w");
        abandon(parser);
    }
    if (accept(parser, "if")) clauses.condition = parse_expression(parser);
    if (looking_at(parser, "else")) {
        error_at(parser->report, parser->token->span, "a trailing 'if' has no 'else'");
        add_help(parser->report, "choose between two values with condition ? a : b");
        abandon(parser);
    }
    clauses.span = span_since(parser, clauses.span);
    return clauses;
}

/* argument = (NAME ":")? expression clauses */
static Expr *parse_argument(Parser *parser) {
    Name label = {0};
    if (parser->token->kind == TOKEN_NAME && token_is(following(parser), ":")) {
        label = name_of(advance(parser));
        advance(parser);
    }
    Expr *argument = parse_expression(parser);
    if (looking_at(parser, "for")) {
        Expr *generator = new_expr(EXPR_GENERATOR, parser->token);
        Clauses clauses = parse_clauses(parser);
        generator->clauses = duplicate(&clauses, sizeof clauses);
        add_part(parser, generator, argument);
        argument = generator;
    }
    argument->label = label;
    return argument;
}

/* name_or_call = NAME ("(" argument,* ")")? */
static Expr *parse_name_or_call(Parser *parser) {
    Expr *expr = new_expr(EXPR_NAME, advance(parser));
    if (accept(parser, "(")) {
        expr->kind = EXPR_CALL;
        for (bool first = true; list_continues(parser, ")", &first);)
            add_part(parser, expr, parse_argument(parser));
        expr->span = span_since(parser, expr->span);
    }
    return expr;
}

/* brackets = "[" expression (clauses | ("," expression)*) "]" */
static Expr *parse_brackets(Parser *parser) {
    Expr *expr = new_expr(EXPR_LIST, advance(parser));
    add_part(parser, expr, parse_expression(parser));
    if (looking_at(parser, "for")) {
        Clauses clauses = parse_clauses(parser);
        expr->kind = EXPR_COMPREHENSION;
        expr->clauses = duplicate(&clauses, sizeof clauses);
        expect(parser, "]");
    } else {
        for (bool first = false; list_continues(parser, "]", &first);)
            add_part(parser, expr, parse_expression(parser));
    }
    expr->span = span_since(parser, expr->span);
    return expr;
}

/* primary = NUMBER | "true" | "false" | name_or_call | brackets | "(" expression ")" */
static Expr *parse_primary(Parser *parser) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_INTEGER || token->kind == TOKEN_FLOAT)
        return new_expr(token->kind == TOKEN_FLOAT ? EXPR_FLOAT : EXPR_INTEGER, advance(parser));
    if (looking_at(parser, "true") || looking_at(parser, "false"))
        return new_expr(EXPR_BOOL, advance(parser));
    if (looking_at(parser, "not") && following(parser)->kind == TOKEN_NAME && !following(parser)->starts_line)
        fail_expecting(parser, "an expression");
    if (token->kind == TOKEN_NAME) return parse_name_or_call(parser);
    if (looking_at(parser, "[")) return parse_brackets(parser);
    if (!accept(parser, "(")) fail_expecting(parser, "an expression");
    Expr *inner = parse_expression(parser);
    expect(parser, ")");
    inner->span = span_since(parser, token->span);
    return inner;
}

/* postfix = primary ("[" expression,+ "]" | "." NAME)* */
Expr *parse_postfix(Parser *parser) {
    for (Expr *expr = parse_primary(parser), *outer;; expr = outer) {
        if (looking_at(parser, "[")) {
            outer = new_expr(EXPR_INDEX, advance(parser));
            add_part(parser, outer, expr);
            add_part(parser, outer, parse_expression(parser));
            for (bool first = false; list_continues(parser, "]", &first);)
                add_part(parser, outer, parse_expression(parser));
            outer->span = span_since(parser, outer->span);
        } else if (accept(parser, ".")) {
            outer = new_expr(EXPR_FIELD, parser->token);
            expect_name(parser, "a field name");
            add_part(parser, outer, expr);
        } else {
            if (parser->item_start && !expr->divisor)
                expr->divisor = parse_divisor(parser, parser->token - 1);
            return expr;
        }
    }
}

/* unary = ("-" | "+" | "!" | "~") unary | postfix */
static Expr *parse_unary(Parser *parser) {
    if (!looking_at(parser, "-") && !looking_at(parser, "+") && !looking_at(parser, "!") &&
        !looking_at(parser, "~"))
        return parse_postfix(parser);
    Expr *expr = new_expr(EXPR_UNARY, advance(parser));
    enter_nesting(parser);
    add_part(parser, expr, parse_unary(parser));
    parser->nesting--;
    return expr;
}

enum { COMPARISON_LEVEL = 3, OR_LEVEL = 4 };

/* 0 for what is no binary operator. */
static int binding_level(const Token *token) {
    static const char *const levels[][6] = {
        {"||"},     {"&&"},          {"==", "!=", "<", "<=", ">", ">="}, {"|"}, {"^"}, {"&"}, {"<<", ">>"},
        {"+", "-"}, {"*", "/", "%"},
    };
    for (int level = 0; token->kind == TOKEN_SYMBOL && level < COUNT_OF(levels); level++)
        for (int i = 0; i < COUNT_OF(levels[level]) && levels[level][i]; i++)
            if (equal(token->text, levels[level][i])) return level + 1;
    return 0;
}

/* The decimal literal that stands at one end of a sum or product, or NULL. */
static const Expr *decimal_at_edge(const Expr *expr, bool last) {
    if (expr->kind == EXPR_INTEGER) return strpbrk(expr->name.text, "xX") ? NULL : expr;
    bool arithmetic =
        (expr->kind == EXPR_BINARY || expr->kind == EXPR_UNARY) && strchr("+-*/", *expr->name.text);
    if (!arithmetic) return NULL;
    const Expr *part = last ? LAST(expr->parts) : expr->parts.items[0];
    bool in_parentheses = LAST(expr->parts)->span.end != expr->span.end;
    if (in_parentheses && (last || !decimal_at_edge(LAST(expr->parts), true))) return NULL;
    return decimal_at_edge(part, last);
}

/* 2^16 - 1 reads as a power, but is 2 ^ 15. Whoever means the bits writes one side in hexadecimal. */
static void check_exclusive_or(Parser *parser, const Expr *expr) {
    const Expr *base = decimal_at_edge(expr->parts.items[0], true);
    const Expr *exponent = base ? decimal_at_edge(LAST(expr->parts), false) : NULL;
    if (!exponent) return;
    const char *hexadecimal = format("0x%llX", strtoull(base->name.text, NULL, 10));
    error_at(parser->report, expr->name.span,
             "'^' is exclusive or, but between decimal numbers it reads as a power");
    add_help(parser->report, "for a power write pow(%s, ...); for exclusive or write %s in place of %s",
             base->name.text, hexadecimal, base->name.text);
    add_edit(parser->report, base->name.span, hexadecimal);
}

/* binary = unary (OPERATOR unary)* */
static Expr *parse_binary(Parser *parser, int weakest) {
    Expr *left = parse_unary(parser);
    for (int level; (level = binding_level(parser->token)) >= weakest;) {
        Expr *expr = new_expr(EXPR_BINARY, advance(parser));
        add_part(parser, expr, left);
        add_part(parser, expr, parse_binary(parser, level + 1));
        if (equal(expr->name.text, "^")) check_exclusive_or(parser, expr);
        if (level == COMPARISON_LEVEL && binding_level(parser->token) == level) {
            error_at(parser->report, parser->token->span, "comparisons do not chain");
            add_help(parser->report, "write a < b && b < c");
            abandon(parser);
        }
        left = expr;
    }
    return left;
}

Expr *parse_operand_of_or(Parser *parser) { return parse_binary(parser, OR_LEVEL + 1); }

/* expression = binary ("?" expression ":" expression)? */
Expr *parse_expression(Parser *parser) {
    enter_nesting(parser);
    Expr *expr = parse_binary(parser, 1);
    if (looking_at(parser, "?")) {
        Expr *condition = expr;
        expr = new_expr(EXPR_CONDITIONAL, advance(parser));
        add_part(parser, expr, condition);
        add_part(parser, expr, parse_expression(parser));
        expect(parser, ":");
        add_part(parser, expr, parse_expression(parser));
    }
    if (!parser->token->starts_line && (looking_at(parser, "and") || looking_at(parser, "or")) &&
        !token_is(following(parser), "="))
        fail_expecting(parser, "an operator");
    parser->nesting--;
    return expr;
}

Expr *parse_element_type(Parser *parser) {
    if (parser->token->kind != TOKEN_NAME) fail_expecting(parser, "a type");
    return parse_name_or_call(parser);
}

/* type = "like" NAME | name_or_call ("[" (".." | expression),* "]")? */
TypeSyntax parse_type(Parser *parser) {
    TypeSyntax type = {.span = parser->token->span};
    if (looking_at(parser, "like") && following(parser)->kind == TOKEN_NAME) {
        advance(parser);
        type.like = name_of(advance(parser));
    } else {
        type.element = parse_element_type(parser);
        type.is_array = accept(parser, "[");
    }
    for (bool first = true; type.is_array && list_continues(parser, "]", &first);) {
        if (!looking_at(parser, "..")) {
            PUSH(type.lengths, parse_expression(parser));
        } else if (type.batched || type.lengths.count) {
            error_at(parser->report, parser->token->span, "'..' must come first among the axes");
            abandon(parser);
        } else {
            type.batched = accept(parser, "..");
        }
    }
    type.span = span_since(parser, type.span);
    if (type.lengths.count > MAX_AXES) {
        error_at(parser->report, type.span, "an array can have at most %d axes", MAX_AXES);
        abandon(parser);
    }
    return type;
}
