/* Runs a scene repeatedly, failing first the first external call inside its ATTEMPT, then the second, and so
 * on until none is left. It does so in each mode of fault injection. */
#ifndef KGEN_TESTS_STRESS_SWEEP_H
#define KGEN_TESTS_STRESS_SWEEP_H
#include "sabotage.h"
#include "testing.h"

/* A scene makes its arrays, has one ATTEMPT, and checks the result. Afterwards nothing may be held. */
void sweep(void (*scene)(const void *), const void *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* These register arrays to check after a failure. An input must be unchanged. So must an output, except that
 * its elements may differ if CUDA failed after work was queued. */
kg_array *as_input(kg_array *a);
kg_array *as_output(kg_array *a);
void as_result(const void *place, size_t bytes);
/* Empties the pools, so that the attempt must get its memory from the system. */
void empty_the_pools(void);
void wait_for_everything(void);

/* The call must succeed, or fail cleanly and then succeed when it is made again. */
#define ATTEMPT(call) (begin_attempt(), end_attempt(call) ? (void)0 : CHECK_OK(call))
void begin_attempt(void);
bool end_attempt(kg_status status);
/* The same for a call that is captured, and then replayed. */
#define ATTEMPT_IN_GRAPH(call)                                                                               \
    (test_begin_capture(), begin_attempt(), end_captured_attempt(call) ? (void)0 : CHECK_OK(call),           \
     test_end_capture(), test_replay())
bool end_captured_attempt(kg_status status);

/* Prints how many failures there have been, and how many of them calls have overcome. */
void print_sweep_totals(void);

#endif
