#include "measure.h"

#include <math.h>
#include <stdlib.h>

bool on_real_gpu(void) { return test_device != KG_CPU && !test_simulated; }

long sample_rounds(void) {
    const char *setting = getenv("KGEN_MATH_ROUNDS");
    long rounds = setting ? strtol(setting, NULL, 10) : on_real_gpu() && !test_small ? 8 : 1;
    CHECK(rounds > 0);
    return rounds;
}

kg_array *vector_of(kg_dtype dtype, const real *values, int64_t count) {
    return test_array(dtype, DENSE, values, KG_SHAPE(count));
}

double bound_of(int function, kg_dtype dtype) {
    return on_real_gpu() ? oracles[function].cuda_ulps[dtype == KG_F64] : oracles[function].ulps;
}

bool is_within(double ulps, kg_dtype dtype, real got, real wanted) {
    double error = ulps_between(dtype, got, wanted);
    if (!on_real_gpu()) return error <= ulps;
    if (error <= ulps + 0.5) return true;
    /* An ULP of the rounded value is twice as large just above a power of 2. */
    return error <= 2 * ulps + 0.5 && fabsl(got - test_round(dtype, wanted)) <= ulps * last_place(dtype, got);
}

void tally_add(tally *t, result r, bool allowed) {
    if (r.error > t->worst.error) t->worst = r;
    if (!allowed && t->faults++ < 3)
        printf("out of bounds: %s %s(%a, %a) is %a, not %La: an error of %.3f\n", kg_dtype_name(t->dtype),
               t->name, (double)r.x, (double)r.y, (double)r.got, r.wanted, r.error);
}
