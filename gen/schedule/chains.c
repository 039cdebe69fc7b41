/* The pass `chains`: overlapped tiling for the CPU. A chain is a run of steps in which each needs only a
 * window of what those before it computed, along the first axes or within one batch element. A thread then
 * takes one slice of those axes through all the steps, and computes each producer for that slice and the halo
 * that its consumers need. Scratch that only the chain uses is private to the slice, and stays in the cache.
 *
 *     a[i, j] = u[i, j] + u[i, j + 1]     choice chain, along 2 axes: for each slice,
 *     y[i, j] = a[i, j] + a[i + 1, j]         a for its rows and one more, then y
 *
 * Attention is a chain along the queries, with no halo. The call chooses the slices (kernels/cpu/slices.h).
 * Chains along axes are found first, and then longer ones along the batch alone, which fall back on those. */
#include "schedule/reach.h"

enum { MOST_PASSES = 16, MOST_AXES = 3 }; /* as in kgen/kernel/op.h */

typedef struct Pass {
    PlanNode *node;
    const Stage *stage; /* any of its versions */
    Reaches reaches;
    int step; /* of the chain */
} Pass;
typedef LIST(Pass) Passes;

/* A child of the CPU's plan. */
typedef struct Link {
    PlanNode *node;
    Passes passes;
    int first_step, last_step; /* of the root */
} Link;
typedef LIST(Link) Links;

typedef struct Chainer {
    Plan *plan;
    Map users; /* for each operand, how many passes use it */
} Chainer;

static void add_passes(Passes *passes, PlanNode *node) {
    if (node->stage || is_versioning(node))
        PUSH(*passes, (Pass){node, stages_in(node).items[0], .reaches = reaches_of(node)});
    else if (node->kind == PLAN_CHOICE)
        add_passes(passes, node->children.items[PREFERRED]);
    else
        EACH (child, node->children) add_passes(passes, child);
}

static const Reach *reach_in(Pass pass, const Operand *operand) {
    EACH (reach, pass.reaches)
        if (reach.operand == operand) return &pass.reaches.items[reach_at];
    return NULL;
}

/* One pass writes it at its own indices, and all its other users are later passes that read nearby. */
static bool is_private(const Chainer *chainer, Passes passes, const Operand *operand, int axes) {
    int users = 0;
    EACH (pass, passes) {
        const Reach *reach = reach_in(pass, operand);
        if (!reach) continue;
        if (users++ ? reach->writes || reach->bounded < axes : reach->reads || reach->own < axes)
            return false;
    }
    return is_scratch(operand) && users == *(const int *)map_get(&chainer->users, operand);
}

static bool can_be_sliced(Pass pass, BatchPlace batch, int axes) {
    Stages versions = stages_in(pass.node);
    EACH (stage, versions)
        if ((!only_stores(stage) && !only_reduces(stage)) || stage->sorted || stage->range ||
            stage->batch != batch || stage->outer.count < axes)
            return false;
    return batch == BATCH_OUTER || (batch == BATCH_NONE && axes);
}

/* Slices run in any order, and their halos overlap. So memory that is not private must be written by one
 * slice, and be read by no other. */
static bool is_chain(const Chainer *chainer, Passes passes, int axes) {
    bool has_halo[MOST_PASSES] = {false};
    for (int at = passes.count - 1; at >= 0; at--) {
        if (!can_be_sliced(passes.items[at], passes.items[0].stage->batch, axes)) return false;
        bool writes_shared = false;
        EACH (write, passes.items[at].reaches) {
            if (!write.writes) continue;
            bool private = is_private(chainer, passes, write.operand, axes);
            writes_shared |= !private;
            EACH (other, passes) {
                const Reach *use = other_at == at ? NULL : reach_in(other, write.operand);
                if (use && private) has_halo[at] |= has_halo[other_at] || use->own < axes;
                if (use && !private && (use->own < axes || write.own < axes)) return false;
            }
        }
        if (has_halo[at] && writes_shared) return false;
    }
    EACH (pass, passes)
        EACH (read, pass.reaches)
            for (int at = 0; has_halo[pass_at] && at < passes.count; at++) {
                const Reach *write = reach_in(passes.items[at], read.operand);
                if (write && write->writes && !is_private(chainer, passes, read.operand, axes)) return false;
            }
    return true;
}

/* Whether the steps from `first` to `last` go through an array together with another step, and one of the two
 * then finds it in the cache. */
