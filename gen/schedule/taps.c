/* The taps of a stencil, and the strips in which a GPU's threads take its elements. Neighbours along a strip
 * have taps in common, which the thread loads once.
 *
 *     y[i, j] = a[i, j] + a[i + 1, j] + a[i + 2, j]     a strip of 8 along i loads 10 values, and not 24
 *
 * A strip along the last axis has an odd length, so that a warp's threads use different banks of shared
 * memory. */
#include "schedule/gpu_chains.h"
#include "schedule/planner.h"

enum {
    FARTHEST_TAP = 1024,
    MOST_CHANNELS = 4,
    WIDEST_SLIDE = 4,     /* a longer step leaves a strip little to share */
    STRIP_COST = 1024,    /* the most operations that are unrolled */
    CHEAP_BODY = 24,      /* operations, beside which locating a short strip would count */
    TYPICAL_STRIP = 8,    /* for comparing the axes */
    LAST_AXIS_PENALTY = 2 /* its strips meet some conflicts of banks, and cannot store to global memory */
};

static Wide constant_part(Node index) { return wrapping_form(affine_form(index)->start)->constant; }

int channel_count(const Stage *stage, const Operand *operand) {
    return operand->lengths.count > stage->outer.count ? (int)LAST(operand->lengths)->integer : 1;
}

int channel_of(const Stage *stage, Access access) {
    return access.at.count > stage->outer.count ? (int)LAST(access.at)->integer : 0;
}

static bool takes_channel(const Stage *stage, Access access) {
    if (access.at.count != stage->outer.count + 1) return false;
    Node channels = LAST(access.buffer->operand->lengths);
    return is_constant(LAST(access.at)) && is_constant(channels) && channels->integer <= MOST_CHANNELS;
}

bool is_tap(const Stage *stage, Access load) {
    if (is_position(load) || (load.at.count != stage->outer.count && !takes_channel(stage, load)))
        return false;
    EACH (index, load.at) {
        EACH (axis, stage->outer)
            if (!is_integer_constant(index_step(index, axis), axis_at == index_at)) return false;
        if (constant_part(index) < -FARTHEST_TAP || constant_part(index) > FARTHEST_TAP) return false;
    }
    return true;
}

int tap_offset(Access tap, int axis) { return (int)constant_part(tap.at.items[axis]); }

bool are_neighbours(const Stage *stage, Access a, Access b) {
    if (a.buffer->operand != b.buffer->operand || channel_of(stage, a) != channel_of(stage, b)) return false;
    EACH (index, a.at)
        if (!is_integer_constant(difference(index, b.at.items[index_at]),
                                 tap_offset(a, index_at) - tap_offset(b, index_at)))
            return false;
    return true;
}

int slide_of(TiledPass pass, Access tap) {
    if (!pass.interior->inner.count) return 0;
    int slide = 0;
    EACH (index, tap.at) {
        Node step = index_step(index, pass.interior->inner.items[pass.sliding_axis]);
        Wide widest = index_at == pass.strip_axis ? WIDEST_SLIDE : 0;
        if (!is_constant(step) || step->integer < -widest || step->integer > widest) return 0;
        slide += (int)step->integer;
    }
    return slide;
}

/* Whether `next` is what the following element of a strip loads for `tap`. */
static bool follows_in_strip(TiledPass pass, Access tap, Access next) {
    if (!are_neighbours(pass.interior, tap, next)) return false;
    for (int axis = 0; axis < tap.at.count; axis++)
        if (tap_offset(next, axis) != tap_offset(tap, axis) + (axis == pass.strip_axis)) return false;
    return true;
}

/* The loads from shared memory for one typical strip, or for one step of its window. */
static int loads_of_strip(const TiledChain *chain, TiledPass pass) {
    int loads = 0;
    EACH (tap, pass.interior->loads) {
        if (shared_array_of(chain, tap) < 0) continue;
        bool is_reused = slide_of(pass, tap);
        EACH (next, pass.interior->loads)
            is_reused |= shared_array_of(chain, next) >= 0 && follows_in_strip(pass, tap, next);
        loads += is_reused ? 1 : TYPICAL_STRIP;
    }
    return pass.strip_axis == pass.interior->outer.count - 1 ? LAST_AXIS_PENALTY * (loads + 1) : loads;
}

/* The bytes that a thread holds for each element of its strip. */
static int64_t held_bytes(const Stage *stage) {
    int64_t bytes = 0;
    EACH (sink, stage->sinks)
        if (!sink.in_epilogue) bytes += sink.value->type->size;
    return bytes;
}

/* A pass that feeds others covers a tile and a halo, which long strips would overshoot. */
static int strip_length(TiledPass pass, bool feeds_others) {
    enum {
        LONG = 16,
        SHORT = 8,
        FEEDING = 6,
        LONG_AND_ODD = 13 /* five just cover 64 */,
        MOST_HELD = 64 /* bytes */
    };
    Stage *stage = pass.interior;
    int cost = cost_of(nodes_in_stage(stage), STRIP_COST);
    bool is_map = !stage->inner.count;
    int length = cost > CHEAP_BODY || (is_map && stage->outer.count > 2) ? SHORT : LONG;
    while (length > 2 && (length * held_bytes(stage) > MOST_HELD || length * cost > STRIP_COST)) length /= 2;
    if (pass.strip_axis == stage->outer.count - 1) return length == LONG ? LONG_AND_ODD : length - 1;
    return feeds_others && is_map && length > FEEDING ? FEEDING : length;
}

void choose_strips(const TiledChain *chain, TiledPass *pass, bool feeds_others) {
    const Stage *stage = pass->interior;
    int fewest = INT32_MAX;
    TiledPass trial = *pass;
    for (trial.strip_axis = 0; trial.strip_axis < stage->outer.count; trial.strip_axis++)
        for (trial.sliding_axis = 0; !trial.sliding_axis || trial.sliding_axis < stage->inner.count;
             trial.sliding_axis++) {
            int loads = loads_of_strip(chain, trial);
            if (loads > fewest) continue;
            fewest = loads;
            *pass = trial;
        }
    pass->strip_length = strip_length(*pass, feeds_others);
}
