#include "platform/stack.h"
#include "platform/address_space.h"
#include "platform/error.h"
#include <kgen/kernel/portable.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* ---- Calling a function on another stack. The frame pointer holds the old stack pointer, and the unwinding
 * tables say so, which lets debuggers and profilers walk from one stack to the other. */
#if defined(__x86_64__) || defined(__aarch64__)
__attribute__((visibility("hidden"))) void kg_call_on_stack(void *context, void (*function)(void *context),
                                                            char *low, size_t bytes);
__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl kg_call_on_stack\n"
        ".hidden kg_call_on_stack\n"
        ".type kg_call_on_stack, %function\n"
        "kg_call_on_stack:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "lea (%rdx, %rcx), %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "add sp, x2, x3\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size kg_call_on_stack, . - kg_call_on_stack\n"
        ".popsection");
#else
#include <ucontext.h>

static void kg_call_on_stack(void *context, void (*function)(void *context), char *low, size_t bytes) {
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = low, .ss_size = bytes};
    callee.uc_link = &caller;
    makecontext(&callee, (void (*)(void))function, 1, context);
    swapcontext(&caller, &callee);
}
#endif

/* ---- Memory. */
enum { GUARD_BYTES = 64 << 10 }; /* a whole number of pages on every system */

size_t kg_default_stack_bytes(void) { return kg_address_space_left() == SIZE_MAX ? 8 << 20 : 2 << 20; }

kg_stack kg_map_stack(size_t bytes) {
    bytes = (bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES;
    char *guard = mmap(NULL, GUARD_BYTES + bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED) return (kg_stack){0};
    mprotect(guard, GUARD_BYTES, PROT_NONE);
    return (kg_stack){guard + GUARD_BYTES, bytes};
}

void kg_unmap_stack(kg_stack stack) {
    if (stack.low) munmap(stack.low - GUARD_BYTES, GUARD_BYTES + stack.bytes);
}

/* ---- A cache of spare stacks. Each keeps its own kg_stack at its top, where the pages are resident anyway.
 * The cache uses atomics, so there is no lock that a fork could leave held. */
enum { IDLE_STACKS = 16, DESCRIPTION_BYTES = 64 };
static kg_stack *_Atomic idle[IDLE_STACKS];

static kg_stack *borrow_stack(size_t bytes) {
    for (int k = 0; k < IDLE_STACKS; k++) {
        kg_stack *found = idle[k] ? atomic_exchange(&idle[k], NULL) : NULL;
        if (found && found->bytes >= bytes) return found;
        if (found) kg_unmap_stack(*found);
    }
    size_t default_bytes = kg_default_stack_bytes();
    kg_stack fresh = kg_map_stack(bytes > default_bytes ? bytes : default_bytes);
    if (!fresh.low) return NULL;
    kg_stack *description = (void *)(fresh.low + fresh.bytes - DESCRIPTION_BYTES);
    *description = fresh;
    return description;
}

static void return_stack(kg_stack *stack) {
    for (int k = 0; k < IDLE_STACKS; k++)
        if (!idle[k] && atomic_compare_exchange_strong(&idle[k], &(kg_stack *){NULL}, stack)) return;
    kg_unmap_stack(*stack);
}

__attribute__((destructor)) static void unmap_idle_stacks(void) {
    for (int k = 0; k < IDLE_STACKS; k++) {
        kg_stack *found = atomic_exchange(&idle[k], NULL);
        if (found) kg_unmap_stack(*found);
    }
}

__attribute__((noinline)) static bool with_borrowed_stack(size_t bytes, void (*function)(void *context),
                                                          void *context) {
    kg_stack *stack = borrow_stack(bytes);
    if (!stack) return false;
    kg_call_on_stack(context, function, stack->low, stack->bytes - DESCRIPTION_BYTES);
    return_stack(stack);
    return true;
}

/* ---- Choosing a stack. A coroutine runs outside its thread's stack, on one of unknown size, so it always
 * borrows. */
KG_INLINE bool has_room(kg_stack own, size_t bytes) {
    uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)own.low;
    return left >= bytes && left <= own.bytes;
}

bool kg_with_known_stack(kg_stack own, size_t bytes, void (*function)(void *context), void *context) {
    if (!has_room(own, bytes)) return with_borrowed_stack(bytes, function, context);
    function(context);
    return true;
}

typedef struct fallible_call {
    kg_status (*function)(void *context);
    void *context;
    kg_status status;
} fallible_call;

static void keep_status(void *context) {
    fallible_call *call = context;
    call->status = call->function(call->context);
}

__attribute__((noinline)) static kg_status borrow_or_fail(const char *who, size_t bytes, fallible_call call) {
    if (with_borrowed_stack(bytes, keep_status, &call)) return call.status;
    return kg_fail(KG_ERR_MEMORY,
                   "%s: this thread's stack is too small, and there is no memory for one of %zu bytes", who,
                   bytes);
}

typedef struct thread_stack {
    kg_stack own;
    size_t needed;
    bool looked_up;
} thread_stack;

static _Thread_local thread_stack this_thread;

__attribute__((cold, noinline)) static void look_up(thread_stack *thread) {
    pthread_attr_t attributes;
    void *low = NULL;
    thread->looked_up = true;
    if (pthread_getattr_np(pthread_self(), &attributes)) return;
    pthread_attr_getstack(&attributes, &low, &thread->own.bytes);
    pthread_attr_destroy(&attributes);
    thread->own.low = low;
}

kg_status kg_with_stack(const char *who, size_t bytes, kg_status (*function)(void *context), void *context) {
    thread_stack *thread = &this_thread;
    if (!thread->looked_up) look_up(thread);
    size_t outer = thread->needed;
    thread->needed = bytes;
    kg_status status = has_room(thread->own, bytes)
                           ? function(context)
                           : borrow_or_fail(who, bytes, (fallible_call){function, context, KG_OK});
    thread->needed = outer;
    return status;
}

size_t kg_stack_bytes_needed(void) { return this_thread.needed; }
