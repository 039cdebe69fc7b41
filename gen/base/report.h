/* Source files, places in them, and the errors that point there. */
#ifndef KGEN_BASE_REPORT_H
#define KGEN_BASE_REPORT_H
#include "base/text.h"

#include <stdio.h>

typedef struct Source {
    const char *path;
    const char *text; /* no BOM, every line end is \n, and a NUL follows */
    int length;
    LIST(int) line_starts;
} Source;

typedef struct Span {
    const Source *source;
    int begin, end;
} Span;

Source *source_from_bytes(const char *path, const char *bytes, size_t length);
int line_of(Span span);
Span span_through(Span first, Span last);
/* The text on one line, shortened to fit a message. */
const char *excerpt(Span span);

enum { MOST_ERRORS = 200 }; /* that are shown */

typedef struct Report {
    FILE *stream;
    int errors;          /* repeats too, so a caller can tell whether a step failed */
    const char *context; /* ends each message: "with T = f32" */
    Span call;           /* where the fn being checked was called from */
    Interner seen;       /* a fault is shown once, however many specialisations have it */
    int shown;
    bool muted; /* the last error was not shown, so neither is its help */
} Report;

void error_at(Report *report, Span span, const char *pattern, ...) PRINTF_LIKE(3);
void error_at_list(Report *report, Span span, const char *pattern, va_list arguments);
/* For a fault that has no place in a spec. */
void error_in(Report *report, const char *path, const char *pattern, ...) PRINTF_LIKE(3);
/* For what is valid, but hardly meant. */
void warn_at(Report *report, Span span, const char *message, const char *help);
/* True once no further error would be shown. */
bool is_flooded(const Report *report);
/* These add to the last error. */
void add_help(Report *report, const char *pattern, ...) PRINTF_LIKE(2);
void add_note(Report *report, Span span, const char *message);
void add_suggestion(Report *report, const Suggestion *suggestion);

#endif
