/* The same call gives the same bits on every run, with any number of threads. */
#include "sparse.kg.h"
#include "tensors.kg.h"
#include "testing.h"

#include <pthread.h>

typedef kg_status unary_op(const kg_array *x, kg_array *y, kg_stream stream);

static kg_status recurrence(const kg_array *x, kg_array *y, kg_stream stream) {
    return sparse_recurrence(x, x, y, stream);
}

static kg_status dot(const kg_array *x, kg_array *y, kg_stream stream) {
    return tensors_dot(x, x, y, stream);
}

/* The values lie close to 1, so that every order of adding or multiplying rounds differently. */
static void check_repeats(unary_op *op, kg_dtype dtype, test_layout layout, int64_t rows, int64_t n) {
    test_context("%s (%d, %d), %s", kg_dtype_name(dtype), (int)rows, (int)n, test_layout_name(layout));
    kg_array *x = test_array(dtype, layout, test_random(dtype, rows * n, 0.999, 1.001), KG_SHAPE(rows, n));
    kg_array *y = test_empty();
    kg_set_threads(1);
    CHECK_OK(op(x, y, test_stream));
    const void *first = test_download(y);
    FOR_EACH(int, threads, 2, 3, 7) {
        kg_set_threads(threads);
        CHECK_OK(op(x, y, test_stream));
        CHECK_BYTES(y, first, kg_size(y));
    }
    kg_set_threads(0);
    test_release();
}

static void check_shapes(unary_op *op, kg_dtype dtype) {
    int64_t size = test_small ? 12007 : 600011;
    FOR_EACH(int64_t, rows, 1, 3, 500, size / 3) {
        check_repeats(op, dtype, DENSE, rows, size / rows);
        if (rows > 1 && !test_small) check_repeats(op, dtype, TRANSPOSED, rows, size / rows);
    }
}

static void totals(void) { check_shapes(tensors_total, KG_F32); }
static void dots(void) { check_shapes(dot, KG_F32); }
static void column_sums(void) { check_shapes(tensors_column_sums, KG_F32); }
static void fused_rows(void) { check_shapes(tensors_softmax, KG_F32); }
static void scans(void) { check_shapes(recurrence, KG_F64); }

enum { CALLERS = 3, CALLS = 20 };

typedef struct caller {
    const kg_array *x;
    int64_t totals[CALLS];
} caller;

static void *sum_on_own_stream(void *argument) {
    caller *c = argument;
    kg_stream stream;
    if (kg_stream_new(test_device, &stream) != KG_OK) return NULL;
    for (int call = 0; call < CALLS; call++) {
        kg_array start = {0}, total = {0};
        if (sparse_offsets(c->x, &start, stream) == KG_OK && tensors_total(&start, &total, stream) == KG_OK)
            kg_item(&total, KG_I64, &c->totals[call], stream);
        kg_free(&start, stream);
        kg_free(&total, stream);
    }
    if (stream) kg_stream_free(stream);
    return NULL;
}

static void callers_on_several_threads(void) {
    int64_t n = test_small ? 5000 : 200000;
    caller callers[CALLERS] = {0};
    pthread_t threads[CALLERS];
    for (int k = 0; k < CALLERS; k++) {
        real *x = test_values(n);
        for (int64_t i = 0; i < n; i++) x[i] = k + 1;
        callers[k].x = test_array(KG_I32, DENSE, x, KG_SHAPE(n));
    }
    for (int k = 0; k < CALLERS; k++)
        CHECK_EQ(pthread_create(&threads[k], NULL, sum_on_own_stream, &callers[k]), 0);
    for (int k = 0; k < CALLERS; k++) pthread_join(threads[k], NULL);
    for (int k = 0; k < CALLERS; k++) {
        int64_t wanted = (k + 1) * n * (n - 1) / 2;
        for (int call = 0; call < CALLS; call++) CHECK_EQ(callers[k].totals[call], wanted);
    }
}

TEST_MAIN(TEST(totals), TEST(dots), TEST(column_sums), TEST(fused_rows), TEST(scans),
          TEST(callers_on_several_threads))
