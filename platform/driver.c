/* What builds with and without CUDA share. */
#include "platform/driver.h"

const kg_driver *kg_cuda;

/* ---- Within a scope. */
bool kg_identify_stream(kg_scope *scope) {
    if (!scope->stream_known)
        scope->stream_known = kg_cuda->stream_id(scope->who, scope->stream, &scope->stream_id) == KG_OK;
    return scope->stream_known;
}
