/* Copies between devices that one kernel cannot make: to or from pageable memory, or between two GPUs. */
#ifndef KGEN_CORE_TRANSFER_H
#define KGEN_CORE_TRANSFER_H
#include <kgen/kgen.h>

/* The source or target of a copy. The caller's stream belongs to one GPU, so an endpoint on another GPU gets
 * a temporary stream. Opening it orders that after the caller's stream, and joining it orders the caller's
 * after that. */
typedef struct kg_endpoint {
    const char *who;
    kg_device device;
    kg_stream stream, callers;
} kg_endpoint;

kg_status kg_open_endpoint(kg_endpoint *end, const char *who, kg_device device, kg_device other,
                           kg_stream stream);
/* Orders the caller's stream after the endpoint's. Returns `status` if that is a failure, else its own. */
kg_status kg_join_endpoint(const kg_endpoint *end, kg_status status);
void kg_close_endpoint(const kg_endpoint *end);

/* Copies between arrays of one type and shape that have no counts. No stream may be capturing. It waits if
 * either endpoint is the CPU, and leaves a bad index for the caller to report. */
kg_status kg_transfer(const kg_endpoint *target, const kg_array *to, const kg_endpoint *source,
                      const kg_array *from);

#endif
