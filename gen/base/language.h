/* The limits and small enumerations of the language, which the syntax tree and the IR both use. */
#ifndef KGEN_BASE_LANGUAGE_H
#define KGEN_BASE_LANGUAGE_H
#include <stdbool.h>

enum { MAX_NESTING = 200, MAX_AXES = 8, MAX_PARAMETERS = 32, MAX_ELEMENT_BYTES = 1 << 16 };
/* The longest chain of operations that each depend on the one before. It bounds the depth of every recursion.
 */
enum { MAX_CHAIN = 20000 };

/* What an op does with a parameter. The last three are outputs: plain, `given` and `resize`. */
typedef enum Role { ROLE_INPUT, ROLE_INOUT, ROLE_OPTIONAL, ROLE_GIVEN, ROLE_RESIZE } Role;

static inline bool is_output_role(Role role) { return role != ROLE_INPUT && role != ROLE_INOUT; }

typedef struct Attributes {
    bool fastmath, serial, cpu_only, tf32;
} Attributes;

#endif
