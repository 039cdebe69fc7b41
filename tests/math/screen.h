/* Estimates of a function at consecutive f32 arguments, in about a nanosecond each. They come from double
 * libm at a few points, and tell which results are worth asking MPFR about. */
#ifndef KGEN_TESTS_MATH_SCREEN_H
#define KGEN_TESTS_MATH_SCREEN_H
#include "oracle.h"

/* For functions whose loops should use the widest vectors that the CPU has. */
#ifdef __x86_64__
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST
#endif

enum { SCREEN_BLOCK = 1 << 11 };
/* The most that an estimate is off, in ULP of f32. */
#define SCREEN_SLACK 0x1p-10

typedef struct screen {
    int function;
    double step, step_sines[SCREEN_BLOCK], step_cosines[SCREEN_BLOCK]; /* of i * step */
    double estimates[SCREEN_BLOCK], errors[SCREEN_BLOCK];
} screen;

/* For a block of arguments whose bits count up from a multiple of SCREEN_BLOCK, estimates the values and the
 * errors of `got`. Returns whether any error is above `limit`. */
bool screen_block(screen *s, const float *x, const float *got, double limit);

/* Whether estimate i is as near to the true value as it should be. */
bool screen_is_right(const screen *s, int i, real wanted);

#endif
