/* Stacks, and switching between them. */
#ifndef KGEN_SIM_FIBER_H
#define KGEN_SIM_FIBER_H
#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace sim {

struct fiber {
#ifdef __x86_64__
    void *stack_pointer;
#else
    ucontext_t context;
#endif
};

/* It starts in `entry`, which never returns, and lasts as long as the process. */
fiber *new_fiber(void (*entry)());
void switch_fiber(fiber *from, fiber *to);

} // namespace sim

#endif
