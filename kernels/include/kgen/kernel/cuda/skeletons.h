/* The CUDA skeletons: one kernel template for each kind of stage, which owns the loops and the regular memory
 * accesses and calls the stage's generated scalar functions. Generated .cu files include only this. */
#ifndef KGEN_KERNEL_CUDA_SKELETONS_H
#define KGEN_KERNEL_CUDA_SKELETONS_H
#include <kgen/kernel/cuda/chain.h>
#include <kgen/kernel/cuda/contraction.h>
#include <kgen/kernel/cuda/filter.h>
#include <kgen/kernel/cuda/map.h>
#include <kgen/kernel/cuda/mixed_order.h>
#include <kgen/kernel/cuda/reduce.h>
#include <kgen/kernel/cuda/rescaling.h>
#include <kgen/kernel/cuda/row_scans.h>
#include <kgen/kernel/cuda/row_segments.h>
#include <kgen/kernel/cuda/rows.h>
#include <kgen/kernel/cuda/scan.h>
#include <kgen/kernel/cuda/scatter.h>
#include <kgen/kernel/cuda/segments.h>
#include <kgen/kernel/cuda/windows.h>
#endif
