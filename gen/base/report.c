#include "base/report.h"

#include <string.h>

enum { WIDEST_LINE = 160, LONGEST_EXCERPT = 60 };

/* The length of the line end at `at`, or 0. Editors also break lines at U+0085, U+2028 and U+2029. */
static size_t line_end_length(const char *at, size_t left) {
    static const char *const ends[] = {"\n", "\r\n", "\r", "\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9"};
    for (int i = 0; i < COUNT_OF(ends); i++)
        if (*at == *ends[i] && strlen(ends[i]) <= left && memcmp(at, ends[i], strlen(ends[i])) == 0)
            return strlen(ends[i]);
    return 0;
}

Source *source_from_bytes(const char *path, const char *bytes, size_t length) {
    Source *source = NEW(Source, .path = path, .bytes = bytes);
    char *text = allocate(length + 1);
    size_t at = length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    PUSH(source->line_starts, 0);
    PUSH(source->saved_line_starts, (int)at);
    while (at < length) {
        size_t line_end = line_end_length(bytes + at, length - at);
        text[source->length++] = (char)(line_end ? '\n' : bytes[at]);
        at += line_end ? line_end : 1;
        if (!line_end) continue;
        PUSH(source->line_starts, source->length);
        PUSH(source->saved_line_starts, (int)at);
    }
    source->text = text;
    return source;
}

int line_of(Span span) {
    int low = 0, high = span.source->line_starts.count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(span.source->line_starts.items[middle] <= span.begin ? &low : &high) = middle;
    }
    return low + 1;
}

int saved_offset(const Source *source, int offset) {
    int line = line_of((Span){source, offset, offset}) - 1;
    return source->saved_line_starts.items[line] + offset - source->line_starts.items[line];
}

const char *span_text(Span span) {
    return format("%.*s", span.end - span.begin, span.source->text + span.begin);
}

Span span_through(Span first, Span last) { return (Span){first.source, first.begin, last.end}; }

static bool continues_character(char c) { return (c & 0xC0) == 0x80; }

const char *excerpt(Span span) {
    Text text = {0};
    bool after_space = false;
    for (int at = span.begin; at < span.end; at++) {
        char c = span.source->text[at];
        if (text.length >= LONGEST_EXCERPT && !continues_character(c)) return format("%s...", text_of(&text));
        bool space = (unsigned char)c <= ' ';
        if (!space || !after_space) append_bytes(&text, space ? " " : &c, 1);
        after_space = space;
    }
    return text_of(&text);
}

static void show_place(Report *report, Span span, const char *severity, const char *message) {
    const char *text = span.source->text;
    int line = line_of(span), start = span.source->line_starts.items[line - 1], column = 1;
    for (int at = start; at < span.begin; at++) column += !continues_character(text[at]);
    if (span.begin - start > WIDEST_LINE) start = span.begin - WIDEST_LINE / 2;

    Text shown = {0}, marks = {0};
    for (int at = start; at < span.source->length && text[at] != '\n' && at - start < 2 * WIDEST_LINE;) {
        uint32_t code = 0;
        int length = utf8_decode(text + at, &code);
        if (length && code >= ' ' && code != 0x7F)
            append_bytes(&shown, text + at, (size_t)length);
        else
            append(&shown, "%s", code == '\t' ? "    " : "?");
        if (at < span.begin)
            append(&marks, "%s", code == '\t' ? "    " : " ");
        else if (at < span.end)
            append(&marks, "%s", at == span.begin ? "^" : "~");
        at += length ? length : 1;
    }
    fprintf(report->stream, "%s:%d:%d: %s: %s\n%5d | %s\n      | %s%s\n", span.source->path, line, column,
            severity, message, line, text_of(&shown), text_of(&marks),
            strchr(text_of(&marks), '^') ? "" : "^");
}

bool is_flooded(const Report *report) { return report->shown > MAX_ERRORS; }

static bool admit(Report *report, const char *key) {
    size_t known = report->seen.count;
    report->errors++;
    report->muted = true;
    if (!report->stream) return false;
    intern_string(&report->seen, key);
    report->muted = report->seen.count == known || report->shown++ >= MAX_ERRORS;
    if (report->seen.count != known && report->shown == MAX_ERRORS + 1)
        fprintf(report->stream, "kgen: error: there are more errors than these %d\n", MAX_ERRORS);
    return !report->muted;
}

/* An error on a line that follows a comment and a Unicode line end is likely the rest of that comment. */
static void explain_unicode_line_end(Report *report, Span span) {
    const Source *source = span.source;
    int line = line_of(span) - 1, start = source->line_starts.items[line];
    if (!line || (unsigned char)source->bytes[source->saved_line_starts.items[line] - 1] < 0x80) return;
    const char *before = span_text((Span){source, source->line_starts.items[line - 1], start});
    if (!strchr(before, '#') && !strstr(before, "//")) return;
    add_help(report, "the comment before this ends at a Unicode line separator; to go on with it, write #");
    add_edit(report, (Span){source, start, start}, "# ");
}

void error_at_list(Report *report, Span span, const char *pattern, va_list arguments) {
    bool shown = admit(
        report, is_flooded(report) ? "" : format("%p %d %s", (const void *)span.source, span.begin, pattern));
    if (!shown && report->stream) return;
    Text message = {0};
    append_list(&message, pattern, arguments);
    report->message = format("%s", text_of(&message));
    if (report->context) append(&message, " (%s)", report->context);
    if (shown) show_place(report, span, "error", text_of(&message));
    if (shown && report->call.source)
        fprintf(report->stream, "      = note: called from %s:%d\n", report->call.source->path,
                line_of(report->call));
    explain_unicode_line_end(report, span);
}

void error_at(Report *report, Span span, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    error_at_list(report, span, pattern, arguments);
    va_end(arguments);
}

void error_in(Report *report, const char *path, const char *pattern, ...) {
    Text message = {0};
    append(&message, "%s: error: ", path);
    va_list arguments;
    va_start(arguments, pattern);
    append_list(&message, pattern, arguments);
    va_end(arguments);
    if (admit(report, text_of(&message))) fprintf(report->stream, "%s\n", text_of(&message));
}

void add_help(Report *report, const char *pattern, ...) {
    if (report->muted) return;
    Text message = {0};
    va_list arguments;
    va_start(arguments, pattern);
    append_list(&message, pattern, arguments);
    va_end(arguments);
    fprintf(report->stream, "      = help: %s\n", text_of(&message));
}

void add_note(Report *report, Span span, const char *message) {
    if (!report->muted && span.source) show_place(report, span, "note", message);
}

void add_edit(Report *report, Span span, const char *text) {
    PUSH(report->edits, (Edit){span, text, report->message});
    if (!report->muted)
        fputs("      = note: kgen --upgrade rewrites this to say what it meant in version 0.1\n",
              report->stream);
}

void add_suggestion(Report *report, const Suggestion *suggestion) {
    if (suggestion->best) add_help(report, "did you mean '%s'?", suggestion->best);
}
