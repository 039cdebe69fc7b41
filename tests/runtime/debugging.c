/* What KG_DEBUG and KG_TRACE do to an op. */
#include "common.h"
#include "tensors.kg.h"
#include <stdlib.h>
#include <unistd.h>

static kg_array *table(void) { return test_array(KG_F32, DENSE, VALUES(1, 2, 3, 4), KG_SHAPE(2, 2)); }

static void a_bad_index_shows_at_its_call(void) {
    kg_array *y = test_empty();
    CHECK_REFUSED(tensors_embed(table(), TEST_LIST(KG_I32, 1, 2), y, test_stream), KG_ERR_INDEX,
                  "tensors.kspec:");
    CHECK(y->owner && kg_sync(test_stream) == KG_OK);
    CHECK_OK(tensors_embed(table(), TEST_LIST(KG_I32, 1, 0), y, test_stream));
    CHECK_LIST(y, 3, 4, 1, 2);
}

static void a_capture_still_works(void) {
    kg_array *rows = table(), *words = TEST_LIST(KG_I32, 1),
             *y = test_upload(KG_F32, DENSE, NULL, KG_SHAPE(1, 2));
    test_begin_capture();
    CHECK_OK(tensors_embed(rows, words, y, test_stream));
    test_end_capture();
    test_replay();
    CHECK_LIST(y, 3, 4);
}

static void each_call_is_traced_in_one_line(void) {
    kg_array *x = table(), *sums = test_empty();
    int ends[2], saved = dup(STDERR_FILENO);
    CHECK(pipe(ends) == 0);
    dup2(ends[1], STDERR_FILENO);
    kg_status status = tensors_row_sums(x, sums, test_stream);
    dup2(saved, STDERR_FILENO);
    close(saved), close(ends[1]);
    char line[512] = "";
    ssize_t length = read(ends[0], line, sizeof line - 1);
    close(ends[0]);

    test_context("the trace %s", line);
    CHECK(status == KG_OK && length > 0 && strchr(line, '\n') == line + length - 1);
    CHECK(strstr(line, test_device == KG_CPU ? "tensors_row_sums_f32 on the CPU ("
                                             : "tensors_row_sums_f32 on GPU 0"));
    CHECK(strstr(line, "x(2, 2) s(2); reduce; 1 launch, 8 bytes allocated"));
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(a_bad_index_shows_at_its_call), TEST(a_capture_still_works),
                                      TEST(each_call_is_traced_in_one_line)};
    setenv("KG_DEBUG", "1", 1);
    setenv("KG_TRACE", "1", 1);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
