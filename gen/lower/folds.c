/* Reductions that one thread runs in order, within an element of a stage.
 *
 * A fold is a loop that combines each term into an accumulator. A float sum that may be long is blocked
 * instead, so that its error does not grow with its length: it adds a block of terms to `total`, moves that
 * to `earlier`, and starts the next block with what the move rounded away (compensated summation).
 * `sum(x[k] for k in n)` becomes
 *
 *     var total = 0, earlier = -0, left = 64, k = 0
 *     while true {
 *         let stop = k + min(n - k, left); left -= stop - k
 *         while k < stop { total += x[k]; k += 1 }
 *         if k == n { break }
 *         earlier, total = two_sum(earlier, total); left = 64
 *     }
 *     total += earlier
 */
#include "lower/lowerer.h"

/* The terms in a block: as many as a lane of a parallel reduction adds one after another. */
enum { SUM_BLOCK = 64 };

/* The variables of a fold, which the folds that continue it share. */
typedef struct RunningFold {
    Node total;
    Node earlier, terms_left; /* only for a blocked sum */
} RunningFold;

bool is_continued(Node node) { return node->kind == NODE_FOLD && node->integer == FOLD_CONTINUED; }

static void accumulate(Lowerer *lowerer, const Monoid *monoid, Node total, Node value) {
    Node combined = combine(monoid, value_in(lowerer, total), value);
    lower(lowerer, combined); /* all of it, before any part of the accumulator changes */
    lower_into(lowerer, total, combined);
}

static void lower_fold_loop(Lowerer *lowerer, Node node, RunningFold running);

static void lower_term(Lowerer *lowerer, Node node, Node index, RunningFold running) {
    Node body = open_binder(node, index);
    if (is_continued(body)) {
        lower_fold_loop(lowerer, body, running);
        return;
    }
    lower(lowerer, body);
    accumulate(lowerer, node->monoid, running.total, body);
}

/* What rounding left out of `sum`, which is a + b, by Knuth's two-sum. It is 0 for an infinity or NaN. */
static Node rounding_error(Node a, Node b, Node sum) {
    if (sum->type->kind == TYPE_COMPLEX)
        return make(sum->type, NODES(rounding_error(part(a, 0), part(b, 0), part(sum, 0)),
                                     rounding_error(part(a, 1), part(b, 1), part(sum, 1))));
    Node of_b = binary(PRIM_SUB, sum, a), of_a = binary(PRIM_SUB, sum, of_b);
    Node error = binary(PRIM_ADD, binary(PRIM_SUB, a, of_a), binary(PRIM_SUB, b, of_b));
    return select_between(unary(PRIM_ISFINITE, error), error, zero_of(sum->type));
}

static void end_sum_block(Lowerer *lowerer, RunningFold running) {
    Node earlier = value_in(lowerer, running.earlier), block = value_in(lowerer, running.total);
    Node sum = binary(PRIM_ADD, earlier, block), error = rounding_error(earlier, block, sum);
    lower(lowerer, sum);
    lower(lowerer, error);
    lower_into(lowerer, running.earlier, sum);
    lower_into(lowerer, running.total, error);
    add_assignment(&lowerer->code, running.terms_left, integer_constant(&type_u64, SUM_BLOCK));
}

/* The range is not empty. The loop over a block tests nothing else, since most sums have only one block. */
static void lower_blocks(Lowerer *lowerer, Node node, RunningFold running) {
    Builder *code = &lowerer->code;
    Node begin = argument(node, BOUND_BEGIN), end = argument(node, BOUND_END),
         index = new_index("i", begin, end);
    Node last = lower(lowerer, end);
    Node at = lower_variable(lowerer, &type_i64, argument(node, BOUND_INDEX)->variable->name, begin);
    Scope outside = current_scope(lowerer);
    const Instruction *blocks = begin_while(code, bool_constant(true), LOOP_SERIAL);
    Node remaining = native(PRIM_SUB, cast_to(&type_u64, last), cast_to(&type_u64, at));
    Node terms =
        define(lowerer, cast_to(&type_i64, operation(PRIM_MIN, NODES(remaining, running.terms_left))));
    Node stop = define(lowerer, native(PRIM_ADD, at, terms));
    add_update(code, running.terms_left, PRIM_SUB, cast_to(&type_u64, terms));
    begin_while(code, operation(PRIM_LESS, NODES(at, stop)), LOOP_SERIAL);
    remember(lowerer, index, at);
    lower_term(lowerer, node, index, running);
    add_update(code, at, PRIM_ADD, index_constant(1));
    close_block(lowerer, outside);
    add_break_if(code, operation(PRIM_EQUAL, NODES(at, last)), blocks);
    end_sum_block(lowerer, running);
    close_block(lowerer, outside);
}

static void lower_fold_loop(Lowerer *lowerer, Node node, RunningFold running) {
    Scope range = open_range(lowerer, node), loop;
    if (running.earlier && !is_continued(argument(node, BOUND_BODY))) {
        lower_blocks(lowerer, node, running);
    } else {
        lower_term(lowerer, node, open_loop(lowerer, node, &loop), running);
        close_block(lowerer, loop);
    }
    close_block(lowerer, range);
}

/* Whether it may have more than so many terms, with those of the folds that continue it. */
static bool may_exceed(Node node, Wide terms) {
    Wide own = argument(node, BOUND_END)->high - argument(node, BOUND_BEGIN)->low;
    Node body = argument(node, BOUND_BODY);
    return own > terms || (own > 0 && is_continued(body) && may_exceed(body, terms / own));
}

Node lower_fold(Lowerer *lowerer, Node node) {
    /* A loop inside a stage sees only one batch element's data. */
    ENSURE(node->kind == NODE_FOLD && !is_variable(argument(node, BOUND_INDEX), VARIABLE_BATCH));
    RunningFold running = {.total =
                               lower_variable(lowerer, node->type, "total", argument(node, FOLD_IDENTITY))};
    if (node->monoid->kind == MONOID_ADD && !is_exact(node->monoid) && may_exceed(node, SUM_BLOCK)) {
        /* Adding -0 changes no float, whereas adding +0 changes -0. */
        running.earlier =
            lower_variable(lowerer, node->type, "earlier", unary(PRIM_NEG, zero_of(node->type)));
        running.terms_left =
            lower_variable(lowerer, &type_u64, "left", integer_constant(&type_u64, SUM_BLOCK));
    }
    lower_fold_loop(lowerer, node, running);
    if (running.earlier) accumulate(lowerer, node->monoid, running.total, value_in(lowerer, running.earlier));
    return running.total;
}
