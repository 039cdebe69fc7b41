/* Scatters of whole rows, such as `y[at[i], j] += x[i, j]`. A first pass finds and checks each row's place,
 * and a vector loop then runs along each row that is kept. A long row is cut into tiles, which count as rows
 * here.
 *
 * A small target is privatised, and the rows go in their own order. Otherwise they are partitioned by a hash
 * of their places, so that each place belongs to one thread and needs no lock. For a sum or product of
 * floats, a thread also groups its rows by place. It accumulates each group in one wide row that stays in the
 * cache, and rounds that into the target. So the target is read and written once, and needs no table of
 * accumulators. */
#include "kernels/cpu/scatter_rows.h"

enum {
    MAX_PARTITIONS = 256,
    PARTITION_ROWS = 2048, /* few enough to be grouped in the cache */
    RUN_ROWS = 64,         /* that are loaded at once, if they go in their own order */
    ROWS_AHEAD = 8,        /* how far the prefetches run ahead, in short rows */
    KEYS_AHEAD = 2 * ROWS_AHEAD,
    PREFETCHED_BYTES = 1024, /* of a row; the hardware takes over from there */
    ELEMENTS_PER_ITEM = 4    /* that a vector loop moves in the time of one scattered item */
};

typedef struct row {
    int64_t offset, tile;
} row;

typedef struct row_scatter {
    kg_target target;
    kg_tiling tiling; /* a tile is one row */
    kg_tiling runs;   /* a tile is several of those, if they are whole rows */
    kg_tiling starts; /* over the first elements of those */
    const kg_job *job;
    int scatter, threads;
    const kg_accumulator_def *accumulator; /* or NULL */
    bool is_small;                         /* enough to be privatised */
    kg_cpu_target layout;

    int64_t *offsets; /* of each row; once they are partitioned, the links of the groups' lists */
    int partitions;
    int64_t *cursors; /* for each thread and partition: first its count of rows, then where they go */
    row *rows;        /* by partition */
    int64_t *heads;   /* a hash table for each partition, with two slots for each of its rows */
    int64_t *order;   /* of each partition's rows, by group */
} row_scatter;

static uint64_t hash_of(int64_t offset) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = (uint64_t)offset * golden_ratio;
    return (hash ^ hash >> 32) * golden_ratio;
}

/* ---- Places. */

/* Makes a space of the rows' first elements, in which the loads that places do not depend on stand still. */
static void find_starts(const row_scatter *work, kg_space *starts) {
    const kg_space *space = &work->job->space;
    int last = space->outer_rank - 1;
    memcpy(starts, space,
           offsetof(kg_space, accesses) + (size_t)space->access_count * sizeof *space->accesses);
    starts->axes[last].capacity = work->tiling.counts[last];
    starts->outer_size = work->tiling.tiles;
    starts->outer_rank -= last > 0 && work->tiling.counts[last] == 1;
    for (int s = 0; s < space->access_count; s++) {
        int64_t *strides = starts->accesses[s].strides;
        strides[last] *= work->tiling.columns;
        if (!(work->tiling.firsts & kg_access_bit(s)))
            memset(strides, 0, (size_t)(last + 1) * sizeof *strides);
    }
}

static void place_rows(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const row_scatter *work = context;
    const kg_job *job = work->job;
    KG_STACK_BLOCK(buffers, work->starts.buffer_bytes);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->starts, buffers, begin);
    int64_t done = 0;
    for (int a = 0; a < work->starts.rank; a++)
        done = done * work->starts.space->axes[a].capacity + cursor.index[a];
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor)) {
        int64_t n = kg_cursor_load(&cursor);
        job->loops->place(job->environment, work->scatter, cursor.accesses, n, &work->layout,
                          work->offsets + done);
        done += n;
    }
}

static void find_places(row_scatter *work) {
    kg_space starts;
    find_starts(work, &starts);
    kg_describe_layout(&work->target, &work->layout);
    kg_tiling_begin(&work->starts, work->job->stage, &starts, KG_BODY_ACCESSES, 0);
    kg_tiling_in_order(&work->starts, starts.outer_rank);
    int threads =
        kg_threads_for_work(work->job->call, starts.outer_size, work->job->stage->cost + KG_ITEM_COST);
    kg_partition_evenly(threads, work->starts.tiles, place_rows, work);
    work->starts.space = NULL;
}

