/* Types and constants as C spells them. */
#ifndef KGEN_EMIT_SPELLING_H
#define KGEN_EMIT_SPELLING_H
#include "ir/node.h"

/* The compiler's own tuples get a name, and a definition, when they are first used. */
typedef struct Tuples {
    const char *module;
    Map names;
    Text definitions;
} Tuples;

/* A struct with a bool in it has a second C type for generated code, of the same layout but with bytes for
 * its bools. See memory_type. */
const char *type_name(Tuples *tuples, const Type *type);
/* "float m[3][4]" */
const char *declaration(Tuples *tuples, const Type *type, const char *name);
/* The same with the types of the module's header. */
const char *public_declaration(const Type *type, const char *name);
/* ".x", "[2]" or ".im" */
const char *part_suffix(const Type *type, int64_t part);
const char *dtype_name(const Type *type);
/* A struct's dtype as a constant: a hash of its name and layout, with its size and alignment. */
const char *record_dtype(const Type *type);
const char *constant_text(Node constant);
const char *upper_case(const char *word);
const char *file_name(const char *path);

#endif
