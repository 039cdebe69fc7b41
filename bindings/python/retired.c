/* A library that has dropped our array may still have work queued on it, on a stream that it never named.
 * Only a wait for the whole GPU is sure to cover that work. So such blocks are collected here, and one wait
 * frees many. */
#include "array.h"

enum { MANY_BLOCKS = 1024, MANY_BYTES = 256 << 20 };

typedef struct retired {
    kg_array array;
    struct retired *next;
} retired;

static retired *all;
static size_t blocks, bytes;

static void add(retired *block) {
    block->next = all;
    all = block;
    blocks++;
    bytes += kg_dense_bytes(&block->array);
}

void kgpy_retire(kg_array *owning) {
    retired *block = PyMem_Malloc(sizeof *block);
    if (!block) return; /* it stays allocated, which is safe */
    block->array = *owning;
    add(block);
}

bool kgpy_should_reclaim(void) { return blocks >= MANY_BLOCKS || bytes >= MANY_BYTES; }

static retired *take_all(kg_device gpu) {
    retired *taken = NULL;
    for (retired **link = &all, *block; (block = *link);) {
        if (block->array.device != gpu) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        blocks--;
        bytes -= kg_dense_bytes(&block->array);
        block->next = taken;
        taken = block;
    }
    return taken;
}

bool kgpy_reclaim(kg_device gpu, kg_stream stream) {
    retired *taken = take_all(gpu);
    if (!taken) return false;
    kg_status status;
    KGPY_WITHOUT_GIL(status = kg_drain_gpu(gpu, stream));
    for (retired *block; (block = taken);) {
        taken = block->next;
        if (status == KG_OK && kg_free(&block->array, stream) == KG_OK)
            PyMem_Free(block);
        else
            add(block);
    }
    return true;
}