static bool shares_an_array(Passes passes, int first, int last, int axes) {
    EACH (pass, passes)
        EACH (reach, pass.reaches)
            for (int at = 0; first <= pass.step && pass.step <= last && at < passes.count; at++) {
                const Reach *other = reach_in(passes.items[at], reach.operand);
                if ((passes.items[at].step < first || passes.items[at].step > last) && other &&
                    reach.near >= axes && other->near >= axes && (reach.reads || other->reads))
                    return true;
            }
    return false;
}

/* The choice gets its private arrays. Other scratch must then last through all the steps. */
static void finish_choice(const Chainer *chainer, Link link, int axes) {
    link.node->sliced_axes = axes;
    EACH (pass, link.passes)
        EACH (reach, pass.reaches) {
            Lifetime *lifetime = map_get(&chainer->plan->lifetimes, reach.operand);
            if (lifetime && is_private(chainer, link.passes, reach.operand, axes)) {
                if (reach.writes) PUSH(link.node->private, reach.operand);
            } else if (lifetime) {
                if (link.first_step < lifetime->first) lifetime->first = link.first_step;
                if (link.last_step > lifetime->last) lifetime->last = link.last_step;
            }
        }
}

/* The rows of a run are numbered by the outer axes of its first pass. */
static void finish_runs(const Chainer *chainer, PlanNode *node, int step) {
    if (node->kind == PLAN_SEQUENCE)
        EACH (child, node->children) finish_runs(chainer, child, step);
    if (node->kind != PLAN_CHOICE || node->condition != WHEN_SLICES_FIT) return;
    Link link = {node, .first_step = step, .last_step = step};
    add_passes(&link.passes, node);
    finish_choice(chainer, link, link.passes.items[0].stage->outer.count);
}

static Passes passes_of(Links links, int first, int last) {
    Passes passes = {0};
    for (int at = first; at <= last; at++)
        EACH (pass, links.items[at].passes) {
            PUSH(passes, pass);
            LAST(passes).step = at;
        }
    return passes;
}

static Link chain_of(const Chainer *chainer, Links links, int first, int last, int axes) {
    PlanNode *together = sequence_of((Stages){0}), *apart = sequence_of((Stages){0});
    Link chain = {choice_of(WHEN_CHAIN_FITS, together, apart), passes_of(links, first, last),
                  links.items[first].first_step, links.items[last].last_step};
    EACH (pass, chain.passes) PUSH(together->children, pass.node);
    for (int at = first; at <= last; at++) PUSH(apart->children, links.items[at].node);
    finish_choice(chainer, chain, axes);
    return chain;
}

/* Gives the most axes, from `fewest` on, along which the links are a chain; or one less. */
static int axes_of_chain(const Chainer *chainer, Links links, int first, int last, int fewest, int most) {
    Passes passes = passes_of(links, first, last);
    int axes = fewest - 1;
    while (axes < most && is_chain(chainer, passes, axes + 1)) axes++;
    for (int step = first; step <= last && axes >= fewest; step++)
        if (!shares_an_array(passes, step, step, fewest) ||
            (step < last && !shares_an_array(passes, first, step, fewest)))
            return fewest - 1;
    return axes;
}

/* Each step, from the last on, takes as many of those before it as it can. */
static Links chained(const Chainer *chainer, Links links, int fewest_axes, int most_axes) {
    Links backwards = {0}, result = {0};
    for (int last = links.count - 1, first; last >= 0; last = first - 1) {
        int passes = links.items[last].passes.count, axes = 0;
        for (first = last; first > 0 && (passes += links.items[first - 1].passes.count) <= MOST_PASSES;)
            first--;
        while (first < last &&
               (axes = axes_of_chain(chainer, links, first, last, fewest_axes, most_axes)) < fewest_axes)
            first++;
        PUSH(backwards, first < last ? chain_of(chainer, links, first, last, axes) : links.items[last]);
    }
    for (int at = backwards.count - 1; at >= 0; at--) PUSH(result, backwards.items[at]);
    return result;
}

void find_chains(Plan *plan) {
    PlanNode *root = plan->for_device[DEVICE_CPU];
    if (!root) return;
    Chainer chainer = {.plan = plan};
    Links links = {0};
    EACH (step, root->children) {
        PUSH(links, (Link){step, .first_step = step_at, .last_step = step_at});
        add_passes(&LAST(links).passes, step);
        EACH (pass, LAST(links).passes)
            EACH (reach, pass.reaches) {
                const int *users = map_get(&chainer.users, reach.operand);
                map_put(&chainer.users, reach.operand, NEW(int, users ? *users + 1 : 1));
            }
    }
    EACH (step, root->children) finish_runs(&chainer, step, step_at);
    links = chained(&chainer, chained(&chainer, links, 1, MOST_AXES), 0, 0);
    root->children.count = 0;
    EACH (link, links) PUSH(root->children, link.node);
}
