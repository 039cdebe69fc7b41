#include "budget.h"

#include <stdlib.h>
#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum { ALIGNMENT = 256 };

/* kgen has made the GPU current. The block need only be usable in the order of the stream. */
static void *take_block(kg_device device, size_t bytes, kg_stream stream) {
    if (device == KG_CPU) return aligned_alloc(ALIGNMENT, (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    void *block = NULL;
#ifdef WITH_CUDA
    if (cudaMallocAsync(&block, bytes, stream) != cudaSuccess) (void)cudaGetLastError();
#endif
    (void)stream;
    return block;
}

/* Work that is queued on the stream may still use the block. */
static void return_block(kg_device device, void *block, kg_stream stream) {
    if (device == KG_CPU) free(block);
#ifdef WITH_CUDA
    if (device != KG_CPU) cudaFreeAsync(block, stream);
#endif
    (void)stream;
}

static void *budget_alloc(void *context, size_t bytes, kg_stream stream) {
    budget *b = context;
    bool fits = atomic_fetch_add(&b->in_use, bytes) + bytes <= b->limit;
    void *block = fits ? take_block(b->device, bytes, stream) : NULL;
    if (block)
        b->blocks_given++;
    else
        b->in_use -= bytes;
    return block;
}

static void budget_dealloc(void *context, void *block, size_t bytes, kg_stream stream) {
    budget *b = context;
    return_block(b->device, block, stream);
    b->in_use -= bytes;
}

kg_allocator budget_allocator(budget *b) { return (kg_allocator){budget_alloc, budget_dealloc, b}; }
