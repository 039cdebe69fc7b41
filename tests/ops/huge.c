/* Lengths past 2^31 and 2^32. */
#include "huge.kg.h"
#include "point_clouds.h"
#include "sparse.kg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int64_t gibi = INT64_C(1) << 30;

/* Linux overcommits memory, so check first what the machine and the container have available. */
static int64_t available_host_memory(void) {
    int64_t available = 0;
    char line[128];
    FILE *file = fopen("/proc/meminfo", "r");
    while (file && fgets(line, sizeof line, file))
        if (strstr(line, "MemAvailable:")) available = strtoll(strchr(line, ':') + 1, NULL, 10) * 1024;
    if (file) fclose(file);

    file = fopen("/sys/fs/cgroup/memory.max", "r");
    int64_t limit = file && fgets(line, sizeof line, file) ? strtoll(line, NULL, 10) : 0;
    if (file) fclose(file);
    return limit > 0 && limit < available ? limit : available;
}

/* Half of the host's memory is left to the tests that run alongside. */
static void need_memory(int64_t bytes) {
    if (test_small) test_skip("only small sizes are wanted");
    CHECK_OK(kg_pool_release(test_device));
    bytes += gibi;
    if (test_device == KG_CPU ? available_host_memory() / 2 < bytes
                              : kg_pool_reserve(test_device, bytes) != KG_OK)
        test_skip("there is too little memory");
}

static kg_array *marks(int64_t n) {
    kg_array *x = test_empty();
    CHECK_OK(huge_marks(test_device, n, x, test_stream));
    return x;
}

static void check_tally(const kg_array *x, int64_t wanted_total, int64_t wanted_top) {
    kg_array *total = test_empty(), *top = test_empty();
    CHECK_OK(huge_tally(x, total, top, test_stream));
    CHECK_LIST(total, wanted_total);
    CHECK_LIST(top, wanted_top);
}

static void maps_reductions_and_gathers_past_32_bits(void) {
    int64_t n = 4 * gibi + 3;
    need_memory(n);
    kg_array *x = marks(n), *taken = test_empty();
    CHECK_OK(huge_increment(x, test_stream));
    kg_array tail = kg_slice(x, 0, n - 5, n, 1), spaced = kg_slice(x, 0, 0, n, gibi);
    CHECK_LIST(&tail, 1, 1, 6, 1, 1);
    check_tally(x, n + 15, 4 * gibi);

    CHECK_OK(huge_increment(&spaced, test_stream));
    CHECK_OK(huge_take(x, TEST_LIST(KG_I64, 0, 2 * gibi, 4 * gibi, n - 1), taken, test_stream));
    CHECK_LIST(taken, 3, 5, 7, 1);

    /* Too long for 32-bit offsets, and then short but too widely spaced. */
    CHECK_OK(huge_take_clamped(x, TEST_LIST(KG_F32, -1, 0x1p31, 0x1p32, 0x1p33), taken, test_stream));
    CHECK_LIST(taken, 3, 5, 7, 1);
    CHECK_OK(huge_take_clamped(&spaced, TEST_LIST(KG_F32, 1, 2, 3, 9), taken, test_stream));
    CHECK_LIST(taken, 4, 5, 6, 7);
}

static void a_filter_counts_past_31_bits(void) {
    int64_t n = 2 * gibi + 5;
    need_memory(2 * n);
    kg_array *x = marks(n), *kept = test_empty();
    CHECK_OK(huge_nonzero_bytes(x, kept, test_stream));
    CHECK_SHAPE(kept, 3);
    check_tally(kept, 6, 2);

    CHECK_OK(huge_increment(x, test_stream));
    CHECK_OK(huge_nonzero_bytes(x, kept, test_stream));
    CHECK_SHAPE(kept, 2147483653);
    check_tally(kept, n + 6, 2 * gibi);
}

static void scans_and_scatters_past_31_bits(void) {
    int64_t n = 2 * gibi + 5;
    need_memory(2 * n);
    kg_array *x = marks(n), *y = test_empty(), *counts = test_empty();
    CHECK_OK(huge_running_max(x, y, test_stream));
    check_tally(y, 3 * gibi + 15, 2 * gibi);
    CHECK_OK(huge_histogram(x, counts, test_stream));
    CHECK_LIST(counts, n - 3, 1, 1, 1, 0, 0, 0, 0);
}

static void stencils_ranges_and_rows_past_31_bits(void) {
    enum { WIDTH = 1024 };
    int64_t n = 2 * gibi + WIDTH;
    need_memory(2 * n);
    kg_array *x = marks(n), *y = test_empty(), *totals = test_empty();
    CHECK_OK(huge_rises(x, y, test_stream));
    check_tally(y, 2 + 3, 2 * gibi);
    CHECK_OK(huge_totals_from(x, TEST_LIST(KG_I64, 0, 2 * gibi, 2 * gibi + 1), totals, test_stream));
    CHECK_LIST(totals, 1 + 2 + 3, 3, 0);

    kg_array rows = kg_reshape(x, KG_SHAPE(n / WIDTH, WIDTH)),
             gaps = kg_reshape(y, KG_SHAPE(n / WIDTH, WIDTH));
    CHECK_OK(huge_below_top(&rows, &gaps, test_stream));
    check_tally(y, (int64_t)(1 + 2 + 3) * (WIDTH - 1), 2 * gibi + 1);
}

