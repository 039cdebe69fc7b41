/* The bounds on the device under test, and the worst errors met there. */
#ifndef KGEN_TESTS_MATH_MEASURE_H
#define KGEN_TESTS_MATH_MEASURE_H
#include "oracle.h"

/* Arguments in one round: all pairs of special values, and more random ones than those. */
enum { SAMPLES = 1 << 12 };
/* KGEN_MATH_ROUNDS, or else a number that suits the device. */
long sample_rounds(void);

bool on_real_gpu(void);
kg_array *vector_of(kg_dtype dtype, const real *values, int64_t count);

/* In ULP: from the true value on the CPU, and from the rounded one on a GPU, as CUDA counts. */
double bound_of(int function, kg_dtype dtype);
bool is_within(double ulps, kg_dtype dtype, real got, real wanted);

typedef struct result {
    real x, y, got, wanted;
    double error;
} result;

typedef struct tally {
    const char *name;
    kg_dtype dtype;
    result worst;
    int64_t faults;
} tally;

/* Prints the first few results that are not allowed, and goes on, so that one run shows every function. */
void tally_add(tally *t, result r, bool allowed);

#endif
