/* Chooses the CPU's paths for a stage, and the loops of each.
 *
 * Every stage has a scalar reference path over libm, and one for the usual vector instructions (AVX2 or
 * NEON). It has a third, for AVX-512, only if its loops can be vectorised. `y = 2 * x` gets, on each path,
 *
 *     map_loop(environment, n, blocks, pitches, s0: unaliased *f32, s1: unaliased *f32)
 *         for i in 0..n vector { in.s0 = s0[i]; let out = body(&env, math, in); s1[i] = out.s1 }
 *
 * within a loop over the blocks, and an entry `map` that unpacks the pointers for it. */
#include "lower/cpu_loop.h"

/* A fold of at most this cost is light: moving its lanes to and from memory would be most of its work. */
enum { LIGHT_COST = 10 };

static bool has_elements(const Unit *unit) {
    const Stage *stage = unit->stage;
    if (find_sink(stage, SINK_SCAN)) return is_worth_distributing(unit);
    bool has_one = stage->batch == BATCH_NONE && !axes_of(stage, false).count;
    return !stage->range && !has_one;
}

/* What keeps the body or the epilogue scalar. A check that lowering proved has no site. */
static int obstacles(const Unit *unit, bool epilogue) {
    int traits = 0;
    Roots roots = roots_of(unit->stage, epilogue);
    EACH (root, roots) traits |= (*root)->traits;
    return has_effects(unit) && !unit->stage->defers_checks ? traits & (HAS_CHECK | HAS_LOOP | HAS_CALL) : 0;
}

/* Whether the stage runs only where a faster version of it does not apply. */
static bool is_fallback(const Unit *unit) {
    int number = unit->stage->number;
    return number > 0 && unit->plan->stages.items[number - 1]->is_specialisation;
}

/* As many as fit in four AVX-512 registers, or eight of AVX2's. */
static int light_lanes(const Unit *unit) {
    if (skeleton_of(unit->stage) != SKELETON_REDUCE || stage_cost(unit->stage) > LIGHT_COST) return 0;
    const Type *state = unit->states.items[0];
    return state->fields.count != 1 ? 0 : state->size > 4 ? 32 : 64;
}

static void add_entries(CpuBuilder *cpu, Unit *unit, int light_lanes) {
    Skeleton skeleton = skeleton_of(unit->stage);
    if (unit->states.count) add_monoid_entries(cpu);
    if (unit->states.count && skeleton != SKELETON_SCAN) add_epilogue_entry(cpu);
    if (unit->locate) add_locate_entry(cpu);
    if (shares_ranges(unit->stage)) {
        add_row_segments_entries(cpu);
        return;
    }
    if (unit->range) add_ranges_entry(cpu);
    if (has_columns_in_tiles(unit->stage) && cpu->path->isa != ISA_BASELINE) add_contraction_entries(cpu);
    switch (skeleton) {
    case SKELETON_MAP: add_map_entries(cpu); break;
    case SKELETON_REDUCE: add_fold_entries(cpu, cpu->path->vectorised ? light_lanes : 0); break;
    case SKELETON_SEGMENTS: add_fold_spans_entries(cpu, unit); break;
    case SKELETON_SCAN: add_scan_entries(cpu); break;
    case SKELETON_FILTER: add_select_entry(cpu); break;
    default: ENSURE(skeleton == SKELETON_SCATTER); add_scatter_entries(cpu);
    }
}

const CpuKernels *lower_for_cpu(Unit *unit) {
    static const char *const names[] = {
        [ISA_BASELINE] = "reference", [ISA_VECTOR] = "vector", [ISA_WIDE] = "wide"};
    CpuKernels *kernels = NEW(CpuKernels, .light_lanes = 0);
    if (!unit->body) return kernels; /* a sort, which the library does alone */
    for (int load = 0; load < unit->stage->loads.count; load++) {
        if (is_uniform_load(unit->stage, load)) kernels->uniform |= (AccessMask)1 << load;
        int store = updating_store(unit, load);
        if (store < 0) continue;
        kernels->updates |= (AccessMask)1 << store;
        kernels->unread |= (AccessMask)1 << load;
    }
    bool elements = has_elements(unit);
    LoopCode shared = {0}; /* by the vector paths, of which the first defines it */
    BodyParts parts = {0};
    if (elements && !(obstacles(unit, false) & ~HAS_CHECK) && !is_fallback(unit) &&
        !unit->stage->defers_checks)
        parts = distribute_body(unit, &shared);
    bool vectors = elements && (parts.count || !obstacles(unit, false));
    kernels->light_lanes = vectors ? light_lanes(unit) : 0;
    for (InstructionSet isa = ISA_BASELINE;
         isa <= (vectors || has_columns_in_tiles(unit->stage) ? ISA_WIDE : ISA_VECTOR); isa++) {
        CpuPath *path = NEW(CpuPath, names[isa], isa, .vectorised = vectors && isa != ISA_BASELINE);
        path->vector_epilogue =
            (path->vectorised || (has_columns_in_tiles(unit->stage) && isa != ISA_BASELINE)) &&
            !obstacles(unit, true);
        if (path->vectorised) path->parts = parts;
        if (isa == ISA_VECTOR) path->code = shared;
        add_entries(&(CpuBuilder){unit, .path = path}, unit, kernels->light_lanes);
        PUSH(kernels->paths, path);
    }
    return kernels;
}
