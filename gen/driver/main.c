/* kgen: loads, checks and prints each spec, and writes the results only if all are sound. */
#include "driver/passes.h"
#include "driver/upgrade.h"
#include "emit/code.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>

/* The passes recurse along chains of up to MAX_CHAIN operations. Pages that are not touched cost nothing. */
#define STACK_BYTES ((size_t)256 << 20)

typedef struct Run {
    Options options;
    Report report;
    const char *templates;
    Outputs outputs;
    Text listing; /* for the standard output */
} Run;

static void print_python_files(Run *run, const Printer *printer) {
    static const char *const files[][2] = {{"kg.py.c", "python.m4"}, {"pyi", "python_stub.m4"}};
    const Record *top = describe_python_module(printer);
    for (int i = 0; i < COUNT_OF(files) && !run->report.errors; i++)
        PUSH(run->outputs,
             (Output){format("%s/%s.%s", run->options.output_folder, printer->module->name, files[i][0]),
                      expand_template(run->templates, files[i][1], top, &run->report)});
}

static void print_files(Run *run, const Printer *printer) {
    static const char *const files[][2] = {{"h", "header.m4"}, {"c", "source.m4"}, {"cu", "cuda_source.m4"}};
    const char *stem = format("%s/%s.kg", run->options.output_folder, printer->module->name);
    if (!run->templates) run->templates = find_templates(run->options.program, &run->report);
    int count = run->options.cpu_only ? 2 : 3;
    for (int i = 0; i < count && !run->report.errors; i++) {
        const char *path = format("%s.%s", stem, files[i][0]);
        const char *text = expand_template(run->templates, files[i][1], printer->top, &run->report);
        if (text) PUSH(run->outputs, (Output){path, resolve_lines(text, file_name(path))});
    }
    PUSH(run->outputs, (Output){format("%s.json", stem), module_manifest(printer)});
    if (run->options.python) print_python_files(run, printer);
}

static void compile(Run *run, const File *file, Interner *names) {
    const Options *options = &run->options;
    Compilation compilation = {file, names, &run->report, !options->cpu_only, .verifies = options->verify};
    if (!run_passes(&compilation, options->dump) || run->report.errors) return;
    if (options->dump)
        options->dump->print(&run->listing, &compilation);
    else if (options->explain)
        append(&run->listing, "%s", explain_module(compilation.printer));
    else if (!options->check)
        print_files(run, compilation.printer);
}

static void *compile_all(void *context) {
    Run *run = context;
    const Options *options = &run->options;
    Interner names = {0};
    Loader loader = {options->import_folders, &names, .report = &run->report};
    Files files = load_specs(&loader, options->specs);
    Map modules = {0};
    EACH (file, files) {
        const File *other = map_get(&modules, file->module.text);
        if (other)
            error_in(&run->report, file->source->path, "its module is '%s', and so is that of %s",
                     file->module.text, other->source->path);
        map_put(&modules, file->module.text, file);
    }
    bool parsed = !run->report.errors;
    EACH (file, files) {
        if (parsed)
            compile(run, file, &names);
        else
            check_module(file, &names,
                         &run->report); /* It can still find errors in the items that were read. */
    }
    if (!run->report.errors && options->depfile && run->outputs.count) {
        Strings templates = list_templates(run->templates, &run->report);
        EACH (template, templates) PUSH(loader.read, template);
        PUSH(run->outputs, (Output){options->depfile, dependency_rule(run->outputs, loader.read,
                                                                      options->specs, &run->report)});
    }
    return NULL;
}

static void *upgrade_all(void *context) {
    Run *run = context;
    append(&run->listing, "%s", upgrade_specs(&run->options, &run->outputs, &run->report));
    return NULL;
}

/* Call it only once the compiling thread has ended, since blocking signals affects only the calling thread.
 */
static void deliver(Run *run) {
    write_outputs(run->outputs, &run->report);
    if (run->report.errors) return;
    if (fputs(text_of(&run->listing), stdout) < 0 || fflush(stdout))
        error_in(&run->report, "kgen", "cannot write to the standard output");
}

static bool run_on_large_stack(Run *run) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    bool started =
        !pthread_attr_setstacksize(&attributes, STACK_BYTES) &&
        !pthread_create(&thread, &attributes, run->options.upgrade ? upgrade_all : compile_all, run);
    pthread_attr_destroy(&attributes);
    return started && !pthread_join(thread, NULL);
}

int main(int count, char **arguments) {
    /* Linking with -ffast-math turns on flush-to-zero, which would change folded constants. */
    fesetenv(FE_DFL_ENV);
    Run run = {.report = {.stream = stderr}};
    int status = 0;
    /* A failing m4 or a full quota is then an error that can be reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (parse_options(count, arguments, &run.options, &status)) {
        if (!run_on_large_stack(&run)) error_in(&run.report, "kgen", "there is not enough memory to start");
        if (!run.report.errors) deliver(&run);
        status = run.report.errors ? EXIT_FAULT : 0;
    }
    arena_release();
    return status;
}
