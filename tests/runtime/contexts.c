/* Work on GPU 1, from a thread that has chosen no GPU, must not create a context on GPU 0. This test has its
 * own main, because the shared one would create that context. */
#include "common.h"
#include <cuda_runtime_api.h>
#include <kgen/kernel/embed.h>
#include <sim/control.h>
#include <stdlib.h>

#define STEP(condition) step(condition, #condition)

static void step(bool held, const char *what) {
    int current = -1;
    if (held && !sim_has_context(0) && !cudaGetDevice(&current) && current == 0) return;
    printf("%s: %s\n", what, held ? "GPU 0 has a context, or is not current" : kg_error());
    exit(EXIT_FAILURE);
}

static void work_on(kg_device gpu, kg_stream stream, kg_stream other) {
    int32_t value = 7;
    kg_array host = kg_wrap(&value, KG_I32, KG_CPU, 0, NULL, NULL), a = {0}, pinned = {0};
    kg_device home = KG_CPU;
    STEP(!kg_to(&host, gpu, &a, stream));
    STEP(!kg_gpu_of_address(a.data, &home) && home == gpu);
    STEP(!kg_new_pinned(KG_I32, 0, NULL, &pinned) && !kg_copy(&a, &pinned, stream));
    value = 0;
    STEP(!kg_item(&pinned, KG_I32, &value, stream) && value == 7);

    int32_t *arrived = pinned.data;
    *arrived = 0;
    STEP(!kg_copy(&a, &pinned, stream) && !kg_sync(stream) && *arrived == 7);
    *arrived = 0;
    STEP(!kg_copy(&a, &pinned, stream) && !kg_stream_after(other, stream) && !kg_sync(other) &&
         *arrived == 7);
    STEP(!kg_free(&pinned, stream) && !kg_free(&a, stream));
    STEP(kg_get_stats(gpu).reserved && !kg_pool_release(gpu) && !kg_pool_release(KG_CPU));
}

int main(void) {
    const kg_device gpu = KG_CUDA(1);
    int32_t value = 7;
    kg_array host = kg_wrap(&value, KG_I32, KG_CPU, 0, NULL, NULL);
    STEP(kg_gpu_count() == 2 && !kg_sync(NULL) && !kg_item(&host, KG_I32, &value, NULL) &&
         !sim_has_context(1));

    kg_stream first = NULL, second = NULL;
    STEP(!kg_stream_new(gpu, &first) && !kg_stream_new(gpu, &second));
    work_on(gpu, first, second);
    work_on(gpu, NULL, second);
    work_on(gpu, first, NULL);
    work_on(gpu, cudaStreamPerThread, NULL); /* NOLINT(performance-no-int-to-ptr) */
    STEP(!kg_stream_free(first) && !kg_stream_free(second));
    return EXIT_SUCCESS;
}
