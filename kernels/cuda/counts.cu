/* A one-thread kernel that derives lengths from counts on the device, so that the host need not wait for
 * them. */
#include "runtime/call/call.h"
#include "runtime/core/launch.h"
#include <kgen/kernel/device.h>

namespace {
struct count_program {
    int count;
    kg_count_step steps[KG_MAX_COUNT_STEPS];
};
} // namespace

KG_KERNEL(1) kg_counts(KG_PARAMETERS(count_program) program) {
    kg_await_earlier_work();
    for (int i = 0; i < program.count; i++) kg_run_count_step(&program.steps[i]);
}

kg_status kg_cuda_run_counts(const kg_call *call, const kg_count_step *steps, int count) {
    count_program program{count, {}};
    memcpy(program.steps, steps, size_t(count) * sizeof *steps);
    return kg_launch(call->scope, KG_KERNEL_HANDLE(kg_counts), {1, 1, 1, 0, kg_can_start_early}, &program);
}
