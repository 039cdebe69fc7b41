/* The pass `split`: index-set splitting. It cuts an axis of a kernel that only stores at the point where a
 * test of the index changes. Within each piece the test is gone, and the reads that it guarded are affine. A
 * cut is kept only if fewer gathers remain. Such a kernel's iterations are independent, so its pieces may run
 * in any order.
 *
 *     y[j] = j < n ? a[j] : b[j - n] over [n + m]     becomes     y[j] = a[j] over [n]
 *                                                                 y[j + n] = b[j] over [m]
 *
 * A plan that speculates also cuts at points that the call gives, as where mod(j + shift, n) wraps. It does
 * so only if a few pieces leave no gather that a position decides, and otherwise leaves the kernel to the
 * pass `interior`. */
#include "schedule/planner.h"

enum { MAX_TRIED = 4, DEEPEST_CUT = 2, MAX_CLAMPED_PIECES = 4 };

/* Where a test cuts the axis, if that is sure to be within it; else NULL. */
static Node proven_cut(const Plan *plan, Node test, Node axis) {
    Node cut = turning_point(test, axis);
    bool within = cut && proves(NULL, wrapping_form(cut)) &&
                  proves(NULL, add_forms(1, exact_form(axis->variable->end), -1, wrapping_form(cut), 0));
    return within && is_length(cut) && !may_have_count(plan, cut) ? cut : NULL;
}

static Stage *piece_of(const Stage *stage, int place, Node axis, Node begin) {
    Stage *piece = copy_stage(stage);
    if (!is_integer_constant(begin, 0)) piece->unfused = NULL;
    piece->outer = nodes_of(stage->outer.count, stage->outer.items);
    piece->outer.items[place] = axis;
    EACH (store, stage->sinks) {
        store = substitute_in_store(store, NODES(stage->outer.items[place]),
                                    NODES(binary(PRIM_ADD, axis, begin)));
        store.value = simplify(NULL, store.value);
        piece->sinks.items[store_at] = store;
    }
    return piece;
}

/* So thin a piece is left to the pass `interior`. */
static bool is_halo(Node length) { return is_constant(length) && length->integer <= MAX_HALO; }

/* Two pieces of one length stay in one kernel, which then reads only once what both need. */
static Stages pieces_at(const Stage *stage, int place, Node cut) {
    Node zero = index_constant(0), rest = difference(stage->outer.items[place]->variable->end, cut);
    Stages pieces = {0};
    if (cut != rest && (is_halo(cut) || is_halo(rest))) return pieces;
    Node axis = new_index("i", zero, cut);
    Stage *low = piece_of(stage, place, axis, zero);
    Stage *high = piece_of(stage, place, cut == rest ? axis : new_index("i", zero, rest), cut);
    Stage *both_halves = copy_stage(low);
    EACH (store, high->sinks) PUSH(both_halves->sinks, store);
    if (cut == rest && !is_too_wide(both_halves)) {
        PUSH(pieces, both_halves);
    } else {
        PUSH(pieces, low);
        PUSH(pieces, high);
    }
    return pieces;
}

/* Pieces that gather less than the whole, or none. */
static Stages better_pieces(const Plan *plan, Stage *stage) {
    Nodes nodes = reachable(nodes_in_stage(stage), 0);
    int tried = 0;
    EACH (axis, stage->outer) {
        if (may_have_count(plan, axis->variable->end) || !is_length(axis->variable->end)) continue;
        EACH (node, nodes) {
            Node cut = tried < MAX_TRIED ? proven_cut(plan, node, axis) : NULL;
            Stages pieces = cut ? pieces_at(stage, axis_at, cut) : (Stages){0};
            if (!pieces.count) continue;
            tried++;
            int gathers = 0;
            EACH (piece, pieces) gathers += count_gathers(plan, piece, NULL);
            if (gathers < count_gathers(plan, stage, NULL)) return pieces;
        }
    }
    return (Stages){0};
}

