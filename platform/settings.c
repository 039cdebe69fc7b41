#include "platform/settings.h"
#include "platform/cpus.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

kg_settings kg_loaded_settings;

static bool variable_is(const char *name, const char *value) {
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

static bool variable_is_on(const char *name) {
    return getenv(name) && !variable_is(name, "") && !variable_is(name, "0");
}

static kg_isa best_isa(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    /* Not every compiler's __builtin_cpu_supports knows F16C. */
    unsigned eax, ebx, ecx, edx;
    bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
    if (!(f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
          __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt")))
        return KG_ISA_BASELINE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? KG_ISA_AVX512 : KG_ISA_AVX2;
#else
    return KG_ISA_BASELINE;
#endif
}

/* The first of a list such as "8,2", whose others are for nested parallel regions. */
static int threads_from_environment(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : 0;
    if (count < 1 || !strchr(", ", *end)) return 0;
    return count < KG_MAX_THREADS ? (int)count : KG_MAX_THREADS;
}

static void load(void) {
    kg_isa best = best_isa();
    kg_isa allowed = variable_is("KG_ISA", "baseline") ? KG_ISA_BASELINE
                     : variable_is("KG_ISA", "avx2")   ? KG_ISA_AVX2
                                                       : KG_ISA_AVX512;
    kg_loaded_settings.isa = best < allowed ? best : allowed;
    kg_loaded_settings.prefer_cpu = variable_is("KG_DEVICE", "cpu");
    kg_loaded_settings.reference = variable_is_on("KG_REFERENCE");
    kg_loaded_settings.debug = variable_is_on("KG_DEBUG");
    kg_loaded_settings.trace = variable_is_on("KG_TRACE");
    kg_loaded_settings.tiny_slices = variable_is_on("KG_TINY_SLICES");
    kg_loaded_settings.threads = threads_from_environment();
    const char *policy = getenv("OMP_WAIT_POLICY");
    kg_loaded_settings.passive = policy && strcasecmp(policy, "passive") == 0;
    __atomic_store_n(&kg_loaded_settings.loaded, true, __ATOMIC_RELEASE);
}

void kg_load_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}

const char *kg_isa_name(kg_isa isa) {
#ifdef __aarch64__
    static const char baseline[] = "neon";
#else
    static const char baseline[] = "baseline";
#endif
    return isa == KG_ISA_AVX512 ? "avx512" : isa == KG_ISA_AVX2 ? "avx2" : baseline;
}
