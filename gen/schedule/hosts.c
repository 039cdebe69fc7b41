/* Which sinks a skeleton can run together in one kernel. */
#include "schedule/steps.h"

/* A reduction to one value that is the same in any order, so that an append can carry it along. */
static bool is_exact_total(const Stage *stage) {
    EACH (sink, stage->sinks)
        if (sink.kind != SINK_STORE && (sink.kind != SINK_REDUCE || !is_exact(sink.monoid))) return false;
    return has_epilogue(stage) && !stage->range && stage->batch == BATCH_NONE && !stage->outer.count;
}

/* A stage of scatters runs stores, further scatters, and reductions of its whole space to a small state. */
static bool suits_scatters(const Stage *stage) {
    enum { LARGEST_STATE = 128 };
    int64_t bytes = 0;
    EACH (sink, stage->sinks) {
        if (sink.kind == SINK_APPEND || sink.kind == SINK_SCAN) return false;
        if (sink.kind == SINK_REDUCE) bytes += sink.variable->type->size;
    }
    return !stage->sorted && !stage->range && bytes <= LARGEST_STATE &&
           (!has_epilogue(stage) || (!stage->outer.count && stage->batch != BATCH_OUTER));
}

/* A sum of doubles takes two updates for each item, and twice the room. Beside another array of floats, that
 * leaves too few threads to hide the time of the updates. */
static bool crowds_out(const Buffer *a, const Buffer *b) {
    return a->operand != b->operand && a->update.combines && a->update.monoid == MONOID_ADD &&
           a->type == &type_f64 && !is_whole(b->type);
}

static bool reads_a_target(Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    Targets targets = target_sinks(stage);
    EACH (use, uses)
        EACH (target, targets)
            if (!use.writes && use.buffer->operand == target->buffer->operand) return true;
    return false;
}

static bool can_host_scatters(const Stage *host, const Stage *guest) {
    Stage *both = copy_stage(host);
    EACH (sink, guest->sinks) PUSH(both->sinks, sink);
    Targets targets = target_sinks(both);
    if (!suits_scatters(guest) || (has_epilogue(guest) && !has_epilogue(host)) || !suits_scatters(both) ||
        targets.count > MAX_SCATTERS)
        return false;
    /* Rows move much faster than their elements would, and only assignments of them can go together. */
    bool has_rows = column_axis(host) || column_axis(guest);
    EACH (target, targets) {
        const Sink *owner = targets.items[scatter_owner(both, target)];
        if (owner != target && !scatters_commute(owner->buffer, target->buffer)) return false;
        if (has_rows && target->buffer->update.combines) return false;
        EACH (other, targets)
            if (crowds_out(target->buffer, other->buffer)) return false;
    }
    /* A driver may finish one scatter of rows before it reads anything for the next. */
    return !has_rows || (column_axis(both) && !reads_a_target(both));
}

bool can_host(const Stage *host, const Stage *guest) {
    if (find_sink(host, SINK_SCATTER) || find_sink(guest, SINK_SCATTER))
        return can_host_scatters(host, guest);
    if (host->sorted) return false;
    const Sink *scan = find_sink(host, SINK_SCAN), *other_scan = find_sink(guest, SINK_SCAN);
    if (only_stores(guest)) return !scan && !host->range;
    if (find_sink(host, SINK_APPEND)) return is_exact_total(guest);
    if (!has_epilogue(host) || target_of(guest) || !scan != !other_scan) return false;
    return host->batch == guest->batch && host->outer.count == guest->outer.count &&
           host->range == guest->range && (!scan || scan->exclusive == other_scan->exclusive);
}
