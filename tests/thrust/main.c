#include "cases.h"
#include <stdlib.h>

int main(int argc, char **argv) {
    static const test_case cases[] = {
        TEST(algorithms_use_the_pool_under_every_policy),
        TEST(calls_with_no_policy_use_the_pool),
        TEST(temporaries_are_on_the_calls_stream),
        TEST(a_callers_allocator_is_left_alone),
        TEST(a_full_pool_throws),
        TEST(algorithms_that_do_not_wait_can_be_captured),
        TEST(a_vector_agrees_with_the_standard_one),
        TEST(a_vector_never_stalls_or_waits),
        TEST(a_vector_is_copied_between_streams),
        TEST(a_vector_refuses_what_it_cannot_do),
        TEST(a_vector_may_end_during_a_capture),
        TEST(the_allocator_serves_thrusts_vector),
    };
    setenv("KGEN_TEST_DEVICE", "gpu", 1);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
