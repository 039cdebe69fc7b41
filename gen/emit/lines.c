/* #line directives, so that debuggers and profilers show the spec for the code that it asks for.
 *
 * A file is named without its folder, so that the same specs give the same bytes wherever they lie. A
 * directive that returns to the generated file needs its own line number, which is known only after m4 has
 * laid the file out. Until then it is a mark. */
#include "base/c_names.h"
#include "emit/code.h"

#include <string.h>

static const char own_line_mark[] = "#line @own@\n";

void set_line(LineWriter *writer, Span span) {
    int line = span.source ? line_of(span) : 0;
    /* nvcc takes line 1 of any file for an #include, and lists the name among the object's dependencies. No
     * build finds a spec by its bare name, so it would compile the file every time, or stop. */
    if (writer->for_nvcc && line == 1) span.source = NULL;
    if (span.source && span.source != writer->source)
        append(&writer->text, "#line %d %s\n", line, c_string(file_name(span.source->path)));
    else if (span.source && line != writer->line)
        append(&writer->text, "#line %d\n", line);
    else if (!span.source && writer->source)
        append(&writer->text, "%s", own_line_mark);
    writer->source = span.source;
    writer->line = line;
}

void write_line(LineWriter *writer, int depth, const char *line) {
    /* Without a limit, deep nesting would make the text quadratic. */
    enum { DEEPEST_INDENT = 20 };
    append(&writer->text, "%*s%s\n", 4 * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT), "", line);
    writer->line++;
}

const char *resolve_lines(const char *text, const char *file) {
    Text resolved = {0};
    const char *name = c_string(file);
    for (int line = 1; *text; line++) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        if (strncmp(text, own_line_mark, sizeof own_line_mark - 1) == 0)
            append(&resolved, "#line %d %s\n", line + 1, name);
        else
            append_bytes(&resolved, text, length);
        text += length;
    }
    return text_of(&resolved);
}
