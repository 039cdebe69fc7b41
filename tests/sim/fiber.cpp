#include "fiber.h"
#include "machine.h"
#include <sys/mman.h>

namespace sim {

constexpr size_t stack_bytes = 256 << 10, guard_bytes = 64 << 10;

static char *new_stack() {
    void *stack = mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED || mprotect(stack, guard_bytes, PROT_NONE)) die("there is no memory for a stack");
    return static_cast<char *>(stack) + guard_bytes;
}

#ifdef __x86_64__
/* swapcontext makes a system call, which would be most of what a barrier costs. */
asm(R"(
    .pushsection .text
    .globl _ZN3sim12switch_fiberEPNS_5fiberES1_
    .type _ZN3sim12switch_fiberEPNS_5fiberES1_, @function
_ZN3sim12switch_fiberEPNS_5fiberES1_:
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret
    .popsection
)");

fiber *new_fiber(void (*entry)()) {
    /* Stacks that all began at one offset in a page would share a few cache sets. */
    static size_t made;
    void **top = reinterpret_cast<void **>(new_stack() + stack_bytes - made++ % 13 * 320);
    top[-2] = reinterpret_cast<void *>(entry);
    return new fiber{top - 8}; /* six registers, the entry, and its return address */
}
#else
void switch_fiber(fiber *from, fiber *to) { swapcontext(&from->context, &to->context); }

fiber *new_fiber(void (*entry)()) {
    fiber *made = new fiber{};
    getcontext(&made->context);
    made->context.uc_stack.ss_sp = new_stack();
    made->context.uc_stack.ss_size = stack_bytes;
    makecontext(&made->context, entry, 0);
    return made;
}
#endif

} // namespace sim
