/* The dependencies, as Make, Ninja and CMake read them. */
#include "driver/files.h"

#include <string.h>

/* No way of escaping these characters suits all three tools, and Make would run what follows some of them as
 * a command. */
static bool can_be_named(const char *path) {
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ') return false;
    return !strpbrk(path, ";\\") && !strstr(path, "!=");
}

static const char *spelt_for_make(const char *path, Report *report) {
    if (!can_be_named(path)) {
        error_in(report, path,
                 "a depfile cannot name a path that has ';', '\\', '!=' or a control character");
        add_help(report, "rename it, or give a relative path that leaves that part out");
    }
    Text text = {0};
    for (const char *at = path; *at; at++)
        append(&text, "%s%c", *at == ' ' || *at == '#' ? "\\" : *at == '$' ? "$" : "", *at);
    return text_of(&text);
}

const char *dependency_rule(Outputs outputs, Strings inputs, Strings specs, Report *report) {
    Text rule = {0}, optional = {0};
    EACH (output, outputs) append(&rule, "%s%s", output_at ? " " : "", spelt_for_make(output.path, report));
    append(&rule, ":");
    EACH (input, inputs) {
        const char *name = spelt_for_make(input, report);
        append(&rule, " \\\n  %s", name);
        if (!contains(specs, input)) append(&optional, "%s:\n", name);
    }
    return format("%s\n%s", text_of(&rule), text_of(&optional));
}
