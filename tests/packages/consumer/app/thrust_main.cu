#include <kgen/thrust/allocator.cuh>
#include <thrust/detail/temporary_array.h>

#ifndef KGEN_THRUST
#error "kgen's header does not come before Thrust's"
#endif

int main() { std::printf("%zu\n", kg_get_stats(KG_CUDA(0)).in_use); }
