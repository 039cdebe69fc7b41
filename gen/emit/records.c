#include "emit/records.h"

#include "base/process.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Record *new_record(Records *all, const char *kind) { return NEW(Record, all, .kind = kind); }

void set_word(Record *record, const char *field, const char *word) {
    append(&record->fields, "m4_define(`M_%s_%s', `%s')", record->kind, field, word);
}

void set_number(Record *record, const char *field, int64_t number) {
    set_word(record, field, format("%" PRId64, number));
}

void set_text(Record *record, const char *field, const char *text) {
    set_word(record, field, *text ? format("@%d@", record->all->texts.count) : "");
    PUSH(record->all->texts, text);
}

/* A list is a macro that loads each record in turn, and after each expands its first argument. */
void set_list(Record *record, const char *field, RecordList list) {
    Records *all = record->all;
    append(&all->definitions, "m4_define(`M_list%d', `", all->count);
    EACH (entry, list)
        append(&all->definitions, "%s%s`'$1`'", entry_at ? "$2`'" : "", text_of(&entry->fields));
    append(&all->definitions, "')\n");
    append(&record->fields, "m4_define(`M_list_%s_%s', `M_list%d')m4_define(`M_count_%s_%s', `%d')",
           record->kind, field, all->count++, record->kind, field, list.count);
}

static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_'; }

static const char *restore_texts(const char *expanded, const Records *all, const char *path, Report *report) {
    Text result = {0};
    for (const char *at = expanded; *at;) {
        size_t length = 0;
        while (in_word(at[length])) length++;
        char *end = NULL;
        long number = *at == '@' && isdigit((unsigned char)at[1]) ? strtol(at + 1, &end, 10) : -1;
        if (number >= 0 && number < all->texts.count && *end == '@') {
            append(&result, "%s", all->texts.items[number]);
            at = end + 1;
        } else if (strncmp(at, "M_", 2) == 0 || strncmp(at, "m4_", 3) == 0) {
            error_in(report, path, "the template left the macro '%.*s' unexpanded", (int)length, at);
            return NULL;
        } else {
            append_bytes(&result, at, length ? length : 1);
            at += length ? length : 1;
        }
    }
    return text_of(&result);
}

/* A relative path must still lead there from the templates' folder. */
static const char *m4_program(void) {
    const char *m4 = getenv("M4");
    if (!m4 || !*m4) return "m4";
    char here[PATH_MAX];
    return m4[0] != '/' && strchr(m4, '/') && getcwd(here, sizeof here) ? format("%s/%s", here, m4) : m4;
}

const char *expand_template(const char *folder, const char *template, const Record *top, Report *report) {
    /* m4 seeks an included file in its working folder before all others, so it runs among the templates.
     * -g keeps GNU's extensions, which later versions are to drop under POSIXLY_CORRECT. */
    const char *command[] = {m4_program(), "-g", "-P", "-E", "records.m4", "-", template, NULL};
    /* The mark comes last, so a program that stopped early, or is no m4, cannot pass for one that worked. */
    const char *mark = "@end@", *input = format("m4_divert(-1)\nm4_m4wrap(`%s')%s%s\nm4_divert(0)m4_dnl\n",
                                                mark, text_of(&top->all->definitions), text_of(&top->fields));
    const char *problem = "did not finish its output",
               *output = run_program(command, folder, input, &problem);
    char *end = output ? strstr(output, mark) : NULL;
    if (end && equal(end, mark)) {
        *end = '\0';
        return restore_texts(output, top->all, format("%s/%s", folder, template), report);
    }
    error_in(report, "kgen", "%s %s", command[0], problem);
    add_help(report, "kgen needs GNU m4: install it, or set M4 to its path");
    return NULL;
}
