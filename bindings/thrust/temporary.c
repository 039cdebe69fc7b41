/* Thrust's temporary storage. Unlike an op's scratch it never comes from a workspace, since the caller has
 * sized that for kgen's ops alone. */
#include "runtime/core/error.h"
#include "runtime/core/scope.h"
#include <kgen/thrust/temporary.h>

static kg_status enter(kg_scope *scope, kg_stream stream) {
    kg_device device = KG_CPU;
    KG_TRY(kg_current_gpu("kgen::thrust", &device));
    return kg_scope_enter(scope, "kgen::thrust", device, stream);
}

kg_status kg_temporary_take(size_t bytes, void **out, kg_stream stream) {
    kg_scope scope;
    KG_TRY(enter(&scope, stream));
    kg_scratch scratch;
    kg_status status = kg_scratch_allocate(&scope, bytes, &scratch);
    kg_scope_leave(&scope);
    if (!status) *out = scratch.data;
    return status;
}

kg_status kg_temporary_give(void *block, size_t bytes, kg_stream stream) {
    kg_scope scope;
    KG_TRY(enter(&scope, stream));
    kg_scratch_give(&scope, &(kg_scratch){block, bytes, scope.capturing ? KG_FROM_GRAPH : KG_FROM_POOL});
    kg_scope_leave(&scope);
    return KG_OK;
}