/* ---- Rows in their own order. */

/* Merges the loaded cursor's row into the elements or the accumulators at `to`. */
static void run_row(const row_scatter *work, const kg_cursor *cursor, char *items, void *to) {
    const kg_job *job = work->job;
    int64_t n = cursor->columns;
    job->loops->row(job->environment, work->scatter, cursor->accesses, n, work->accumulator ? items : to);
    if (work->accumulator) kg_accumulate_row(work->accumulator, to, items, n);
}

static int64_t items_bytes(const row_scatter *work) {
    return work->accumulator ? work->tiling.columns * work->target.def->item_size : 0;
}

static int64_t prefetched_bytes(const row_scatter *work, int64_t size) {
    return kg_min(PREFETCHED_BYTES, work->tiling.columns * size);
}

static void run_in_order(void *context, int part, int64_t begin, int64_t end) {
    const row_scatter *work = context;
    char *memory = kg_memory_of_part(&work->target, part);
    KG_STACK_BLOCK(buffers, work->runs.buffer_bytes);
    KG_STACK_BLOCK(items, items_bytes(work));
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->runs, buffers, begin);
    int64_t next = 0;
    for (int a = 0; a < work->tiling.rank; a++)
        next = next * work->tiling.counts[a] + cursor.index[a] / kg_tile_length(&work->tiling, a);
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor)) {
        kg_cursor_load(&cursor);
        for (int64_t r = 0; r < cursor.rows; r++, next++) {
            if (r) kg_cursor_skip_rows(&cursor, 1);
            int64_t later = work->offsets[kg_min(next + ROWS_AHEAD, work->tiling.tiles - 1)];
            if (!work->is_small && later != KG_CPU_NOWHERE)
                kg_prefetch((int64_t)(uintptr_t)(memory + later), prefetched_bytes(work, work->layout.size));
            if (work->offsets[next] != KG_CPU_NOWHERE)
                run_row(work, &cursor, items, memory + work->offsets[next]);
        }
    }
}

/* ---- Rows by place. A parallel counting sort partitions them, and keeps their order. */

static int64_t *cursor_of(const row_scatter *work, int part, int64_t offset) {
    return &work->cursors[(int64_t)part * MAX_PARTITIONS +
                          (int64_t)(hash_of(offset) >> 56 & (uint64_t)(work->partitions - 1))];
}

static void count_rows(void *context, int part, int64_t begin, int64_t end) {
    const row_scatter *work = context;
    memset(work->cursors + (int64_t)part * MAX_PARTITIONS, 0,
           (size_t)work->partitions * sizeof *work->cursors);
    for (int64_t tile = begin; tile < end; tile++)
        if (work->offsets[tile] != KG_CPU_NOWHERE) ++*cursor_of(work, part, work->offsets[tile]);
}

static void distribute_rows(void *context, int part, int64_t begin, int64_t end) {
    const row_scatter *work = context;
    for (int64_t tile = begin; tile < end; tile++)
        if (work->offsets[tile] != KG_CPU_NOWHERE)
            work->rows[(*cursor_of(work, part, work->offsets[tile]))++] = (row){work->offsets[tile], tile};
}

/* Leaves the end of each partition in the first cursors. */
static void partition_rows(row_scatter *work) {
    int64_t rows = work->tiling.tiles, total = 0;
    int parts = (int)kg_min(work->threads, kg_threads_for_work(work->job->call, rows, KG_ITEM_COST));
    kg_run_parts(parts, rows, count_rows, work);
    for (int partition = 0; partition < work->partitions; partition++)
        for (int64_t part = 0; part < parts; part++) {
            int64_t *cursor = &work->cursors[part * MAX_PARTITIONS + partition], count = *cursor;
            *cursor = total;
            total += count;
        }
    kg_run_parts(parts, rows, distribute_rows, work);
    memmove(work->cursors, work->cursors + (int64_t)(parts - 1) * MAX_PARTITIONS,
            (size_t)work->partitions * sizeof *work->cursors);
}

