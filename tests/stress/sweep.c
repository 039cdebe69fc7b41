#include "sweep.h"

#include <kgen/kernel/embed.h>
#include <stdarg.h>
#include <string.h>

/* Weak, since a build without CUDA links this too. */
__attribute__((weak)) int cudaGetDevice(int *index);

typedef struct watch {
    const void *place, *before;
    size_t bytes;
    const void *elements; /* of an array that has some */
    int64_t size;
    bool is_output;
} watch;

enum { MAX_WATCHES = 8 };
static watch watches[MAX_WATCHES];
static int watch_count;

static char scene_name[128];
static sabotage_mode mode;
static int spared, failures, overcome;
static sabotage_report report;

static void describe_attempt(void) {
    static const char *const names[SABOTAGE_MODES] = {"one fault", "one shortage", "all faults",
                                                      "full memory"};
    test_context("%s, %s after %d calls, in %s", scene_name, names[mode], spared,
                 report.struck ? report.struck : "none");
}

static kg_device last_device(void) {
    return test_device == KG_CPU ? KG_CPU : kg_gpu_count() > 1 ? KG_CUDA(1) : KG_CUDA(0);
}

void wait_for_everything(void) {
    for (kg_device gpu = KG_CUDA(0); gpu <= last_device(); gpu++) CHECK_OK(kg_sync_gpu(gpu));
}

/* ---- Watching arguments. */
void as_result(const void *place, size_t bytes) {
    CHECK(watch_count < MAX_WATCHES);
    watches[watch_count++] =
        (watch){.place = place, .before = memcpy(test_alloc(1, bytes), place, bytes), .bytes = bytes};
}

static kg_array *watch_array(kg_array *a, bool is_output) {
    wait_for_everything();
    as_result(a, sizeof *a);
    watch *w = &watches[watch_count - 1];
    w->is_output = is_output;
    if (a->data) w->elements = test_download(a), w->size = test_size(a);
    return a;
}

kg_array *as_input(kg_array *a) { return watch_array(a, false); }
kg_array *as_output(kg_array *a) { return watch_array(a, true); }

static void check_elements(kg_status status) {
    bool may_be_written = status == KG_ERR_CUDA && report.wrote;
    if (watch_count) wait_for_everything();
    for (const watch *w = watches; w < watches + watch_count; w++)
        if (w->elements && !(w->is_output && may_be_written)) CHECK_BYTES(w->place, w->elements, w->size);
}

/* ---- Attempts. */
void begin_attempt(void) { sabotage_begin(mode, spared); }

bool end_captured_attempt(kg_status status) {
    report = sabotage_end();
    describe_attempt();
    int current_gpu = 0;
    if (test_device != KG_CPU) CHECK(cudaGetDevice(&current_gpu) == 0 && current_gpu == 0);
    CHECK(!report.error_left);
    failures += report.struck != NULL;
    overcome += report.struck && status == KG_OK;
    if (status == KG_OK) return true;

    if (!report.struck) CHECK_OK(status);
    bool is_cuda = strncmp(report.struck, "cuda", 4) == 0;
    if (mode == FULL_MEMORY || (!is_cuda && mode != ALL_FAULTS)) CHECK_STATUS(status, KG_ERR_MEMORY);
    if (status != KG_ERR_MEMORY) CHECK_STATUS(status, KG_ERR_CUDA);
    if (status == KG_ERR_CUDA && is_cuda && mode != ALL_FAULTS) CHECK_ERROR_SAYS(" failed: ");
    for (const watch *w = watches; w < watches + watch_count; w++)
        CHECK(memcmp(w->place, w->before, w->bytes) == 0);
    return false;
}

bool end_attempt(kg_status status) {
    if (end_captured_attempt(status)) return true;
    check_elements(status);
    return false;
}

/* ---- Sweeps. */
void empty_the_pools(void) {
    for (kg_device device = last_device(); device >= KG_CPU; device--) CHECK_OK(kg_pool_release(device));
}

static void check_nothing_is_held(void) {
    wait_for_everything();
    test_release();
    empty_the_pools();
    const char *leak = sabotage_find_leak();
    if (leak) test_fail(__FILE__, __LINE__, "what %s gave was never returned", leak);
    for (kg_device device = KG_CPU; device <= last_device(); device++)
        CHECK_EQ(kg_get_stats(device).in_use, 0);
    CHECK_EQ(kg_get_stats(KG_CPU).reserved, 0);
}

static bool play(void (*scene)(const void *), const void *subject) {
    report = (sabotage_report){0};
    watch_count = 0;
    describe_attempt();
    scene(subject);
    check_nothing_is_held();
    return report.struck != NULL;
}

void sweep(void (*scene)(const void *), const void *subject, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(scene_name, sizeof scene_name, format, arguments);
    va_end(arguments);

    /* What a GPU gets at its first use is kept for good. */
    for (kg_device device = KG_CPU; device <= last_device(); device++) CHECK_OK(kg_pool_reserve(device, 1));
    sabotage_find_leak();
    for (mode = 0; mode < SABOTAGE_MODES; mode++)
        for (spared = 0; play(scene, subject);) spared++;
}

void print_sweep_totals(void) {
    printf("%d failures, of which %d were overcome\n", failures, overcome);
    CHECK(failures > overcome);
    failures = overcome = 0;
}
