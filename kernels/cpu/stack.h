/* How much stack a stage needs. */
#ifndef KGEN_KERNELS_CPU_STACK_H
#define KGEN_KERNELS_CPU_STACK_H
#include "platform/stack.h"
#include <kgen/kernel/op.h>

/* A generous bound. A driver keeps up to a few hundred states, and a compiler may keep several copies of each
 * value. */
static inline size_t kg_stage_stack_bytes(const kg_stage *stage) {
    enum { BUFFERS = 1 << 20, STATES = 256, COPIES = 8 };
    return BUFFERS + STATES * stage->state_size + COPIES * (stage->local_bytes + stage->environment_size);
}

/* Whether the stage's loops alone, without a driver's buffers, fit any thread's stack. */
static inline bool kg_has_small_frames(const kg_stage *stage) {
    return stage->local_bytes + stage->environment_size <= 1024;
}

#endif
