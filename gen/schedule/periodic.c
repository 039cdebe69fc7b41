/* Finds the stencils that differ from their interior only by wrapping around. A chain of those needs no
 * version for the edges: its halo continues each array past its ends, where the interior's taps then find the
 * right values.
 *
 *     y[i] = a[mod(i - 1, n)] + a[(i + 1) % n]     is a[i - 1] + a[i + 1], if a[-1] is a[n - 1] and a[n] is
 * a[0] */
#include "schedule/gpu_chains.h"
#include "schedule/planner.h"

static Node unwrapped(Node index, Node length) {
    if (!is_remainder(index) || !same_length(argument(index, 1), length)) return canonical(index);
    const Linear *form = exact_form(argument(index, 0));
    const Linear *rest = add_forms(1, form, -factor_of(form, length), exact_form(length), 0);
    return rest ? node_of_form(rest) : index;
}

/* Writes accesses and gathers alike, as loads with no wrap. */
static Node unwrapping_rule(Rewriter *rewriter, Node node) {
    const Stage *stage = rewriter->context;
    EACH (access, stage->loads)
        if (access.kind == ACCESS_LOAD && access.value == node) node = load(access.buffer, access.at);
    if (node->kind != NODE_LOAD) return rewrite_arguments(rewriter, node);
    Nodes indices = load_indices(node), at = {0};
    EACH (index, indices) PUSH(at, unwrapped(index, node->buffer->lengths.items[index_at]));
    return load(node->buffer, at);
}

static Nodes unwrapped_results(Stage *stage) {
    Rewriter rewriter = {unwrapping_rule, .context = stage};
    Nodes results = {0};
    EACH (sink, stage->sinks) PUSH(results, rewrite(&rewriter, sink.value));
    return results;
}

bool only_wraps(TiledPass pass) {
    return only_stores(pass.interior) &&
           (!pass.edge || same_nodes(unwrapped_results(pass.interior), unwrapped_results(pass.edge)));
}

/* Is it right wherever its pass runs? That is past the ends of the space too, unless the pass is the last. */
static bool suits_wrapping(const TiledChain *chain, const Stage *stage, Access load) {
    Nodes space = lengths_of(stage->outer);
    if (shared_array_of(chain, load) >= 0)
        return same_lengths(nodes_of(space.count, load.buffer->lengths.items), space);
    if (followed_axes(stage, load) >> 1 && stage != LAST(chain->passes).interior) return false;
    EACH (index, load.at)
        if (!proves_in_range(NULL, index, load.buffer->lengths.items[index_at])) return false;
    return true;
}

bool can_wrap(const TiledChain *chain) {
    EACH (pass, chain->passes) {
        if (!same_lengths(lengths_of(pass.interior->outer), lengths_of(LAST(chain->passes).interior->outer)))
            return false;
        EACH (load, pass.interior->loads)
            if (!suits_wrapping(chain, pass.interior, load)) return false;
    }
    return true;
}
