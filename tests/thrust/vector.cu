// kgen::vector and kgen::allocator.
#include "cases.h"

#include <kgen/thrust/vector.cuh>
#include <list>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>

namespace {

using ints = std::vector<int>;

template <class Error, class Call> bool throws(Call call) {
    try {
        call();
    } catch (const Error &) {
        return true;
    }
    return false;
}

template <class Vector> void edit(Vector &v, int step, size_t a, size_t b) {
    size_t first = std::min(a, b) % (v.size() + 1), last = std::min(first + b % 50, v.size());
    switch (step % 9) {
    case 0: v.resize(a); break;
    case 1: v.resize(a, step); break;
    case 2: v.push_back(step); break;
    case 3: v.erase(v.begin() + first, v.begin() + last); break;
    case 4: v.reserve(2 * a); break;
    case 5: v.shrink_to_fit(); break;
    case 6: v = Vector(v); break;
    case 7:
        if (first < v.size()) v[first] = v[b % v.size()];
        break;
    default:
        if (a % 8 == 0) v.assign(b, step);
    }
}

} // namespace

void a_vector_agrees_with_the_standard_one() {
    ints wanted = {1, 2, 3};
    kgen::vector<int> v({1, 2, 3}, test_stream);
    for (int turn = 0; turn < 500; turn++) {
        int step = int(test_random_below(900));
        size_t a = size_t(test_random_below(3000)), b = size_t(test_random_below(3000));
        test_context("turn %d, edit %d", turn, step % 9);
        edit(wanted, step, a, b);
        edit(v, step, a, b);
        CHECK(v.to_host() == wanted && v.stream() == test_stream);
    }

    std::list<int> list = {4, 5, 6};
    v.assign(list.begin(), list.end());
    CHECK(v.size() == 3 && v.front() == 4 && v[1] == 5 && v.back() == 6);
    v.assign(thrust::counting_iterator<int>(7), thrust::counting_iterator<int>(10));
    kg_array view = v.view(KG_I32);
    CHECK_BYTES(&view, (ints{7, 8, 9}.data()), 3);
    CHECK(kgen::vector<int>(2, 0).to_host() == ints(2, 0));
    std::vector<bool> flags = {true, false, true};
    CHECK(kgen::vector<bool>(flags, test_stream).to_host() == flags);
}

void a_vector_never_stalls_or_waits() {
    calls = {};
    kgen::vector<int> v(1000, 7, test_stream), unset(1 << 20, kgen::no_init, test_stream);
    v.resize(100000);
    v[5] = 1;
    v.erase(v.begin(), v.begin() + 2);
    unset = v;
    v = kgen::vector<int>(ints{1, 2}, test_stream);
    CHECK_EQ(calls.stalls + calls.default_pool + calls.waits, 0);
    CHECK(unset.size() == 99998 && unset[3] == 1 && unset[997] == 7 && unset[998] == 0);
    CHECK_EQ(calls.waits, 3);
}

// The source is still being filled when the copy is asked for, and is overwritten straight afterwards.
void a_vector_is_copied_between_streams() {
    kg_stream other = nullptr;
    CHECK_OK(kg_stream_new(test_device, &other));
    {
        const size_t n = test_small ? 1 << 16 : 1 << 24;
        kgen::vector<int> source(test_stream), target(n, kgen::no_init, other);
        for (int value = 0; value <= 50; value++) source.assign(n, value);
        target = source;
        source.assign(n, -1);
        CHECK(target.stream() == other && target.to_host() == ints(n, 50));
    }
    CHECK_OK(kg_stream_free(other));
}

void a_vector_refuses_what_it_cannot_do() {
    kgen::vector<int> v({1, 2, 3}, test_stream);
    CHECK(throws<std::out_of_range>([&] { return int(v[3]); }));
    CHECK(throws<std::out_of_range>([&] { v[3] = 0; }));
    CHECK(throws<std::out_of_range>([&] { v[SIZE_MAX] = 0; }));
    CHECK(throws<std::invalid_argument>([&] { v.view(KG_F64); }));
    CHECK(throws<std::bad_alloc>([&] { v.resize(SIZE_MAX / 4 + 2); }));
    test_begin_capture();
    CHECK(throws<std::bad_alloc>([&] { v.resize(1000); }));
    CHECK(throws<std::runtime_error>([&] { return v.front(); }));
    CHECK(throws<std::runtime_error>([&] { v = ints{4, 5}; }));
    test_end_capture();
    CHECK(v.to_host() == (ints{1, 2, 3}));
}

void a_vector_may_end_during_a_capture() {
    kgen::vector<int> target(3, 0, test_stream);
    size_t before = kg_get_stats(test_device).in_use;
    {
        kgen::vector<int> source({1, 2, 3}, test_stream);
        test_begin_capture();
        target = source;
    }
    test_end_capture();
    kgen::vector<int>({7, 8, 9}, test_stream).clear();
    test_replay();
    CHECK(target.to_host() == (ints{1, 2, 3}));
    test_await_graph_memory(test_device, before);
}

void the_allocator_serves_thrusts_vector() {
    size_t before = kg_get_stats(test_device).in_use;
    calls = {};
    {
        thrust::device_vector<int, kgen::allocator<int>> v(1000, 7);
        CHECK_EQ(kg_get_stats(test_device).in_use, before + 4000);
        v.resize(5000, 8);
        auto copy = v;
        CHECK(copy[999] == 7 && copy[4999] == 8);
    }
    CHECK_EQ(calls.stalls + calls.default_pool, 0);
}
