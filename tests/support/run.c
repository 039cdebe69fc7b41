/* Runs a program's cases on each device, and owns their host memory. */
#include "internal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77 };
typedef enum outcome { PASSED, FAILED, SKIPPED, OUTCOMES } outcome;

typedef union block {
    union block *next;
    max_align_t alignment;
} block;

kg_device test_device;
kg_stream test_stream;
bool test_simulated;
bool test_small;

static jmp_buf case_end;
static char context[2048];
static block *blocks;

void test_context(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    va_end(arguments);
    printf(context[0] ? "\n    with %s\n" : "\n%s", context);
    longjmp(case_end, FAILED);
}

void test_skip(const char *reason) {
    printf("%s\n", reason);
    longjmp(case_end, SKIPPED);
}

void *test_alloc(int64_t count, size_t size) {
    block *fresh = calloc(1, sizeof(block) + (size_t)count * size);
    CHECK(fresh != NULL);
    fresh->next = blocks;
    blocks = fresh;
    return fresh + 1;
}

const char *test_output_of(const char *format, ...) {
    enum { CAPACITY = 8192 };
    char *command = test_alloc(CAPACITY, 1), *output = test_alloc(CAPACITY, 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, CAPACITY, format, arguments);
    va_end(arguments);
    FILE *child = popen(command, "r");
    CHECK(child != NULL);
    output[fread(output, 1, CAPACITY - 1, child)] = '\0';
    test_context("%s, which printed\n%s", command, output);
    CHECK_EQ(pclose(child), 0);
    return output;
}

static FILE *trace;
static int real_stderr;

void test_begin_trace(void) {
    trace = tmpfile();
    real_stderr = dup(STDERR_FILENO);
    CHECK(trace && dup2(fileno(trace), STDERR_FILENO) >= 0);
}

const char *test_end_trace(void) {
    static char line[512];
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    rewind(trace);
    if (!fgets(line, sizeof line, trace)) line[0] = '\0';
    fclose(trace);
    return line;
}

static bool release_all(void) {
    test_release_graph();
    bool intact = test_release_arrays();
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    return intact;
}

void test_release(void) {
    CHECK_OK(kg_sync(test_stream));
    if (!release_all()) test_fail(__FILE__, __LINE__, "memory outside an array's elements was written");
}

static void run_and_look_for_leaks(const test_case *c) {
    size_t in_use_before = kg_get_stats(test_device).in_use;
    c->run();
    test_release();
    CHECK_EQ(kg_get_stats(test_device).in_use, in_use_before);
}

static outcome run_case(const test_case *c) {
    context[0] = '\0';
    test_reseed();
    switch (setjmp(case_end)) {
    case PASSED: run_and_look_for_leaks(c); return PASSED;
    case SKIPPED: release_all(); return SKIPPED;
    default: release_all(); return FAILED;
    }
}

static bool is_chosen(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], name) == 0) return true;
    return argc == 1;
}

static bool variable_is(const char *name, const char *value) {
    const char *actual = getenv(name);
    return actual && strcmp(actual, value) == 0;
}

/* KG_ISA is only a ceiling, so without this a lower path would pass in the name of a higher one. */
static bool cpu_has_chosen_isa(void) {
#ifdef __x86_64__
    if (variable_is("KG_ISA", "avx2")) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (variable_is("KG_ISA", "avx512"))
        return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq");
    return true;
#else
    return !variable_is("KG_ISA", "avx2") && !variable_is("KG_ISA", "avx512");
#endif
}

static bool should_run_on(kg_device device) {
    bool any = getenv("KGEN_TEST_DEVICE") == NULL;
    if (device == KG_CPU) return (any || variable_is("KGEN_TEST_DEVICE", "cpu")) && cpu_has_chosen_isa();
    return (any || variable_is("KGEN_TEST_DEVICE", "gpu") || variable_is("KGEN_TEST_DEVICE", "sim")) &&
           kg_gpu_count() > 0;
}

int test_main(int argc, char **argv, const test_case *cases, int count) {
    static const char *const words[OUTCOMES] = {"ok", "FAILED", "skipped"};
    int totals[OUTCOMES] = {0};
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (test_device = KG_CPU; test_device <= KG_CUDA(0); test_device++) {
        if (!should_run_on(test_device)) continue;
        test_simulated = test_device != KG_CPU && strstr(argv[0], "_sim") != NULL;
        test_small = test_simulated || variable_is("KGEN_TEST_SMALL", "1");
        if (kg_stream_new(test_device, &test_stream) != KG_OK) {
            printf("%s\n", kg_error());
            return EXIT_FAILURE;
        }
        const char *device_name = test_device == KG_CPU ? "cpu" : test_simulated ? "sim" : "gpu";
        for (int i = 0; i < count; i++) {
            if (!is_chosen(cases[i].name, argc, argv)) continue;
            outcome result = run_case(&cases[i]);
            totals[result]++;
            printf("%-7s %s %s\n", words[result], device_name, cases[i].name);
        }
        if (test_stream) kg_stream_free(test_stream);
    }
    printf("%d passed, %d failed, %d skipped\n", totals[PASSED], totals[FAILED], totals[SKIPPED]);
    return totals[FAILED] ? EXIT_FAILURE : totals[PASSED] ? EXIT_SUCCESS : EXIT_SKIPPED;
}
