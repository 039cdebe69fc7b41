/* Stands in for copy_kernels.cu in a build without CUDA, where no call gets as far as a GPU's scope. */
#include "kernels/primitives/copy_kernels.h"

const kg_copy_kernels kg_core_kernels = {0};
