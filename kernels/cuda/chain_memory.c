/* Lays out the arrays of a chain in shared memory, for a tile of given sides. */
#include "kernels/cuda/chain.h"

enum { BANK_BYTES = 4, MOST_PADDING = 2 };

/* What a pass computes, with its last strips whole. */
static kg_chain_box overshot(const kg_chain_tiles *t, int pass) {
    kg_chain_strip_def strip = t->chain->strips[pass];
    kg_chain_box box = t->computed[pass];
    int length = t->sides[strip.axis] + box.end[strip.axis] - box.begin[strip.axis];
    box.end[strip.axis] += kg_round_up(length, strip.length) - length;
    return box;
}

/* The most threads of a warp that meet in one bank, if the pass has strips along rows of that pitch. */
static int bank_conflicts(const kg_chain_tiles *t, int pass, int size, int pitch) {
    kg_chain_strip_def strip = t->chain->strips[pass];
    if (strip.axis != t->rank - 1 || t->rank == 1) return 0;
    int width =
        t->sides[strip.axis] + t->computed[pass].end[strip.axis] - t->computed[pass].begin[strip.axis];
    int bank_bits = kg_log2(kg_max_int(size, BANK_BYTES)), banks = KG_CHAIN_LINE_BYTES >> bank_bits, most = 0;
    uint8_t users[KG_CHAIN_LINE_BYTES / BANK_BYTES] = {0};
    for (int lane = 0, row = 0, column = 0; lane < banks; lane++) {
        most = kg_max_int(most, ++users[((row * pitch + column) * size >> bank_bits) & (banks - 1)]);
        if ((column += strip.length) >= width) row++, column = 0;
    }
    return most;
}

/* Pads the rows of an array by the few units that give the fewest conflicts. */
static int padded_pitch(const kg_chain_tiles *t, int array, int pitch, int unit) {
    const kg_chain_array_def *def = &t->chain->arrays[array];
    int best = pitch, fewest = INT32_MAX;
    for (int trial = pitch; trial <= pitch + MOST_PADDING * unit && fewest > 1; trial += unit) {
        int conflicts = 0;
        for (int pass = 0; pass < t->pass_count; pass++)
            if (pass == def->writer || t->reads[pass] >> array & 1)
                conflicts += bank_conflicts(t, pass, (int)t->call->operands[def->operand].size, trial);
        if (conflicts < fewest) best = trial, fewest = conflicts;
    }
    return best;
}

/* Finds an array's pitches, and its corner as if it came first. Gives its bytes, and the last pass that uses
 * it. */
static int64_t shape_array(kg_chain_tiles *t, const kg_chain_box *strips, int array, int *last_use) {
    const kg_chain_array_def *def = &t->chain->arrays[array];
    kg_chain_box box = t->needed[array];
    if (def->writer >= 0) kg_include_box(&box, false, &strips[def->writer]);
    *last_use = def->writer + 1; /* as it is copied out */
    for (int pass = 0; pass < t->pass_count; pass++) {
        if (!(t->reads[pass] >> array & 1)) continue;
        kg_chain_box read = kg_widened_box(strips[pass], &t->reach[pass][array]);
        kg_include_box(&box, false, &read);
        *last_use = pass;
    }
    int64_t bytes = t->call->operands[def->operand].size, corner = 0;
    for (int a = t->rank - 1; a >= 0 && bytes <= KG_CHAIN_MOST_BYTES; a--) {
        int unit = a == t->rank - 1 && !def->is_private ? kg_chain_lanes(t, array) : 1;
        int begin = kg_round_down(box.begin[a], unit),
            length = kg_round_up(t->sides[a] + box.end[a], unit) - begin;
        t->pitches[array][a] = (int)bytes;
        corner -= begin * bytes;
        bytes *= a == t->rank - 1 ? padded_pitch(t, array, length, unit) : length;
    }
    t->corners[array] = (int)corner;
    t->pitches[array][t->rank] = (int)bytes;
    return kg_divide_up(bytes * kg_chain_channels(t, array), KG_CUDA_VECTOR_BYTES) * KG_CUDA_VECTOR_BYTES;
}

/* Arrays that follow one another in time share a place. */
bool kg_lay_out_chain(kg_chain_tiles *t, int most_bytes) {
    kg_chain_box strips[KG_CHAIN_PASSES];
    for (int pass = 0; pass < t->pass_count; pass++) strips[pass] = overshot(t, pass);
    int64_t sizes[KG_CHAIN_ARRAYS], total = 0;
    int busy_until[KG_CHAIN_ARRAYS] = {0}, place_of[KG_CHAIN_ARRAYS] = {0}, places = 0;
    for (int writer = -1; writer < t->pass_count; writer++)
        for (int array = 0; array < t->chain->array_count; array++) {
            if (t->chain->arrays[array].writer != writer) continue;
            int place = 0;
            while (place < places && busy_until[place] >= writer) place++;
            if (place == places) sizes[places++] = 0;
            place_of[array] = place;
            sizes[place] = kg_max(sizes[place], shape_array(t, strips, array, &busy_until[place]));
        }
    for (int place = 0; place < places; total += sizes[place++])
        for (int array = 0; array < t->chain->array_count && total <= KG_CHAIN_MOST_BYTES; array++)
            if (place_of[array] == place) t->corners[array] += (int)total;
    t->shared_bytes = (uint32_t)total;
    t->frees_inputs = t->pass_count > 1;
    for (int array = 0; array < t->chain->array_count; array++)
        if (t->chain->arrays[array].writer < 0 && busy_until[place_of[array]] >= t->pass_count - 1)
            t->frees_inputs = false;
    return total <= kg_min(most_bytes, (int64_t)t->call->scope->gpu->shared_per_block);
}
