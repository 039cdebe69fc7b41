#include "platform/eventcount.h"
#include "platform/clock.h"
#include "platform/settings.h"
#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/futex.h>, which a musl system may lack: FUTEX_WAIT_BITSET_PRIVATE and its counterpart. */
enum { WAIT_FOR_BITS = 128 | 9, WAKE_BITS = 128 | 10 };

/* Waking a sleeper takes tens of microseconds, so a waiter spins across the gap between two short calls. For
 * the gaps between longer ones it yields as it spins, so that other pools' threads can have the core. */
#define BUSY_SPIN (50 * KG_MICROSECOND)
#define YIELDING_SPIN (2 * KG_MILLISECOND)
/* A yield this long means that another thread wants the core. The scheduler gives it back sooner to a thread
 * that is woken than to one that has yielded, so for a while the waiter sleeps instead. */
#define LONG_YIELD (500 * KG_MICROSECOND)
#define CROWDED_PERIOD (50 * KG_MILLISECOND)

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static bool spin(kg_waiter *waiter, bool (*ready)(void *context), void *context) {
    enum { POLLS_PER_CLOCK = 64 };
    for (int64_t start = 0;;) {
        for (int poll = 0; poll < POLLS_PER_CLOCK; poll++) {
            if (ready(context)) return true;
            relax();
        }
        int64_t now = kg_nanoseconds();
        if (!start) start = now;
        if (now - start < BUSY_SPIN) continue;
        if (now - start > YIELDING_SPIN || now < waiter->crowded_until) return false;
        sched_yield();
        if (kg_nanoseconds() - now < LONG_YIELD) continue;
        waiter->crowded_until = now + CROWDED_PERIOD;
        waiter->left_core = true;
    }
}

void kg_eventcount_wait(kg_eventcount *event, kg_waiter *waiter, bool (*ready)(void *context),
                        void *context) {
    if (!kg_get_settings()->passive && spin(waiter, ready, context)) return;
    while (!ready(context)) {
        /* Either the notifier sees these bits and changes `wakeups`, or the test below sees its condition. */
        uint32_t wakeups = event->wakeups;
        event->sleepers |= waiter->bits;
        if (ready(context)) return;
        waiter->left_core = true;
        syscall(SYS_futex, &event->wakeups, WAIT_FOR_BITS, wakeups, NULL, NULL, waiter->bits);
    }
}

void kg_eventcount_notify(kg_eventcount *event, uint32_t bits) {
    if (!kg_has_sleepers(event, bits)) return;
    event->sleepers &= ~bits;
    event->wakeups++;
    syscall(SYS_futex, &event->wakeups, WAKE_BITS, INT_MAX, NULL, NULL, bits);
}
