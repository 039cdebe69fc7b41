/* Each step of a frame is compared with the reference applied to the step before it, so that the rounding in
 * `undistort` cannot move a point into another voxel for one side only. */
#include "lidar/pipeline.h"
#include "lidar/reference.h"
#include "testing.h"

#include <math.h>

static int64_t capacity(void) { return test_small ? 12000 : 150000; }

static void check_undistorted(const pipeline *p, const cloud_Point *cleaned, int64_t n) {
    CHECK_SHAPE(&p->still, n);
    const cloud_Point *still = test_download(&p->still);
    for (int64_t i = 0; i < n; i++) {
        cloud_Point got = still[i], wanted = reference_undistort(cleaned[i], p->host_twists.data);
        CHECK_NEAR(hypotf(got.x - wanted.x, got.y - wanted.y), 0, 1e-4);
        CHECK(got.z == wanted.z && got.ring == wanted.ring && got.tick == wanted.tick);
        /* The ground truth: the car moves by more than a metre, yet the walls must come out straight. */
        bool on_side_wall = got.intensity == SCENE_WALL && fabsf(got.x) < 50;
        if (on_side_wall) CHECK_NEAR(fabsf(got.y), SCENE_HALF_WIDTH, 0.02);
        CHECK(got.intensity != SCENE_BODY);
    }
}

static void check_voxels(const pipeline *p, const cloud_Point *kept, int64_t n, cloud_Survey found) {
    reference_voxel *voxels = test_alloc(n, sizeof *voxels);
    int64_t m = reference_voxel_mean(kept, n, PIPELINE_VOXEL, voxels);
    real *centre = test_values(3 * m), *points = test_values(m);
    for (int64_t v = 0; v < m; v++) {
        for (int c = 0; c < 3; c++) centre[3 * v + c] = voxels[v].centre[c];
        points[v] = voxels[v].points;
    }
    CHECK_CLOSE(&p->centre, centre, 3 * m, 1e-6, 1e-6);
    CHECK_VALUES(&p->points, points, m);

    const float *means = test_download(&p->centre);
    double nearest = INFINITY;
    for (const float *at = means; at < means + 3 * m; at += 3) {
        if (at[2] > (float)cloud_CLEARANCE) nearest = fmin(nearest, hypot((double)at[0], (double)at[1]));
    }
    CHECK_EQ(found.voxels, m);
    CHECK_EQ(found.points, n);
    CHECK(found.nearest_obstacle == nearest || fabs(found.nearest_obstacle - nearest) < 1e-4);
}

static void check_frame(const pipeline *p, int64_t count, cloud_Survey found) {
    cloud_Point *wanted = test_alloc(count, sizeof *wanted);
    int64_t broken, n = reference_clean(p->host_raw.data, count, wanted, &broken);
    CHECK_BYTES(&p->cleaned, wanted, n);
    CHECK_LIST(&p->broken, broken);
    check_undistorted(p, wanted, n);

    reference_by_ring(test_download(&p->still), n, wanted);
    CHECK_BYTES(&p->sorted, wanted, n);

    int64_t kept = reference_drop_outliers(test_download(&p->sorted), n, PIPELINE_GAP, wanted);
    CHECK_BYTES(&p->kept, wanted, kept);
    check_voxels(p, wanted, kept, found);
    if (count == capacity()) CHECK(0 < broken && n < count - broken && n / 2 < kept && kept < n);
}

static void run_first_frame(pipeline *p) {
    cloud_Survey found;
    CHECK_OK(pipeline_receive(p, 0, capacity()));
    CHECK_OK(pipeline_queue(p));
    CHECK_OK(pipeline_hand_over(p, &found));
    check_frame(p, capacity(), found);
}

static void run_later_frames(pipeline *p, void (*launch)(pipeline *)) {
    uint64_t seed = 1;
    FOR_EACH(int64_t, count, capacity() / 3, 0, 1, 4097, capacity()) {
        test_context("%lld returns", (long long)count);
        cloud_Survey found;
        kg_stats before = kg_get_stats(test_device);
        CHECK_OK(pipeline_receive(p, seed++, count));
        launch(p);
        CHECK_EQ(kg_get_stats(test_device).waits, before.waits);
        CHECK_OK(pipeline_hand_over(p, &found));
        kg_stats after = kg_get_stats(test_device);
        CHECK_EQ(after.waits, before.waits + (test_device != KG_CPU));
        CHECK_EQ(after.reserved, before.reserved);
        check_frame(p, count, found);
    }
}

static void call_directly(pipeline *p) { CHECK_OK(pipeline_queue(p)); }

static void direct_frames_are_right_and_neither_wait_nor_grow(void) {
    pipeline p;
    CHECK_OK(pipeline_new(test_device, capacity(), &p));
    run_first_frame(&p);
    run_later_frames(&p, call_directly);
    pipeline_free(&p);
}

static void replay(pipeline *p) {
    (void)p;
    test_replay();
}

static void one_graph_serves_frames_of_every_size(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has graphs");
    pipeline p;
    CHECK_OK(pipeline_new(test_device, capacity(), &p));
    kg_stream own = p.stream;
    CHECK_OK(kg_stream_after(test_stream, own));
    p.stream = test_stream;
    run_first_frame(&p);

    test_begin_capture();
    CHECK_OK(pipeline_queue_for_graph(&p));
    test_end_capture();
    run_later_frames(&p, replay);

    CHECK_OK(kg_stream_after(own, test_stream));
    p.stream = own;
    pipeline_free(&p);
}

TEST_MAIN(TEST(direct_frames_are_right_and_neither_wait_nor_grow),
          TEST(one_graph_serves_frames_of_every_size))
