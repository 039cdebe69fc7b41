/* Scatters to strided windows, in an alternative that speculates. An assignment is a plain store if its
 * windows do not overlap. Where they do and the update combines, each element instead gathers the items that
 * would have come to it, which needs no atomics and no accumulators. The windows must be a whole number of
 * strides long:
 *
 *     y[f * hop + k] += x[f, k] for f in m, k in size
 *
 *     y[g * hop + r] = y[g * hop + r] + sum(0 <= g - q < m ? x[g - q, q * hop + r] : 0 for q in size / hop)
 *         for g in m + size / hop - 1, r in hop */
#include "analysis/affine.h"
#include "transform/transform.h"

/* An index of the target that is start + window * stride + tap. It may have no tap. */
typedef struct Windows {
    Node start, window, stride, tap;
} Windows;

static Node end_of(Node loop) { return loop->variable->end; }

/* False if the index has another form, or has a loop that is `used` by an earlier index. */
static bool find_windows(Node index, Nodes *used, Windows *found) {
    const Affine *form = has_corners(index) ? affine_form(index) : NULL;
    if (!form || form->indices.count > 2) return false;
    EACH (loop, form->indices) {
        if (position_in(*used, loop) >= 0) return false;
        PUSH(*used, loop);
    }
    *found = (Windows){.start = form->start};
    if (!form->indices.count) return true;
    int window = form->indices.count == 2 && !is_integer_constant(LAST(form->steps), 1);
    found->window = form->indices.items[window];
    found->stride = form->steps.items[window];
    if (form->indices.count == 1) return true;
    found->tap = form->indices.items[!window];
    return is_integer_constant(form->steps.items[!window], 1) && found->stride->high > 0 &&
           is_integer_constant(found->window->variable->begin, 0) &&
           is_integer_constant(found->tap->variable->begin, 0);
}

/* It compares positions, presumably to keep the indices in range at the edges. */
static bool tests_position(Node condition) {
    Nodes nodes = reachable(NODES(condition), 0);
    EACH (node, nodes)
        if (node->type == &type_bool && !(node->traits & HAS_LOAD) && mentions_kind(node, VARIABLE_INDEX))
            return true;
    return false;
}

static bool can_gather(const Update *update) {
    const Type *type = update->place->type;
    return update->monoid == MONOID_ADD
               ? is_integer(type) || has_scatter_accumulators(update)
               : update->monoid != MONOID_MUL && (is_integer(type) || type->kind == TYPE_REAL);
}

static Node at_least(Node a, Node b) { return difference(a, b); }

/* The loops and indices of an update as it becomes a gather. */
typedef struct Gather {
    Nodes loops, at;   /* of the target's elements */
    Nodes folded;      /* the loops over the items of one element */
    Nodes old, values; /* the update's loops, in terms of those */
    Node exists;       /* whether those values are an iteration of the update */
    Nodes slacks;
} Gather;

static void add_windows(Gather *gather, Windows windows) {
    enum { FEW_OVERLAPS = 16 };
    Node zero = index_constant(0), one = index_constant(1), count = end_of(windows.window),
         size = end_of(windows.tap);
    Node overlaps = binary(PRIM_QUOT, size, windows.stride), ragged = binary(PRIM_REM, size, windows.stride);
    Node group = new_index("g", zero, difference(binary(PRIM_ADD, count, overlaps), one));
    Node within = windows.stride == one ? zero : new_index("r", zero, windows.stride),
         back = new_index("q", zero, overlaps);
    Node window = difference(group, back);
    gather->loops = concatenate(gather->loops, within == zero ? NODES(group) : NODES(group, within));
    PUSH(gather->at,
         binary(PRIM_ADD, windows.start, flat_position(NODES(group, within), NODES(zero, windows.stride))));
    PUSH(gather->folded, back);
    gather->old = concatenate(gather->old, NODES(windows.window, windows.tap));
    gather->values = concatenate(
        gather->values, NODES(window, flat_position(NODES(back, within), NODES(zero, windows.stride))));
    gather->exists =
        both(gather->exists, both(binary(PRIM_AT_MOST, zero, window), binary(PRIM_LESS, window, count)));
    /* With far more overlaps than windows, most of the loop would find no item. */
    Node most = binary(PRIM_MAX, count, index_constant(FEW_OVERLAPS));
    gather->slacks = concatenate(gather->slacks, NODES(at_least(windows.stride, one), at_least(count, one),
                                                       at_least(overlaps, one), at_least(zero, ragged),
                                                       at_least(most, overlaps)));
}

