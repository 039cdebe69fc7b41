#include "syntax/token.h"

#include <string.h>

typedef struct Lexer {
    const Source *source;
    Report *report;
    const unsigned char *start, *cursor;
    Text doc;
    bool starts_line;
    Token *value; /* the last token, if it can end a value */
} Lexer;

static Span here(const Lexer *lexer) {
    const unsigned char *text = (const unsigned char *)lexer->source->text;
    return (Span){lexer->source, (int)(lexer->start - text), (int)(lexer->cursor - text)};
}

static TokenKind refuse(Lexer *lexer, const char *message, const char *help) {
    error_at(lexer->report, here(lexer), "%s", message);
    if (help)
        add_help(lexer->report, "%s", help);
    return TOKEN_BAD;
}

static TokenKind refuse_character(Lexer *lexer) {
    uint32_t code = 0;
    int length = utf8_decode((const char *)lexer->start, &code);
    if (!length)
        return refuse(lexer, "this is not valid UTF-8", "save the file as UTF-8");
    lexer->cursor = lexer->start + length;
    if (code >= 0x2018 && code <= 0x201F)
        return refuse(lexer, "this is a curly quote", "write a straight quote, \"");
    if (code == 0xA0 || code == 0x202F)
        return refuse(lexer, "this is a no-break space", "write a plain space");
    if (code == 0xFEFF || (code >= 0x200B && code <= 0x200F))
        return refuse(lexer, format("there is an invisible character here, U+%04X", (unsigned)code), "delete it");
    if (code == 0x2212 || (code >= 0x2010 && code <= 0x2015))
        return refuse(lexer, "this is a typographic dash", "write a plain minus, -");
    if (code == '\'')
        return refuse(lexer, "unexpected character '''", "paths go in double quotes");
    if (code > ' ' && code < 0x7F)
        return refuse(lexer, format("unexpected character '%c'", (char)code), NULL);
    return refuse(lexer, format("unexpected character U+%04X", (unsigned)code),
                  "outside comments and paths, a spec is plain ASCII");
}

static void keep_doc_line(Lexer *lexer) {
    const unsigned char *from = lexer->start + strlen("///");
    from += *from == ' ';
    if (lexer->doc.bytes)
        append(&lexer->doc, "\n");
    append_bytes(&lexer->doc, (const char *)from, (size_t)(lexer->cursor - from));
}

/* Right after a value it may be meant as Python's floor division, which comments.c looks into. */
static void mark_comment(Lexer *lexer) {
    if (lexer->value && !lexer->starts_line)
        lexer->value->comment = here(lexer);
}

static bool skip_block_comment(Lexer *lexer) {
    const char *close = strstr((const char *)lexer->cursor, "*/");
    if (close)
        lexer->cursor = (const unsigned char *)close + 2;
    else
        refuse(lexer, "this comment is never closed", "end it with */");
    return close;
}

/* The source holds no NUL but the one that ends it. */
static TokenKind scan(Lexer *lexer) {
    for (;;) {
        const unsigned char *marker = NULL;
        lexer->start = lexer->cursor;
        /*!re2c
        re2c:define:YYCTYPE = "unsigned char";
        re2c:define:YYCURSOR = "lexer->cursor";
        re2c:define:YYMARKER = marker;
        re2c:yyfill:enable = 0;

        rest = [^\n\x00]*;
        word = [A-Za-z0-9_];
        digits = [0-9]+;
        hex = [0-9A-Fa-f];
        integer = "0" | [1-9] [0-9]* | '0x' hex+;
        exponent = 'e' [+-]? digits;
        decimal = (digits "." [0-9]* | "." digits) exponent? | digits exponent;
        float = (decimal | '0x' (hex+ "."? hex* | "." hex+) 'p' [+-]? digits) 'f'?;
        reserved = "module" | "import" | "type" | "struct" | "const" | "fn" | "extern" | "op" | "let" | "var"
            | "if" | "else" | "for" | "while" | "break" | "continue" | "return" | "true" | "false";
        symbol = [-+*/%&|^<>=!] "="? | ("<<" | ">>") "="? | "&&" | "||" | "->" | ".." | [()[\]{},;:?.~@];

        "\x00"            { lexer->cursor--; return TOKEN_END; }
        "\n"              { lexer->starts_line = true; continue; }
        [ \t\f\v]+        { continue; }
        "////" rest       { continue; }
        "///" rest        { if (lexer->starts_line) keep_doc_line(lexer); continue; }
        "//" rest         { mark_comment(lexer); continue; }
        "#" rest          { continue; }
        "/*"              { if (skip_block_comment(lexer)) continue;
                            lexer->cursor += strlen((const char *)lexer->cursor); return TOKEN_BAD; }
        reserved | symbol { return TOKEN_SYMBOL; }
        [A-Za-z_] word*   { return TOKEN_NAME; }
        integer / ".."    { return TOKEN_INTEGER; }
        integer           { return TOKEN_INTEGER; }
        float             { return TOKEN_FLOAT; }
        "0" digits        { return refuse(lexer, "a number cannot start with 0", "there is no octal: drop the 0"); }
        (integer | float) word+ { return refuse(lexer, "this is not a number",
                                "the only suffix is f, on a float; write a cast such as u32(1) for a type"); }
        ["] [^"\n\x00]* ["] { return TOKEN_STRING; }
        ["] [^"\n\x00]*   { return refuse(lexer, "this string is never closed", NULL); }
        "**"              { return refuse(lexer, "there is no '**' operator", "write pow(x, y)"); }
        "++"              { return refuse(lexer, "there is no '++' operator", "write i += 1"); }
        "--"              { return refuse(lexer, "there is no '--' operator", "write i -= 1"); }
        *                 { return refuse_character(lexer); }
        */
    }
}

static bool is_text(const Source *source, Report *report) {
    bool marked = strncmp(source->text, "\xFF\xFE", 2) == 0 || strncmp(source->text, "\xFE\xFF", 2) == 0;
    int first_nul = (int)strlen(source->text);
    if (!marked && first_nul == source->length)
        return true;
    if (marked || first_nul < 2)
        error_at(report, (Span){source, 0, 1}, "this file is UTF-16 or UTF-32");
    else
        error_at(report, (Span){source, first_nul, first_nul + 1}, "this file holds a NUL byte");
    add_help(report, "save it as UTF-8 text");
    return false;
}

Tokens tokenize(const Source *source, Interner *names, Report *report) {
    Lexer lexer = {source, report, .cursor = (const unsigned char *)source->text, .starts_line = true};
    if (!is_text(source, report))
        lexer.cursor += source->length;
    /* Growing the list would leave its earlier copies in the arena. Pages that are not touched cost nothing. */
    Tokens tokens = {NEW_ARRAY(Token, source->length + 1), 0, source->length + 1};
    do {
        if (is_flooded(report))
            lexer.cursor = (const unsigned char *)source->text + source->length;
        TokenKind kind = scan(&lexer);
        Span span = here(&lexer);
        int quote = kind == TOKEN_STRING;
        const char *text = intern(names, source->text + span.begin + quote, (size_t)(span.end - span.begin - 2 * quote));
        PUSH(tokens, (Token){kind, lexer.starts_line, span, text, .doc = lexer.doc.bytes});
        lexer.doc = (Text){0};
        lexer.starts_line = false;
        lexer.value = kind != TOKEN_SYMBOL || equal(text, ")") || equal(text, "]") ? &LAST(tokens) : NULL;
    } while (LAST(tokens).kind != TOKEN_END);
    return tokens;
}
