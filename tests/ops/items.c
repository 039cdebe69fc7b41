/* Structs, constants, imports, helpers, attributes and awkward names. */
#include "geometry.kg.h"
#include "testing.h"
#include "things.kg.h"

#include <math.h>

static void imported_structs_pass_between_modules(void) {
    kg_array *a = test_upload(geometry_Vec_dtype, DENSE, (geometry_Vec[]){{3, 1}, {0, 2}}, KG_SHAPE(2));
    kg_array *b = test_empty(), *y = test_empty();
    CHECK_OK(geometry_flip(a, b, test_stream));
    CHECK_OK(things_area(a, b, y, test_stream));
    CHECK_LIST(y, 14, 8);
    CHECK_STATUS(things_area(a, test_upload(things_class_dtype, DENSE, NULL, KG_SHAPE(2)), y, test_stream),
                 KG_ERR_TYPE);
    CHECK_ERROR_SAYS("Vec");
}

static void constants(void) {
    CHECK_EQ(things_LIMIT, 0.5);
    CHECK_EQ(things_STEPS, 200);
    CHECK_EQ(geometry_ORIGIN_X, 10);
    kg_array *x = test_array(KG_F32, DENSE, VALUES(1, 10, 100, 0, 0, 5), KG_SHAPE(2, 3)), *y = test_empty();
    CHECK_OK(things_weigh(x, TEST_LIST(KG_I32, 1, 2), y, test_stream));
    CHECK_LIST(y, 123, 6);
    CHECK_BAD_INDEX(things_weigh(x, TEST_LIST(KG_I32, 0, 3), y, test_stream));
    CHECK_ERROR_SAYS("WEIGHTS");
    CHECK_STATUS(things_weigh(TEST_LIST(KG_F32, 1, 2), TEST_LIST(KG_I32, 0), y, test_stream), KG_ERR_SHAPE);
}

static void extern_functions(void) {
    kg_array *y = test_empty();
    CHECK_OK(things_gray(TEST_LIST(KG_U32, 0, 1, 2, 3, 4, UINT32_MAX), y, test_stream));
    CHECK_LIST(y, 1, 2, 4, 3, 7, 0x80000001);
}

static things_Packet *random_packets(int64_t n) {
    things_Packet *p = test_alloc(n, sizeof *p);
    for (int64_t i = 0; i < n; i++)
        p[i] = (things_Packet){(uint8_t)i, (double)test_random_below(1000) + 0.5, (uint16_t)(65535 - i)};
    return p;
}

static void check_unpack(const trial *t) {
    things_Packet *p = random_packets(t->size);
    kg_array *input = test_upload(t->dtype, t->in, p, TRIAL_SHAPE(t)), *kind = test_empty(),
             *value = test_empty();
    kg_array *next = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    real *kinds = test_values(t->size), *values = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) {
        kinds[i] = p[i].kind;
        values[i] = p[i].value;
        p[i] = (things_Packet){p[i].kind, -p[i].value, (uint16_t)(p[i].tag + 1)};
    }
    CHECK_OK(things_unpack(input, kind, value, next, test_stream));
    CHECK_VALUES(kind, kinds, t->size);
    CHECK_VALUES(value, values, t->size);
    CHECK_BYTES(next, p, t->size);
}

static void packed_structs(void) {
    CHECK_EQ(sizeof(things_Packet), 11);
    CHECK_EQ(kg_dtype_size(things_Packet_dtype), 11);
    TRY(check_unpack, ANY_SHAPES, things_Packet_dtype);
}

static void a_scatter_into_a_misaligned_field(void) {
    enum { N = 9, K = 2000 };
    things_Packet *p = random_packets(N);
    kg_array *packets = test_upload(things_Packet_dtype, DENSE, p, KG_SHAPE(N));
    real *to = test_random(KG_I32, K, 0, N - 1), *amount = test_random(KG_I32, K, -9, 9);
    for (int i = 0; i < K; i++) p[(int)to[i]].value += (double)amount[i];
    CHECK_OK(things_deposit(packets, test_array(KG_I32, DENSE, to, KG_SHAPE(K)),
                            test_array(KG_F64, DENSE, amount, KG_SHAPE(K)), test_stream));
    CHECK_BYTES(packets, p, N);
}

static void nested_structs_and_single_fields(void) {
    enum { N = 301 };
    const kg_f16 one = {0x3C00}, two = {0x4000};
    things_Body *start = test_alloc(N, sizeof *start);
    for (int i = 0; i < N; i++)
        start[i] = (things_Body){i % 3 == 0, 1.5, {(float)i, 7}, one, {{1, 2}, {3, 100}}, {(float)i, 4}};
    FOR_LAYOUTS(layout) {
        kg_array *bodies = test_upload(things_Body_dtype, layout, start, KG_SHAPE(N));
        CHECK_OK(things_advance(bodies, (geometry_Vec){0.5F, 9}, test_stream));
        const things_Body *b = test_download(bodies);
        for (int i = 0; i < N; i++, b++) {
            test_context("body %d, %s", i, test_layout_name(layout));
            CHECK(b->alive == (i % 3 != 0) && b->mass == (b->alive ? 1.5 * i : 1.5));
            CHECK(b->at.x == i + 0.5 && b->at.y == 7 && b->charge.bits == two.bits);
            CHECK(b->spin[0][0] == 1 && b->spin[0][1] == 3 && b->spin[1][0] == 3 && b->spin[1][1] == -56);
            CHECK(b->phase.re == (float)i && b->phase.im == -4);
        }
    }
}

