/* The shapes and layouts that every op is tried on. */
#include "testing.h"

#include <inttypes.h>

/* Every type meets the tile edges. Only the first also meets the lengths that need many tiles. */
enum { ALL_LENGTHS = 1 << 20, EDGE_LENGTHS = 16385, SMALL_SIZE = 12000 };

typedef struct listed_shape {
    int ndim;
    int64_t lengths[KG_MAX_DIMS];
} listed_shape;

static const listed_shape shapes_for_layouts[] = {
    {0, {0}},        {1, {0}},       {1, {1}},        {1, {129}},
    {1, {5003}},     {2, {1, 1}},    {2, {0, 5}},     {2, {5, 0}},
    {2, {7, 3}},     {2, {37, 70}},  {2, {24, 128}},  {2, {300, 5}},
    {2, {3, 1100}},  {3, {3, 0, 2}}, {3, {5, 6, 36}}, {8, {2, 1, 3, 2, 1, 2, 2, 5}},
    {2, {150, 301}},
};

static const int64_t row_shapes[][2] = {
    {1000, 1}, {777, 2},   {1001, 3},  {513, 4},   {130, 8},   {300, 17},  {65, 32},  {67, 33},   {40, 64},
    {33, 100}, {17, 256},  {9, 257},   {7, 768},   {5, 1024},  {3, 1025},  {2, 4096}, {2, 4097},  {1, 9001},
    {3, 8192}, {2, 20011}, {20011, 3}, {260, 516}, {2, 70001}, {70001, 2}, {530, 33}, {513, 128}, {5, 33003},
};

static void run(trial_check *check, trial t) {
    char shape[128] = "";
    int used = 0;
    t.rows = 1;
    t.n = t.ndim ? t.shape[t.ndim - 1] : 1;
    for (int axis = 0; axis < t.ndim; axis++) {
        if (axis < t.ndim - 1) t.rows *= t.shape[axis];
        used += snprintf(shape + used, sizeof shape - used, "%s%" PRId64, axis ? ", " : "", t.shape[axis]);
    }
    t.size = t.rows * t.n;
    test_context("%s (%s), inputs %s and %s, output %s", kg_dtype_name(t.dtype), shape,
                 test_layout_name(t.in), test_layout_name(t.other),
                 t.out == LAYOUTS ? "allocated" : test_layout_name(t.out));
    check(&t);
    test_release();
}

static void try_lengths(trial_check *check, kg_dtype dtype, int64_t limit) {
    FOR_LENGTHS(n, limit) {
        test_layout out = n % 2 ? DENSE : LAYOUTS;
        run(check, (trial){.dtype = dtype, .ndim = 1, .shape = {n}, .out = out});
    }
}

static void try_rows(trial_check *check, kg_dtype dtype, int64_t limit) {
    for (int i = 0; i < COUNT_OF(row_shapes); i++) {
        int64_t rows = row_shapes[i][0], n = row_shapes[i][1];
        if (rows * n > (test_small ? SMALL_SIZE : limit)) continue;
        run(check, (trial){.dtype = dtype, .ndim = 2, .shape = {rows, n}, .out = i % 2 ? DENSE : LAYOUTS});
    }
}

static bool has_rank_for(trial_shapes shapes, int ndim) {
    return shapes == VECTORS ? ndim == 1 : shapes == MATRICES ? ndim == 2 : shapes == ANY_SHAPES || ndim > 0;
}

/* Each layout for all arrays at once, and in a random mixture. */
static void try_layouts(trial_check *check, trial_shapes shapes, kg_dtype dtype, bool thorough) {
    for (int i = 0; i < COUNT_OF(shapes_for_layouts) - (!thorough || test_small); i++) {
        trial t = {.dtype = dtype, .ndim = shapes_for_layouts[i].ndim};
        if (!has_rank_for(shapes, t.ndim)) continue;
        for (int axis = 0; axis < t.ndim; axis++) t.shape[axis] = shapes_for_layouts[i].lengths[axis];
        FOR_LAYOUTS(layout) {
            if (test_small && test_random_below(thorough ? 2 : 6) != 0) continue;
            t.in = t.other = t.out = layout;
            if (thorough || test_random_below(2)) run(check, t);
            t.other = (test_layout)test_random_below(LAYOUTS);
            t.out = (test_layout)test_random_below(LAYOUTS + 1);
            run(check, t);
        }
    }
}

void test_try(trial_check *check, trial_shapes shapes, const kg_dtype *dtypes) {
    for (int i = 0; dtypes[i] != KG_NONE; i++) {
        int64_t limit = i == 0 ? ALL_LENGTHS : EDGE_LENGTHS;
        if (shapes != MATRICES) try_lengths(check, dtypes[i], limit);
        if (shapes == MATRICES || shapes == ROWS) try_rows(check, dtypes[i], limit);
        try_layouts(check, shapes, dtypes[i], i == 0);
    }
}

kg_array *trial_array(const trial *t, kg_dtype dtype, test_layout layout, const real *values) {
    return test_array(dtype, layout, values, TRIAL_SHAPE(t));
}

kg_array *trial_output(const trial *t, kg_dtype dtype, int ndim, const int64_t *shape) {
    return t->out == LAYOUTS ? test_empty() : test_upload(dtype, t->out, NULL, ndim, shape);
}

kg_array *trial_counted_output(const trial *t, kg_dtype dtype, int ndim, const int64_t *shape) {
    kg_array *out = trial_output(t, dtype, ndim, shape);
    return t->out == LAYOUTS ? out : test_counted(out, 1);
}
