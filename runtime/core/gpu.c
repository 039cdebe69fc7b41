#include "core/gpu.h"
#include "core/error.h"
#include "core/gpu_pool.h"
#include "core/settings.h"
#include <pthread.h>
#include <stdatomic.h>

const kg_driver *kg_cuda;
static int gpu_count;
static const char *why_no_gpu;

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static kg_gpu gpus[KG_MAX_GPUS];
static atomic_bool is_open[KG_MAX_GPUS];

static void disown_gpus(void) {
    gpu_count = 0;
    why_no_gpu = "CUDA was started before this process was forked";
    for (int index = 0; index < KG_MAX_GPUS; index++) is_open[index] = false;
}

static void start(void) {
    kg_cuda = kg_start_driver(&gpu_count, &why_no_gpu);
    if (gpu_count > KG_MAX_GPUS) gpu_count = KG_MAX_GPUS;
    if (kg_cuda) pthread_atfork(NULL, NULL, disown_gpus);
}

int kg_gpu_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return gpu_count;
}

const char *kg_why_no_gpu(void) { return why_no_gpu; }

kg_status kg_check_device(const char *who, kg_device device) {
    if (device < KG_CPU)
        return kg_fail(KG_ERR_ARGUMENT, "%s: %d is not a device: use KG_CPU or KG_CUDA(index)", who, device);
    if (device == KG_CPU || device <= kg_gpu_count()) return KG_OK;
    if (!gpu_count) return kg_fail(KG_ERR_NO_GPU, "%s: there is no GPU: %s", who, why_no_gpu);
    return kg_fail(KG_ERR_NO_GPU, "%s: there is no GPU %d: the last is GPU %d", who, device - 1,
                   gpu_count - 1);
}

kg_status kg_current_gpu(const char *who, kg_device *out) {
    KG_TRY(kg_check_device(who, KG_CUDA(0)));
    *out = KG_CUDA(0);
    return gpu_count == 1 ? KG_OK : kg_cuda->get_device(who, out);
}

kg_device kg_default_device(void) {
    kg_device device = KG_CPU;
    if (kg_get_settings()->prefer_cpu || !kg_gpu_count()) return KG_CPU;
    return kg_current_gpu("kg_default_device", &device) ? KG_CPU : device;
}

kg_gpu *kg_find_gpu(kg_device device) {
    if (device <= KG_CPU || device > KG_MAX_GPUS) return NULL;
    return atomic_load_explicit(&is_open[device - 1], memory_order_acquire) ? &gpus[device - 1] : NULL;
}

/* A try that fails keeps what it has made, for the next. */
static kg_status equip(const char *who, kg_device device, kg_gpu *gpu) {
    KG_TRY(kg_cuda->describe(who, device, &gpu->description));
    if (!gpu->description.has_pools)
        return kg_fail(KG_ERR_NO_GPU, "%s: GPU %d (%s) has no CUDA memory pools, which kgen needs", who,
                       device - 1, gpu->description.name);
    if (!gpu->pool) KG_TRY(kg_cuda->new_pool(who, device, &gpu->pool));
    if (!gpu->fault_word) {
        void *word = NULL;
        KG_TRY(kg_cuda->new_pinned(who, sizeof *gpu->fault_word, &word));
        gpu->fault_word = word;
        *gpu->fault_word = 0;
    }
    gpu->caches = kg_new_stream_caches();
    if (!gpu->caches) return kg_fail(KG_ERR_MEMORY, "%s: the host is out of memory", who);
    atomic_store_explicit(&is_open[device - 1], true, memory_order_release);
    return KG_OK;
}

kg_status kg_open_gpu(const char *who, kg_device device, kg_gpu **out) {
    *out = &gpus[device - 1];
    if (kg_find_gpu(device)) return KG_OK;
    pthread_mutex_lock(&opening);
    kg_status status = kg_find_gpu(device) ? KG_OK : equip(who, device, *out);
    pthread_mutex_unlock(&opening);
    return status;
}

kg_status kg_fault_word(kg_scope *scope, uint64_t **out) {
    *out = gpus[scope->device - 1].fault_word;
    return KG_OK;
}

kg_status kg_collect_fault(kg_device device) {
    uint64_t *word = gpus[device - 1].fault_word;
    uint64_t site = __atomic_load_n(word, __ATOMIC_RELAXED);
    if (site) site = __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
    return site ? kg_fail_index(site) : KG_OK;
}
