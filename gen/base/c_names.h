/* Users' names and text as C can take them. */
#ifndef KGEN_BASE_C_NAMES_H
#define KGEN_BASE_C_NAMES_H
#include "base/text.h"

/* Does C, C++, CUDA, a standard header or kgen need this name? */
bool is_reserved_in_c(const char *name);
/* The same, but kgen's own names do not count. */
bool is_standard_name(const char *name);
/* The name, with as many trailing _ as make it neither reserved nor taken. It is then taken. */
const char *claim_c_name(Strings *taken, const char *name);
/* In quotes, with all but plain ASCII escaped. */
const char *c_string(const char *text);
/* A comment and a line end, or "" for NULL. */
const char *c_comment(const char *text, const char *indent);

#endif
