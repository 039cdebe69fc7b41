#include "cahn_hilliard/stepper.h"
#include "testing.h"

#include <math.h>

/* A small wave obeys the linearised equation, and so grows by exp((q - gamma q^2) t), where -q is the wave's
 * eigenvalue under the five-point laplace. */
static void small_waves_grow_at_the_linear_rate(void) {
    enum { H = 12, W = 20, CELLS = H * W };
    const double amplitude = 1e-6, gamma = 0.8, end = 1;
    FOR_EACH(int, periods, 1, 5) {
        double down = 2 * M_PI / H, across = 2 * M_PI * periods / W, q = 4 - 2 * cos(down) - 2 * cos(across);
        real *start = test_values(CELLS), *wanted = test_values(CELLS);
        for (int cell = 0; cell < CELLS; cell++) {
            int row = cell / W, column = cell % W;
            start[cell] = amplitude * cos(down * row + across * column + 0.4);
            wanted[cell] = start[cell] * exp((q - gamma * q * q) * end);
        }
        stepper s = {.gamma = gamma, .tolerance = 1e-6 * amplitude};
        CHECK_OK(kg_to(test_array(KG_F64, DENSE, start, KG_SHAPE(H, W)), test_device, &s.c, test_stream));
        CHECK_OK(stepper_advance(&s, end, test_stream));
        CHECK_EQ(s.time, end);
        CHECK_CLOSE(&s.c, wanted, CELLS, 0, 1e-5 * amplitude);
        stepper_free(&s, test_stream);
    }
}

static void totals_of_stripes(void) {
    stepper s = {.c = *test_array(KG_F64, DENSE, VALUES(1, 0, 1, 0, 1, 0), KG_SHAPE(3, 2)), .gamma = 3};
    phase_Totals totals;
    CHECK_OK(stepper_measure(&s, &totals, test_stream));
    CHECK_NEAR(totals.mass, 0.5, 1e-15);
    CHECK_NEAR(totals.energy, 0.25 / 2 + 3.0 / 2, 1e-15);
}

static void unmixing_keeps_mass_and_loses_energy(void) {
    stepper s = {.gamma = 0.5, .tolerance = 1e-4};
    phase_Totals first, last, totals;
    CHECK_OK(phase_mixture(test_device, 16, 7, &s.c, test_stream));
    CHECK_OK(stepper_measure(&s, &first, test_stream));
    last = first;
    for (int time = 1; time <= 15; time++) {
        CHECK_OK(stepper_advance(&s, time, test_stream));
        CHECK_OK(stepper_measure(&s, &totals, test_stream));
        CHECK_NEAR(totals.mass, first.mass, 1e-14);
        CHECK(totals.energy < last.energy);
        last = totals;
    }
    CHECK(last.energy < 0.85 * first.energy);
    stepper_free(&s, test_stream);
}

static void a_field_with_nan_is_refused(void) {
    stepper s = {.gamma = 1, .tolerance = 1e-4};
    CHECK_OK(kg_to(test_array(KG_F64, DENSE, VALUES(0, NAN, 1, 0), KG_SHAPE(2, 2)), test_device, &s.c,
                   test_stream));
    CHECK_STATUS(stepper_advance(&s, 1, test_stream), KG_ERR_ARGUMENT);
    stepper_free(&s, test_stream);
}

TEST_MAIN(TEST(a_field_with_nan_is_refused), TEST(small_waves_grow_at_the_linear_rate),
          TEST(totals_of_stripes), TEST(unmixing_keeps_mass_and_loses_energy))
