/* Maps over spaces that no power of 2 divides, and costly functions of a byte, which may become tables. */
#include "maps.kg.h"
#include "testing.h"
#include <math.h>

static void check_outer_sums(int64_t n, int64_t p, int64_t q, test_layout layout) {
    test_context("%d x %d x %d, %s", (int)n, (int)p, (int)q, test_layout_name(layout));
    real *x = test_whole_numbers(n * p * q), *a = test_whole_numbers(n), *b = test_whole_numbers(p);
    real *c = test_whole_numbers(n * q), *sums = test_values(n * p * q), *places = test_values(n * p * q);
    for (int64_t at = 0; at < n * p * q; at++) {
        const int64_t i = at / q / p, j = at / q % p, k = at % q;
        sums[at] = x[at] + a[i] * b[j] - c[i * q + k];
        places[at] = (i * 100 + j) * 100 + k;
    }
    kg_array *y = test_upload(KG_I32, layout, NULL, KG_SHAPE(n, p, q)), *place = test_empty();
    CHECK_OK(maps_outer_sums(test_array(KG_I32, layout, x, KG_SHAPE(n, p, q)),
                             test_array(KG_I32, DENSE, a, KG_SHAPE(n)),
                             test_array(KG_I32, DENSE, b, KG_SHAPE(p)),
                             test_array(KG_I32, DENSE, c, KG_SHAPE(n, q)), y, place, test_stream));
    CHECK_VALUES(y, sums, n * p * q);
    CHECK_VALUES(place, places, n * p * q);
    test_release();
}

/* They are large enough for a GPU's threads to take several tiles each. */
static void uneven_spaces(void) {
    const int64_t size = test_small ? 70000 : test_device == KG_CPU ? 300000 : 14000000;
    FOR_EACH(test_layout, layout, DENSE, PADDED) {
        check_outer_sums(size / 12 / 41, 12, 41, layout);
        check_outer_sums(size / 5 / 36 + 1, 5, 36, layout);
    }
    check_outer_sums(size / 16 / 32 + 1, 16, 32, DENSE);
    check_outer_sums(7, size / 7 / 3, 3, UNALIGNED);
}

static void a_table_for_each_batch_element(void) {
    FOR_EACH(int64_t, n, 5, 1000, test_small ? 9001 : 4000001) {
        real *x = test_random(KG_U8, 3 * n, 0, 255), *wanted = test_values(3 * n);
        const real powers[] = {0.5, 2.25, 0};
        for (int64_t at = 0; at < 3 * n; at++) wanted[at] = powf((float)x[at] / 255, (float)powers[at / n]);
        kg_array *y = test_empty();
        CHECK_OK(maps_gamma(test_array(KG_U8, DENSE, x, KG_SHAPE(3, n)),
                            test_array(KG_F32, DENSE, powers, KG_SHAPE(3)), y, test_stream));
        CHECK_CLOSE(y, wanted, 3 * n, 1e-6, 0);
        test_release();
    }
}

static void a_table_of_signed_bytes(void) {
    const int64_t w = 150;
    FOR_EACH(int64_t, h, 1, test_small ? 200 : 30000) {
        real *x = test_random(KG_I8, h * w, -128, 127), *wanted = test_values(h);
        for (int64_t at = 0; at < h * w; at++) wanted[at / w] += exp((double)x[at] / 64) * cos((double)x[at]);
        kg_array *total = test_empty();
        CHECK_OK(maps_decays(test_array(KG_I8, DENSE, x, KG_SHAPE(h, w)), 1.0F / 64, total, test_stream));
        CHECK_CLOSE(total, wanted, h, 0, 1e-4);
        test_release();
    }
}

TEST_MAIN(TEST(uneven_spaces), TEST(a_table_for_each_batch_element), TEST(a_table_of_signed_bytes))
