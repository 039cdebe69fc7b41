/* CUDA contexts, for driver_cuda.c. The functions that kg_driver also has are described there. */
#ifndef KGEN_PLATFORM_CONTEXT_H
#define KGEN_PLATFORM_CONTEXT_H
#include <kgen/base.h>

/* Looks up the driver's functions with `find`, which gives NULL for one that is missing. */
bool kg_load_contexts(int gpu_count, void *(*find)(const char *name, unsigned version));

kg_status kg_push_device(const char *who, kg_device device);
void kg_pop_device(void);
bool kg_has_context(kg_device device);
bool kg_thread_has_context(void);
kg_status kg_stream_device(const char *who, kg_stream stream, kg_device *out);
void kg_await_device(kg_device device, int milliseconds);
struct kg_tensor;
bool kg_map_tensor(uint64_t map[16], const struct kg_tensor *tensor);

/* For calls of CUDA's runtime API that need a context, but no particular one. On a thread without one, CUDA
 * would create a context on GPU 0. So this pushes that of a GPU which is already in use, if there is one, and
 * the second function pops it. */
typedef enum kg_context_source { KG_NO_CONTEXT, KG_OWN_CONTEXT, KG_BORROWED_CONTEXT } kg_context_source;
kg_context_source kg_borrow_context(void);
void kg_return_context(kg_context_source source);

#endif
