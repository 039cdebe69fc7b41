/* What a test can do to the simulated machine. It has two GPUs, or with KG_SIM_GPUS=0 no driver. KG_SIM_SEED
 * chooses the order in which threads run. */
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
/* How much a GPU's pool can hold; 0 restores the default. */
void sim_set_memory(int gpu, size_t bytes);
/* Whether a GPU says that it has memory pools. */
void sim_set_pools(int gpu, bool supported);
void sim_seed(unsigned seed);

#ifdef __cplusplus
}
#endif
#endif
