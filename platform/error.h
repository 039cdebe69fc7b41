/* Recording failures. */
#ifndef KGEN_PLATFORM_ERROR_H
#define KGEN_PLATFORM_ERROR_H
#include <kgen/base.h>
#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets this thread's kg_error(), which may itself be one of the arguments. */
__attribute__((cold, format(printf, 1, 2))) void kg_set_error(const char *format, ...);
__attribute__((format(printf, 1, 0))) void kg_vset_error(const char *format, va_list arguments);
/* Sets the message and evaluates to `status`. It is a macro, so that compilers see that the result is not
 * KG_OK. */
#define kg_fail(status, ...) (kg_set_error(__VA_ARGS__), (status))

#define KG_TRY(call)                                                                                         \
    do {                                                                                                     \
        kg_status kg_tried = (call);                                                                         \
        if (__builtin_expect(kg_tried != KG_OK, 0)) return kg_tried;                                         \
    } while (0)

#ifdef __cplusplus
}
#endif
#endif
