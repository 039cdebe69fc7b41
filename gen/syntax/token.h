/* The lexer: a source file as a list of tokens. */
#ifndef KGEN_SYNTAX_TOKEN_H
#define KGEN_SYNTAX_TOKEN_H
#include "base/report.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_SYMBOL, /* punctuation or a reserved word */
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_STRING,
    TOKEN_BAD /* already reported */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    bool starts_line;
    Span span;
    const char *text; /* interned; a string's has no quotes */
    const char *doc;  /* the /// lines before it, or NULL */
    Span comment;     /* of a value: a // comment that follows on its line, if there is one */
} Token;
typedef LIST(Token) Tokens;

/* The list ends with a TOKEN_END. */
Tokens tokenize(const Source *source, Interner *names, Report *report);

#endif
