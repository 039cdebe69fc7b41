/* The syntax tree of one file. Every name in it is interned. */
#ifndef KGEN_SYNTAX_TREE_H
#define KGEN_SYNTAX_TREE_H
#include "base/language.h"
#include "base/report.h"

typedef struct Name {
    const char *text; /* NULL if there is none */
    Span span;
} Name;

typedef struct Expr Expr;
typedef LIST(Expr *) Exprs;

typedef struct Loop {
    Name index;
    Expr *begin; /* NULL: 0 */
    Expr *end;
} Loop;

/* for .., i in n, j in a..b if condition */
typedef struct Clauses {
    bool over_batch;
    LIST(Loop) loops;
    Expr *condition;
    Span span;
} Clauses;

/* A // comment after a value, whose text is an expression. */
typedef struct Divisor {
    Span slashes;
    Expr *value;
    Clauses clauses;
    bool swallows_syntax; /* the comment goes on with a bracket, brace or comma that the code may need */
} Divisor;
void report_divisor(Report *report, const Divisor *divisor);

typedef enum ExprKind {
    EXPR_INTEGER,
    EXPR_FLOAT,
    EXPR_BOOL,
    EXPR_NAME,
    EXPR_UNARY,
    EXPR_BINARY,
    EXPR_CONDITIONAL,
    EXPR_CALL,
    EXPR_INDEX, /* the array, then the indices */
    EXPR_FIELD,
    EXPR_LIST,
    EXPR_COMPREHENSION, /* in brackets */
    EXPR_GENERATOR      /* a call's argument, without them */
} ExprKind;

struct Expr {
    ExprKind kind;
    int depth;
    Span span;
    Name name;  /* the literal, name, operator, function or field */
    Name label; /* of a call's argument */
    Exprs parts;
    Clauses *clauses;
    const Divisor *divisor; /* that follows it, or NULL */
};

typedef struct TypeSyntax {
    Expr *element; /* a name, or a call such as real(T); NULL if there is no type */
    Name like;
    bool is_array, batched;
    Exprs lengths;
    Span span;
} TypeSyntax;

typedef enum StatementKind {
    STATEMENT_LET,
    STATEMENT_VAR,
    STATEMENT_ASSIGN,
    STATEMENT_IF,
    STATEMENT_FOR,
    STATEMENT_WHILE,
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_RETURN
} StatementKind;

typedef struct Statement Statement;
typedef LIST(Statement *) Block;

struct Statement {
    StatementKind kind;
    Span span;
    Name name;          /* what let or var declares */
    LIST(Name) indices; /* let t[i, j] */
    TypeSyntax type;
    Expr *target;
    Name combiner; /* the + of +=; none for = */
    Expr *value;   /* or the condition */
    Clauses clauses;
    Block body, otherwise;
};

/* Of a fn or an op, or a struct's field. */
typedef struct Parameter {
    Name name;
    Role role;
    TypeSyntax type;
    const char *doc;
} Parameter;

typedef struct TypeVariable {
    Name name;
    Exprs members;
    Expr *derived;
} TypeVariable;

/* The d: 64 | 128 of @specialize. */
typedef struct SpecializedName {
    Name name;
    Exprs values;
} SpecializedName;
typedef LIST(SpecializedName) SpecializedNames;

typedef enum ItemKind { ITEM_TYPE, ITEM_STRUCT, ITEM_CONST, ITEM_FN, ITEM_OP } ItemKind;

typedef struct Item {
    ItemKind kind;
    Name name;
    const char *doc;
    struct File *file;
    bool broken; /* it has a syntax error: its name is known, and its uses report nothing more */
    bool packed;
    Attributes attributes;
    SpecializedNames specialized;
    Exprs members; /* of a type */
    LIST(TypeVariable) variables;
    LIST(Parameter) parameters; /* an op's outputs come last */
    TypeSyntax type;            /* of a constant, or a fn's result */
    Expr *value;
    Block body;
    Name header; /* of an extern fn */
} Item;

typedef struct File {
    const Source *source;
    Name module;
    const char *doc;
    Attributes attributes;
    LIST(Name) import_paths;
    LIST(Item *) items;
    bool is_blank; /* it has nothing but comments */
    /* The loader fills these in. */
    LIST(struct File *) imports;
    bool lacks_import; /* so an unknown name may be no fault of this file */
} File;

/* Reports every syntax error that it can tell apart, and returns what it could read. */
File *parse_file(const Source *source, Interner *names, Report *report);

#endif
