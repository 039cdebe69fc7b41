#include "runtime/core/launch.h"
#include "platform/settings.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include "runtime/core/gpu_pool.h"
#include "runtime/core/pool.h"

/* Counts launches. Under KG_DEBUG it waits, so that an error shows at the call that caused it. */
static kg_status account(kg_scope *scope, int launches) {
    scope->launches += launches;
    return kg_get_settings()->debug && !scope->capturing ? kg_scope_drain(scope) : KG_OK;
}

/* For a stream of another GPU, CUDA says only "invalid resource handle". Checking beforehand would slow every
 * launch, so the cause is looked for after a failure. */
static kg_status explain_failure(const kg_scope *scope, kg_status status) {
    kg_device owner = scope->device;
    if (kg_gpu_count() > 1 && !kg_is_default_stream(scope->stream))
        KG_TRY(kg_cuda->stream_device(scope->who, scope->stream, &owner));
    if (owner == scope->device) return status;
    return kg_fail(KG_ERR_DEVICE, "%s: the stream belongs to %s, but the work is on %s", scope->who,
                   kg_device_text(owner).text, kg_device_text(scope->device).text);
}

kg_status kg_launch(kg_scope *scope, const void *kernel, kg_launch_shape shape, const void *parameters) {
    kg_status status = kg_cuda->launch(scope, kernel, shape, parameters);
    return status ? explain_failure(scope, status) : account(scope, 1);
}

kg_status kg_launched(kg_scope *scope, int launches, int cuda_error) {
    KG_TRY(kg_cuda->check(scope->who, "a launch", cuda_error));
    return account(scope, launches);
}

/* ---- Look-back status. */
enum { SMALLEST_LOOK_BACK_BLOCK = 64 << 10 };
static const uint32_t last_safe_epoch = UINT32_MAX - (UINT32_C(1) << 24);

/* Takes the stream's own block, which is cleared only when it is new or its epochs are running out. */
static kg_status take_stream_block(kg_scope *scope, size_t bytes, kg_look_back_block *out) {
    kg_look_back_block block = kg_cache_take_look_back(scope);
    if (block.bytes < bytes || block.epoch > last_safe_epoch) {
        if (block.data) kg_gpu_give(scope, block.data, block.bytes);
        block = (kg_look_back_block){.bytes = SMALLEST_LOOK_BACK_BLOCK};
        while (block.bytes < bytes) block.bytes *= 2;
        KG_TRY(kg_gpu_take(scope, block.bytes, &block.data));
        kg_status status = kg_fill_bytes(scope, block.data, 0, block.bytes);
        if (status) {
            kg_gpu_give(scope, block.data, block.bytes);
            return status;
        }
    }
    *out = block;
    return KG_OK;
}

kg_status kg_look_back_take(kg_scope *scope, size_t words, kg_look_back_status *out) {
    *out = (kg_look_back_status){0};
    kg_look_back_block block = {.bytes = kg_look_back_bytes(words)};
    /* A graph may be replayed on any stream at any time, so it needs a block of its own. With the caller's
     * allocator, kgen must not keep a block between calls. */
    if (scope->capturing || kg_has_own_allocator(scope->device)) {
        KG_TRY(kg_scratch_take(scope, block.bytes, &out->scratch));
        block.data = out->scratch.data;
        kg_status status = kg_fill_bytes(scope, block.data, 0, block.bytes);
        if (status) {
            kg_scratch_give(scope, &out->scratch);
            return status;
        }
    } else {
        KG_TRY(take_stream_block(scope, block.bytes, &block));
    }
    out->words = block.data;
    out->epoch = block.epoch;
    out->bytes = block.bytes;
    return KG_OK;
}

void kg_look_back_give(kg_scope *scope, kg_look_back_status *look_back_status) {
    if (look_back_status->scratch.data)
        kg_scratch_give(scope, &look_back_status->scratch);
    else if (look_back_status->words)
        kg_cache_keep_look_back(scope, (kg_look_back_block){look_back_status->words, look_back_status->bytes,
                                                            look_back_status->epoch});
    *look_back_status = (kg_look_back_status){0};
}
