#include "platform/error.h"
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[1024];

const char *kg_error(void) { return last_error; }

void kg_vset_error(const char *format, va_list arguments) {
    char message[sizeof last_error];
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

void kg_set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kg_vset_error(format, arguments);
    va_end(arguments);
}

const char *kg_status_name(kg_status status) {
    static const char *const names[] = {"KG_OK",          "KG_ERR_ARGUMENT", "KG_ERR_TYPE",  "KG_ERR_SHAPE",
                                        "KG_ERR_DEVICE",  "KG_ERR_OVERLAP",  "KG_ERR_INDEX", "KG_ERR_MEMORY",
                                        "KG_ERR_CAPTURE", "KG_ERR_NO_GPU",   "KG_ERR_CUDA"};
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "not a status";
}
