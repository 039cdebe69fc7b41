/* The quotas that Linux control groups put on this process, as in a container or a systemd unit. */
#ifndef KGEN_PLATFORM_CGROUP_H
#define KGEN_PLATFORM_CGROUP_H
#include <stdint.h>

/* A quota that is not set is INT64_MAX. */
typedef struct kg_quotas {
    int64_t memory; /* in bytes */
    int64_t cpus;   /* rounded up */
} kg_quotas;

/* Reads them from the file tree at `root`, which is "" for the system's own. */
kg_quotas kg_read_quotas(const char *root);
/* The system's quotas, cached for up to a second. */
kg_quotas kg_get_quotas(void);

#endif
