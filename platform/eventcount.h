/* Waiting until another thread makes a condition true. The waiter spins briefly, and then sleeps on a futex.
 * The other thread makes a system call only if someone sleeps. */
#ifndef KGEN_PLATFORM_EVENTCOUNT_H
#define KGEN_PLATFORM_EVENTCOUNT_H
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is ready for use. */
typedef struct kg_eventcount {
    _Atomic uint32_t wakeups;  /* the futex */
    _Atomic uint32_t sleepers; /* the union of the sleeping waiters' bits */
} kg_eventcount;

#define KG_ALL_WAITERS UINT32_MAX

typedef struct kg_waiter {
    uint32_t bits;           /* a notification that has one of these wakes it */
    int64_t contended_until; /* until then it sleeps rather than yields; starts as 0 */
    int64_t last_idle;       /* when it was last seen waiting; starts as 0 */
    bool descheduled;        /* set when it sleeps, or loses its core as it spins */
} kg_waiter;

/* Returns once `ready` has given true. The condition must be read and written by sequentially consistent
 * atomics, or under a lock. */
void kg_eventcount_wait(kg_eventcount *event, kg_waiter *waiter, bool (*ready)(void *context), void *context);
static inline bool kg_has_sleepers(const kg_eventcount *event, uint32_t bits) {
    return event->sleepers & bits;
}
/* Wakes the sleeping waiters that have one of `bits`. Call it after making their condition true. */
void kg_eventcount_notify(kg_eventcount *event, uint32_t bits);

#endif
