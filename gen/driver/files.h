/* Reading specs with their imports, and writing results. */
#ifndef KGEN_DRIVER_FILES_H
#define KGEN_DRIVER_FILES_H
#include "syntax/tree.h"

typedef struct Loader {
    Strings import_folders;
    Interner *names;
    Report *report;
    Map files;    /* by real path */
    Strings read; /* the paths that they were first reached by, in order */
    int depth;    /* of imports */
    Map edited;   /* texts to use in place of those on disk, by file_key */
} Loader;
typedef LIST(const File *) Files;

/* The same for every path that leads to one file. */
const char *file_key(Interner *names, const char *path);
/* Parses each file, once, and all that it imports. It leaves out those that cannot be read. */
Files load_specs(Loader *loader, Strings paths);

typedef struct Output {
    const char *path, *text;
} Output;
typedef LIST(Output) Outputs;

/* Replaces each file whose text differs. None is replaced until all are written. No other thread may run. */
void write_outputs(Outputs outputs, Report *report);
/* In Make's syntax. Inputs other than `specs` may vanish later, and Make is told to go on without them. */
const char *dependency_rule(Outputs outputs, Strings inputs, Strings specs, Report *report);

/* The folder beside the program or under its prefix; NULL, with an error, if there is none. */
const char *find_templates(const char *program, Report *report);
Strings list_templates(const char *folder, Report *report);

/* NULL, with errno set, on failure. It stops after `limit` bytes. */
const char *read_file(const char *path, size_t limit, size_t *length);
const char *folder_of(const char *path);
/* NULL if there is no such file. */
const char *real_path(const char *path);

#endif
