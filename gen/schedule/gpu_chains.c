/* The pass `gpu-chains`: overlapped tiling for a GPU. It finds runs of stencils in which each feeds a later
 * one, and reductions over windows, which gain even alone. A block takes one tile through all the passes, and
 * computes each producer in shared memory for that tile and the halo that its consumers need.
 *
 *     a[i, j] = u[i, j] + u[i, j + 1]     choice chain: for each tile, copy in u,
 *     y[i, j] = a[i, j] + a[i + 1, j]         compute a for its rows and one more, then y
 *
 * The passes are the plan's own kernels, which also run one by one where the call finds no tile that pays
 * (kernels/cuda/plan_chain.c). */
#include "schedule/gpu_chains.h"
#include "schedule/reach.h"

enum { LARGEST_ELEMENT = 16 }; /* bytes */

int shared_array_of(const TiledChain *chain, Access access) {
    EACH (array, chain->arrays)
        if (!is_position(access) && array.operand == access.buffer->operand) return array_at;
    return -1;
}

static Accesses all_loads(const Stage *stage) {
    Accesses loads = {0};
    EACH (load, stage->loads) PUSH(loads, load);
    EACH (load, stage->epilogue_loads) PUSH(loads, load);
    return loads;
}

static Accesses results_of(const Stage *stage) { return stores_of(stage, has_epilogue(stage)); }

/* One instruction moves it. */
static bool is_word(const Type *type) {
    return type->kind != TYPE_FIXED && type->size == type->alignment && type->size <= LARGEST_ELEMENT;
}

/* Whether the store is at the kernel's own place, and with the others fills its array. */
static bool fills_array(const Stage *stage, Access store) {
    const Operand *array = store.buffer->operand;
    int rank = stage->outer.count, channels = 0;
    if (!is_tap(stage, store) || !same_nodes(nodes_of(rank, store.at.items), stage->outer)) return false;
    Accesses results = results_of(stage);
    EACH (result, results)
        if (result.buffer->operand == array && is_tap(stage, result))
            channels |= 1 << channel_of(stage, result);
    return channels == (1 << channel_count(stage, array)) - 1 &&
           array->batched == (stage->batch == BATCH_OUTER) &&
           same_lengths(nodes_of(rank, array->lengths.items), lengths_of(stage->outer));
}

/* It only fills arrays, and calls nothing that would notice if several blocks computed one element. */
static bool can_run_in_tiles(Stage *stage) {
    if (stage->sorted || stage->contraction || stage->row_axis || stage->batch == BATCH_INNER) return false;
    if (!only_stores(stage) && (!only_reduces(stage) || phase_count(stage) > 1 || !stage->inner.count ||
                                stores_of(stage, false).count))
        return false;
    if (stage->range || !stage->outer.count || stage->outer.count > CHAIN_AXES ||
        stage->inner.count > CHAIN_WINDOW_AXES || make_tuple(nodes_in_stage(stage))->traits & HAS_CALL)
        return false;
    Accesses loads = all_loads(stage), results = results_of(stage);
    EACH (load, loads)
        if (load.byte || load.value->type->kind == TYPE_FIXED || load.value->type->size > LARGEST_ELEMENT)
            return false;
    EACH (result, results)
        if (!fills_array(stage, result) || !is_word(result.buffer->type)) return false;
    return true;
}

/* Whether a tap follows the inner axes, so that neighbours' windows overlap. */
static bool has_window(const Stage *stage) {
    EACH (load, stage->loads)
        if (is_tap(stage, load) && followed_axes(stage, load) & ~outer_axes_mask(stage)) return true;
    return false;
}

/* Its `interior` is NULL if the step cannot be a pass. */
static TiledPass pass_of(const PlanNode *step) {
    TiledPass pass = {.interior = step->stage};
    if (step->kind == PLAN_CHOICE && step->condition == WHEN_INTERIOR) {
        pass.interior = step->children.items[PREFERRED]->stage;
        pass.edge = step->children.items[FALLBACK]->stage;
    }
    bool suits = pass.interior && can_run_in_tiles(pass.interior) &&
                 (!pass.edge || can_run_in_tiles(pass.edge)) &&
                 !(make_tuple(nodes_in_stage(pass.interior))->traits & NEEDS_GUARD) &&
                 (only_stores(pass.interior) || has_window(pass.interior));
    return suits ? pass : (TiledPass){0};
}

/* What is known of each step of the GPU's plan. */
typedef struct Link {
    PlanNode *node;
    TiledPass pass;
    Reaches reaches; /* if it can be a pass */
} Link;

typedef struct Chainer {
    Plan *plan;
    LIST(Link) links;
    Map used;       /* from an operand to the Lifetime of the links that use it */
    Map root_steps; /* from a stage to its step of the root, of which a link may hold several */
} Chainer;

