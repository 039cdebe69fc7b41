/* The checker: from a file's syntax tree to a program for each specialisation of each op. */
#ifndef KGEN_CHECK_MODULE_H
#define KGEN_CHECK_MODULE_H
#include "ir/program.h"

enum { MAX_SPECIALISATIONS = 1024 };

typedef struct Constant {
    const Item *item;
    Node value;
} Constant;

typedef struct Op {
    const Item *item;
    LIST(Program *) programs;
} Op;

typedef struct Module {
    const File *file;
    const char *name;
    Types records;            /* its own and those that it uses, each after its fields' */
    LIST(Constant) constants; /* its own that are numbers */
    Strings headers;          /* of the extern fns that it uses */
    LIST(Op) ops;
} Module;

/* The result is whole only if no error was reported. It lasts until the next module is checked. */
Module *check_module(const File *file, Interner *names, Report *report);

#endif
