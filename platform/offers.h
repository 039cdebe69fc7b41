/* Work sharing for loops that turn out to be uneven. A thread that meets a huge item splits it, and offers
 * the pieces to the threads that have run out of items. */
#ifndef KGEN_PLATFORM_OFFERS_H
#define KGEN_PLATFORM_OFFERS_H
#include "platform/eventcount.h"
#include "platform/threads.h"
#include <pthread.h>

typedef struct kg_offers {
    pthread_mutex_t lock;
    struct kg_offer *_Atomic open; /* a list of the offers with items left */
    atomic_int busy;               /* threads that may still make an offer */
    kg_eventcount changed;
} kg_offers;

/* As kg_partition_runs, but `function` may call kg_offer_items. It sets `offers` up. */
void kg_partition_with_offers(kg_offers *offers, int parts, int64_t count, int64_t run,
                              kg_part_function *function, void *context);
/* Calls `function` for each of `count` >= 1 items, with the item as its part number, on this thread or on
 * an idle one. Returns when all are done. */
void kg_offer_items(kg_offers *offers, int count, kg_part_function *function, void *context);

#endif
