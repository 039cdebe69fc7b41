/* All that a generated .cu file includes of the back end. */
#ifndef KGEN_KERNEL_CUDA_SKELETONS_H
#define KGEN_KERNEL_CUDA_SKELETONS_H
#include <kgen/kernel/cuda/filter.h>
#include <kgen/kernel/cuda/map.h>
#include <kgen/kernel/cuda/reduce.h>
#include <kgen/kernel/cuda/rows.h>
#include <kgen/kernel/cuda/scan.h>
#include <kgen/kernel/cuda/scatter.h>
#include <kgen/kernel/cuda/segments.h>
#endif
