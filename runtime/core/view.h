/* A view made from bad arguments carries the reason in its ndim, until a call refuses it. */
#ifndef KGEN_CORE_VIEW_H
#define KGEN_CORE_VIEW_H
#include <kgen/kgen.h>

/* NULL unless `a` is such a view. */
const char *kg_bad_view_reason(const kg_array *a);
/* kg_check_array's verdict, which leaves kg_error() alone. */
bool kg_is_sound(const kg_array *a);
/* Whether all lengths are at least 0, and the bytes of those above 0 fit an int64_t. */
bool kg_shape_fits(size_t element_size, int ndim, const int64_t *shape);
/* Gives `a`, whose shape fits, dense strides. `order` is as kg_memory_order gives, or NULL for row-major. */
void kg_lay_out(kg_array *a, const int *order);

#endif
