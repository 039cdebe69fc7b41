/* Maps: elementwise ops, stencils and gathers.
 *
 * Threads divide the tiles, and a generated vector loop runs on each. A stencil is versioned: its interior
 * runs without the boundary logic, and its halo runs with it. Over arrays too large for the cache, the loop
 * runs on short pieces with software prefetching between them, and writes with non-temporal stores. */
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/stack.h"

enum {
    NONTEMPORAL_ITEM_BYTES = 64, /* the largest element that gets non-temporal stores */
    PIECES_IN_GROUP = 4,
    FEW_TILES = 8 /* for each thread; up to this many are scheduled statically */
};

typedef struct map {
    const kg_job *job;
    kg_tiling tiling;
    kg_prefetcher prefetcher;
    kg_access_mask nontemporal; /* a bit for each store that is non-temporal */
    int64_t piece_bytes;        /* of one piece of all those stores */
} map;

/* Runs a loop that leaves its f16 stores as floats, and rounds them from a buffer with F16C. */
static void map_and_round(const kg_call *call, const kg_stage *stage, const void *environment,
                          void *const *accesses, int access_count, int64_t n) {
    enum { RUN = 256 };
    const kg_cpu_loops *loops = kg_loops_of(stage);
    __attribute__((aligned(64))) float buffers[stage->store_count][RUN];
    void *runs[KG_MAX_ACCESSES];
    for (int64_t first = 0; first < n; first += RUN) {
        int64_t count = kg_min(RUN, n - first);
        for (int s = 0, used = 0; s < access_count; s++) {
            const kg_access_def *def = &stage->accesses[s];
            int64_t size = def->kind > KG_ACCESS_STORE ? (int64_t)sizeof(int64_t)
                           : def->part                 ? def->part->size
                                                       : call->operands[def->operand].size;
            runs[s] = loops->unrounded & kg_access_bit(s) ? (char *)buffers[used++]
                                                          : (char *)accesses[s] + first * size;
        }
        KG_FOR_ACCESSES (s, ((const kg_cpu_kernels *)stage->cpu)->uniform) runs[s] = accesses[s];
        loops->map(environment, runs, count, 1, NULL);
        KG_FOR_ACCESSES (s, loops->unrounded) kg_round_to_f16((kg_f16 *)accesses[s] + first, runs[s], count);
    }
}

static void map_rows(const map *work, void *const *accesses, int64_t n, int64_t rows,
                     const int64_t *pitches) {
    const kg_cpu_loops *loops = work->job->loops;
    (work->tiling.firsts ? loops->separated_map : loops->map)(work->job->environment, accesses, n, rows,
                                                              pitches);
}

static void map_row(const map *work, void *const *accesses, int64_t n) {
    const kg_job *job = work->job;
    if (job->loops->unrounded)
        map_and_round(job->call, job->stage, job->environment, accesses, work->tiling.end_access, n);
    else
        map_rows(work, accesses, n, 1, NULL);
}

/* Runs one row in short pieces, and prefetches a later piece before each. An ordinary store first reads its
 * cache line, which adds half to the traffic of a copy. So large outputs go to a small buffer, and from there
 * to memory with non-temporal stores. The first piece ends at a cache line's boundary, to align the rest. */
static void run_in_pieces(const map *work, const kg_cursor *cursor, int64_t row, int64_t n) {
    const kg_space *space = work->tiling.space;
    KG_STACK_BLOCK(buffers, work->piece_bytes);
    void *pieces[KG_MAX_ACCESSES];
    int64_t steps[KG_MAX_ACCESSES], piece = work->prefetcher.piece, used = 0;
    int streamed[KG_MAX_ACCESSES], count = 0;
    for (int s = 0; s < work->tiling.end_access; s++) {
        KG_CPU_STAY_SCALAR;
        pieces[s] = cursor->accesses[s];
        steps[s] = kg_access_bytes(&space->accesses[s]);
    }
    KG_FOR_ACCESSES (s, work->tiling.repeated | work->tiling.uniform) steps[s] = 0;
    KG_FOR_ACCESSES (s, work->nontemporal) {
        if (cursor->states[s].buffer) continue;
        int64_t size = space->accesses[s].size,
                to_line = (int64_t)(-(uintptr_t)cursor->accesses[s] % KG_CACHE_LINE);
        if (!used && to_line && to_line % size == 0) piece = to_line / size;
        streamed[count++] = s;
        pieces[s] = buffers + used;
        steps[s] = 0;
        used += work->prefetcher.piece * size;
    }
    for (int64_t first = 0; first < n; first += piece, piece = work->prefetcher.piece) {
        piece = kg_min(piece, n - first);
        kg_prefetch_ahead(&work->prefetcher, cursor, row, first, piece);
        map_row(work, pieces, piece);
        for (const int *s = streamed; s < streamed + count; s++) {
            int64_t size = space->accesses[*s].size;
            kg_copy_nontemporal((char *)cursor->accesses[*s] + first * size, pieces[*s],
                                (size_t)(piece * size));
        }
        for (int s = 0; s < work->tiling.end_access; s++) {
            KG_CPU_STAY_SCALAR;
            pieces[s] = (char *)pieces[s] + piece * steps[s];
        }
    }
}

