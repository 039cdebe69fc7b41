/* The IR as text, for `kgen --dump` and for debugging. Nothing reads this text back. */
#ifndef KGEN_IR_PRINT_H
#define KGEN_IR_PRINT_H
#include "ir/program.h"

/* Remembers the names that it has given. Start with {&text}, and use one for all the expressions that may
 * share names. */
typedef struct NodePrinter {
    Text *out;
    int indent; /* in spaces, of the lines that it writes */
    int temporaries;
    Map uses, texts;
    Map names, name_counts;
    Interner spellings;
    LIST(const Function *) functions; /* that the printed nodes call */
} NodePrinter;

/* Writes one indented line, and adds the line end. */
void print_line(NodePrinter *printer, const char *pattern, ...) PRINTF_LIKE(2);
/* The node as an expression. It first writes a line "%N = ..." for each part that is shared or long, so call
 * it before you begin the line that uses the result. */
const char *node_text(NodePrinter *printer, Node node);
/* The same for a list, with commas between the items. */
const char *nodes_text(NodePrinter *printer, Nodes nodes);
/* "i in 0..n, j in 0..i", for index variables. */
const char *ranges_text(NodePrinter *printer, Nodes indices);
/* A name for any object that no other has in this printer: "x", then "x'1", and so on. A load shows the name
 * unique_name(printer, buffer, buffer->name). */
const char *unique_name(NodePrinter *printer, const void *object, const char *name);
/* "add", "argmin", or "(a, b) => ..." for a user's function. */
const char *monoid_text(NodePrinter *printer, const Monoid *monoid);

/* Appends the program's signature, its arrays in order, and the fns that they call. */
void print_program(Text *out, const Program *program);

/* "name with T = f32 if 0 <= n - 1, n has no count": what tells it from the op's other programs. */
const char *program_title(NodePrinter *printer, const Program *program);

#endif