/* ---- Cuts that the call decides, which are clamped to the axis. */

typedef struct Cutter {
    const Plan *plan;
    Stage *stage;
} Cutter;

/* mod(i + shift, n) wraps once along an axis no longer than n: where i + mod(shift, n) reaches n. */
static Node unwrapping_rule(Rewriter *rewriter, Node original) {
    const Cutter *cutter = rewriter->context;
    Node node = rewrite_arguments(rewriter, original);
    const Affine *form = is_remainder(node) ? affine_form(argument(node, 0)) : NULL;
    if (!form || form->indices.count != 1 || !is_integer_constant(form->steps.items[0], 1)) return node;
    Node axis = form->indices.items[0], period = argument(node, 1);
    if (!same_length(axis->variable->end, period) || !is_integer_constant(axis->variable->begin, 0))
        return node;
    Nodes slacks =
        concatenate(magnitude_slacks(argument(node, 0)), NODES(difference(period, index_constant(1))));
    if (node->prim == PRIM_REM) PUSH(slacks, argument(node, 0));
    if (!can_assume(cutter->plan, slacks)) return node;
    cutter->stage->assumed = concatenate(cutter->stage->assumed, slacks);
    Node shifted = binary(PRIM_ADD, axis, binary(PRIM_MOD, form->start, period));
    return select_between(binary(PRIM_LESS, shifted, period), shifted, difference(shifted, period));
}

/* The piece on one side of the test's cut, in which the test is gone; or NULL. */
static Stage *decided_piece(const Plan *plan, const Stage *stage, int place, Node test, Node cut,
                            bool is_high) {
    Node axis = stage->outer.items[place], length = axis->variable->end, zero = index_constant(0);
    Node own = new_index("i", zero, is_high ? difference(length, cut) : cut), begin = is_high ? cut : zero;
    bool truth = is_integer_constant(index_step(edge_slack(test, true), axis), 1) == is_high;
    Stage *decided = copy_stage(stage);
    Node moved = substitute(test, NODES(axis), NODES(binary(PRIM_ADD, own, begin)));
    if (!is_constant(moved) && (!is_edge(moved) || assume_edge(plan, decided, moved, truth) == moved))
        return NULL;
    Roots roots = roots_of(decided, false);
    EACH (root, roots)
        *root = replace(*root, NODES(test), NODES(is_constant(moved) ? moved : bool_constant(truth)));
    return piece_of(decided, place, own, begin);
}

static Stage *clamped_piece(const Plan *plan, const Stage *stage, int place, Node test, bool is_high) {
    Node axis = stage->outer.items[place];
    Node cut = binary(PRIM_MIN, at_least_zero(turning_point(test, axis)), axis->variable->end);
    return decided_piece(plan, stage, place, test, cut, is_high);
}

/* No cut can make these regular. */
static int count_reads_at_data(Stage *stage) {
    Nodes reads = loads_under(nodes_in_stage(stage));
    int count = 0;
    EACH (read, reads) count += read->arguments.count && make_tuple(read->arguments)->traits & HAS_LOAD;
    return count;
}

/* Adds pieces that gather only at places which the data gives, and says whether they cover the kernel. */
static bool add_clamped_pieces(const Plan *plan, Stage *stage, int *cuts_left, Stages *pieces) {
    if (count_gathers(plan, stage, NULL) <= count_reads_at_data(stage)) {
        PUSH(*pieces, stage);
        return true;
    }
    Nodes nodes = indexing_nodes(plan, stage);
    EACH (axis, stage->outer)
        EACH (test, nodes) {
            Node cut = has_corners(axis) ? turning_point(test, axis) : NULL;
            if (!cut) continue;
            if (--*cuts_left < 0 || is_halo(cut) || is_halo(difference(axis->variable->end, cut)))
                return false;
            for (int is_high = 0; is_high <= 1; is_high++) {
                Stage *piece = clamped_piece(plan, stage, axis_at, test, is_high);
                if (!piece || !add_clamped_pieces(plan, piece, cuts_left, pieces)) return false;
            }
            return true;
        }
    return false;
}