static int collatz_steps(int64_t x) {
    int steps = 0;
    for (; x > 1 && steps < 200; steps++) x = x % 2 ? 3 * x + 1 : x / 2;
    return steps;
}

static int first_divisor(int64_t x) {
    FOR_EACH(int, divisor, 11, 13, 15, 21, 23, 25, 31, 33, 35) {
        if (x % divisor == 0) return divisor;
    }
    return -1;
}

static int commonest_digit(int64_t x) {
    int counts[10] = {0}, best = 0;
    for (; x > 0; x /= 10) counts[x % 10]++;
    for (int digit = 0; digit < 10; digit++)
        if (counts[digit] > counts[best]) best = digit;
    return best;
}

static void loops_and_branches(void) {
    enum { N = 1500 };
    real *x = test_random(KG_I64, N, -1000, 1000000), *wanted = test_values(4 * N);
    x[0] = 0;
    for (int i = 0; i < N; i++) {
        wanted[4 * i] = collatz_steps((int64_t)x[i]);
        wanted[4 * i + 1] = first_divisor((int64_t)x[i]);
        wanted[4 * i + 2] = commonest_digit((int64_t)x[i]);
        wanted[4 * i + 3] = 2 * x[i] + 1;
    }
    kg_array *y = test_empty();
    CHECK_OK(things_loops(test_array(KG_I64, DENSE, x, KG_SHAPE(N)), y, test_stream));
    CHECK_VALUES(y, wanted, 4 * N);
}

static void check_evaluate(const trial *t) {
    real *c = test_random(KG_F64, t->size, -1, 1), *x = test_random(KG_F64, t->rows, -1, 1);
    real *values = test_values(t->rows), *sums = test_values(t->rows);
    for (int64_t i = 0; i < t->size; i++) {
        int64_t row = i / t->n;
        values[row] = (double)values[row] * (double)x[row] + (double)c[i];
        sums[row] += c[i];
    }
    kg_array *y = trial_output(t, KG_F64, TRIAL_BATCH(t)), *total = test_empty();
    CHECK_OK(things_evaluate(trial_array(t, KG_F64, t->in, c),
                             test_array(KG_F64, t->other, x, TRIAL_BATCH(t)), y, total, test_stream));
    CHECK_VALUES(y, values, t->rows);
    CHECK_CLOSE(total, sums, t->rows, 0, 8 * (real)t->n * test_epsilon(KG_F64));
}

static void helpers_take_rows(void) { TRY(check_evaluate, ROWS, KG_F64); }

static void keywords_of_c_are_names(void) {
    const things_class classes[] = {{.int_ = 5, .new_ = 2}, {.int_ = 1, .new_ = 3}};
    kg_array *out = test_empty(), *sum = test_empty();
    CHECK_OK(things_double(test_upload(things_class_dtype, DENSE, classes, KG_SHAPE(2)),
                           TEST_LIST(KG_I32, 10, 100), 3, test_array(KG_I32, DENSE, VALUES(1000), 0, NULL), 7,
                           out, sum, test_stream));
    CHECK_LIST(out, 3037, 2807);
    CHECK_LIST(sum, 5844);
}

static void a_file_hides_built_in_functions(void) {
    kg_array *y = test_empty();
    CHECK_OK(things_hidden(TEST_LIST(KG_F32, 0.25), y, test_stream));
    CHECK_LIST(y, 100.25);
}

static void a_cpu_only_op_refuses_a_gpu(void) {
    kg_array *y = test_empty();
    kg_status status = things_at_home(TEST_LIST(KG_I32, 1, 2), y, test_stream);
    if (test_device == KG_CPU) {
        CHECK_OK(status);
        CHECK_LIST(y, 2, 3);
    } else {
        CHECK(status != KG_OK && y->dtype == KG_NONE);
        CHECK_ERROR_SAYS("things_at_home");
    }
}

static void fastmath_keeps_nan_and_infinity(void) {
    kg_array *y = test_empty();
    CHECK_OK(things_quickly(TEST_LIST(KG_F32, 0, 4, NAN, 200, -INFINITY), y, test_stream));
    CHECK_CLOSE(y, VALUES(1, expl(4) / 3 + 16, NAN, INFINITY, INFINITY), 5, 1e-5, 0);
}

TEST_MAIN(TEST(imported_structs_pass_between_modules), TEST(constants), TEST(extern_functions),
          TEST(packed_structs), TEST(a_scatter_into_a_misaligned_field),
          TEST(nested_structs_and_single_fields), TEST(loops_and_branches), TEST(helpers_take_rows),
          TEST(keywords_of_c_are_names), TEST(a_file_hides_built_in_functions),
          TEST(a_cpu_only_op_refuses_a_gpu), TEST(fastmath_keeps_nan_and_infinity))