/* The index i / size gathers blocks of items, and i % size every so many. False for any other index. */
static bool add_blocks(Gather *gather, Nodes *used, Node index, Node length) {
    bool by_block = is_prim(index, PRIM_QUOT) || is_prim(index, PRIM_DIV);
    if (!by_block && !is_prim(index, PRIM_REM) && !is_prim(index, PRIM_MOD)) return false;
    Node loop = argument(index, 0), size = argument(index, 1), zero = index_constant(0);
    if (!is_variable(loop, VARIABLE_INDEX) || loop->variable->begin != zero ||
        position_in(*used, loop) >= 0 || !has_corners(loop) || !is_length(size))
        return false;
    Node block = new_index("g", zero, binary(PRIM_QUOT, end_of(loop), size)),
         within = new_index("r", zero, size);
    PUSH(*used, loop);
    PUSH(gather->loops, by_block ? block : within);
    PUSH(gather->at, LAST(gather->loops));
    PUSH(gather->folded, by_block ? within : block);
    PUSH(gather->old, loop);
    PUSH(gather->values, flat_position(NODES(block, within), NODES(zero, size)));
    Nodes whole =
        NODES(at_least(size, index_constant(1)), at_least(zero, binary(PRIM_REM, end_of(loop), size)));
    gather->slacks = concatenate(gather->slacks, concatenate(whole, range_slacks(LAST(gather->at), length)));
    return true;
}

static void apply_gather(Buffer *buffer, const Gather *gather) {
    Update *update = &buffer->update;
    const Type *type = update->value->type;
    const Monoid *monoid = builtin_monoid(update->monoid, type);
    /* Adding -0 changes no float, whereas adding +0 changes -0. */
    Node none = has_scatter_accumulators(update) ? unary(PRIM_NEG, zero_of(type))
                                                 : builtin_identity(update->monoid, type);
    Node kept = both(gather->exists, substitute(update->condition, gather->old, gather->values));
    Node total = select_between(kept, substitute(update->value, gather->old, gather->values), none);
    for (int at = gather->folded.count - 1; at >= 0; at--)
        total = fold(monoid, FOLD_ANY_ORDER, gather->folded.items[at], total, none);
    Buffer *previous = buffer->previous;
    Node old = previous->kind == BUFFER_ELEMENTS && is_uniform(previous->body) ? previous->body
                                                                               : load(previous, gather->at);
    *update = (Update){gather->loops,
                       bool_constant(true),
                       bool_constant(true),
                       gather->at,
                       update->place,
                       update->whole,
                       convert(update->place->type, combine(monoid, convert(type, old), total)),
                       .injective = true};
}

void regularise_update(Program *alternative, Buffer *buffer) {
    Update *update = &buffer->update;
    if (buffer->kind != BUFFER_UPDATE || update->injective || update->per_batch_element ||
        update->place != update->whole || update->contends || tests_position(update->condition))
        return;
    Gather gather = {.exists = bool_constant(true)};
    Nodes used = {0}, apart = {0};
    EACH (index, update->at) {
        Windows windows;
        Node length = buffer->lengths.items[index_at];
        if (!has_corners(length)) return;
        if (update->combines && add_blocks(&gather, &used, index, length)) continue;
        if (!find_windows(index, &used, &windows)) return;
        gather.slacks = concatenate(gather.slacks, range_slacks(index, length));
        if (windows.window)
            PUSH(apart,
                 at_least(binary(PRIM_MAX, windows.stride, difference(index_constant(0), windows.stride)),
                          windows.tap ? end_of(windows.tap) : index_constant(1)));
        if (windows.window && windows.tap) {
            add_windows(&gather, windows);
            continue;
        }
        PUSH(gather.at, index);
        if (!windows.window) continue;
        PUSH(gather.loops, windows.window);
        PUSH(gather.slacks, LAST(apart));
    }
    if (!update->combines)
        update->injective = used.count == update->loops.count && update->condition == bool_constant(true) &&
                            require_slacks(alternative, apart);
    if (!update->combines || !gather.folded.count || !can_gather(update)) return;
    /* A loop that moves no index, such as that over the input channels of a transposed convolution. */
    EACH (loop, update->loops) {
        if (!has_corners(loop)) return;
        if (position_in(used, loop) < 0) gather.folded = concatenate(NODES(loop), gather.folded);
    }
    if (require_slacks(alternative, gather.slacks)) apply_gather(buffer, &gather);
}