/* Orders the rows in [first, end) so that those with one place are together, and otherwise in order. */
static void group_rows(const row_scatter *work, int64_t first, int64_t end) {
    int64_t *heads = work->heads + 2 * first, *next = work->offsets, slots = 2 * (end - first);
    memset(heads, -1, (size_t)slots * sizeof *heads);
    for (int64_t r = end - 1; r >= first; r--) {
        int64_t offset = work->rows[r].offset;
        int64_t slot = (int64_t)((__uint128_t)(hash_of(offset) << 8) * (uint64_t)slots >> 64);
        while (heads[slot] >= 0 && work->rows[heads[slot]].offset != offset)
            slot = slot + 1 < slots ? slot + 1 : 0;
        next[r] = heads[slot];
        heads[slot] = r;
    }
    for (int64_t slot = 0; slot < slots; slot++)
        for (int64_t r = heads[slot]; r >= 0; r = next[r]) work->order[first++] = r;
}

static row row_at(const row_scatter *work, int64_t at) {
    return work->rows[work->accumulator ? work->order[at] : at];
}

/* `cursor` only serves to find the row's addresses. */
static void prefetch_row(const row_scatter *work, kg_cursor *cursor, row later) {
    const kg_space *space = work->tiling.space;
    kg_cursor_seek(cursor, later.tile);
    if (work->tiling.gathered) kg_cursor_load(cursor);
    for (int s = 0; s < work->tiling.end_access; s++) {
        int64_t size = space->accesses[s].size;
        bool dense = space->accesses[s].strides[space->outer_rank - 1] == size;
        int64_t at = work->tiling.gathered ? (int64_t)(uintptr_t)cursor->accesses[s] : cursor->states[s].at;
        if (size) kg_prefetch(at, dense ? prefetched_bytes(work, size) : 1);
    }
}

/* A gathered row can be prefetched only once its keys have arrived. */
static void prefetch_keys(const row_scatter *work, kg_cursor *cursor, row later) {
    kg_cursor_seek(cursor, later.tile);
    for (int k = 0; k < work->job->stage->key_count; k++) kg_prefetch(kg_key_at(cursor, k, 0), 1);
}

static void run_rows(const row_scatter *work, int64_t first, int64_t end) {
    const kg_accumulator_def *def = work->accumulator;
    int64_t words = def ? kg_value_words(def) : 0, columns = work->tiling.columns;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    KG_STACK_BLOCK(items, items_bytes(work));
    KG_STACK_BLOCK(buffers_ahead, work->tiling.buffer_bytes);
    __attribute__((aligned(64))) kg_slot_word totals[columns * words + 1];
    if (def) kg_clear_slots(def, &(kg_accumulators){totals, .slot_words = (int)words}, 0, columns);
    kg_cursor cursor, ahead;
    kg_cursor_open(&cursor, &work->tiling, buffers, 0);
    kg_cursor_open(&ahead, &work->tiling, buffers_ahead, 0);
    for (int64_t at = first; at < end; at++) {
        if (work->tiling.gathered && at + KEYS_AHEAD < end)
            prefetch_keys(work, &ahead, row_at(work, at + KEYS_AHEAD));
        if (at + ROWS_AHEAD < end) {
            row later = row_at(work, at + ROWS_AHEAD);
            prefetch_row(work, &ahead, later);
            if (later.offset != row_at(work, at + ROWS_AHEAD - 1).offset)
                kg_prefetch((int64_t)(uintptr_t)(work->target.data + later.offset),
                            prefetched_bytes(work, work->layout.size));
        }
        row current = row_at(work, at);
        char *place = work->target.data + current.offset;
        kg_cursor_seek(&cursor, current.tile);
        kg_cursor_load(&cursor);
        run_row(work, &cursor, items, def ? (char *)totals : place);
        if (def && (at + 1 == end || row_at(work, at + 1).offset != current.offset))
            kg_fold_row(def, totals, place, cursor.columns);
    }
}

static void run_partitions(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const row_scatter *work = context;
    for (int64_t partition = begin; partition < end; partition++) {
        int64_t first = partition ? work->cursors[partition - 1] : 0, last = work->cursors[partition];
        if (first == last) continue;
        if (work->accumulator) group_rows(work, first, last);
        run_rows(work, first, last);
    }
}

