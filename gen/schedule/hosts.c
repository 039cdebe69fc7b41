/* Which sinks a skeleton can run together in one kernel. */
#include "schedule/steps.h"

/* A reduction to one value that is the same in any order, so that an append can carry it along. */
static bool is_exact_total(const Stage *stage) {
    EACH (sink, stage->sinks)
        if (sink.kind != SINK_STORE && (sink.kind != SINK_REDUCE || !is_exact(sink.monoid))) return false;
    return has_epilogue(stage) && !stage->range && stage->batch == BATCH_NONE && !stage->outer.count;
}

bool can_host(const Stage *host, const Stage *guest) {
    if (host->sorted || find_sink(host, SINK_SCATTER)) return false;
    const Sink *scan = find_sink(host, SINK_SCAN), *other_scan = find_sink(guest, SINK_SCAN);
    if (only_stores(guest)) return !scan && !host->range;
    if (find_sink(host, SINK_APPEND)) return is_exact_total(guest);
    if (!has_epilogue(host) || target_of(guest) || !scan != !other_scan) return false;
    return host->batch == guest->batch && host->outer.count == guest->outer.count &&
           host->range == guest->range && (!scan || scan->exclusive == other_scan->exclusive);
}
