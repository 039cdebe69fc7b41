/* Helpers that the examples share. */
#ifndef EXAMPLE_H
#define EXAMPLE_H
#include <kgen/kgen.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Passes a failure on to the caller. */
#define TRY_KG(call)                                                                                         \
    do {                                                                                                     \
        kg_status try_status = (call);                                                                       \
        if (try_status) return try_status;                                                                   \
    } while (0)

/* Prints kgen's error message and exits if the call failed. */
static inline void must(kg_status status) {
    if (status == KG_OK) return;
    fprintf(stderr, "%s: %s\n", kg_status_name(status), kg_error());
    exit(EXIT_FAILURE);
}

/* Whether the one argument that the examples take, --quick, was given. */
static inline bool wants_quick_run(int argc, char **argv) {
    if (argc == 1) return false;
    if (argc == 2 && strcmp(argv[1], "--quick") == 0) return true;
    fprintf(stderr, "usage: %s [--quick]\n", argv[0]);
    exit(2);
}

static inline const char *device_name(kg_device device) { return device == KG_CPU ? "CPU" : "GPU"; }

/* The GPU if there is one, unless KG_DEVICE=cpu is set. */
static inline kg_device announce_device(void) {
    kg_device device = kg_default_device();
    printf("Running on the %s.\n", device_name(device));
    return device;
}

static inline double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#endif
