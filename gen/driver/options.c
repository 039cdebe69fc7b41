#include "driver/options.h"

#include <kgen/kgen.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "usage: kgen [options] SPEC...\n"
    "\n"
    "Turns each .kspec file into MODULE.kg.h, MODULE.kg.c, MODULE.kg.cu and MODULE.kg.json.\n"
    "\n"
    "  -o DIR          where to write; the default is 'generated'\n"
    "  -I DIR          where to seek imports, after the folder of the importing file\n"
    "  --check         report errors and write nothing\n"
    "  --explain       print each op's specialisations and stages, and write nothing\n"
    "  --cpu-only      write no CUDA\n"
    "  --python        also write MODULE.kg.py.c, a Python extension module, and its stub MODULE.pyi\n"
    "  --depfile FILE  write the dependencies for Make or Ninja, templates included\n"
    "  --help          print this\n"
    "  --version       print the version\n"
    "\n"
    "It runs $M4, or m4. It exits with 0, with 1 for a fault in a spec or file, or with 2 for wrong usage.\n";

static bool refuse(const char *problem, int *status) {
    fprintf(stderr, "kgen: error: %s\nTry 'kgen --help'.\n", problem);
    *status = EXIT_USAGE;
    return false;
}

/* Takes "-o DIR", "-oDIR" and "--depfile=FILE". The value is "" if it is missing, and NULL for another
 * option. */
static const char *option_value(const char *name, char ***at) {
    size_t length = strlen(name);
    const char *rest = **at + length;
    if (strncmp(**at, name, length) != 0 || (name[1] == '-' && *rest && *rest != '=')) return NULL;
    if (*rest) return rest + (name[1] == '-');
    return (*at)[1] ? *++*at : "";
}

static const char *parse_option(char ***at, Options *options) {
    static const char *const names[] = {"--check",   "--explain", "--cpu-only", "--python", "-o",
                                        "--depfile", "-I",        "--help",     "--version"};
    bool *flags[] = {&options->check, &options->explain, &options->cpu_only, &options->python};
    const char *option = **at, *folder = NULL,
               **values[] = {&options->output_folder, &options->depfile, &folder};
    for (int i = 0; i < COUNT_OF(flags); i++) {
        if (!equal(option, names[i])) continue;
        *flags[i] = true;
        return NULL;
    }
    for (int i = 0; i < COUNT_OF(values); i++) {
        const char *value = option_value(names[COUNT_OF(flags) + i], at);
        if (!value) continue;
        *values[i] = value;
        if (folder) PUSH(options->import_folders, folder);
        return *value ? NULL : format("'%s' needs a path", option);
    }
    Suggestion suggestion = {.wanted = option};
    for (int i = 0; i < COUNT_OF(names); i++) offer(&suggestion, names[i]);
    return format("unknown option '%s'%s", option,
                  suggestion.best && option[1] == '-' ? format("; did you mean '%s'?", suggestion.best) : "");
}

bool parse_options(int count, char **arguments, Options *options, int *status) {
    *options = (Options){arguments[0], .output_folder = "generated"};
    *status = 0;
    bool only_specs = false;
    for (char **at = arguments + 1; at < arguments + count; at++) {
        const char *problem = NULL;
        if (only_specs || (*at)[0] != '-') {
            PUSH(options->specs, *at);
        } else if (equal(*at, "--")) {
            only_specs = true;
        } else if (equal(*at, "--help") || equal(*at, "-h") || equal(*at, "--version")) {
            fputs(equal(*at, "--version") ? "kgen " KG_VERSION "\n" : usage, stdout);
            return false;
        } else if ((problem = parse_option(&at, options))) {
            return refuse(problem, status);
        }
    }
    /* With its own path forgotten, the option would take a spec and overwrite it. */
    const char *extension = options->depfile ? strrchr(options->depfile, '.') : NULL;
    if (equal(extension, ".kspec") || (options->depfile && contains(options->specs, options->depfile)))
        return refuse(format("'--depfile' would overwrite the spec %s", options->depfile), status);
    return options->specs.count || refuse("no spec is given", status);
}
