/* Spells the loop IR as C, which CUDA C++ accepts too. It decides nothing. */
#ifndef KGEN_EMIT_CODE_H
#define KGEN_EMIT_CODE_H
#include "emit/spelling.h"
#include "ir/loop.h"

/* ---- expressions.c */
const char *c_expression(Tuples *tuples, Node node);
/* The same, in parentheses if a unary operator would need them. */
const char *c_operand(Tuples *tuples, Node node);

/* ---- code.c */
/* Code that has a position follows a #line directive for it. The text must go through resolve_lines. */
const char *c_code(Tuples *tuples, const LoopCode *code, bool for_nvcc);

/* ---- lines.c */
/* Writes lines of C, each after the #line directive that it needs. */
typedef struct LineWriter {
    Text text;
    bool for_nvcc;
    /* Where the compiler takes the next line to be. The source is NULL for the generated file. */
    const Source *source;
    int line;
} LineWriter;
/* Says where the next line comes from. With no source, that is the generated file itself. */
void set_line(LineWriter *writer, Span span);
void write_line(LineWriter *writer, int depth, const char *line);
/* Completes the directives that return to the generated file, once its text is whole. */
const char *resolve_lines(const char *text, const char *file);

#endif
