/* Each allocation and CUDA call of a process's first call fails in turn. The program starts itself again for
 * each, with the number of calls to spare in KGEN_TEST_SCENE. */
#include "sabotage.h"
#include "stages.kg.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

static int play(kg_device device, int spared) {
    int64_t values[] = {2, 0, 1}, last = -1;
    kg_array host = kg_wrap(values, KG_I64, KG_CPU, KG_SHAPE(3), NULL), x = {0}, y = {0};
    sabotage_begin(ONE_FAULT, spared);
    kg_status first = kg_new(KG_I64, device, KG_SHAPE(3), &x, NULL);
    sabotage_report report = sabotage_end();
    if (report.error_left || (first && (x.data || kg_get_stats(device).in_use))) return EXIT_FAILURE;

    kg_status next = kg_to(&host, device, &x, NULL);
    if (!next) next = stages_gather(&x, &y, NULL);
    kg_array end = kg_select(&y, 0, 2);
    if (!next) next = kg_item(&end, KG_I64, &last, NULL);
    bool is_clean = !kg_free(&x, NULL) && !kg_free(&y, NULL) && !kg_get_stats(device).in_use;
    /* A pool whose release threshold was not set would return its memory at each wait, and always be slow. */
    enum { LARGE = 64 << 20 };
    bool keeps_memory =
        !kg_pool_reserve(device, LARGE) && !kg_sync(NULL) && kg_get_stats(device).reserved >= LARGE;
    printf("%s: %s, then %s, %d, %s, %s\n", report.struck ? report.struck : "none", kg_status_name(first),
           kg_status_name(next), (int)last, is_clean ? "clean" : "leaks",
           keeps_memory ? "pooled" : "unpooled");
    return EXIT_SUCCESS;
}

static const char *program;

static const char *run_child(int spared) {
    return test_output_of("KGEN_TEST_SCENE=%d '%s' %d 2>&1", spared, program, test_device);
}

static void the_next_call_works(void) {
    int failures = 0;
    for (int spared = 0;; spared++) {
        const char *output = run_child(spared);
        /* CUDA starts once, so a process in which that fails has no GPU. */
        if (strstr(output, "cudaGetDeviceCount:"))
            CHECK(strstr(output, "KG_ERR_NO_GPU, then KG_ERR_NO_GPU, -1, clean"));
        else
            CHECK(strstr(output, ", then KG_OK, 0, clean, pooled"));
        if (strstr(output, "none: KG_OK")) break;
        CHECK(!strstr(output, "none:"));
        failures += !strstr(output, ": KG_OK");
    }
    CHECK(failures > 0);
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(the_next_call_works)};
    const char *scene = getenv("KGEN_TEST_SCENE");
    program = argv[0];
    return scene ? play(atoi(argv[1]), atoi(scene)) : test_main(argc, argv, cases, COUNT_OF(cases));
}