/* Two elements of a vector, `apart` from each other. They last until the next call. */
static const kg_array *pair_at(const kg_array *a, int64_t first, int64_t apart) {
    static kg_array pair;
    kg_array capacity = kg_wrap(a->data, a->dtype, a->device, a->ndim, a->shape, a->strides);
    pair = kg_slice(&capacity, 0, first, first + apart + 1, apart);
    return &pair;
}

/* One element n times over, which takes no memory. */
static kg_array repeated(kg_dtype dtype, const void *element, int64_t n) {
    const kg_array *one = test_upload(dtype, DENSE, element, KG_SHAPE(1));
    return kg_wrap(one->data, dtype, test_device, KG_SHAPE(n), (int64_t[]){0});
}

/* 0, 1, 2 and so on as i32, which wrap at 2^31. */
static kg_array *counting(int64_t n) {
    kg_array ones = repeated(KG_I32, &(int32_t){1}, n), *start = test_empty();
    CHECK_OK(sparse_offsets(&ones, start, test_stream));
    return start;
}

static void offsets_past_31_bits(void) {
    int64_t n = 2 * gibi + 5;
    need_memory(4 * n);
    const kg_array *start = counting(n);
    CHECK_LIST(pair_at(start, 0, INT32_MAX), 0, INT32_MAX);
    CHECK_LIST(pair_at(start, n - 5, 4), INT32_MIN, INT32_MIN + 4);
}

static void distinct_keys_past_31_bits(void) {
    int64_t n = 2 * gibi + 5;
    need_memory(20 * n);
    kg_array *values = test_empty();
    CHECK_OK(sparse_distinct(counting(n), values, test_stream));
    CHECK_SHAPE(values, n);
    CHECK_LIST(pair_at(values, 0, 5), INT32_MIN, 0);
    CHECK_LIST(pair_at(values, n - 2, 1), INT32_MAX - 1, INT32_MAX);
}

static void an_order_past_31_bits(void) {
    int64_t n = 2 * gibi + 5;
    need_memory(26 * n);
    kg_array *order = test_empty();
    CHECK_OK(huge_order(marks(n), order, test_stream));
    CHECK_LIST(pair_at(order, 0, n - 4), 1, n - 1);
    CHECK_LIST(pair_at(order, n - 3, 2), 0, 2 * gibi);
}

static void a_recurrence_past_31_bits(void) {
    int64_t n = 2 * gibi + 5;
    need_memory(8 * n);
    kg_array ones = repeated(KG_F64, &(double){1}, n), *y = test_empty();
    CHECK_OK(sparse_recurrence(&ones, &ones, y, test_stream));
    CHECK_LIST(pair_at(y, 0, n - 1), 1, n);
}

static void point_clouds_past_31_bits(void) {
    int64_t n = 2 * gibi + 5;
    need_memory((int64_t)sizeof(lidar_Point) * n);
    const lidar_Point *point = random_points(1), both[] = {*point, *point};
    kg_array points = repeated(lidar_Point_dtype, point, n), *kept = test_empty();
    CHECK_OK(lidar_crop(&points, (lidar_Box){{-9, -9, -9}, {9, 9, 9}}, kept, test_stream));
    CHECK_SHAPE(kept, n);
    CHECK_BYTES(pair_at(kept, 0, n - 1), both, 2);

    kg_array raw = repeated(lidar_Raw_dtype, &(lidar_Raw){.x = NAN}, n), *broken = test_empty();
    kg_array *body = test_upload(lidar_Box_dtype, DENSE, vehicle_body, KG_SHAPE(BODY_BOXES));
    CHECK_OK(lidar_clean(&raw, sensor_pose, body, kept, broken, test_stream));
    CHECK_SHAPE(kept, 0);
    CHECK_LIST(broken, n);
}

static void a_long_scan_gives_the_same_bits_every_time(void) {
    enum { N = 10000000 };
    need_memory(4 * sizeof(float) * N);
    float *values = test_alloc(N, sizeof *values), *first = test_alloc(N, sizeof *first);
    double sum = 0;
    for (int i = 0; i < N; i++) sum += values[i] = (float)test_random_between(0, 1);
    kg_array *x = test_upload(KG_F32, DENSE, values, KG_SHAPE(N)), *y = test_empty();
    for (int run = 0; run < (test_device == KG_CPU ? 5 : 100); run++) {
        kg_array host = kg_wrap(run ? values : first, KG_F32, KG_CPU, KG_SHAPE(N), NULL);
        CHECK_OK(huge_prefix_sums(x, y, test_stream));
        CHECK_OK(kg_to(y, KG_CPU, &host, test_stream));
        CHECK(memcmp(host.data, (const void *)first, N * sizeof *first) == 0);
    }
    CHECK_NEAR(first[N - 1], sum, 1e-4 * sum);
}

TEST_MAIN(TEST(maps_reductions_and_gathers_past_32_bits), TEST(a_filter_counts_past_31_bits),
          TEST(scans_and_scatters_past_31_bits), TEST(stencils_ranges_and_rows_past_31_bits),
          TEST(offsets_past_31_bits), TEST(distinct_keys_past_31_bits), TEST(an_order_past_31_bits),
          TEST(a_recurrence_past_31_bits), TEST(point_clouds_past_31_bits),
          TEST(a_long_scan_gives_the_same_bits_every_time))
