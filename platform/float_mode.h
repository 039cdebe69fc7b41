/* kgen computes in IEEE 754's default mode: rounding to nearest, with subnormals and without traps. A
 * caller's thread may be in another mode, by choice or because some library was linked with -ffast-math. So
 * each entry point reads the control register, and if that differs it sets the default and later restores the
 * caller's. */
#ifndef KGEN_PLATFORM_FLOAT_MODE_H
#define KGEN_PLATFORM_FLOAT_MODE_H
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
/* The x87 unit matters because the C library takes the rounding of printf and strtod from it. <fenv.h> always
 * changes both units, so MXCSR alone shows whether the mode is the default. */
typedef struct kg_float_mode {
    uint32_t mxcsr;
    uint16_t x87;
} kg_float_mode;

enum { KG_MXCSR_DEFAULT = 0x1F80, KG_MXCSR_FLAGS = 0x3F, KG_X87_DEFAULT = 0x37F };

static inline bool kg_is_default_float_mode(kg_float_mode mode) {
    return (mode.mxcsr & ~(uint32_t)KG_MXCSR_FLAGS) == KG_MXCSR_DEFAULT;
}

/* An x87 flag that is set would trap as soon as it is unmasked, so the flags are cleared first. */
static inline void kg_load_float_mode(kg_float_mode mode) {
    __asm__ volatile("fnclex; fldcw %0; ldmxcsr %1" : : "m"(mode.x87), "m"(mode.mxcsr) : "memory");
}

/* Sets the default mode, and returns the caller's for kg_restore_float_mode. */
static inline kg_float_mode kg_use_default_float_mode(void) {
    uint32_t mxcsr;
    __asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
    kg_float_mode caller = {mxcsr, KG_X87_DEFAULT};
    if (__builtin_expect(kg_is_default_float_mode(caller), 1)) return caller;
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    kg_load_float_mode((kg_float_mode){KG_MXCSR_DEFAULT, KG_X87_DEFAULT});
    return (kg_float_mode){mxcsr, x87};
}

static inline void kg_restore_float_mode(kg_float_mode caller) {
    if (__builtin_expect(!kg_is_default_float_mode(caller), 0)) kg_load_float_mode(caller);
}

#elif defined(__aarch64__)
/* FPCR, which is 0 by default. <fenv.h> would leave its bits for NaNs and halves as they are. */
typedef uint64_t kg_float_mode;

static inline kg_float_mode kg_use_default_float_mode(void) {
    kg_float_mode caller;
    __asm__ volatile("mrs %0, fpcr" : "=r"(caller));
    if (__builtin_expect(caller != 0, 0)) __asm__ volatile("msr fpcr, xzr" : : : "memory");
    return caller;
}

static inline void kg_restore_float_mode(kg_float_mode caller) {
    if (__builtin_expect(caller != 0, 0)) __asm__ volatile("msr fpcr, %0" : : "r"(caller) : "memory");
}

#else
#include <fenv.h>
typedef fenv_t kg_float_mode;

static inline kg_float_mode kg_use_default_float_mode(void) {
    kg_float_mode caller;
    fegetenv(&caller);
    fesetenv(FE_DFL_ENV);
    return caller;
}

static inline void kg_restore_float_mode(kg_float_mode caller) { fesetenv(&caller); }
#endif

#endif
