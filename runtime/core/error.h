/* Formats shapes and devices for error messages. */
#ifndef KGEN_CORE_ERROR_H
#define KGEN_CORE_ERROR_H
#include "platform/error.h"
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Use as kg_shape_text(...).text, among the arguments of kg_fail. */
typedef struct kg_text {
    char text[KG_MAX_DIMS * 22 + 8];
} kg_text;
kg_text kg_shape_text(int ndim, const int64_t *shape); /* "(3, 4)", "(3)", "()" */
kg_text kg_device_text(kg_device device);              /* "the CPU", "GPU 0" */

#ifdef __cplusplus
}
#endif
#endif