/* The links from `first` to `last`, as a chain. */
typedef struct Candidate {
    const Chainer *chainer;
    int first, last;
    TiledChain chain;
} Candidate;

static Link link_of(const Candidate *candidate, int pass) {
    ENSURE(candidate->chainer->links.items);
    return candidate->chainer->links.items[candidate->first + pass];
}

static bool is_private(const Candidate *candidate, const Operand *operand) {
    const Lifetime *used = map_get(&candidate->chainer->used, operand);
    return is_scratch(operand) && candidate->first <= used->first && used->last <= candidate->last;
}

static bool loads_only_taps(const Stage *stage, const Operand *operand) {
    Accesses loads = all_loads(stage);
    EACH (load, loads)
        if (!is_position(load) && load.buffer->operand == operand && !is_tap(stage, load)) return false;
    return true;
}

/* How many later passes read what the writer stores to the operand. It is -1 if blocks could not run in any
 * order, or if a reader may leave the halo. */
static int count_readers(const Candidate *candidate, int writer, const Operand *operand) {
    int readers = 0;
    EACH (pass, candidate->chain.passes) {
        Reaches reaches = link_of(candidate, pass_at).reaches;
        EACH (reach, reaches) {
            if (reach.operand != operand || (pass_at == writer && !reach.reads)) continue;
            if (pass_at <= writer || reach.writes) return -1;
            if (!loads_only_taps(pass.interior, operand)) return -1;
            if (pass.edge && (reach.bounded < pass.edge->outer.count || !loads_only_taps(pass.edge, operand)))
                return -1;
            readers++;
        }
    }
    return readers;
}

/* An input is copied in if it is read only by taps, and each element more than once or in a halo that wraps.
 */
static bool is_worth_copying(const TiledChain *chain, const Operand *operand) {
    int reads = 0;
    bool is_needed = false;
    EACH (pass, chain->passes) {
        if (!loads_only_taps(pass.interior, operand)) return false;
        bool wraps = chain->is_periodic && pass_at < chain->passes.count - 1;
        Accesses loads = all_loads(pass.interior);
        EACH (load, loads) {
            if (is_position(load) || load.buffer->operand != operand) continue;
            bool is_in_window = has_epilogue(pass.interior) && load_at < pass.interior->loads.count;
            is_needed |= wraps || is_in_window;
            reads++;
        }
    }
    return (is_needed || reads > channel_count(chain->passes.items[0].interior, operand)) &&
           is_word(operand->type);
}

static void share_results(Candidate *candidate, int writer) {
    Accesses results = results_of(candidate->chain.passes.items[writer].interior);
    EACH (result, results)
        if (shared_array_of(&candidate->chain, result) < 0)
            PUSH(candidate->chain.arrays, (SharedArray){result.buffer->operand, writer,
                                                        is_private(candidate, result.buffer->operand)});
}

/* Whether some pass needs other elements of a shared array than its own. */
static bool has_halo(const TiledChain *chain) {
    EACH (pass, chain->passes)
        EACH (load, pass.interior->loads)
            if (shared_array_of(chain, load) >= 0 &&
                !same_nodes(nodes_of(pass.interior->outer.count, load.at.items), pass.interior->outer))
                return true;
    return false;
}

/* A map of few taps is as fast with those in the cache, as is one that is limited by its arithmetic. In a
 * second plan, which stores less, a map of many taps is a chain that was inlined for small calls. */
static bool gains_alone(const Program *program, const TiledChain *chain) {
    enum { FEWEST_TAPS = 9, MANY_TAPS = 25, COST_OF_TAP = 4 };
    Stage *stage = chain->passes.items[0].interior;
    if (!only_stores(stage)) return true;
    if (program->prefers_inlining && program->omits[DEVICE_CPU]) return false;
    int taps = 0;
    EACH (load, stage->loads) taps += shared_array_of(chain, load) >= 0;
    int budget = COST_OF_TAP * taps;
    return taps >= FEWEST_TAPS * chain->arrays.count &&
           (taps >= MANY_TAPS || cost_of(nodes_in_stage(stage), budget + 1) <= budget);
}

/* False unless they are all passes, over spaces of one kind. */
static bool take_passes(Candidate *candidate) {
    const Stage *model = link_of(candidate, 0).pass.interior;
    for (int at = 0; model && at <= candidate->last - candidate->first; at++) {
        TiledPass pass = link_of(candidate, at).pass;
        if (!pass.interior || pass.interior->batch != model->batch ||
            pass.interior->outer.count != model->outer.count)
            return false;
        if (candidate->chain.is_periodic && !only_wraps(pass)) return false;
        if (candidate->chain.is_periodic) pass.edge = NULL;
        PUSH(candidate->chain.passes, pass);
    }
    return candidate->chain.passes.count > 0;
}

