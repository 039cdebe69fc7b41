/* Halves that are stored byte by byte keep their bits. ptxas can mistake such a store for a numeric
 * conversion (see kgen/kernel/math/half.h), so the run on a real GPU is the one that matters. */
#include "half_bytes.kg.h"
#include "testing.h"

#define FOR_SIZES(n) FOR_EACH(int64_t, n, 1, 37, 3000)

/* Positive, so that the filter keeps them all. */
static real *inputs(int64_t n) { return test_random(KG_F32, n, 1, 1000); }

static half_bytes_Pair *pairs_of(const real *x, int64_t n) {
    const kg_f16 *halves = test_encode(KG_F16, x, n);
    const kg_bf16 *brains = test_encode(KG_BF16, x, n);
    half_bytes_Pair *pairs = test_alloc(n, sizeof *pairs);
    for (int64_t i = 0; i < n; i++) pairs[i] = (half_bytes_Pair){1, halves[i], brains[i]};
    return pairs;
}

static void the_low_byte_of_a_bitcast(void) {
    FOR_SIZES(n) FOR_EACH(test_layout, layout, DENSE, STRIDED) {
        real *x = inputs(n), *low_half = test_values(n), *low_brain = test_values(n);
        const half_bytes_Pair *pairs = pairs_of(x, n);
        for (int64_t i = 0; i < n; i++) {
            low_half[i] = pairs[i].half.bits & 0xFF;
            low_brain[i] = pairs[i].brain.bits & 0xFF;
        }
        kg_array *half = test_array(KG_U8, layout, NULL, KG_SHAPE(n));
        kg_array *brain = test_array(KG_U8, layout, NULL, KG_SHAPE(n));
        CHECK_OK(half_bytes_low_bytes(test_array(KG_F32, DENSE, x, KG_SHAPE(n)), half, brain, test_stream));
        CHECK_VALUES(half, low_half, n);
        CHECK_VALUES(brain, low_brain, n);
    }
}

static void packed_fields_from_a_map(void) {
    FOR_SIZES(n) FOR_EACH(test_layout, layout, DENSE, UNALIGNED, STRIDED) {
        real *x = inputs(n);
        kg_array *y = test_upload(half_bytes_Pair_dtype, layout, NULL, KG_SHAPE(n));
        CHECK_OK(half_bytes_map(test_array(KG_F32, DENSE, x, KG_SHAPE(n)), y, test_stream));
        CHECK_BYTES(y, pairs_of(x, n), n);
    }
}

static void packed_fields_from_a_filter(void) {
    FOR_SIZES(n) {
        real *x = inputs(n);
        kg_array *y = test_empty();
        CHECK_OK(half_bytes_filter(test_array(KG_F32, DENSE, x, KG_SHAPE(n)), y, test_stream));
        CHECK_BYTES(y, pairs_of(x, n), n);
    }
}

/* Each element, which starts as zero, gets one update. */
static void check_scatter(kg_status (*op)(const kg_array *, const kg_array *, kg_array *, kg_stream)) {
    FOR_SIZES(n) {
        real *x = inputs(n), *at = test_values(n);
        for (int64_t i = 0; i < n; i++) at[i] = (real)i;
        kg_array *y = test_upload(half_bytes_Pair_dtype, DENSE, pairs_of(test_values(n), n), KG_SHAPE(n));
        CHECK_OK(op(test_array(KG_I32, DENSE, at, KG_SHAPE(n)), test_array(KG_F32, DENSE, x, KG_SHAPE(n)), y,
                    test_stream));
        CHECK_BYTES(y, pairs_of(x, n), n);
    }
}

static void packed_fields_assigned_by_a_scatter(void) { check_scatter(half_bytes_put); }
static void packed_fields_summed_by_a_scatter(void) { check_scatter(half_bytes_add); }

TEST_MAIN(TEST(the_low_byte_of_a_bitcast), TEST(packed_fields_from_a_map), TEST(packed_fields_from_a_filter),
          TEST(packed_fields_assigned_by_a_scatter), TEST(packed_fields_summed_by_a_scatter))
