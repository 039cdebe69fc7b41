#include "stage_ops.h"
#include "stages.kg.h"

#include <string.h>

static int64_t expect_map(const int64_t *x, int64_t n, int64_t *y) {
    for (int64_t i = 0; i < n; i++) y[i] = 3 * x[i] + 1;
    return n;
}

static int64_t expect_stencil(const int64_t *x, int64_t n, int64_t *y) {
    for (int64_t i = 0; i < n; i++) y[i] = (i > 0 ? x[i - 1] : 0) + x[i] + (i + 1 < n ? x[i + 1] : 0);
    return n;
}

static int64_t expect_gather(const int64_t *x, int64_t n, int64_t *y) {
    for (int64_t i = 0; i < n; i++) y[i] = x[x[i]];
    return n;
}

static int64_t expect_reduce(const int64_t *x, int64_t n, int64_t *y) {
    *y = 0;
    for (int64_t i = 0; i < n; i++) *y += x[i];
    return 1;
}

static int64_t expect_rows(const int64_t *x, int64_t n, int64_t *y) {
    int64_t top = INT64_MIN;
    for (int64_t i = 0; i < n; i++) top = x[i] > top ? x[i] : top;
    for (int64_t i = 0; i < n; i++) y[i] = top - x[i];
    return n;
}

static int64_t expect_segments(const int64_t *x, int64_t n, int64_t *y) {
    for (int64_t i = 0; i < n; i++) expect_reduce(x + x[i], n - x[i] < 5 ? n - x[i] : 5, &y[i]);
    return n;
}

static int64_t expect_scan(const int64_t *x, int64_t n, int64_t *y) {
    for (int64_t i = 0; i < n; i++) y[i] = (i ? y[i - 1] : 0) + x[i];
    return n;
}

static int64_t expect_filter(const int64_t *x, int64_t n, int64_t *y) {
    int64_t kept = 0;
    for (int64_t i = 0; i < n; i++)
        if (x[i] % 3) y[kept++] = x[i];
    return kept;
}

static int64_t expect_scatter(const int64_t *x, int64_t n, int64_t *y) {
    memset(y, 0, (size_t)n * sizeof *y);
    for (int64_t i = 0; i < n; i++) y[x[i]] += i;
    return n;
}

static int64_t *occurrences(const int64_t *x, int64_t n) {
    int64_t *times = test_alloc(n, sizeof *times);
    for (int64_t i = 0; i < n; i++) times[x[i]]++;
    return times;
}

static int64_t expect_sort(const int64_t *x, int64_t n, int64_t *y) {
    int64_t *times = occurrences(x, n);
    for (int64_t value = 0; value < n; value++)
        while (times[value]--) *y++ = value;
    return n;
}

static int64_t expect_order(const int64_t *x, int64_t n, int64_t *y) {
    int64_t *end = occurrences(x, n);
    for (int64_t value = n - 2; value >= 0; value--) end[value] += end[value + 1];
    for (int64_t i = n - 1; i >= 0; i--) y[--end[x[i]]] = i;
    return n;
}

static int64_t expect_chain(const int64_t *x, int64_t n, int64_t *y) {
    int64_t kept = 0, *times = occurrences(x, n);
    for (int64_t value = 0; value < n; value += 2)
        if (times[value]) y[kept++] = value;
    return kept;
}

#define OP(name, result, indexes)                                                                            \
    { #name, stages_##name, expect_##name, result, indexes }
const stage_op stage_ops[STAGE_OPS] = {
    OP(map, SAME_LENGTH, false),  OP(stencil, SAME_LENGTH, false), OP(gather, SAME_LENGTH, true),
    OP(reduce, ONE_VALUE, false), OP(rows, SAME_LENGTH, false),    OP(segments, SAME_LENGTH, true),
    OP(scan, SAME_LENGTH, false), OP(filter, COUNTED, false),      OP(scatter, SAME_LENGTH, true),
    OP(sort, SAME_LENGTH, false), OP(order, SAME_LENGTH, false),   OP(chain, COUNTED, false)};

int64_t *stage_input(int64_t n) {
    int64_t *x = test_alloc(n, sizeof *x);
    for (int64_t i = 0; i < n; i++) x[i] = test_random_below(n);
    return x;
}

kg_array *stage_output(const stage_op *op, test_layout layout, int64_t n) {
    kg_array *y = test_upload(KG_I64, layout, NULL, op->result != ONE_VALUE, &n);
    return op->result == COUNTED ? test_counted(y, n) : y;
}

void check_stage_result(const stage_op *op, const int64_t *x, int64_t n, const kg_array *y) {
    int64_t *wanted = test_alloc(n + 1, sizeof *wanted), count = op->expect(x, n, wanted);
    CHECK_EQ(y->ndim, op->result != ONE_VALUE);
    CHECK_BYTES(y, wanted, count);
}
