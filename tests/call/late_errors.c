/* A bad index on a GPU is reported even if the program waits only through CUDA, or not at all. To test the
 * message at exit, the program runs itself again with KGEN_TEST_SCENE set. */
#include "agreement.kg.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

/* Weak, since a build without CUDA links this too. */
__attribute__((weak)) int cudaStreamSynchronize(kg_stream stream);
__attribute__((weak)) int cudaDeviceReset(void);

static void leave_a_bad_index(const kg_array *table, const kg_array *at) {
    CHECK_OK(agreement_pick(table, at, test_empty(), test_stream));
    CHECK_EQ(cudaStreamSynchronize(test_stream), 0);
}

enum { CALLS = 8 };

static kg_status make_call(int which, kg_array *x, kg_array *out, kg_array *pinned) {
    switch (which) {
    case 0: return agreement_add(x, x, out, test_stream);
    case 1: return agreement_dot(x, x, out, test_stream);
    case 2: return agreement_add_cuda(x->data, x->data, x->data, 1, test_stream);
    case 3: return kg_similar(x, out, test_stream);
    case 4: return kg_to(x, test_device, out, test_stream);
    case 5: return kg_copy(x, pinned, test_stream);
    case 6: return kg_copy(pinned, x, test_stream);
    default: return kg_set_length(x, 0, test_stream);
    }
}

static void the_next_call_reports_it_and_does_nothing(void) {
    for (int which = 0; which < CALLS; which++) {
        test_context("call %d", which);
        kg_array *x = test_empty(), *out = test_empty(), *pinned = test_empty();
        CHECK(!kg_to(TEST_LIST(KG_I32, 7), test_device, x, test_stream) &&
              !kg_new_pinned(KG_I32, KG_SHAPE(1), pinned));
        *(int32_t *)pinned->data = 8;
        leave_a_bad_index(x, x);
        kg_stats before = kg_get_stats(test_device);
        CHECK_STATUS(make_call(which, x, out, pinned), KG_ERR_INDEX);
        CHECK_ERROR_SAYS("agreement_pick: an index into table is out of range");
        kg_stats after = kg_get_stats(test_device);
        CHECK(after.waits == before.waits && after.launches == before.launches &&
              after.in_use == before.in_use);
        CHECK(out->dtype == KG_NONE && !x->count);
        CHECK_OK(make_call(which, x, out, pinned));
        CHECK_OK(kg_sync(test_stream));
    }
}

static void frees_and_captures_leave_it(void) {
    kg_array *x = TEST_LIST(KG_I32, 7), *doomed = test_empty();
    CHECK_OK(kg_similar(x, doomed, test_stream));
    leave_a_bad_index(x, x);
    CHECK_OK(kg_free(doomed, test_stream));
    test_begin_capture();
    CHECK_OK(agreement_add(x, x, x, test_stream));
    test_end_capture();
    CHECK_STATUS(agreement_add(x, x, x, test_stream), KG_ERR_INDEX);
    test_replay();
    CHECK_LIST(x, 14);
}

static int play(const char *scene) {
    kg_array host = kg_wrap(&(int32_t){7}, KG_I32, KG_CPU, KG_SHAPE(1), NULL), x = {0}, y = {0};
    if (kg_to(&host, KG_CUDA(0), &x, NULL) || agreement_pick(&x, &x, &y, NULL)) return EXIT_FAILURE;
    if (strcmp(scene, "wait") == 0) cudaStreamSynchronize(NULL);
    if (strcmp(scene, "collect") == 0 && kg_sync(NULL) != KG_ERR_INDEX) return EXIT_FAILURE;
    kg_free(&x, NULL), kg_free(&y, NULL);
    if (strcmp(scene, "reset") == 0 && cudaDeviceReset) cudaDeviceReset();
    return EXIT_SUCCESS;
}

static const char *program;

static const char *errors_of(const char *scene) {
    return test_output_of("KGEN_TEST_SCENE=%s '%s' 2>&1 >/dev/null", scene, program);
}

static void one_that_nobody_collects_is_printed_at_exit(void) {
    const char *wanted = "kgen: an error on GPU 0 was never collected: agreement_pick: an index into table";
    CHECK(strstr(errors_of("wait"), wanted));
    CHECK(strstr(errors_of("leave"), wanted));
    CHECK(!*errors_of("collect"));
    errors_of("reset"); /* this frees the fault word, and the exit must still be clean */
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(the_next_call_reports_it_and_does_nothing),
                                      TEST(frees_and_captures_leave_it),
                                      TEST(one_that_nobody_collects_is_printed_at_exit)};
    const char *scene = getenv("KGEN_TEST_SCENE");
    program = argv[0];
    return scene ? play(scene) : test_main(argc, argv, cases, COUNT_OF(cases));
}
