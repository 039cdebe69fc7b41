/* kg::array and kg::stream. A case that leaves memory in use fails, which shows that they free themselves. */
#include "basics.kg.h"
#include "lidar.kg.h"
#include "testing.h"
#include <kgen/kgen.hpp>
#include <string>
#include <vector>

template <> inline constexpr kg_dtype kg::dtype_of<lidar_Point> = lidar_Point_dtype;

static_assert(!std::is_copy_constructible_v<kg::array> && !std::is_copy_assignable_v<kg::array>);
static_assert(!std::is_copy_constructible_v<kg::stream> && !std::is_copy_assignable_v<kg::stream>);
static_assert(std::is_nothrow_move_constructible_v<kg::array> &&
              std::is_nothrow_move_assignable_v<kg::array>);
static_assert(!std::is_convertible_v<const kg::array &, kg_array *> &&
              !std::is_convertible_v<kg::stream, kg_stream>);
static_assert(kg::dtype_of<bool> == KG_BOOL && kg::dtype_of<int8_t> == KG_I8 &&
              kg::dtype_of<uint16_t> == KG_U16);
static_assert(kg::dtype_of<int32_t> == KG_I32 && kg::dtype_of<unsigned long long> == KG_U64);
static_assert(kg::dtype_of<std::complex<float>> == KG_C64 && kg::dtype_of<std::string> == KG_NONE);

namespace {

size_t bytes_in_use() { return kg_get_stats(test_device).in_use; }

kg::array one_float(float value, kg_stream stream = test_stream) {
    return kg::array::wrap(&value, KG_CPU, {1}, stream).to(test_device);
}

void ops_take_arrays_as_they_are() {
    const kg::array x = one_float(3);
    kg::array z(test_stream);
    CHECK(z.empty());
    kg::check(basics_axpy(kg_real(2), x, one_float(1), z, test_stream));
    CHECK(!z.empty() && z->device == test_device && z->shape[0] == 1);
    CHECK_EQ(z.item<float>(), 7);
    CHECK(z.similar()->dtype == KG_F32);
}

void moves_pass_the_memory_on() {
    std::vector<kg::array> all;
    for (int at = 0; at < 9; at++) all.push_back(one_float(float(at))); // NOLINT: it should grow
    size_t each = bytes_in_use() / all.size();
    all[0] = std::move(all[8]);
    CHECK(all[8].empty() && bytes_in_use() == 8 * each);
    kg::array &same = all[0];
    all[0] = std::move(same);
    CHECK_EQ(all[0].item<float>(), 8);

    kg_array raw = all[1].release();
    kg::array taken(std::move(raw), test_stream);
    CHECK(all[1].empty() && !raw.owner && taken.item<float>() == 1);
    taken.reset();
    CHECK(taken.empty() && bytes_in_use() == 7 * each);
}

void memory_is_freed_in_the_order_of_its_stream() {
    kg::stream first(test_device), second(test_device);
    kg::array z(second);
    {
        kg::array x = one_float(1, first);
        kg::check(basics_axpy(kg_real(1), x, x, x, first));
        x.use_on(second);
        kg::check(basics_axpy(kg_real(2), x, x, z, second));
    }
    CHECK_EQ(one_float(100, first).item<float>(), 100);
    second.sync();
    CHECK_EQ(z.item<float>(), 6);
}

void structs_and_counts() {
    const lidar_Point points[] = {{5, 0, 0, 0, 0, 1}, {0, 0, 0, 0, 0, 2}};
    kg::array cloud = kg::array::wrap(points, KG_CPU, {2}, test_stream).to(test_device), kept(test_stream);
    kg::check(lidar_crop(cloud, {{-1, -1, -1}, {1, 1, 1}}, kept, test_stream));
    CHECK(kept.length() == 1 && kept->shape[0] == 2);
    CHECK_EQ(kept.to(KG_CPU).item<lidar_Point>().ring, 2);
}

void arrays_and_streams_may_end_during_a_capture() {
    size_t before = kg_get_stats(test_device).in_use;
    {
        kg::array z = one_float(0, test_stream);
        {
            kg::stream side(test_device);
            kg::array x = one_float(3, test_stream);
            if (test_device == KG_CPU) return;
            test_begin_capture();
            kg::check(kg_stream_after(side, test_stream));
            kg::check(basics_axpy(kg_real(2), x, x, z, side));
            kg::check(kg_stream_after(test_stream, side));
        }
        test_end_capture();
        kg::array heir = one_float(100, test_stream);
        test_replay();
        CHECK_EQ(z.item<float>(), 9);
    }
    test_await_graph_memory(test_device, before);
}

void failures_throw_and_leak_nothing() {
    std::string message;
    try {
        kg::array first(KG_F32, test_device, {4}, test_stream),
            second(KG_F32, test_device, {2, -1}, test_stream);
    } catch (const kg::error &error) {
        CHECK_STATUS(error.status(), KG_ERR_SHAPE);
        message = error.what();
    }
    CHECK(message.find("(2, -1)") != std::string::npos);
}

} // namespace

TEST_MAIN(TEST(ops_take_arrays_as_they_are), TEST(moves_pass_the_memory_on),
          TEST(memory_is_freed_in_the_order_of_its_stream), TEST(structs_and_counts),
          TEST(arrays_and_streams_may_end_during_a_capture), TEST(failures_throw_and_leak_nothing))
