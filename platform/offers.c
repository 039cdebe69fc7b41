#include "platform/offers.h"

/* It lives on the stack of the thread that made it, until every item is done. */
typedef struct kg_offer {
    kg_part_function *function;
    void *context;
    int count, taken;
    atomic_int done;
    struct kg_offer *_Atomic next;
} offer;

/* Does one item of `wanted`, or if that is NULL of any offer. False if none is left. */
static bool do_one_item(kg_offers *offers, const offer *wanted) {
    pthread_mutex_lock(&offers->lock);
    offer *_Atomic *link = &offers->open;
    while (wanted && *link && *link != wanted) link = &(*link)->next;
    offer *found = *link;
    int item = found ? found->taken++ : 0;
    if (found && found->taken == found->count) *link = found->next;
    pthread_mutex_unlock(&offers->lock);
    if (!found) return false;

    int count = found->count;
    found->function(found->context, item, item, item + 1);
    if (++found->done == count) kg_eventcount_notify(&offers->changed, KG_ALL_WAITERS);
    return true;
}

static bool is_done(void *context) {
    const offer *own = context;
    return own->done == own->count;
}

void kg_offer_items(kg_offers *offers, int count, kg_part_function *function, void *context) {
    offer own = {.function = function, .context = context, .count = count};
    pthread_mutex_lock(&offers->lock);
    own.next = offers->open;
    offers->open = &own;
    pthread_mutex_unlock(&offers->lock);
    kg_eventcount_notify(&offers->changed, KG_ALL_WAITERS);
    while (do_one_item(offers, &own)) continue;
    kg_eventcount_wait(&offers->changed, &(kg_waiter){.bits = KG_ALL_WAITERS}, is_done, &own);
}

typedef struct sharing {
    kg_offers *offers;
    kg_runs runs;
} sharing;

static bool has_offer_or_is_finished(void *context) {
    const kg_offers *offers = context;
    return offers->open || !offers->busy;
}

static void take_runs_then_offers(void *context, int part, int64_t begin, int64_t end) {
    sharing *work = context;
    kg_offers *offers = work->offers;
    offers->busy++;
    kg_take_runs(&work->runs, part, begin, end);
    if (--offers->busy == 0) kg_eventcount_notify(&offers->changed, KG_ALL_WAITERS);
    for (kg_waiter waiter = {.bits = KG_ALL_WAITERS}; offers->busy;) {
        kg_eventcount_wait(&offers->changed, &waiter, has_offer_or_is_finished, offers);
        if (offers->open) do_one_item(offers, NULL);
    }
}

void kg_partition_with_offers(kg_offers *offers, int parts, int64_t count, int64_t run,
                              kg_part_function *function, void *context) {
    *offers = (kg_offers){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (parts == 1)
        function(context, 0, 0, count);
    else
        kg_run_parts(parts, parts, take_runs_then_offers,
                     &(sharing){offers, {0, count, run, function, context}});
}
