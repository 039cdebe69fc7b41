/* The linker's --wrap sends every call of these functions here first. */
#include "cases.h"

cuda_calls calls;

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker chooses the names */
#define COUNT(function, counter, parameters, arguments)                                                      \
    int __real_##function parameters;                                                                        \
    int __wrap_##function parameters {                                                                       \
        calls.counter++;                                                                                     \
        return __real_##function arguments;                                                                  \
    }

COUNT(cudaMalloc, stalls, (void **out, size_t bytes), (out, bytes))
COUNT(cudaFree, stalls, (void *block), (block))
COUNT(cudaMemset, stalls, (void *to, int byte, size_t bytes), (to, byte, bytes))
COUNT(cudaMallocAsync, default_pool, (void **out, size_t bytes, kg_stream stream), (out, bytes, stream))
COUNT(cudaStreamSynchronize, waits, (kg_stream stream), (stream))
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
