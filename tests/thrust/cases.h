/* The cases, and how often they call CUDA's functions. */
#ifndef KGEN_TESTS_THRUST_CASES_H
#define KGEN_TESTS_THRUST_CASES_H
#include "testing.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cuda_calls {
    long stalls;       /* cudaMalloc, cudaFree and cudaMemset */
    long default_pool; /* cudaMallocAsync */
    long waits;        /* cudaStreamSynchronize */
} cuda_calls;
extern cuda_calls calls;

void algorithms_use_the_pool_under_every_policy(void);
void calls_with_no_policy_use_the_pool(void);
void temporaries_are_on_the_calls_stream(void);
void a_callers_allocator_is_left_alone(void);
void a_full_pool_throws(void);
void algorithms_that_do_not_wait_can_be_captured(void);

void a_vector_agrees_with_the_standard_one(void);
void a_vector_never_stalls_or_waits(void);
void a_vector_is_copied_between_streams(void);
void a_vector_refuses_what_it_cannot_do(void);
void a_vector_may_end_during_a_capture(void);
void the_allocator_serves_thrusts_vector(void);

#ifdef __cplusplus
}
#endif
#endif
