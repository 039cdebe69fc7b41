/* The data that the templates are given, and running m4 on them.
 *
 * A record is a set of m4 definitions, and a list is a macro that loads its records in turn. Only kgen's own
 * words and numbers are defined as they are. Any other text, such as code, a comment or a path, is replaced
 * by a token like @12@ and put back after m4 has run, so nothing in a spec can ever be read as m4. */
#ifndef KGEN_EMIT_RECORDS_H
#define KGEN_EMIT_RECORDS_H
#include "base/report.h"

typedef struct Records {
    Text definitions;
    Strings texts; /* what the opaque tokens stand for */
    int count;
} Records;

/* A template reads each field as the macro M_<kind>_<field>. */
typedef struct Record {
    Records *all;
    const char *kind;
    Text fields;
} Record;
typedef LIST(Record *) RecordList;

Record *new_record(Records *all, const char *kind);
/* For the generator's own words, which a template may test. */
void set_word(Record *record, const char *field, const char *word);
void set_number(Record *record, const char *field, int64_t number);
/* For anything else. m4 sees only a token, or nothing for an empty text. */
void set_text(Record *record, const char *field, const char *text);
/* The list is then M_each(`<kind>_<field>', ...). Its records must be complete. */
void set_list(Record *record, const char *field, RecordList list);

/* NULL, with an error, if m4 or the template fails. */
const char *expand_template(const char *folder, const char *template, const Record *top, Report *report);

#endif
