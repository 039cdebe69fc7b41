/* The settings that come from environment variables and from the processor. They are read once. */
#ifndef KGEN_PLATFORM_SETTINGS_H
#define KGEN_PLATFORM_SETTINGS_H
#include <kgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* AVX2 includes FMA, F16C, BMI2 and POPCNT, and AVX512 means F, VL, BW and DQ. Processors other than x86 have
 * only the baseline. */
typedef enum kg_isa { KG_ISA_BASELINE, KG_ISA_AVX2, KG_ISA_AVX512 } kg_isa;

typedef struct kg_settings {
    kg_isa isa;       /* the best that the processor has and KG_ISA allows */
    bool prefer_cpu;  /* KG_DEVICE=cpu */
    bool reference;   /* KG_REFERENCE */
    bool debug;       /* KG_DEBUG: wait after each launch, and fill new memory with 0xFF */
    bool trace;       /* KG_TRACE */
    bool tiny_slices; /* KG_TINY_SLICES, for tests: even small calls run in slices wherever that is right */
    bool passive;     /* OMP_WAIT_POLICY=passive */
    int threads;      /* OMP_NUM_THREADS, or 0 */
    bool loaded;
} kg_settings;

extern kg_settings kg_loaded_settings;
void kg_load_settings(void);

static inline const kg_settings *kg_get_settings(void) {
    if (!__atomic_load_n(&kg_loaded_settings.loaded, __ATOMIC_ACQUIRE)) kg_load_settings();
    return &kg_loaded_settings;
}

/* "baseline", "avx2", "avx512"; "neon" for the baseline of aarch64. */
const char *kg_isa_name(kg_isa isa);

#ifdef __cplusplus
}
#endif
#endif
