/* Recording failures, and spelling the things that their messages name. */
#ifndef KGEN_CORE_ERROR_H
#define KGEN_CORE_ERROR_H
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets this thread's kg_error(), which may itself be one of the arguments. */
__attribute__((cold, format(printf, 1, 2))) void kg_set_error(const char *format, ...);
/* Sets the message and gives `status`. A macro, so that compilers see that a failure is not KG_OK. */
#define kg_fail(status, ...) (kg_set_error(__VA_ARGS__), (status))

#define KG_TRY(call)                                                                                         \
    do {                                                                                                     \
        kg_status kg_tried = (call);                                                                         \
        if (__builtin_expect(kg_tried != KG_OK, 0)) return kg_tried;                                         \
    } while (0)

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
