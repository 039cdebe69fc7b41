#include "runtime/core/gpu.h"
#include "platform/device_heap.h"
#include "platform/settings.h"
#include "runtime/core/error.h"
#include "runtime/core/fault.h"
#include "runtime/core/gpu_pool.h"
#include <pthread.h>
#include <stdatomic.h>

static int gpu_count;
static const char *why_no_gpu;
static atomic_bool is_started;

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static kg_gpu gpus[KG_MAX_GPUS];
static atomic_bool is_open[KG_MAX_GPUS];

/* CUDA does not work in a forked child, so the child sees no GPU. */
static void disown_gpus(void) {
    gpu_count = 0;
    why_no_gpu = "CUDA was started before this process was forked";
    for (int index = 0; index < KG_MAX_GPUS; index++) is_open[index] = false;
}

static void start(void) {
    kg_cuda = kg_start_driver(&gpu_count, &why_no_gpu);
    if (gpu_count > KG_MAX_GPUS) gpu_count = KG_MAX_GPUS;
    if (kg_cuda) pthread_atfork(NULL, NULL, disown_gpus);
    is_started = true;
}

bool kg_cuda_is_started(void) { return is_started; }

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

enum { OLDEST_CAPABILITY = 70 };

/* The answer is kept, because describing a GPU takes milliseconds. */
bool kg_is_too_old(kg_device device) {
    if (kg_find_gpu(device)) return false;
    static atomic_int capabilities[KG_MAX_GPUS];
    atomic_int *known = &capabilities[device - 1];
    kg_gpu_description description;
    if (!*known && kg_cuda->describe("kgen", device, &description) == KG_OK)
        *known = description.properties.capability;
    return *known && *known < OLDEST_CAPABILITY;
}

kg_device kg_default_device(void) {
    kg_device device = KG_CPU;
    if (kg_get_settings()->prefer_cpu || !kg_gpu_count()) return KG_CPU;
    return kg_current_gpu("kg_default_device", &device) || kg_is_too_old(device) ? KG_CPU : device;
}

kg_gpu *kg_find_gpu(kg_device device) {
    if (device <= KG_CPU || device > KG_MAX_GPUS) return NULL;
    return atomic_load_explicit(&is_open[device - 1], memory_order_acquire) ? &gpus[device - 1] : NULL;
}

/* Opens a GPU. If it fails part way, what it has created is kept for the next attempt. */
static kg_status initialise(const char *who, kg_device device, kg_gpu *gpu) {
    KG_TRY(kg_cuda->describe(who, device, &gpu->description));
    if (gpu->description.properties.capability < OLDEST_CAPABILITY)
        return kg_fail(KG_ERR_NO_GPU, "%s: GPU %d (%s) is sm_%d, and kgen needs sm_%d or later", who,
                       device - 1, gpu->description.name, gpu->description.properties.capability,
                       OLDEST_CAPABILITY);
    KG_TRY(kg_heap_open(who, device, gpu->description.has_pools));
    if (!gpu->fault_word) KG_TRY(kg_new_fault_word(who, &gpu->fault_word));
    gpu->caches = kg_new_stream_caches();
    if (!gpu->caches) return kg_fail(KG_ERR_MEMORY, "%s: the host is out of memory", who);
    atomic_store_explicit(&is_open[device - 1], true, memory_order_release);
    return KG_OK;
}

kg_status kg_open_gpu(const char *who, kg_device device, kg_gpu **out) {
    *out = &gpus[device - 1];
    if (kg_find_gpu(device)) return KG_OK;
    pthread_mutex_lock(&opening);
    kg_status status = kg_find_gpu(device) ? KG_OK : initialise(who, device, *out);
    pthread_mutex_unlock(&opening);
    return status;
}