static int64_t longest_in_group(const map *work) { return PIECES_IN_GROUP / 2 * work->prefetcher.piece; }

/* The same for a tile of short rows, which are taken several at a time. A store is
 * streamed only if its rows adjoin, and so fill whole cache lines. */
static void run_in_groups(const map *work, const kg_cursor *cursor) {
    const kg_space *space = work->tiling.space;
    KG_STACK_BLOCK(buffers, PIECES_IN_GROUP * work->piece_bytes);
    void *accesses[KG_MAX_ACCESSES];
    int64_t n = cursor->columns, step = PIECES_IN_GROUP * work->prefetcher.piece / n;
    kg_access_mask streamed = 0;
    KG_FOR_ACCESSES (s, work->nontemporal)
        if (!cursor->states[s].buffer && cursor->pitches[s] == n * space->accesses[s].size)
            streamed |= kg_access_bit(s);
    for (int64_t row = 0; row < cursor->rows; row += step) {
        int64_t rows = kg_min(step, cursor->rows - row), used = 0;
        kg_prefetch_rows(&work->prefetcher, cursor, row, rows);
        for (int s = 0; s < work->tiling.end_access; s++) {
            KG_CPU_STAY_SCALAR;
            accesses[s] = (char *)cursor->accesses[s] + row * cursor->pitches[s];
        }
        KG_FOR_ACCESSES (s, streamed) {
            accesses[s] = buffers + used;
            used += PIECES_IN_GROUP * work->prefetcher.piece * space->accesses[s].size;
        }
        map_rows(work, accesses, n, rows, cursor->pitches);
        KG_FOR_ACCESSES (s, streamed)
            kg_copy_nontemporal((char *)cursor->accesses[s] + row * cursor->pitches[s], accesses[s],
                                (size_t)(rows * cursor->pitches[s]));
    }
}

static void map_tiles(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const map *work = context;
    const kg_job *job = work->job;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin);
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor)) {
        int64_t n = kg_cursor_load(&cursor), rows = 1;
        if (work->tiling.by_rows) {
            n = cursor.columns;
            rows = cursor.rows;
        }
        bool whole = !work->nontemporal && !work->prefetcher.count;
        if (whole && !job->loops->unrounded) {
            map_rows(work, cursor.accesses, n, rows, cursor.pitches);
            continue;
        }
        if (rows > 1 && n <= longest_in_group(work) && !job->loops->unrounded) {
            run_in_groups(work, &cursor);
            continue;
        }
        for (int64_t row = 0; row < rows; row++) {
            if (row) kg_cursor_skip_rows(&cursor, 1);
            if (whole)
                map_row(work, cursor.accesses, n);
            else
                run_in_pieces(work, &cursor, row, n);
        }
    }
    if (work->nontemporal) kg_nontemporal_fence();
}

/* A slice's temporaries are about to be read, so they should stay in the cache. Its outputs are part of a
 * larger array. What is updated in place has just been read. */
static bool may_bypass(const kg_job *job, int s) {
    const kg_cpu_kernels *kernels = job->kernels;
    int operand = job->stage->accesses[s].operand;
    if (kernels->updates & kg_access_bit(s) ||
        (job->call->slices && job->call->variant->operands[operand].role == KG_ROLE_INOUT))
        return false;
    return job->space.accesses[s].size <= NONTEMPORAL_ITEM_BYTES &&
           (!job->call->slices || operand < job->call->op->parameter_count);
}