static void run_by_place(row_scatter *work, char *scratch) {
    int64_t rows = work->tiling.tiles;
    work->cursors = (int64_t *)(void *)scratch;
    work->rows = (row *)(work->cursors + (int64_t)work->threads * MAX_PARTITIONS);
    work->heads = (int64_t *)(work->rows + rows);
    work->order = work->heads + 2 * rows;
    int64_t wanted = kg_max(work->threads > 1 ? 8 * (int64_t)work->threads : 1,
                            work->accumulator ? rows / PARTITION_ROWS : 1);
    for (work->partitions = 1; work->partitions < kg_min(wanted, MAX_PARTITIONS);) work->partitions *= 2;
    partition_rows(work);
    kg_partition_runs(work->threads, work->partitions, 1, run_partitions, work);
}

/* ---- Planning. */

/* A tile's items and accumulators count against the cache. */
static void begin_tiling(kg_tiling *tiling, const kg_stage *stage, const kg_space *space) {
    const kg_scatter_def *def = stage->scatters;
    int64_t words = kg_value_words(&def->accumulator);
    kg_tiling_begin(tiling, stage, space, KG_BODY_ACCESSES,
                    words ? def->item_size + words * (int64_t)sizeof(kg_slot_word) : 0);
    if (words) tiling->max_direct = tiling->capacity;
}

static size_t offsets_bytes(int64_t rows) { return kg_align_block((size_t)rows * sizeof(int64_t)); }

size_t kg_row_scatter_scratch(const kg_call *call, const kg_stage *stage, int threads) {
    kg_space space;
    kg_tiling tiling;
    kg_resolve_space(call, stage, NULL, &space);
    begin_tiling(&tiling, stage, &space);
    int64_t elements = kg_min(space.outer_size, KG_MAX_LENGTH),
            whole_rows = elements / kg_scattered_row_length(call, stage);
    int64_t rows = whole_rows + elements / tiling.capacity;
    int words = kg_value_words(&stage->scatters->accumulator);
    size_t sorting = (size_t)threads * MAX_PARTITIONS * sizeof(int64_t) +
                     (size_t)rows * (sizeof(row) + (words ? 3 * sizeof(int64_t) : 0));
    /* Shorter rows may take a hash table of accumulators. */
    int64_t slots = 2 * whole_rows * KG_SHORTEST_SCATTERED_ROW + KG_HASHED_RUN + 1;
    int64_t hashed = kg_length_product(slots, (words + 1) * (int64_t)sizeof(kg_slot_word));
    return offsets_bytes(rows) +
           (size_t)kg_max((int64_t)sorting, (int64_t)kg_target_scratch(call, stage, 0, threads, hashed));
}

static void scatter_one(row_scatter *work) {
    const kg_job *job = work->job;
    kg_target *target = &work->target;
    char *scratch = job->scratch + offsets_bytes(work->tiling.tiles);
    kg_begin_target(target, job, work->scatter, work->threads, scratch);
    work->is_small = kg_choose_method(target);
    work->accumulator = target->def->accumulator.kind ? &target->def->accumulator : NULL;
    work->offsets = (int64_t *)(void *)job->scratch;
    if (work->is_small || (work->threads == 1 && !work->accumulator)) {
        find_places(work);
        kg_open_target(target);
        kg_partition_evenly(work->threads, work->runs.tiles, run_in_order, work);
        kg_close_target(target);
    } else {
        target->accumulates = false;
        target->data = job->call->operands[target->def->target].data;
        find_places(work);
        run_by_place(work, scratch);
    }
}

void kg_scatter_rows(kg_job *job, int threads) {
    kg_space *space = &job->space;
    kg_move_axis(space, kg_axis_along_rows(job->stage, space), space->outer_rank - 1);
    row_scatter work;
    work.job = job;
    begin_tiling(&work.tiling, job->stage, space);
    work.tiling.firsts = job->loops->of_rows;
    work.runs = work.tiling;
    kg_tiling_by_rows(&work.tiling, space->outer_rank, space->outer_rank - 2, 1);
    kg_tiling_by_rows(&work.runs, space->outer_rank, space->outer_rank - 2, RUN_ROWS);
    int worth = kg_threads_for_work(job->call, space->outer_size,
                                    job->stage->cost + KG_ITEM_COST / ELEMENTS_PER_ITEM);
    work.threads = (int)kg_min(kg_min(threads, worth), work.tiling.tiles);
    for (work.scatter = 0; work.scatter < job->stage->scatter_count; work.scatter++) scatter_one(&work);
}
