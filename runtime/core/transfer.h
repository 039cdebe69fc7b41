/* Copies between devices that no one kernel can make: to or from pageable host memory, or from GPU to GPU. */
#ifndef KGEN_CORE_TRANSFER_H
#define KGEN_CORE_TRANSFER_H
#include <kgen/kgen.h>

/* One end of a copy. The caller's stream belongs to one GPU, so an end on another gets a stream of its own,
 * in order with the caller's from kg_open_end to kg_join_end. */
typedef struct kg_end {
    const char *who;
    kg_device device;
    kg_stream stream, callers;
} kg_end;

kg_status kg_open_end(kg_end *end, const char *who, kg_device device, kg_device other, kg_stream stream);
/* Orders the caller's stream behind the end's. Gives `status`, or else its own failure. */
kg_status kg_join_end(const kg_end *end, kg_status status);
void kg_close_end(const kg_end *end);

/* The arrays are uncounted and alike in type and shape, and no stream is capturing. It waits if an end is the
 * CPU, and leaves a bad index for the caller to collect. */
kg_status kg_transfer(const kg_end *target, const kg_array *to, const kg_end *source, const kg_array *from);

#endif
