/* The arithmetic of the kspec language, as kg_<function>_<type>. It compiles as C11 for the CPU, as CUDA C++
 * for the device and as plain C++ for the simulated device. No input is undefined behaviour.
 *
 * Host code must be compiled with -ffp-contract=off, and vectorises with -fno-trapping-math -fno-math-errno.
 * Conditions are joined with & and |, and both sides of a choice are computed, to keep it free of branches.
 */
#ifndef KGEN_KERNEL_MATH_H
#define KGEN_KERNEL_MATH_H
#include <kgen/kernel/portable.h>
#include <kgen/kgen.h>

#include <kgen/kernel/math/bits.h>
#include <kgen/kernel/math/half.h>
#include <kgen/kernel/math/integer.h>
#include <kgen/kernel/math/mode.h>
#include <kgen/kernel/math/philox.h>
#include <kgen/kernel/math/speculative.h>

#define KG_PICK(f32, f64) f32
#include <kgen/kernel/math/precision.h>
#undef KG_PICK

#define KG_PICK(f32, f64) f64
#include <kgen/kernel/math/precision.h>
#undef KG_PICK

#include <kgen/kernel/math/convert.h>

#endif
