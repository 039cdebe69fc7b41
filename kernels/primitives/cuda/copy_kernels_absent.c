/* Replaces copy_kernels.cu in a build without CUDA. A call fails before it can get here. */
#include "kernels/primitives/copy_kernels.h"

const kg_copy_kernels kg_core_kernels = {0};
