/* A checked module. It is all that the later passes know of a spec: what the header, the manifest and the
 * Python stub quote from the source is kept here as plain data. */
#ifndef KGEN_IR_MODULE_H
#define KGEN_IR_MODULE_H
#include "ir/program.h"

typedef struct Constant {
    const Declaration *declaration;
    Node value;
} Constant;

typedef struct Op {
    const OpInterface *interface;
    Programs programs; /* one for each specialisation */
} Op;

typedef struct Module {
    const char *name, *doc;
    const char *path;         /* of its spec */
    Types records;            /* the structs that it defines or uses, each after the types of its fields */
    LIST(Constant) constants; /* those that it defines and that are single numbers */
    Strings headers;          /* of the extern fns that it uses */
    LIST(Op) ops;
} Module;

#endif
