/* Stepping through tokens, and syntax errors. */
#include "base/habits.h"
#include "syntax/parser.h"

const Token *following(const Parser *parser) { return parser->token + (parser->token->kind != TOKEN_END); }

const Token *advance(Parser *parser) {
    const Token *token = parser->token;
    parser->token = following(parser);
    return token;
}

bool token_is(const Token *token, const char *text) {
    return (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_NAME) && equal(token->text, text);
}

bool looking_at(const Parser *parser, const char *text) { return token_is(parser->token, text); }

bool accept(Parser *parser, const char *text) {
    if (!looking_at(parser, text)) return false;
    advance(parser);
    return true;
}

_Noreturn void abandon(Parser *parser) { longjmp(*parser->recovery, 1); }

/* Whether C's "(float)x" stands shortly before the token, on its line. */
static bool follows_c_cast(const Token *token) {
    enum { FURTHEST = 12 };
    for (const Token *at = token; !at->starts_line && token - at < FURTHEST; at--) {
        if (at[-1].starts_line || at[-2].starts_line || !token_is(at - 1, ")") || !token_is(at - 3, "("))
            continue;
        bool is_type = type_meant_by(at[-2].text) || equal(at[-2].text, "f32") || equal(at[-2].text, "f64");
        if (is_type && (at->kind != TOKEN_SYMBOL || token_is(at, "("))) return true;
    }
    return false;
}

/* What another language would have there. The first token of a file starts a line. */
static const char *advice_on_habit(const Token *token, const char *expected) {
    bool after_field = !token->starts_line && !token[-1].starts_line && token_is(token - 2, ".");
    if (follows_c_cast(token)) return "a cast is written f32(x)";
    if (after_field && token_is(token, "("))
        return format("there are no methods or namespaces: write %s(x)", token[-1].text);
    if (token_is(token, ":") && equal(expected, "',' or ']'"))
        return "there are no slices: write y[i] = x[i + 1], or [x[i] for i in a..b]";
    if (equal(expected, "'{'")) return "a body stands in braces, even if it is one statement";
    if (token_is(token, "const") && equal(expected, "a statement")) return "write let name = ...";
    if (token->kind != TOKEN_NAME) return NULL;
    if (token->starts_line && type_meant_by(token->text))
        return "write fn name(x: f32) -> f32 { ... }, or const NAME = ...";
    return advice_on_word(token->text);
}

_Noreturn void fail_expecting(Parser *parser, const char *what) {
    const Token *token = parser->token;
    if (!parser->item_start || report_swallowed_code(parser)) abandon(parser);
    if (token->kind == TOKEN_END) {
        if (token[-1].kind != TOKEN_BAD)
            error_at(parser->report, token[-1].span, "expected %s after this, but the file ends", what);
    } else if (token->kind != TOKEN_BAD) {
        error_at(parser->report, token->span, "expected %s, but found '%s'", what, excerpt(token->span));
        const char *advice = advice_on_habit(token, what);
        if (advice) add_help(parser->report, "%s", advice);
    }
    abandon(parser);
}

void expect(Parser *parser, const char *text) {
    if (!accept(parser, text)) fail_expecting(parser, format("'%s'", text));
}

Name name_of(const Token *token) { return (Name){token->text, token->span}; }

Name expect_name(Parser *parser, const char *what) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_SYMBOL && token->text[0] >= 'a' && token->text[0] <= 'z' &&
        !token->starts_line) {
        error_at(parser->report, token->span, "expected %s, but '%s' is a reserved word", what, token->text);
        advance(parser);
        abandon(parser);
    }
    if (token->kind != TOKEN_NAME) fail_expecting(parser, what);
    return name_of(advance(parser));
}

bool list_continues(Parser *parser, const char *closer, bool *first) {
    if (!*first && !looking_at(parser, closer) && !accept(parser, ","))
        fail_expecting(parser, format("',' or '%s'", closer));
    *first = false;
    return !accept(parser, closer);
}

Span span_since(const Parser *parser, Span start) { return span_through(start, parser->token[-1].span); }

void enter_nesting(Parser *parser) {
    if (++parser->nesting <= MAX_NESTING) return;
    error_at(parser->report, parser->token->span, "this nests more than %d deep", MAX_NESTING);
    add_help(parser->report, "name the inner parts with let, or move them into a fn");
    abandon(parser);
}
