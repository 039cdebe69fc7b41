/* Strings in the arena. */
#ifndef KGEN_BASE_TEXT_H
#define KGEN_BASE_TEXT_H
#include "base/arena.h"

#include <stdarg.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))

typedef struct Text {
    char *bytes;
    size_t length, capacity;
} Text;
typedef LIST(const char *) Strings;

void append_bytes(Text *text, const char *bytes, size_t length);
void append(Text *text, const char *pattern, ...) PRINTF_LIKE(2);
void append_list(Text *text, const char *pattern, va_list arguments);
const char *text_of(const Text *text);

const char *format(const char *pattern, ...) PRINTF_LIKE(1);
const char *join(Strings parts, const char *separator);
bool equal(const char *a, const char *b);
bool contains(Strings strings, const char *string);

/* Gives equal strings one address, so that they can be the keys of a Map. */
typedef struct Interner {
    const char **slots;
    size_t count, capacity;
} Interner;
const char *intern(Interner *interner, const char *bytes, size_t length);
const char *intern_string(Interner *interner, const char *string);

/* The length of the well-formed UTF-8 character at `at`, or 0. */
int utf8_decode(const char *at, uint32_t *code_point);

/* Keeps the offered name that is the likeliest spelling of `wanted`. */
typedef struct Suggestion {
    const char *wanted, *best;
    int distance;
} Suggestion;
void offer(Suggestion *suggestion, const char *name);

#endif
