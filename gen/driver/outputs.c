/* Writes files so that a failure or a kill leaves each either as it was or whole. */
#include "driver/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) return true;
    return errno == ENOENT && make_folder(folder_of(path)) && (mkdir(path, 0777) == 0 || errno == EEXIST);
}

static bool is_unchanged(Output output) {
    size_t length = 0, wanted = strlen(output.text);
    const char *old = read_file(output.path, wanted, &length);
    return old && length == wanted && memcmp(old, output.text, length) == 0;
}

static bool write_whole(const char *path, const char *text) {
    FILE *file = make_folder(folder_of(path)) ? fopen(path, "wb") : NULL;
    if (!file) return false;
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

static const char *draft_path(Output output) { return format("%s.%ld.tmp", output.path, (long)getpid()); }

void write_outputs(Outputs outputs, Report *report) {
    Outputs changed = {0};
    bool sound = true;
    EACH (output, outputs) {
        if (!sound || is_unchanged(output)) continue;
        PUSH(changed, output);
        sound = write_whole(draft_path(output), output.text);
        if (!sound) error_in(report, output.path, "cannot write it: %s", strerror(errno));
    }
    EACH (output, changed) {
        if (sound && rename(draft_path(output), output.path) != 0) {
            error_in(report, output.path, "cannot replace it: %s", strerror(errno));
            sound = false;
        }
        if (!sound) unlink(draft_path(output));
    }
}

static void append_for_make(Text *text, const char *path) {
    for (const char *at = path; *at; at++)
        append(text, "%s%c", *at == ' ' || *at == '#' ? "\\" : *at == '$' ? "$" : "", *at);
}

const char *dependency_rule(Outputs outputs, Strings inputs) {
    Text rule = {0};
    EACH (output, outputs) {
        append(&rule, "%s", output_at ? " " : "");
        append_for_make(&rule, output.path);
    }
    append(&rule, ":");
    EACH (input, inputs) {
        append(&rule, " \\\n  ");
        append_for_make(&rule, input);
    }
    return format("%s\n", text_of(&rule));
}
