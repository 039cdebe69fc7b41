/* What people who know C or Python write, and what a spec says for it. */
#ifndef KGEN_BASE_HABITS_H
#define KGEN_BASE_HABITS_H

/* "f32" for "float" or "float32"; NULL if it is no other language's type. */
const char *type_meant_by(const char *name);
/* Advice for a name that is unknown here but known elsewhere, or NULL. */
const char *advice_on_word(const char *name);

#endif
