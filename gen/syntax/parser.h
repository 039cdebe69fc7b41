/* What the parts of the parser share. */
#ifndef KGEN_SYNTAX_PARSER_H
#define KGEN_SYNTAX_PARSER_H
#include "syntax/token.h"
#include "syntax/tree.h"

#include <setjmp.h>

typedef struct Parser {
    const Token *token;
    Report *report;
    Interner *names;
    int nesting;
    Item *item;
    jmp_buf *recovery;       /* where a syntax error goes on: the next statement or item */
    const Token *item_start; /* NULL while a comment is parsed */
} Parser;

/* cursor.c */
const Token *advance(Parser *parser);
const Token *following(const Parser *parser);
/* A symbol, a reserved word, or a name that has a meaning in this place. */
bool token_is(const Token *token, const char *text);
bool looking_at(const Parser *parser, const char *text);
bool accept(Parser *parser, const char *text);
void expect(Parser *parser, const char *text);
Name name_of(const Token *token);
Name expect_name(Parser *parser, const char *what);
/* For comma-separated lists: `for (bool first = true; list_continues(parser, ")", &first);)`. */
bool list_continues(Parser *parser, const char *closer, bool *first);
Span span_since(const Parser *parser, Span start);
void enter_nesting(Parser *parser);
_Noreturn void abandon(Parser *parser);
_Noreturn void fail_expecting(Parser *parser, const char *what);

/* comments.c */
/* NULL unless a comment follows the token and reads as an expression. */
Divisor *parse_divisor(const Parser *outer, const Token *value);
/* After a syntax error: reports a division whose `//` has hidden part of this item's syntax, if there is one.
 */
bool report_swallowed_code(const Parser *parser);

/* expressions.c */
Expr *parse_expression(Parser *parser);
/* It stops at a `|`, or at any weaker operator. */
Expr *parse_operand_of_or(Parser *parser);
Expr *parse_postfix(Parser *parser);
void parse_loops(Parser *parser, Clauses *clauses);
Clauses parse_clauses(Parser *parser);
Expr *parse_element_type(Parser *parser);
TypeSyntax parse_type(Parser *parser);

/* statements.c */
Block parse_block(Parser *parser);

/* items.c */
bool at_item(const Parser *parser);

#endif
