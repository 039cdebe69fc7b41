#include "driver/options.h"

#include "driver/passes.h"

#include <getopt.h>
#include <kgen/kgen.h>
#include <stdio.h>
#include <stdlib.h>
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
    "  --dump=PASS     print the compiler's IR after that pass, and write nothing; --dump=help lists them\n"
    "  --cpu-only      write no CUDA\n"
    "  --python        also write MODULE.kg.py.c, a Python extension module, and its stub MODULE.pyi\n"
    "  --depfile FILE  write the dependencies for Make or Ninja, templates included\n"
    "  --upgrade       edit specs in place that version 0.1 accepted and this one refuses, and list the "
    "edits\n"
    "  --help          print this\n"
    "  --version       print the version\n"
    "\n"
    "It runs $M4, or m4. It exits with 0, with 1 for a fault in a spec or file, or with 2 for wrong usage.\n";

static bool refuse(const char *problem, int *status) {
    fprintf(stderr, "kgen: error: %s\nTry 'kgen --help'.\n", problem);
    *status = EXIT_USAGE;
    return false;
}

static const char *unknown_option(const char *given, const struct option *known) {
    if (given[1] != '-') return format("unknown option '-%c'", optopt);
    Suggestion suggestion = {.wanted = given};
    for (; known->name; known++) offer(&suggestion, format("--%s", known->name));
    return format("unknown option '%s'%s", given,
                  suggestion.best ? format("; did you mean '%s'?", suggestion.best) : "");
}

/* False if the program is done, as for parse_options. */
static bool choose_dump(const char *name, Options *options, int *status) {
    options->dump = find_pass(name);
    if (equal(name, "help")) {
        fputs(list_passes(), stdout);
    } else if (!options->dump) {
        fprintf(stderr, "kgen: error: no pass is named '%s'; '--dump' takes one of these:\n%s", name,
                list_passes());
        *status = EXIT_USAGE;
    }
    return options->dump != NULL;
}

/* NULL if the options go together. */
static const char *conflict_in(const Options *options) {
    if (options->upgrade && (options->check || options->explain || options->dump))
        return "'--upgrade' rewrites specs, so it does not go with '--check' or '--explain', nor with "
               "'--dump'";
    /* If the user leaves out the depfile's path, the option takes the next spec for it. */
    if (options->depfile &&
        (equal(strrchr(options->depfile, '.'), ".kspec") || contains(options->specs, options->depfile)))
        return format("'--depfile' would overwrite the spec %s", options->depfile);
    return options->specs.count ? NULL : "no spec is given";
}

bool parse_options(int count, char **arguments, Options *options, int *status) {
    enum { SPEC = 1, CHECK = 256, EXPLAIN, CPU_ONLY, PYTHON, UPGRADE, DEPFILE, DUMP, VERSION };
    static const struct option known[] = {
        {"check", no_argument, NULL, CHECK},       {"explain", no_argument, NULL, EXPLAIN},
        {"cpu-only", no_argument, NULL, CPU_ONLY}, {"python", no_argument, NULL, PYTHON},
        {"upgrade", no_argument, NULL, UPGRADE},   {"depfile", required_argument, NULL, DEPFILE},
        {"dump", required_argument, NULL, DUMP},   {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, VERSION},   {NULL, 0, NULL, 0}};
    *options = (Options){arguments[0], .output_folder = "generated", .verify = getenv("KGEN_VERIFY") != NULL};
    *status = 0;
    /* The '-' lets specs and options alternate, and the ':' leaves the messages to us. */
    for (int option; (option = getopt_long(count, arguments, "-:o:I:h", known, NULL)) != -1;) {
        if (option == ':' || (option != SPEC && optarg && !*optarg)) {
            option = option == ':' ? optopt : option;
            if (option == DUMP) return choose_dump("", options, status);
            return refuse(
                format("'%s' needs a path", option == DEPFILE ? "--depfile" : format("-%c", option)), status);
        }
        switch (option) {
        case SPEC: PUSH(options->specs, optarg); break;
        case 'o': options->output_folder = optarg; break;
        case 'I': PUSH(options->import_folders, optarg); break;
        case DEPFILE: options->depfile = optarg; break;
        case DUMP:
            if (!choose_dump(optarg, options, status)) return false;
            break;
        case CHECK: options->check = true; break;
        case EXPLAIN: options->explain = true; break;
        case CPU_ONLY: options->cpu_only = true; break;
        case PYTHON: options->python = true; break;
        case UPGRADE: options->upgrade = true; break;
        case 'h': fputs(usage, stdout); return false;
        case VERSION: puts("kgen " KG_VERSION); return false;
        default: return refuse(unknown_option(arguments[optind - 1], known), status);
        }
    }
    while (optind < count) PUSH(options->specs, arguments[optind++]);
    const char *conflict = conflict_in(options);
    return !conflict || refuse(conflict, status);
}
