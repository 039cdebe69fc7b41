#include "core/error.h"
#include "core/scope.h"
#include <inttypes.h>
#include <kgen/kernel/body.h>
#include <stdarg.h>
#include <string.h>

static _Thread_local char last_error[1024];

const char *kg_error(void) { return last_error; }

void kg_set_error(const char *format, ...) {
    char message[sizeof last_error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

const char *kg_status_name(kg_status status) {
    static const char *const names[] = {"KG_OK",          "KG_ERR_ARGUMENT", "KG_ERR_TYPE",  "KG_ERR_SHAPE",
                                        "KG_ERR_DEVICE",  "KG_ERR_OVERLAP",  "KG_ERR_INDEX", "KG_ERR_MEMORY",
                                        "KG_ERR_CAPTURE", "KG_ERR_NO_GPU",   "KG_ERR_CUDA"};
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "not a status";
}

kg_status kg_fail_index(uint64_t word) {
    const kg_site *site = (const kg_site *)(uintptr_t)word; /* NOLINT(performance-no-int-to-ptr) */
    if (site->overflows)
        return kg_fail(KG_ERR_INDEX, "%s: more elements are kept than %s has room for, at %s:%d", site->op,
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
