#include "diffusion/problems.h"
#include "testing.h"

static void errors_fall_with_the_square_of_the_cell_width(void) {
    for (const problem *p = problems; p < problems + PROBLEMS; p++) {
        double coarse, fine;
        test_context("%s", p->name);
        CHECK_OK(solve_problem(p, 16, test_device, &coarse, test_stream));
        CHECK_OK(solve_problem(p, 32, test_device, &fine, test_stream));
        CHECK(fine < 1e-3);
        CHECK_NEAR(coarse / fine, 4, 0.3);
    }
}

static real total(const real *values, int count) {
    real sum = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    return sum;
}

/* On unit cells, what is gained is the sides' inflow times their length and the duration. */
static void heat_changes_only_by_what_crosses_the_sides(void) {
    const double top = 0.75, bottom = -0.25, duration = 2;
    heat_Sides sides = {neumann(top, 1), neumann(bottom, 1), periodic(), periodic()};
    FOR_EACH(int, h, 1, 2, 19) FOR_EACH(int, w, 1, 3, 70) {
        test_context("%d x %d", h, w);
        real *start = test_random(KG_F64, (int64_t)h * w, 0, 1);
        kg_array u = {0};
        CHECK_OK(kg_to(test_array(KG_F64, DENSE, start, KG_SHAPE(h, w)), test_device, &u, test_stream));
        CHECK_OK(diffuse(&u, sides, 1, duration, test_stream));
        CHECK_NEAR(total(test_read(&u), h * w) - total(start, h * w), (top + bottom) * w * duration, 1e-11);
        CHECK_OK(kg_free(&u, test_stream));
    }
}

static void a_step_takes_no_memory_and_does_not_wait(void) {
    enum { N = 40, CELLS = N * N };
    const kg_array *u = test_array(KG_F64, DENSE, test_random(KG_F64, CELLS, 0, 1), KG_SHAPE(N, N));
    kg_array *next = test_upload(KG_F64, DENSE, NULL, KG_SHAPE(N, N));
    kg_stats before = kg_get_stats(test_device);
    CHECK_OK(heat_step(u, problems[0].sides(1), 0.2, next, test_stream));
    kg_stats after = kg_get_stats(test_device);
    CHECK_EQ(after.allocations, before.allocations);
    CHECK_EQ(after.waits, before.waits);
    CHECK_EQ(after.launches, before.launches + 1);
}

TEST_MAIN(TEST(errors_fall_with_the_square_of_the_cell_width),
          TEST(heat_changes_only_by_what_crosses_the_sides), TEST(a_step_takes_no_memory_and_does_not_wait))
