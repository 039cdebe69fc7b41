// Ordinary Thrust code, which names nothing of kgen's, checked against the standard library.
#include "cases.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_ptr.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/unique.h>
#include <vector>

namespace {

using ints = std::vector<int>;

struct by_last_digit {
    __host__ __device__ bool operator()(int a, int b) const {
        return a % 10 != b % 10 ? a % 10 < b % 10 : a < b;
    }
};
struct is_odd {
    __host__ __device__ bool operator()(int a) const { return a & 1; }
};
struct triple {
    __host__ __device__ int operator()(int a) const { return 3 * a; }
};

ints random_ints(int count, int limit) {
    ints values(count);
    for (int &value : values) value = int(test_random_below(limit));
    return values;
}

ints positions(int count) {
    ints values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

ints in_order(const ints &values, const ints &order) {
    ints result;
    for (int position : order) result.push_back(values[position]);
    return result;
}

template <class Less = std::less<int>> ints sorted(ints values, Less less = {}) {
    std::stable_sort(values.begin(), values.end(), less);
    return values;
}

thrust::device_ptr<int> upload(const ints &values) {
    kg_array *a = test_upload(KG_I32, DENSE, values.data(), KG_SHAPE(values.size()));
    return thrust::device_pointer_cast(static_cast<int *>(a->data));
}

// The default stream and the test's own do not wait for each other.
bool holds(thrust::device_ptr<int> first, const ints &wanted) {
    CHECK_OK(kg_sync(nullptr));
    kg_array a = kg_wrap(first.get(), KG_I32, test_device, KG_SHAPE(wanted.size()), nullptr);
    return std::equal(wanted.begin(), wanted.end(), static_cast<const int *>(test_download(&a)));
}

uint64_t allocations() { return kg_get_stats(test_device).allocations; }

template <class Call> void check_uses_the_pool(Call call) {
    uint64_t before = allocations();
    call();
    CHECK(allocations() > before);
}

template <class Policy> void check_sorts(Policy policy, int n) {
    ints keys = random_ints(n, 1000), minor = random_ints(n, 4);
    auto k = upload(keys);
    check_uses_the_pool([&] { thrust::sort(policy, k, k + n); });
    CHECK(holds(k, sorted(keys)));

    k = upload(keys);
    check_uses_the_pool([&] { thrust::sort(policy, k, k + n, by_last_digit()); });
    CHECK(holds(k, sorted(keys, by_last_digit())));

    // Equal keys carry equal values, so that any order among them is right.
    ints values(n);
    std::transform(keys.begin(), keys.end(), values.begin(), triple());
    k = upload(keys);
    auto v = upload(values);
    check_uses_the_pool([&] { thrust::sort_by_key(policy, k, k + n, v, by_last_digit()); });
    ints order = sorted(positions(n), [&](int a, int b) { return by_last_digit()(keys[a], keys[b]); });
    CHECK(holds(k, in_order(keys, order)) && holds(v, in_order(values, order)));

    k = upload(keys), v = upload(positions(n));
    check_uses_the_pool([&] { thrust::stable_sort_by_key(policy, k, k + n, v, by_last_digit()); });
    CHECK(holds(v, order));

    auto tuples = thrust::make_zip_iterator(upload(keys), upload(minor));
    v = upload(positions(n));
    check_uses_the_pool([&] { thrust::stable_sort_by_key(policy, tuples, tuples + n, v); });
    CHECK(holds(v, sorted(positions(n), [&](int a, int b) {
                    return std::pair(keys[a], minor[a]) < std::pair(keys[b], minor[b]);
                })));
}

template <class Policy> void check_the_rest(Policy policy, int n) {
    ints values = random_ints(n, 3), wanted(n);
    auto x = upload(values), y = upload(values), end = y;

    check_uses_the_pool([&] { end = thrust::unique(policy, y, y + n); });
    wanted.erase(std::unique_copy(values.begin(), values.end(), wanted.begin()), wanted.end());
    CHECK(size_t(end - y) == wanted.size() && holds(y, wanted));

    check_uses_the_pool([&] { end = thrust::copy_if(policy, x, x + n, y, is_odd()); });
    wanted.clear();
    std::copy_if(values.begin(), values.end(), std::back_inserter(wanted), is_odd());
    CHECK(size_t(end - y) == wanted.size() && holds(y, wanted));

    check_uses_the_pool([&] { CHECK_EQ(thrust::count(policy, x, x + n, 1), wanted.size()); });
    check_uses_the_pool([&] {
        CHECK_EQ(thrust::reduce(policy, x, x + n), std::accumulate(values.begin(), values.end(), 0));
    });

    wanted.resize(n);
    check_uses_the_pool([&] { thrust::inclusive_scan(policy, x, x + n, y); });
    std::partial_sum(values.begin(), values.end(), wanted.begin());
    CHECK(holds(y, wanted));

    thrust::transform(policy, x, x + n, y, triple());
    std::transform(values.begin(), values.end(), wanted.begin(), triple());
    CHECK(holds(y, wanted));

    thrust::fill(policy, y, y + n, 0);
    CHECK(holds(y, ints(n, 0)));
}

template <class Policy> void check_policy(const char *name, Policy policy) {
    for (int n : {1, 777, 200000}) {
        test_context("%s, %d elements", name, n);
        calls = {};
        check_sorts(policy, n);
        check_the_rest(policy, n);
        CHECK_EQ(calls.stalls, 0);
        CHECK_EQ(calls.default_pool, 0);
        test_release();
    }
}

// An allocator that calls cudaMalloc, which also shows that the counters work.
struct plain_allocator {
    using value_type = char;
    char *allocate(std::ptrdiff_t bytes) {
        char *block = nullptr;
        CHECK_EQ(cudaMalloc(&block, bytes), cudaSuccess);
        return block;
    }
    void deallocate(char *block, size_t) { cudaFree(block); }
};

} // namespace

void algorithms_use_the_pool_under_every_policy() {
    static_assert(std::is_same_v<decltype(thrust::device), decltype(thrust::cuda::par)>);
    check_policy("device and par", thrust::device);
    check_policy("par.on", thrust::cuda::par.on(test_stream));
    check_policy("par_nosync", thrust::cuda::par_nosync);
    check_policy("par_nosync.on", thrust::cuda::par_nosync.on(test_stream));
}

void calls_with_no_policy_use_the_pool() {
    ints values = random_ints(50000, 1000);
    auto x = upload(values);
    calls = {};
    check_uses_the_pool([&] { thrust::sort(x, x + values.size()); });
    CHECK(holds(x, sorted(values)));
    CHECK_EQ(calls.stalls, 0);
}

// Only this stream can reuse a block that it has just freed, so reuse shows which stream the algorithm
// allocated on.
void temporaries_are_on_the_calls_stream() {
    void *block = nullptr;
    CHECK_OK(kg_alloc(test_device, 4000, &block, test_stream));
    CHECK_OK(kg_dealloc(test_device, block, 4000, test_stream));
    auto next_block = [](auto policy) {
        auto buffer = thrust::get_temporary_buffer<int>(policy, 1000);
        thrust::return_temporary_buffer(policy, buffer.first, buffer.second);
        return static_cast<void *>(buffer.first.get());
    };
    CHECK(next_block(thrust::device) != block);
    CHECK(next_block(thrust::cuda::par_nosync) != block);
    CHECK(next_block(thrust::cuda::par.on(test_stream)) == block);
    CHECK(next_block(thrust::cuda::par_nosync.on(test_stream)) == block);
}

void a_callers_allocator_is_left_alone() {
    ints values = random_ints(50000, 1000);
    auto x = upload(values);
    plain_allocator mine;
    uint64_t before = allocations();
    calls = {};
    thrust::sort(thrust::cuda::par(mine).on(test_stream), x, x + values.size());
    CHECK(calls.stalls >= 2);
    CHECK_EQ(allocations(), before);
    CHECK(holds(x, sorted(values)));
}

void a_full_pool_throws() {
    ints values = random_ints(50000, 1000);
    auto x = upload(values);
    CHECK_OK(kg_pool_limit(test_device, kg_get_stats(test_device).in_use + 1000));
    bool explained = false;
    try {
        thrust::sort(thrust::device, x, x + values.size());
    } catch (const std::bad_alloc &error) {
        explained = std::strstr(error.what(), "would pass the limit");
    }
    CHECK_OK(kg_pool_limit(test_device, 0));
    CHECK(explained && holds(x, values));
}

void algorithms_that_do_not_wait_can_be_captured() {
    constexpr int n = 100000;
    kg_array *a = test_upload(KG_I32, DENSE, nullptr, KG_SHAPE(n));
    auto x = thrust::device_pointer_cast(static_cast<int *>(a->data));
    auto policy = thrust::cuda::par_nosync.on(test_stream);
    test_begin_capture();
    thrust::sort(policy, x, x + n, by_last_digit());
    thrust::sort(policy, x, x + n);
    thrust::transform(policy, x, x + n, x, triple());
    thrust::fill(policy, x, x + 1, 5);
    thrust::inclusive_scan(policy, x, x + n, x);
    test_end_capture();
    for (int replay = 0; replay < 3; replay++) {
        ints values = random_ints(n, 1000);
        test_overwrite(a, values.data());
        test_replay();
        values = sorted(values);
        std::transform(values.begin(), values.end(), values.begin(), triple());
        values[0] = 5;
        std::partial_sum(values.begin(), values.end(), values.begin());
        CHECK(holds(x, values));
    }
}
