#include "runtime/core/error.h"
#include "runtime/core/scope.h"
#include <inttypes.h>
#include <kgen/kernel/body.h>

kg_status kg_fail_index(uint64_t word) {
    const kg_site *site = (const kg_site *)(uintptr_t)word; /* NOLINT(performance-no-int-to-ptr) */
    if (site->overflows)
        return kg_fail(KG_ERR_INDEX, "%s: more elements are kept than the capacity of %s, at %s:%d", site->op,
                       site->array, site->file, site->line);
    return kg_fail(KG_ERR_INDEX, "%s: an index into %s is out of range at %s:%d", site->op, site->array,
                   site->file, site->line);
}

kg_text kg_shape_text(int ndim, const int64_t *shape) {
    kg_text out = {"("};
    size_t used = 1;
    for (int axis = 0; axis < ndim && axis < KG_MAX_DIMS; axis++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64, axis ? ", " : "",
                                 shape[axis]);
    snprintf(out.text + used, sizeof out.text - used, ndim > KG_MAX_DIMS ? ", ...)" : ")");
    return out;
}

kg_text kg_device_text(kg_device device) {
    kg_text out = {"the CPU"};
    if (device > KG_CPU) snprintf(out.text, sizeof out.text, "GPU %d", device - 1);
    if (device < KG_CPU) snprintf(out.text, sizeof out.text, "device %d", device);
    return out;
}