static void plan_pieces(map *work, int threads) {
    const kg_job *job = work->job;
    int64_t stored = 0;
    work->nontemporal = 0;
    work->prefetcher.count = 0;
    if (work->tiling.firsts) return; /* the separated loop needs whole rows */
    for (int s = job->stage->load_count; s < work->tiling.end_access; s++) {
        if (!may_bypass(job, s)) continue;
        stored += job->space.accesses[s].size;
        work->nontemporal |= kg_access_bit(s);
    }
    int64_t size = job->space.outer_size * kg_max(1, job->call->slices);
    if (!kg_should_bypass_cache(kg_length_product(stored, size), job->call->slices ? 0 : threads))
        work->nontemporal = 0;
    bool large = work->nontemporal;
    work->nontemporal &= ~work->tiling.interleaved;
    kg_plan_prefetcher(&work->prefetcher, job, &work->tiling,
                       large ? KG_UNCACHED_BYTES / 4 : KG_UNCACHED_BYTES);
    work->piece_bytes = work->nontemporal ? work->prefetcher.piece * stored : 0;
    if (work->nontemporal || work->prefetcher.count)
        kg_tiling_in_pieces(&work->tiling, longest_in_group(work));
}

/* A bit for each load of which the separated loop reads only the first element of a row. It is 0 if the stage
 * has no such loop, or if the real strides do not suit it. */
static kg_access_mask first_elements(const kg_job *job) {
    if (!job->loops->separated_map) return 0;
    kg_access_mask firsts = job->loops->of_rows;
    for (int s = 0; s < job->stage->load_count; s++) {
        const kg_space_access *access = &job->space.accesses[s];
        int64_t step = access->strides[job->space.outer_rank - 1];
        if (job->loops->of_rows & kg_access_bit(s) ? step != 0 : !access->size && step != 1) return 0;
        if (!access->size) firsts |= kg_access_bit(s);
    }
    return firsts;
}

void kg_run_map(kg_job *job) {
    int64_t size = job->space.outer_size;
    int threads = kg_stage_threads(job->call, job->stage, size);
    map work;
    work.job = job;
    kg_tiling_begin(&work.tiling, job->stage, &job->space, KG_BODY_ACCESSES, 0);
    if (threads > 1) kg_tiling_share(&work.tiling, threads);
    kg_tiling_for_map(&work.tiling, &job->space, first_elements(job));
    plan_pieces(&work, threads);
    /* With static scheduling, a thread finds its data from the previous call in its own cache. */
    if (work.tiling.tiles <= FEW_TILES * (int64_t)threads)
        kg_run_parts((int)kg_min(threads, work.tiling.tiles), work.tiling.tiles, map_tiles, &work);
    else
        kg_partition_evenly(threads, work.tiling.tiles, map_tiles, &work);
}

static void map_job(kg_job *job, void *ran) {
    if (job->space.outer_size == 0) return;
    *(bool *)ran = true;
    kg_run_map(job);
}

void kg_cpu_map(const kg_call *call, const kg_stage *stage) {
    bool ran = false;
    kg_with_job(call, stage, NULL, NULL, map_job, &ran);
    call->scope->launches += ran;
}

bool kg_cpu_run_small_map(const kg_call *call, const kg_stage *stage) {
    if (kg_length_product(call->batch.capacity, kg_stage_cost(stage)) >= 2 * KG_WORK_PER_THREAD) return false;
    if (!kg_has_small_frames(stage)) return false;
    void *accesses[KG_MAX_ACCESSES];
    const kg_access_def *defs = stage->accesses;
    const kg_operand *operands = call->operands;
    int loads = stage->load_count, access_count = loads + stage->store_count;
    for (int s = 0; s < access_count; s++) {
        if (defs[s].kind > KG_ACCESS_STORE || defs[s].part) return false;
        accesses[s] = operands[defs[s].operand].data;
        if (s < loads) continue;
        for (int load = 0; load < loads; load++)
            if (accesses[load] == accesses[s] &&
                !(((const kg_cpu_kernels *)stage->cpu)->unread & kg_access_bit(load)))
                return false;
    }
    KG_ENVIRONMENT(environment, stage);
    kg_fill_environment(call, stage, environment);
    const kg_cpu_loops *loops = kg_loops_of(stage);
    if (loops->unrounded)
        map_and_round(call, stage, environment, accesses, access_count, call->batch.capacity);
    else
        loops->map(environment, accesses, call->batch.capacity, 1, NULL);
    call->scope->launches++;
    return true;
}
