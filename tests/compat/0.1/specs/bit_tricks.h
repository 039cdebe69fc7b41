/* A user's own function, for `extern fn`. */
#ifndef BIT_TRICKS_H
#define BIT_TRICKS_H
#include <kgen/kgen.h>

KG_FN uint32_t gray_code(uint32_t x) { return x ^ x >> 1; }

#endif
