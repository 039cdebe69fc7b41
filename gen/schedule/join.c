/* Fusing two kernels into one that has the sinks of both. They must have the same space, or the later one
 * must be a map over the outer axes of a reduction or scan, and then becomes part of its epilogue. A map's
 * axes may be put in another order to that end. What the earlier kernel stores is forwarded to the later one.
 *
 *     along i: reduce s = add(x[i]); epilogue: store t[] = s       along i: reduce s = add(x[i])
 *     store mean[] = t[] / n                                         epilogue: store t[] = s; mean[] = s / n
 */
#include "schedule/steps.h"

enum { MAX_ACCUMULATORS = 48 };

void forward(Stage *stage, bool epilogue, Accesses stores) {
    Nodes reads = {0}, values = {0};
    EACH (store, stores)
        if (store.value->weight <= HEAVIEST_FUSED && store.value->depth <= MAX_CHAIN) {
            PUSH(reads, load(store.buffer, store.at));
            PUSH(values, store.value);
        }
    Roots roots = roots_of(stage, epilogue);
    EACH (root, roots) *root = replace(*root, reads, values);
}

/* Pairs the kernel's axes with those of the model that index one array in the same place. */
static void pair_by_uses(Stage *kernel, Stage *model, Nodes paired) {
    BufferUses own = buffer_uses_of(kernel), others = buffer_uses_of(model);
    Nodes axes = axes_of(model, false);
    EACH (use, own)
        EACH (other, others)
            for (int d = 0;
                 use.buffer->operand == other.buffer->operand && d < use.at.count && d < other.at.count;
                 d++) {
                int from = position_in(kernel->outer, use.at.items[d]);
                Node to = other.at.items[d];
                if (from >= 0 && !paired.items[from] && position_in(axes, to) >= 0 &&
                    position_in(paired, to) < 0 && to->variable->end == use.at.items[d]->variable->end)
                    paired.items[from] = to;
            }
}

Stage *aligned_with(Stage *kernel, Stage *model) {
    Nodes axes = axes_of(model, false);
    if (!only_stores(kernel) || kernel->outer.count != axes.count) return NULL;
    if (same_nodes(kernel->outer, axes)) return kernel;
    Nodes paired = {NEW_ARRAY(Node, axes.count), axes.count, axes.count};
    pair_by_uses(kernel, model, paired);
    EACH (own, kernel->outer) {
        EACH (axis, axes)
            if (!paired.items[own_at] && axis->variable->end == own->variable->end &&
                position_in(paired, axis) < 0)
                paired.items[own_at] = axis;
        if (!paired.items[own_at]) return NULL;
    }
    Stage *aligned = with_axes(kernel, kernel->outer, paired, axes.count);
    aligned->outer = axes;
    return aligned;
}

static bool fits_epilogue(const Stage *earlier, const Stage *later) {
    return only_stores(later) && has_epilogue(earlier) && same_nodes(axes_of(earlier, true), later->outer) &&
           runs_over_batch(earlier, true) == runs_over_batch(later, false);
}

int count_arrays(BufferUses uses) {
    Map arrays[2] = {{0}};
    EACH (use, uses) map_add(&arrays[use.writes], use.buffer->operand);
    return (int)(arrays[0].count + arrays[1].count);
}

bool is_too_wide(Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    int stores = 0;
    EACH (use, uses) stores += use.writes;
    return count_arrays(uses) > MAX_ARRAYS || stores > MAX_STORES ||
           accumulators_of(stage).count > MAX_ACCUMULATORS;
}

static Stage *refuse(const char **reason, const char *text) {
    *reason = text;
    return NULL;
}

/* `host` is the one of the two whose space the result takes. */
static Stage *join_in(const Stage *host, Stage *earlier, Stage *later, const char **reason) {
    forward(later, false, stores_of(earlier, false));
    forward(later, true, stores_of(earlier, true));
    if (!can_join(host, earlier, later))
        return refuse(reason, "one would use elements that another iteration of the other writes");
    Stage *joined = copy_stage(host);
    joined->span = earlier->span;
    joined->sinks = copy_stage(earlier)->sinks;
    add_sinks(joined, later->sinks);
    return is_too_wide(joined) ? refuse(reason, "together they have too many arrays or accumulators")
                               : joined;
}

Stage *joined_kernel(Stage *earlier, Stage *later, const char **reason) {
    if (earlier->sorted || later->sorted) return refuse(reason, "a sort takes passes of its own");
    /* Maps that share no array would gain too little to give up the order of their own axes. */
    if (!same_nodes(axes_of(earlier, false), axes_of(later, false)) &&
        shared_array(step_of(leaf_of(earlier)), step_of(leaf_of(later)))) {
        Stage *aligned = aligned_with(later, earlier);
        if (aligned)
            later = aligned;
        else if ((aligned = aligned_with(earlier, later)))
            earlier = aligned;
    }
    if (fits_epilogue(earlier, later)) {
        later = copy_stage(later);
        for (int i = 0; i < later->sinks.count; i++) later->sinks.items[i].in_epilogue = true;
        return join_in(earlier, earlier, later, reason);
    }
    if (!same_nodes(axes_of(earlier, false), axes_of(later, false)) ||
        runs_over_batch(earlier, false) != runs_over_batch(later, false))
        return refuse(reason, "they run over different indices");
    const Stage *host = can_host(earlier, later) ? earlier : can_host(later, earlier) ? later : NULL;
    if (!host)
        return refuse(
            reason, has_epilogue(earlier) && has_epilogue(later) && skeleton_of(earlier) == skeleton_of(later)
                        ? "they accumulate along different indices"
                        : format("no kernel is both a %s and a %s", skeleton_name(skeleton_of(earlier)),
                                 skeleton_name(skeleton_of(later))));
    return join_in(host, earlier, copy_stage(later), reason);
}
