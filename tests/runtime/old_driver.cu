/* The driver of CUDA 12.2, whose graphs have no early launches. */
#include "runtime/core/launch.h"
#include "testing.h"
#include <kgen/kernel/device.h>
#include <sim/control.h>

namespace {

struct increment {
    int32_t *value;
};

KG_KERNEL(1) add_one(KG_PARAMETERS(increment) p) {
    kg_await_earlier_work();
    ++*p.value;
}

void launch_early(const kg_array *a) {
    kg_scope scope;
    increment p = {static_cast<int32_t *>(a->data)};
    CHECK_OK(kg_scope_enter(&scope, "test", test_device, test_stream));
    kg_status status = kg_launch(&scope, KG_KERNEL_HANDLE(add_one), {1, 1, 1, 0, true}, &p);
    kg_scope_leave(&scope);
    CHECK_OK(status);
}

void only_captured_launches_are_plain() {
    int32_t value = 0;
    kg_array *a = test_upload(KG_I32, DENSE, &value, 0, nullptr);
    launch_early(a);
    CHECK_EQ(sim_calls("cudaLaunchKernelExC"), 1);
    test_begin_capture();
    launch_early(a);
    test_end_capture();
    test_replay();
    CHECK(!kg_item(a, KG_I32, &value, test_stream) && value == 2);
}

} // namespace

TEST_MAIN(TEST(only_captured_launches_are_plain))
