/* Time, for deciding how long to spin and when to ask the system again. */
#ifndef KGEN_PLATFORM_CLOCK_H
#define KGEN_PLATFORM_CLOCK_H
#include <stdint.h>
#include <time.h>

#define KG_MICROSECOND INT64_C(1000)
#define KG_MILLISECOND (1000 * KG_MICROSECOND)
#define KG_SECOND (1000 * KG_MILLISECOND)

static inline int64_t kg_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * KG_SECOND + now.tv_nsec;
}

#endif