static Stages clamped_pieces(const Plan *plan, const Stage *stage) {
    Stages pieces = {0};
    if (!plan->program->speculates_on) return pieces;
    Cutter cutter = {plan, copy_stage(stage)};
    Rewriter rewriter = {unwrapping_rule, .context = &cutter};
    Roots roots = roots_of(cutter.stage, false);
    EACH (root, roots) *root = rewrite(&rewriter, *root);
    bool covered = add_clamped_pieces(plan, cutter.stage, &(int){MAX_CLAMPED_PIECES - 1}, &pieces);
    return covered && pieces.count > 1 ? pieces : (Stages){0};
}

/* Is it a store of what that memory holds already? */
static bool changes_nothing(const Plan *plan, Sink store) {
    Buffer *old = store.buffer->previous ? map_get(&plan->stored, store.buffer->previous) : NULL;
    return old && old->operand == store.buffer->operand && store.value == load(old, store.at);
}

/* Does another test part what comes before the cut into halves? */
static bool is_halved(Nodes tests, Node axis, Node cut) {
    EACH (test, tests) {
        Node half = turning_point(test, axis);
        if (half && half != cut &&
            (half == binary(PRIM_QUOT, cut, index_constant(2)) ||
             canonical(binary(PRIM_ADD, half, half)) == cut))
            return true;
    }
    return false;
}

static Stage *with_shared_axes(Plan *plan, const Stage *piece) {
    assume_all(plan, piece->assumed);
    return with_axes(piece, piece->outer, stage_axes(plan, lengths_of(piece->outer)), piece->outer.count);
}

void peel_tail(Plan *plan, Stage *stage, Stages *stages) {
    Nodes tests = only_stores(stage) && stage->sinks.count == 1 ? indexing_nodes(plan, stage) : (Nodes){0};
    EACH (axis, stage->outer)
        EACH (test, tests) {
            Node cut = has_corners(axis) ? turning_point(test, axis) : NULL;
            Nodes within =
                cut ? range_slacks(cut, difference(axis->variable->end, index_constant(-1))) : (Nodes){0};
            if (!cut || !can_assume(plan, within)) continue;
            Stage *head = decided_piece(plan, stage, axis_at, test, cut, false),
                  *tail = decided_piece(plan, stage, axis_at, test, cut, true);
            bool is_idle = tail && changes_nothing(plan, tail->sinks.items[0]);
            if (!head || !tail || !(is_idle || is_halved(tests, axis, cut))) continue;
            assume_all(plan, within);
            PUSH(*stages, with_shared_axes(plan, head));
            tail = with_shared_axes(plan, tail);
            if (!is_idle) PUSH(*stages, tail);
            return;
        }
    PUSH(*stages, stage);
}

static void add_pieces(const Plan *plan, Stage *stage, int depth, Stages *stages) {
    Stages pieces = depth < DEEPEST_CUT ? better_pieces(plan, stage) : (Stages){0};
    EACH (piece, pieces) add_pieces(plan, piece, depth + 1, stages);
    if (pieces.count) return;
    pieces = depth ? pieces : clamped_pieces(plan, stage);
    EACH (piece, pieces) PUSH(*stages, piece);
    if (!pieces.count) PUSH(*stages, stage);
}

void split_maps(Plan *plan) {
    PlanNode *root = sequence_of((Stages){0});
    EACH (step, plan->root->children) {
        Stages pieces = {0};
        if (step->kind == PLAN_KERNEL && only_stores(step->stage))
            add_pieces(plan, step->stage, 0, &pieces);
        else
            PUSH(root->children, step);
        EACH (piece, pieces) PUSH(root->children, leaf_of(piece));
    }
    plan->root = root;
}
