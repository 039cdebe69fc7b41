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
    const char *bytes;           /* as the file was saved */
    LIST(int) saved_line_starts; /* in those */
} Source;

typedef struct Span {
    const Source *source;
    int begin, end;
} Span;

Source *source_from_bytes(const char *path, const char *bytes, size_t length);
int line_of(Span span);
/* Where a place in the text lies in the file as it was saved. */
int saved_offset(const Source *source, int offset);
/* The span's text as it stands, unlike an excerpt. */
const char *span_text(Span span);
Span span_through(Span first, Span last);
/* The text on one line, shortened to fit a message. */
const char *excerpt(Span span);

enum { MAX_ERRORS = 200 }; /* that are shown */

/* A change to a spec's text, which `kgen --upgrade` makes. */
typedef struct Edit {
    Span span; /* empty for an insertion */
    const char *text;
    const char *reason; /* the error that it cures */
} Edit;
typedef LIST(Edit) Edits;

typedef struct Report {
    FILE *stream;        /* NULL shows nothing */
    int errors;          /* repeats too, so a caller can tell whether a step failed */
    const char *context; /* ends each message: "with T = f32" */
    Span call;           /* where the fn being checked was called from */
    Interner seen;       /* a fault is shown once, however many specialisations have it */
    int shown;
    bool muted;          /* the last error was not shown, so neither is its help */
    const char *message; /* of the last error */
    Edits edits;
} Report;

void error_at(Report *report, Span span, const char *pattern, ...) PRINTF_LIKE(3);
void error_at_list(Report *report, Span span, const char *pattern, va_list arguments);
/* For a fault that has no place in a spec. */
void error_in(Report *report, const char *path, const char *pattern, ...) PRINTF_LIKE(3);
/* True once no further error would be shown. */
bool is_flooded(const Report *report);
/* These add to the last error. */
void add_help(Report *report, const char *pattern, ...) PRINTF_LIKE(2);
void add_note(Report *report, Span span, const char *message);
/* The last error refuses what version 0.1 accepted, and replacing the span by the text says explicitly what
 * that version did. The edit must suit every specialisation. */
void add_edit(Report *report, Span span, const char *text);
void add_suggestion(Report *report, const Suggestion *suggestion);

#endif
