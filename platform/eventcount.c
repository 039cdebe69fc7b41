#include "platform/eventcount.h"
#include "platform/clock.h"
#include "platform/settings.h"
#include "platform/threads.h"
#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/futex.h>, which a musl system may lack: FUTEX_WAIT_BITSET_PRIVATE and its counterpart. */
enum { WAIT_FOR_BITS = 128 | 9, WAKE_BITS = 128 | 10 };

/* Waking a sleeper takes tens of microseconds, so a waiter first spins, which covers the gap between two
 * short calls. It then keeps spinning but yields, so that the threads of other pools can have the core. The
 * threads of a long loop finish far apart, so a waiter spins for as long as it has just worked, within these
 * limits. */
#define BUSY_SPIN (50 * KG_MICROSECOND)
#define MIN_SPIN (2 * KG_MILLISECOND)
#define MAX_SPIN (20 * KG_MILLISECOND)
/* A yield that takes this long means that another thread is using the core. The scheduler favours a thread
 * that is woken over one that has yielded, so for the next CONTENDED_PERIOD the waiter sleeps instead of
 * yielding. */
#define LONG_YIELD (500 * KG_MICROSECOND)
#define CONTENDED_PERIOD (50 * KG_MILLISECOND)

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static bool spin(kg_waiter *waiter, bool (*ready)(void *context), void *context) {
    enum { POLLS_PER_CLOCK = 64 };
    for (int64_t start = 0, limit = 0;;) {
        for (int poll = 0; poll < POLLS_PER_CLOCK; poll++) {
            if (ready(context)) return true;
            relax();
        }
        int64_t now = kg_nanoseconds();
        if (!start) {
            start = now;
            limit = kg_min(kg_max(now - waiter->last_idle, MIN_SPIN), MAX_SPIN);
        }
        waiter->last_idle = now;
        if (now - start < BUSY_SPIN) continue;
        if (now - start > limit || now < waiter->contended_until) return false;
        sched_yield();
        if (kg_nanoseconds() - now < LONG_YIELD) continue;
        waiter->contended_until = now + CONTENDED_PERIOD;
        waiter->descheduled = true;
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
        waiter->descheduled = true;
        syscall(SYS_futex, &event->wakeups, WAIT_FOR_BITS, wakeups, NULL, NULL, waiter->bits);
        waiter->last_idle = kg_nanoseconds();
    }
}

void kg_eventcount_notify(kg_eventcount *event, uint32_t bits) {
    if (!kg_has_sleepers(event, bits)) return;
    event->sleepers &= ~bits;
    event->wakeups++;
    syscall(SYS_futex, &event->wakeups, WAKE_BITS, INT_MAX, NULL, NULL, bits);
}