/* Fills in the chain, or returns false if the steps are none. */
static bool find_chain(Candidate *candidate) {
    TiledChain *chain = &candidate->chain;
    int last = candidate->last - candidate->first;
    if (!take_passes(candidate)) return false;
    EACH (pass, chain->passes) {
        Accesses results = results_of(pass.interior);
        bool feeds_others = false;
        EACH (result, results) {
            int readers = count_readers(candidate, pass_at, result.buffer->operand);
            if (readers < 0) return false;
            feeds_others |= readers > 0;
        }
        if (feeds_others != (pass_at < last)) return false;
        if (feeds_others) share_results(candidate, pass_at);
    }

    EACH (pass, chain->passes) {
        Accesses loads = all_loads(pass.interior);
        EACH (load, loads)
            if (!is_position(load) && shared_array_of(chain, load) < 0 &&
                is_worth_copying(chain, load.buffer->operand))
                PUSH(chain->arrays, (SharedArray){load.buffer->operand, .writer = -1});
    }
    if (!has_halo(chain) || (!last && !gains_alone(candidate->chainer->plan->program, chain))) return false;
    for (int at = 0; at <= last; at++) choose_strips(chain, &chain->passes.items[at], at < last);
    /* The stores of such strips would not coalesce. */
    if (LAST(chain->passes).strip_axis == LAST(chain->passes).interior->outer.count - 1)
        share_results(candidate, last);
    return chain->arrays.count <= CHAIN_ARRAYS && (!chain->is_periodic || can_wrap(chain));
}

/* Scratch that is not private must last through all the steps. */
static void extend_lifetimes(const Candidate *candidate) {
    const Chainer *chainer = candidate->chainer;
    const int *first = map_get(&chainer->root_steps, candidate->chain.passes.items[0].interior);
    const int *last = map_get(&chainer->root_steps, LAST(candidate->chain.passes).interior);
    for (int pass = 0; pass < candidate->chain.passes.count; pass++) {
        Reaches reaches = link_of(candidate, pass).reaches;
        EACH (reach, reaches) {
            Lifetime *lifetime = map_get(&chainer->plan->lifetimes, reach.operand);
            if (!lifetime || is_private(candidate, reach.operand)) continue;
            if (*first < lifetime->first) lifetime->first = *first;
            if (*last > lifetime->last) lifetime->last = *last;
        }
    }
}

static PlanNode *choice_for(const Candidate *candidate) {
    PlanNode *steps = sequence_of((Stages){0}), *choice = choice_of(WHEN_CHAIN_FITS, steps, steps);
    choice->tiled = duplicate(&candidate->chain, sizeof candidate->chain);
    choice->sliced_axes = candidate->chain.passes.items[0].interior->outer.count;
    EACH (array, candidate->chain.arrays)
        if (array.is_private) PUSH(choice->private, array.operand);
    EACH (pass, candidate->chain.passes) {
        PUSH(steps->children, link_of(candidate, pass_at).node);
        pass.interior->slides = has_epilogue(pass.interior);
    }
    extend_lifetimes(candidate);
    return choice;
}

static void add_link(Chainer *chainer, PlanNode *step) {
    Stages stages = stages_in(step);
    EACH (stage, stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (use, uses) {
            Lifetime *used = map_get(&chainer->used, use.buffer->operand);
            if (!used)
                map_put(&chainer->used, use.buffer->operand,
                        used = NEW(Lifetime, .first = chainer->links.count));
            used->last = chainer->links.count;
        }
    }
    TiledPass pass = pass_of(step);
    PUSH(chainer->links, (Link){step, pass, pass.interior ? reaches_of(step) : (Reaches){0}});
}

/* The longest chain that ends at that link, or else the link alone. */
static PlanNode *longest_chain(const Chainer *chainer, int last, int *first) {
    for (*first = last < CHAIN_PASSES ? 0 : last - CHAIN_PASSES + 1; *first <= last; ++*first)
        for (int wraps = 0; wraps <= 1; wraps++) {
            Candidate candidate = {chainer, *first, last, {.is_periodic = wraps}};
            if (find_chain(&candidate)) return choice_for(&candidate);
        }
    *first = last;
    return chainer->links.items[last].node;
}

void find_gpu_chains(Plan *plan) {
    PlanNode *root = plan->for_device[DEVICE_GPU];
    if (!root) return;
    Chainer chainer = {.plan = plan};
    EACH (step, plan->root->children) {
        Stages stages = stages_in(step);
        EACH (stage, stages) map_put(&chainer.root_steps, stage, NEW(int, step_at));
    }
    EACH (step, root->children) add_link(&chainer, step);
    LIST(PlanNode *) backwards = {0};
    for (int last = chainer.links.count - 1, first; last >= 0; last = first - 1)
        PUSH(backwards, longest_chain(&chainer, last, &first));
    root->children.count = 0;
    for (int at = backwards.count - 1; at >= 0; at--) PUSH(root->children, backwards.items[at]);
}
