/* Works out, from the last pass of a chain backwards, what halo a tile needs of each array. */
#include "kernels/cuda/chain.h"

enum { FARTHEST_REACH = 1024 }; /* so that no offset in shared memory overflows */

static bool find_tap_reach(const kg_chain_tiles *t, const kg_stage *stage, const kg_access_def *tap,
                           kg_chain_box *reach) {
    int axes = t->rank + stage->inner_rank;
    *reach = (kg_chain_box){0};
    for (int d = 0; d < t->rank; d++) {
        int64_t low = kg_chain_length(t, tap->start[d]), high = low;
        if (!kg_is_within(low, FARTHEST_REACH)) return false;
        for (int a = t->rank; a < axes; a++) {
            int64_t step = kg_chain_length(t, tap->step_slots[d * axes + a]);
            if (!kg_is_within(step, FARTHEST_REACH)) return false;
            *(step < 0 ? &low : &high) += step * (kg_chain_length(t, stage->axes[a]) - 1);
        }
        if (!kg_is_within(low, FARTHEST_REACH) || !kg_is_within(high, FARTHEST_REACH)) return false;
        reach->begin[d] = (int)low, reach->end[d] = (int)high;
    }
    return true;
}

static void add_reach(kg_chain_tiles *t, int pass, int array, const kg_chain_box *reach) {
    kg_include_box(&t->reach[pass][array], !(t->reads[pass] >> array & 1), reach);
    t->reads[pass] |= 1u << array;
}

/* An edge reads the inputs from global memory. What it gathers of other arrays lies between its own place and
 * the taps of the two versions (gen/schedule/reach.h). */
static bool find_reach(kg_chain_tiles *t, int pass, bool is_edge) {
    const kg_stage *stage = kg_chain_stage(t, pass, is_edge);
    for (int array = 0; stage && array < t->chain->array_count; array++) {
        const kg_chain_array_def *def = &t->chain->arrays[array];
        if (is_edge && def->writer < 0) continue;
        for (int k = 0; k < kg_access_count(stage); k++) {
            const kg_access_def *tap = &stage->accesses[k];
            kg_chain_box reach;
            if (tap->kind != KG_ACCESS_LOAD || tap->operand != def->operand) continue;
            if (!find_tap_reach(t, stage, tap, &reach)) return false;
            add_reach(t, pass, array, &reach);
        }
        for (int c = 0; c < stage->capture_count; c++)
            if (stage->captures[c].kind == KG_CAPTURE_VIEW && stage->captures[c].index == def->operand)
                add_reach(t, pass, array, &(kg_chain_box){0});
    }
    return true;
}

/* Whether the blocks must compute all of an array: it leaves them, or an edge of its pass may report a bad
 * index. */
static bool is_wanted_whole(const kg_chain_tiles *t, int array) {
    const kg_chain_array_def *def = &t->chain->arrays[array];
    if (def->writer < 0) return false;
    const kg_stage *edge = kg_chain_stage(t, def->writer, true);
    return !def->is_private || (edge && edge->sites);
}

static bool find_halos(kg_chain_tiles *t) {
    uint32_t known = 0;
    for (int array = 0; array < t->chain->array_count; array++) {
        t->needed[array] = (kg_chain_box){0};
        known |= (uint32_t)is_wanted_whole(t, array) << array;
    }
    for (int pass = t->pass_count - 1; pass >= 0; pass--) {
        t->reads[pass] = 0;
        if (!find_reach(t, pass, false) || !find_reach(t, pass, true)) return false;
        t->computed[pass] = (kg_chain_box){0};
        for (int array = 0, found = 0; array < t->chain->array_count; array++)
            if (t->chain->arrays[array].writer == pass)
                kg_include_box(&t->computed[pass], !found++, &t->needed[array]);
        for (int array = 0; array < t->chain->array_count; array++) {
            if (!(t->reads[pass] >> array & 1)) continue;
            kg_chain_box read = kg_widened_box(t->computed[pass], &t->reach[pass][array]);
            kg_include_box(&t->needed[array], !(known >> array & 1), &read);
            known |= 1u << array;
        }
    }
    return true;
}

static void find_space(kg_chain_tiles *t) {
    for (int a = 0; a < t->rank; a++) {
        int64_t length = kg_chain_length(t, kg_chain_stage(t, t->pass_count - 1, false)->axes[a]);
        for (int array = 0; array < t->chain->array_count; array++)
            if (is_wanted_whole(t, array))
                length = kg_max(
                    length,
                    kg_chain_length(t, kg_chain_stage(t, t->chain->arrays[array].writer, false)->axes[a]));
        t->lengths[a] = (int)length;
    }
}

/* A copy wraps around an array at most once on each side. */
static bool wraps_once(const kg_chain_tiles *t) {
    for (int array = 0; t->chain->is_periodic && array < t->chain->array_count; array++)
        for (int a = 0; a < t->rank; a++)
            if (!kg_is_within(t->needed[array].begin[a], t->lengths[a]) ||
                !kg_is_within(t->needed[array].end[a], t->lengths[a]))
                return false;
    return true;
}

bool kg_find_chain_halos(kg_chain_tiles *t) {
    find_space(t);
    return find_halos(t) && wraps_once(t);
}
