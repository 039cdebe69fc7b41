/* Stepping through tokens, and syntax errors. */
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

static void explain_foreign_habit(Parser *parser) {
    static const struct {
        const char *word, *help;
    } habits[] = {
        {"and", "write &&"},
        {"or", "write ||"},
        {"not", "write !"},
        {"elif", "write else if"},
        {"def", "write op for an array operation, or fn for a helper"},
        {"void", "write op for an array operation, or fn for a helper"},
        {"typedef", "write type Name = f32, or struct Name { x: f32 }"},
        {"as", "a cast is written f32(x)"},
    };
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (looking_at(parser, habits[i].word)) add_help(parser->report, "%s", habits[i].help);
}

_Noreturn void fail_expecting(Parser *parser, const char *what) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_END) {
        if (token[-1].kind != TOKEN_BAD)
            error_at(parser->report, token[-1].span, "expected %s after this, but the file ends", what);
    } else if (token->kind != TOKEN_BAD) {
        error_at(parser->report, token->span, "expected %s, but found '%s'", what, excerpt(token->span));
        explain_foreign_habit(parser);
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
