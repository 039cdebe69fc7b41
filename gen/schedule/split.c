/* The pass `split`: index-set splitting. It cuts an axis of a kernel that only stores at the point where a
 * test of the index changes. Within each piece the test is gone, and the reads that it guarded are affine. A
 * cut is kept only if fewer gathers remain. Such a kernel's iterations are independent, so its pieces may run
 * in any order.
 *
 *     y[j] = j < n ? a[j] : b[j - n] over [n + m]     becomes     y[j] = a[j] over [n]
 *                                                                 y[j + n] = b[j] over [m] */
#include "schedule/planner.h"

enum { MAX_TRIED = 4, DEEPEST_CUT = 2 };

/* The first index along the axis at which a comparison has its other value, or NULL. */
static Node turning_point(const Plan *plan, Node test, Node axis) {
    if ((!is_prim(test, PRIM_LESS) && !is_prim(test, PRIM_AT_MOST)) || argument(test, 0)->type != &type_i64 ||
        test->traits & NEEDS_GUARD || !mentions(test, axis))
        return NULL;
    const Linear *slack = add_forms(1, exact_form(argument(test, 1)), -1, exact_form(argument(test, 0)),
                                    -is_prim(test, PRIM_LESS));
    Wide step = slack ? factor_of(slack, axis) : 0;
    const Linear *form =
        step == 1 || step == -1 ? add_forms(-step, slack, 1, exact_form(axis), step < 0) : NULL;
    if (!form || !proves(NULL, form) ||
        !proves(NULL, add_forms(1, exact_form(axis->variable->end), -1, form, 0)))
        return NULL;
    Node cut = node_of_form(form);
    return is_length(cut) && !may_have_count(plan, cut) ? cut : NULL;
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
            Node cut = tried < MAX_TRIED ? turning_point(plan, node, axis) : NULL;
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

static void add_pieces(const Plan *plan, Stage *stage, int depth, Stages *stages) {
    Stages pieces = depth < DEEPEST_CUT ? better_pieces(plan, stage) : (Stages){0};
    EACH (piece, pieces) add_pieces(plan, piece, depth + 1, stages);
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
