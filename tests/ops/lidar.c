/* The values that the ops of lidar.kspec compute. */
#include "point_clouds.h"

static const lidar_Box nothing = {{1, 1, 1}, {0, 0, 0}}, some = {{-3, -4, -2}, {3, 2, 4}};
static const lidar_Box rare = {{0, 0, 0}, {1, 1, 1}}, everything = {{-9, -9, -9}, {9, 9, 9}};

static void structs_have_the_layout_of_c(void) {
    CHECK_EQ(kg_dtype_size(lidar_Raw_dtype), 32);
    CHECK_EQ(kg_dtype_size(lidar_Point_dtype), 16);
    CHECK_EQ(kg_dtype_size(lidar_Pose_dtype), 48);
    CHECK_EQ(offsetof(lidar_Raw, ring), 14);
    CHECK_EQ(offsetof(lidar_Box, hi), 12);
}

static void check_crop(const trial *t) {
    const lidar_Point *p = random_points(t->n);
    kg_array *points = test_upload(t->dtype, t->in, p, TRIAL_SHAPE(t));
    kg_array *kept = trial_counted_output(t, t->dtype, TRIAL_SHAPE(t));
    FOR_EACH(lidar_Box, box, some, nothing, everything, rare) {
        cloud wanted = expected_crop(p, t->n, box);
        CHECK_OK(lidar_crop(points, box, kept, test_stream));
        CHECK_EQ(kept->shape[0], t->n);
        CHECK_BYTES(kept, wanted.points, wanted.count);
    }
}

static void crop(void) { TRY(check_crop, VECTORS, lidar_Point_dtype); }

static void check_clean(const trial *t) {
    const lidar_Raw *raw = random_raw(t->n);
    int boxes = t->n % 5 == 2 ? 0 : BODY_BOXES;
    cloud wanted = expected_clean(raw, t->n, boxes);
    kg_array *kept = trial_counted_output(t, lidar_Point_dtype, TRIAL_SHAPE(t)),
             *broken = trial_output(t, KG_I64, 0, NULL);
    CHECK_OK(lidar_clean(test_upload(t->dtype, t->in, raw, TRIAL_SHAPE(t)), sensor_pose,
                         test_upload(lidar_Box_dtype, t->other, vehicle_body, KG_SHAPE(boxes)), kept, broken,
                         test_stream));
    CHECK_BYTES(kept, wanted.points, wanted.count);
    CHECK_LIST(broken, wanted.broken);
}

static void clean(void) { TRY(check_clean, VECTORS, lidar_Raw_dtype); }

static void check_by_ring(const trial *t) {
    const lidar_Point *p = random_points(t->n), *wanted = expected_by_ring(p, t->n);
    kg_array *points = test_upload(t->dtype, t->in, p, TRIAL_SHAPE(t));
    kg_array *sorted = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(lidar_by_ring(points, sorted, test_stream));
    CHECK_BYTES(sorted, wanted, t->n);
    CHECK_OK(lidar_by_ring(points, points, test_stream));
    CHECK_BYTES(points, wanted, t->n);
}

static void by_ring(void) { TRY(check_by_ring, VECTORS, lidar_Point_dtype); }

static void check_voxel_mean(const trial *t) {
    static const float sizes[] = {1e-4F, 0.3F, 1, 100}; /* from clamped cells of one point to 8 cells */
    float size = sizes[test_random_below(COUNT_OF(sizes))];
    const lidar_Point *p = random_points(t->n);
    kg_array *centre = trial_counted_output(t, KG_F32, KG_SHAPE(t->n, 3));
    kg_array *points = trial_counted_output(t, KG_I32, TRIAL_SHAPE(t));
    CHECK_OK(
        lidar_voxel_mean(test_upload(t->dtype, t->in, p, TRIAL_SHAPE(t)), size, centre, points, test_stream));
    check_voxels(centre, points, expected_voxels(p, t->n, size));
}

static void voxel_mean(void) { TRY(check_voxel_mean, VECTORS, lidar_Point_dtype); }

static void crop_in_place(void) {
    FOR_EACH(int64_t, n, 100, 9001) {
        const lidar_Point *p = random_points(n);
        kg_array *points = test_counted(test_upload(lidar_Point_dtype, DENSE, p, KG_SHAPE(n)), n - 7);
        CHECK_OK(lidar_crop(points, some, points, test_stream));
        cloud wanted = expected_crop(p, n - 7, some);
        CHECK_BYTES(points, wanted.points, wanted.count);
    }
}

TEST_MAIN(TEST(structs_have_the_layout_of_c), TEST(crop), TEST(clean), TEST(by_ring), TEST(voxel_mean),
          TEST(crop_in_place))
