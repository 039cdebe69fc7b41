/* Everything that is written once for both precisions. math.h includes it twice, with KG_PICK choosing the
 * f32 or the f64 member of a pair. */
#define KG_T KG_PICK(float, double)
#define KG_U KG_PICK(uint32_t, uint64_t) /* its bits */
#define KG_Z KG_PICK(kg_c64, kg_c128)
#define KG_K(constant) ((KG_T)(constant))
#define KG_F(name) KG_PICK(kg_##name##_f32, kg_##name##_f64)
#define KG_C(name) KG_PICK(kg_##name##_c64, kg_##name##_c128)
#define KG_FROM_BITS KG_PICK(kg_f32_from_bits, kg_f64_from_bits)
#ifdef __CUDACC__
#define KG_LIBM(name) KG_PICK(name##f, name)
#else
#define KG_LIBM(name) KG_PICK(__builtin_##name##f, __builtin_##name)
#endif

#define KG_FRACTION KG_PICK(23, 52) /* stored bits */
#define KG_BIAS KG_PICK(127, 1023)
#define KG_SIGN ((KG_U)1 << KG_PICK(31, 63))
#define KG_INF KG_FROM_BITS((KG_U)(2 * KG_BIAS + 1) << KG_FRACTION)
#define KG_NAN KG_FROM_BITS((KG_U)(4 * KG_BIAS + 3) << (KG_FRACTION - 1))
#define KG_MIN_NORMAL KG_PICK(0x1p-126F, 0x1p-1022)
#define KG_NORMALISER_LOG2 KG_PICK(24, 54) /* multiplying by KG_NORMALISER makes any subnormal normal */
#define KG_NORMALISER KG_PICK(0x1p24F, 0x1p54)
#define KG_LN2 KG_K(0.693147180559945309417)
#define KG_LN2_TAIL KG_PICK(-1.90465430e-9F, 2.3190468138462996e-17) /* what rounding left out */
#define KG_LOG2_E KG_K(1.44269504088896340736)
#define KG_PI KG_K(3.14159265358979323846)
#define KG_PI_TAIL KG_PICK(-8.74227800e-8F, 1.2246467991473532e-16)

#include <kgen/kernel/math/exact.h>

#ifndef __cplusplus
#include <kgen/kernel/math/vector/coefficients.h>
#include <kgen/kernel/math/vector/pair.h>

#include <kgen/kernel/math/vector/exponential.h>
#include <kgen/kernel/math/vector/logarithm.h>
#include <kgen/kernel/math/vector/trigonometric.h>
#endif

#include <kgen/kernel/math/elementary.h>

#include <kgen/kernel/math/complex.h>
#include <kgen/kernel/math/random.h>

#undef KG_T
#undef KG_U
#undef KG_Z
#undef KG_K
#undef KG_F
#undef KG_C
#undef KG_FROM_BITS
#undef KG_LIBM
#undef KG_FRACTION
#undef KG_BIAS
#undef KG_SIGN
#undef KG_INF
#undef KG_NAN
#undef KG_MIN_NORMAL
#undef KG_NORMALISER_LOG2
#undef KG_NORMALISER
#undef KG_LN2
#undef KG_LN2_TAIL
#undef KG_LOG2_E
#undef KG_PI
#undef KG_PI_TAIL
