/* Parses the bodies of fns and ops. */
#include "syntax/parser.h"

#include <string.h>

/* declaration = ("let" | "var") NAME ("[" NAME,* "]")? (":" type)? "=" expression */
static void parse_declaration(Parser *parser, Statement *statement) {
    statement->name = expect_name(parser, "a name");
    if (accept(parser, "["))
        for (bool first = true; list_continues(parser, "]", &first);)
            PUSH(statement->indices, expect_name(parser, "an index name"));
    if (accept(parser, ":")) statement->type = parse_type(parser);
    expect(parser, "=");
    statement->value = parse_expression(parser);
}

static Name parse_combiner(Parser *parser) {
    static const char *const compounds[] = {"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="};
    const Token *token = parser->token;
    if (accept(parser, "=")) return (Name){NULL, token->span};
    if ((looking_at(parser, "min") || looking_at(parser, "max")) && token_is(following(parser), "=")) {
        parser->token += 2;
        return name_of(token);
    }
    for (int i = 0; i < COUNT_OF(compounds); i++)
        if (accept(parser, compounds[i]))
            return (Name){intern(parser->names, token->text, strlen(token->text) - 1), token->span};
    fail_expecting(parser, "'=' or an operator such as '+='");
}

/* assignment = postfix ("=" | "+=" | "min=" | ...) expression clauses */
static void parse_assignment(Parser *parser, Statement *statement) {
    if (parser->token->kind != TOKEN_NAME || looking_at(parser, "elif"))
        if (!looking_at(parser, "elif") || !token_is(following(parser), "="))
            fail_expecting(parser, "a statement");
    const Token *second = following(parser);
    if (second->kind == TOKEN_NAME && !second->starts_line && !token_is(second, "min") &&
        !token_is(second, "max")) {
        error_at(parser->report, parser->token->span,
                 "a declaration starts with let or var, not with a type");
        add_help(parser->report, "write let %s = ..., or let %s: f32 = ...", second->text, second->text);
        abandon(parser);
    }
    statement->target = parse_postfix(parser);
    statement->combiner = parse_combiner(parser);
    statement->value = parse_expression(parser);
    if (parser->item->kind == ITEM_OP) statement->clauses = parse_clauses(parser);
}

static Statement *parse_statement(Parser *parser);

/* if = "if" expression block ("else" (if | block))? */
static void parse_if(Parser *parser, Statement *statement) {
    statement->value = parse_expression(parser);
    statement->body = parse_block(parser);
    if (!accept(parser, "else")) return;
    if (looking_at(parser, "if")) {
        enter_nesting(parser);
        PUSH(statement->otherwise, parse_statement(parser));
        parser->nesting--;
    } else {
        statement->otherwise = parse_block(parser);
    }
}

static StatementKind statement_kind(const Parser *parser) {
    static const char *const words[] = {
        [STATEMENT_LET] = "let",       [STATEMENT_VAR] = "var",           [STATEMENT_IF] = "if",
        [STATEMENT_FOR] = "for",       [STATEMENT_WHILE] = "while",       [STATEMENT_BREAK] = "break",
        [STATEMENT_RETURN] = "return", [STATEMENT_CONTINUE] = "continue",
    };
    for (int kind = 0; kind < COUNT_OF(words); kind++)
        if (words[kind] && looking_at(parser, words[kind])) return (StatementKind)kind;
    return STATEMENT_ASSIGN;
}

_Noreturn static void refuse_in_op(Parser *parser, Span span, const char *what) {
    error_at(parser->report, span, "%s can stand only in a fn", what);
    add_help(parser->report, "in an op, write y[i] = value for i in n if condition, or call a fn");
    abandon(parser);
}

/* statement = declaration | assignment | if | loops block | "while" expression block
 *           | "break" | "continue" | "return" expression */
static Statement *parse_statement(Parser *parser) {
    Statement *statement = NEW(Statement, .kind = statement_kind(parser), .span = parser->token->span);
    bool in_op = parser->item->kind == ITEM_OP;
    if (in_op && statement->kind != STATEMENT_LET && statement->kind != STATEMENT_ASSIGN)
        refuse_in_op(parser, statement->span,
                     format("a statement that starts with '%s'", parser->token->text));
    if (statement->kind != STATEMENT_ASSIGN && statement->kind != STATEMENT_FOR) advance(parser);
    switch (statement->kind) {
    case STATEMENT_LET:
    case STATEMENT_VAR: parse_declaration(parser, statement); break;
    case STATEMENT_ASSIGN: parse_assignment(parser, statement); break;
    case STATEMENT_IF: parse_if(parser, statement); break;
    case STATEMENT_FOR:
        parse_loops(parser, &statement->clauses);
        statement->body = parse_block(parser);
        break;
    case STATEMENT_WHILE:
        statement->value = parse_expression(parser);
        statement->body = parse_block(parser);
        break;
    case STATEMENT_RETURN: statement->value = parse_expression(parser); break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE: break;
    }
    if (in_op && looking_at(parser, "{") && (statement->clauses.condition || statement->clauses.loops.count))
        refuse_in_op(parser, statement->clauses.span, "a 'for' or 'if' with a block");
    statement->span = span_since(parser, statement->span);
    return statement;
}

/* Goes to the first line after the error that is outside every bracket of the statement at `start`. */
static void skip_statement(Parser *parser, const Token *start) {
    const Token *failed = parser->token;
    int braces = 0, brackets = 0;
    for (parser->token = start; parser->token->kind != TOKEN_END; advance(parser)) {
        const Token *token = parser->token;
        bool fresh_line = token->starts_line && !braces &&
                          (looking_at(parser, "let") || (token->kind == TOKEN_NAME && brackets <= 0));
        bool closes_block = !braces && looking_at(parser, "}");
        if (token >= failed &&
            (closes_block || (token->starts_line && at_item(parser)) || (token > start && fresh_line)))
            return;
        braces += looking_at(parser, "{") - looking_at(parser, "}");
        brackets += (looking_at(parser, "(") || looking_at(parser, "[")) -
                    (looking_at(parser, ")") || looking_at(parser, "]"));
    }
}

/* Returns NULL after a syntax error. */
static Statement *try_statement(Parser *parser) {
    const Parser before = *parser;
    jmp_buf recovery;
    Statement *volatile statement = NULL;
    parser->recovery = &recovery;
    if (!setjmp(recovery)) statement = parse_statement(parser);
    parser->recovery = before.recovery;
    parser->nesting = before.nesting;
    if (!statement) {
        parser->item->broken = true;
        skip_statement(parser, before.token);
    }
    return statement;
}

/* block = "{" (statement ";"?)* "}" */
Block parse_block(Parser *parser) {
    Block block = {0};
    expect(parser, "{");
    enter_nesting(parser);
    while (!accept(parser, "}")) {
        if (parser->token->kind == TOKEN_END || (parser->token->starts_line && at_item(parser))) {
            if (parser->item->broken) abandon(parser);
            fail_expecting(parser, "'}'");
        }
        Statement *statement = accept(parser, ";") ? NULL : try_statement(parser);
        if (statement) PUSH(block, statement);
    }
    parser->nesting--;
    return block;
}
