/* The compiler's passes, from a parsed file to the records that the templates lay out. */
#ifndef KGEN_DRIVER_PASSES_H
#define KGEN_DRIVER_PASSES_H
#include "check/module.h"
#include "emit/printer.h"

/* One module on its way through the passes. */
typedef struct Compilation {
    const File *file;
    Interner *names;
    Report *report;
    bool with_cuda;
    bool verifies; /* the IR after each pass; a fault in it ends the program as an internal error */

    /* What the passes have made so far. */
    Module *module;
    Map plans; /* by Program */
    Printer *printer;
} Compilation;

typedef struct Pass {
    const char *name, *summary;
    void (*run)(Compilation *compilation);
    /* These two are for the IR that the pass leaves. The verifier describes the first fault, or gives NULL.
     */
    void (*print)(Text *out, const Compilation *compilation);
    const char *(*verify)(const Compilation *compilation);
    void (*run_on_plan)(Plan *plan); /* of each specialisation, after `run`. Either may be NULL */
} Pass;

/* NULL if no pass has that name. */
const Pass *find_pass(const char *name);
/* A line for each pass, in order, with its name and summary. */
const char *list_passes(void);
/* Runs the passes up to and including `last`, or all if it is NULL. It stops and gives false after a pass
 * that reports an error. The file and its imports must have no syntax errors. */
bool run_passes(Compilation *compilation, const Pass *last);

#endif
