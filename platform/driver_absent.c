#include "platform/driver.h"

const kg_driver *kg_start_driver(int *gpu_count, const char **why_not) {
    *gpu_count = 0;
    *why_not = "kgen was built without CUDA";
    return NULL;
}
