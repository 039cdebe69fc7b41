/* kgen --upgrade: rewrites specs that version 0.1 accepted and this one refuses.
 *
 * Each such error carries an edit (see add_edit). The specs are checked, the edits are applied to their text
 * in memory, and that repeats until none is left, since one error can hide another. The files are written
 * only if the result has no error. */
#include "driver/upgrade.h"

#include "check/module.h"

#include <stdlib.h>
#include <string.h>

/* Edits that overlap take a round each, and so does an edit within a fn that hides its callers' errors. */
enum { MAX_ROUNDS = MAX_NESTING };

typedef struct Upgrade {
    const Options *options;
    Interner paths;
    Map texts; /* the edited specs, by real path */
    Text listing;
} Upgrade;

/* Checks the specs as they are edited so far, and gives those that could be read. */
static Files check_specs(Upgrade *upgrade, Report *report) {
    Loader loader = {upgrade->options->import_folders, &upgrade->paths, report, .edited = upgrade->texts};
    Files files = load_specs(&loader, upgrade->options->specs);
    EACH (file, files) check_module(file, loader.names, report);
    return files;
}

static int by_end(const void *a, const void *b) {
    Span first = ((const Edit *)a)->span, second = ((const Edit *)b)->span;
    return first.end != second.end ? first.end - second.end : second.begin - first.begin;
}

/* The source's edits in the order of its text. Of two that overlap, the inner or earlier one is taken. */
static Edits independent_edits(Edits all, const Source *source) {
    Edits own = {0}, chosen = {0};
    EACH (edit, all)
        if (edit.span.source == source) PUSH(own, edit);
    if (own.count) qsort(own.items, (size_t)own.count, sizeof(Edit), by_end);
    EACH (edit, own)
        if (!chosen.count ||
            (edit.span.begin >= LAST(chosen).span.end && edit.span.end > LAST(chosen).span.end))
            PUSH(chosen, edit);
    return chosen;
}

static void list_edit(Text *listing, Edit edit) {
    Span span = edit.span;
    append(listing, "%s:%d: %s\n", span.source->path, line_of(span), edit.reason);
    int begin = span.source->line_starts.items[line_of(span) - 1];
    begin += (int)strspn(span.source->text + begin, " \t");
    begin = begin < span.begin ? begin : span.begin;
    const char *start = span.source->text + begin, *rest = span.source->text + span.end;
    int rest_length = (int)strcspn(rest, "\n");
    append(listing, "  - %.*s\n", span.end - begin + rest_length, start);
    append(listing, "  + %.*s%s%.*s\n", span.begin - begin, start, edit.text, rest_length, rest);
}

/* The bytes between the edits stay as they were saved, and new lines end as the file's first one does. */
static const char *with_edits(const Source *source, Edits edits) {
    const char *bytes = source->bytes, *line_end = strpbrk(bytes, "\r\n");
    line_end = !line_end || *line_end == '\n' ? "\n" : line_end[1] == '\n' ? "\r\n" : "\r";
    Text text = {0};
    int done = 0;
    EACH (edit, edits) {
        append_bytes(&text, bytes + done, (size_t)(saved_offset(source, edit.span.begin) - done));
        for (const char *at = edit.text; *at; at++)
            append_bytes(&text, *at == '\n' ? line_end : at, *at == '\n' ? strlen(line_end) : 1);
        done = saved_offset(source, edit.span.end);
    }
    append(&text, "%s", bytes + done);
    return text_of(&text);
}

static const char *key_of(Upgrade *upgrade, const File *file) {
    return file_key(&upgrade->paths, file->source->path);
}

/* False if there was nothing to edit. */
static bool run_round(Upgrade *upgrade) {
    Report silent = {0};
    Files files = check_specs(upgrade, &silent);
    bool changed = false;
    EACH (file, files) {
        Edits edits = independent_edits(silent.edits, file->source);
        if (!edits.count) continue;
        EACH (edit, edits) list_edit(&upgrade->listing, edit);
        map_put(&upgrade->texts, key_of(upgrade, file), with_edits(file->source, edits));
        changed = true;
    }
    return changed;
}

const char *upgrade_specs(const Options *options, Outputs *outputs, Report *report) {
    Upgrade upgrade = {.options = options};
    for (int round = 0; round < MAX_ROUNDS && run_round(&upgrade); round++) continue;
    Files files = check_specs(&upgrade, report);
    if (report->errors) {
        const Source *imported = report->edits.count ? report->edits.items[0].span.source : NULL;
        EACH (file, files)
            if (imported && imported == file->source) imported = NULL;
        error_in(report, "kgen", "no spec was changed, since --upgrade cannot cure the errors above");
        if (imported)
            add_help(report, "it edits only the files that it is given, so name %s too", imported->path);
    }
    EACH (file, files) {
        const char *text = map_get(&upgrade.texts, key_of(&upgrade, file));
        if (text) PUSH(*outputs, (Output){file->source->path, text});
    }
    return text_of(&upgrade.listing);
}
