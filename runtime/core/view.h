/* The functions that make views return no status. Given bad arguments they return an invalid view, whose
 * negative `ndim` encodes the reason, and the call that receives it reports that. */
#ifndef KGEN_CORE_VIEW_H
#define KGEN_CORE_VIEW_H
#include <kgen/kgen.h>

/* Returns the reason if `a` is such a view, and otherwise NULL. */
const char *kg_bad_view_reason(const kg_array *a);
/* Whether kg_check_array would succeed. It does not set kg_error(). */
bool kg_is_well_formed(const kg_array *a);
/* Whether no length is negative, and the size in bytes fits an int64_t even if lengths of 0 are ignored. */
bool kg_shape_fits(size_t element_size, int ndim, const int64_t *shape);
/* Sets dense strides for a shape that has passed that test. `order` is as kg_memory_order gives, or NULL for
 * row-major. */
void kg_lay_out(kg_array *a, const int *order);

#endif
