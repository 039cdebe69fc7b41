/* The one table of passes. Each runs over the whole module before the next begins, so `kgen --dump=PASS` can
 * stop after any of them and print what it leaves. To add a pass, add a row. */
#include "driver/passes.h"

#include "ir/print.h"

#define EACH_PROGRAM(program, compilation)                                                                   \
    EACH (op, (compilation)->module->ops)                                                                    \
        EACH (program, op.programs)

/* ---- The array IR */

static void check(Compilation *compilation) {
    compilation->module = check_module(compilation->file, compilation->names, compilation->report);
}

static void print_programs(Text *out, const Compilation *compilation) {
    EACH_PROGRAM (program, compilation) print_program(out, program);
}

/* ---- Plans */

static void schedule(Compilation *compilation) {
    EACH_PROGRAM (program, compilation)
        map_put(&compilation->plans, program, plan_program(program, compilation->report));
}

/* ---- Code */

static void print_code(Compilation *compilation) {
    compilation->printer =
        prepare_module(compilation->module, &compilation->plans, compilation->with_cuda, compilation->report);
}

static const Pass passes[] = {
    {"check", "check names, types and shapes, and build the array IR", check, print_programs, NULL},
    {"schedule", "fuse arrays into stages, and choose what is stored", schedule, NULL, NULL},
    {"emit", "print the C of each stage, and gather the templates' records", print_code, NULL, NULL},
};

const Pass *find_pass(const char *name) {
    for (int i = 0; i < COUNT_OF(passes); i++)
        if (passes[i].print && equal(passes[i].name, name)) return &passes[i];
    return NULL;
}

const char *list_passes(void) {
    Text list = {0};
    for (int i = 0; i < COUNT_OF(passes); i++)
        if (passes[i].print) append(&list, "  %-12s %s\n", passes[i].name, passes[i].summary);
    return text_of(&list);
}

bool run_passes(Compilation *compilation, const Pass *last) {
    for (const Pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        pass->run(compilation);
        if (compilation->report->errors) return false;
        const char *fault = compilation->verifies && pass->verify ? pass->verify(compilation) : NULL;
        if (fault) internal_error(__FILE__, __LINE__, format("after the pass '%s': %s", pass->name, fault));
        if (pass == last) break;
    }
    return true;
}
