/* What a test can do to the simulated machine. docs/internals/simulator.md lists its settings. */
#ifndef KGEN_SIM_CONTROL_H
#define KGEN_SIM_CONTROL_H
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Lets `spared` calls of the CUDA function succeed, then fails `failures` of them with the cudaError_t. */
void sim_fail(const char *function, int spared, int failures, int error);
/* Ends that, and says whether any call was failed. */
bool sim_stop_failing(void);
/* Calls so far. */
long sim_calls(const char *function);
/* How much a GPU can hold; 0 restores the default. */
void sim_set_memory(int gpu, size_t bytes);
/* Whether anything has created the GPU's primary context. */
bool sim_has_context(int gpu);
void sim_seed(unsigned seed);

#ifdef __cplusplus
}
#endif
#endif
