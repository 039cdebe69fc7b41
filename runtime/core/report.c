/* kg_report: what to paste into a bug report. It opens no GPU. */
#include "platform/cpus.h"
#include "platform/float_mode.h"
#include "platform/settings.h"
#include "runtime/core/gpu.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static double mebibytes(size_t bytes) { return (double)bytes / (1 << 20); }

static void report_pool(FILE *file, kg_device device) {
    kg_stats stats = kg_get_stats(device);
    fprintf(file,
            "  pool: %.1f MiB in use, %.1f at the peak, %.1f reserved; %" PRIu64 " allocations, %" PRIu64
            " launches, %" PRIu64 " waits\n",
            mebibytes(stats.in_use), mebibytes(stats.peak), mebibytes(stats.reserved), stats.allocations,
            stats.launches, stats.waits);
}

static void report_gpu(FILE *file, int index) {
    kg_gpu_description gpu;
    if (kg_cuda->describe("kg_report", KG_CUDA(index), &gpu)) {
        fprintf(file, "GPU %d: %s\n", index, kg_error());
        return;
    }
    fprintf(file, "GPU %d: %s, compute capability %d.%d, %d multiprocessors, %.0f MiB\n", index, gpu.name,
            gpu.properties.capability / 10, gpu.properties.capability % 10, gpu.properties.multiprocessors,
            mebibytes(gpu.memory));
    report_pool(file, KG_CUDA(index));
}

/* The runtime ignores a variable whose value is not among `choices`, so the report points that out. */
static void report_misspelling(FILE *file, const char *name, const char *choices) {
    const char *value = getenv(name);
    char word[32];
    if (!value || !*value) return;
    snprintf(word, sizeof word, " %s ", value);
    if (!strstr(choices, word))
        fprintf(file, "%s=%s is ignored: it may be%.*s\n", name, value, (int)strlen(choices) - 1, choices);
}

static void report(FILE *file) {
#ifdef __clang__
    const char *compiler = "clang " __clang_version__;
#else
    const char *compiler = "gcc " __VERSION__;
#endif
    fprintf(file, "kgen %s, built %s CUDA and %s threads by %s\n", KG_VERSION,
            KG_WITH_CUDA ? "with" : "without", KG_WITH_THREADS ? "with" : "without", compiler);

    report_misspelling(file, "KG_DEVICE", " cpu ");
    report_misspelling(file, "KG_ISA", " baseline | avx2 | avx512 ");

    const kg_settings *settings = kg_get_settings();
    const char *asked = getenv("OMP_NUM_THREADS");
    if (asked && *asked && !settings->threads)
        fprintf(file, "OMP_NUM_THREADS=%s is ignored: it may be a number from 1 up\n", asked);
    int threads = kg_thread_count();
    fprintf(file, "CPU: %s path, %d thread%s%s%s%s\n",
            settings->reference ? "reference" : kg_isa_name(settings->isa), threads, threads == 1 ? "" : "s",
            settings->prefer_cpu ? ", KG_DEVICE=cpu" : "", settings->debug ? ", KG_DEBUG" : "",
            settings->trace ? ", KG_TRACE" : "");
    report_pool(file, KG_CPU);

    if (!kg_gpu_count()) {
        fprintf(file, "GPU: none, because %s\n", kg_why_no_gpu());
        return;
    }
    fprintf(file, "CUDA: runtime %d.%d, driver %d.%d\n", kg_cuda->runtime_version / 1000,
            kg_cuda->runtime_version % 1000 / 10, kg_cuda->driver_version / 1000,
            kg_cuda->driver_version % 1000 / 10);
    for (int index = 0; index < kg_gpu_count(); index++) report_gpu(file, index);
}

void kg_report(FILE *file) {
    if (!file) return;
    kg_float_mode caller = kg_use_default_float_mode();
    report(file);
    kg_restore_float_mode(caller);
}
