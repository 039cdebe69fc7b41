/* Choices, checks and loops. What is harmless is computed ahead of them, once and without a branch. */
#include "emit/emitter.h"

/* A float sum adds so many terms one after another, as a lane of a reduction does. */
enum { SUM_BLOCK = 64 };

static bool is_continued(Node node) { return node->kind == NODE_FOLD && node->integer == FOLD_CONTINUED; }

static bool is_ready(const Emitter *emitter, Node node) {
    EACH (variable, node->free)
        if (!is_uniform(variable) && !map_get(&emitter->values, variable)) return false;
    return node->kind != NODE_LAMBDA && node->kind != NODE_MAKE && !is_continued(node);
}

/* Computes the parts of a node that can be computed here: the harmless ones, and all if `certain` to be
 * needed. */
static void hoist_from(Emitter *emitter, Node node, bool certain, Map *seen) {
    if (map_get(&emitter->values, node) || !map_add(&seen[certain], node)) return;
    if ((certain || !(node->traits & NEEDS_GUARD)) && is_ready(emitter, node)) {
        emit(emitter, node);
        return;
    }
    EACH (inner, node->arguments)
        if (!is_binder(node) || inner_at != BOUND_INDEX)
            hoist_from(emitter, inner, certain && inner_at < always_evaluated(node), seen);
}

static void hoist(Emitter *emitter, Node node, bool certain) {
    hoist_from(emitter, node, certain, (Map[2]){{0}});
}

/* An inner loop that does not depend on this one must not run once for each of its steps. */
static void hoist_loops(Emitter *emitter, Node body) {
    hoist(emitter, body, true);
    Nodes loops = reachable(NODES(body), HAS_LOOP);
    EACH (node, loops)
        if (node->kind == NODE_FOLD && is_ready(emitter, node) && is_total(emitter->facts, node))
            emit(emitter, node);
}

static bool is_harmless_now(const Emitter *emitter, Node node, Map *seen) {
    if (!(node->traits & NEEDS_GUARD) || map_get(&emitter->values, node) || !map_add(seen, node)) return true;
    EACH (inner, node->arguments)
        if (!is_harmless_now(emitter, inner, seen)) return false;
    return node->kind < NODE_LOAD;
}

static const char *emit_choice(Emitter *emitter, Node node) {
    Node condition = argument(node, 0), then = argument(node, 1), otherwise = argument(node, 2);
    const char *test = emit(emitter, condition);
    Map seen = {0};
    if (node->type->kind != TYPE_FIXED && is_harmless_now(emitter, then, &seen) &&
        is_harmless_now(emitter, otherwise, &seen)) {
        /* Choosing part by part keeps a struct in registers. */
        if (part_count(node->type) && part_count(node->type) <= SHORT_RANGE) {
            Nodes parts = {0};
            for (int64_t i = 0; i < part_count(node->type); i++) PUSH(parts, part(node, i));
            return emit(emitter, intern_node((NodeData){NODE_MAKE, .type = node->type, .arguments = parts}));
        }
        const char *a = emit(emitter, then), *b = emit(emitter, otherwise);
        return emit_constant(emitter, node->type,
                             otherwise == bool_constant(false) ? format("%s & %s", test, a)
                             : then == bool_constant(true)     ? format("%s | %s", test, b)
                                                               : format("%s ? %s : %s", test, a, b));
    }
    hoist(emitter, then, false);
    hoist(emitter, otherwise, false);
    const char *result = emit_variable(emitter, node->type, NULL, NULL);
    Scope scope = open_block(emitter, "if (%s)", test);
    for (int side = 1; side <= 2; side++) {
        if (argument(node, side)->traits & HAS_CHECK)
            emitter->facts = assume(emitter->facts, condition, side == 1);
        emit_into(emitter, result, argument(node, side));
        (side == 1 ? open_else : close_block)(emitter, scope);
    }
    return result;
}

static int site_number(Unit *unit, const Site *site) {
    EACH (known, unit->sites)
        if (known == site) return known_at;
    PUSH(unit->sites, site);
    return unit->sites.count - 1;
}

static const char *emit_check(Emitter *emitter, Node node) {
    Node index = argument(node, 0), length = argument(node, 1), body = argument(node, 2);
    if (proves_in_range(emitter->facts, index, length)) {
        if (index->traits & HAS_CHECK) emit(emitter, index);
        return emit(emitter, body);
    }
    const char *at = emit(emitter, index), *limit = emit(emitter, at_least_zero(length));
    hoist(emitter, body, false);
    const char *result = emit_variable(emitter, node->type, NULL, NULL);
    Scope scope = open_block(emitter, "if (__builtin_expect((uint64_t)%s < (uint64_t)%s, 1))", at, limit);
    emitter->facts = assume_between(emitter->facts, index, index_constant(0), length);
    emit_into(emitter, result, body);
    open_else(emitter, scope);
    line(emitter, "kg_bad_index(env->faults, math, %d);", site_number(emitter->unit, node->site));
    emit_into(emitter, result, zero_of(node->type));
    close_block(emitter, scope);
    return result;
}

Node open_loop(Emitter *emitter, Node begin, Node end, Scope *scope) {
    const char *first = emit(emitter, begin), *last = emit(emitter, end), *name = fresh_name(emitter, NULL);
    Node index = new_index("i", begin, end);
    *scope = open_block(emitter, "for (int64_t %s = %s; %s < %s; %s++)", name, first, name, last, name);
    remember(emitter, index, name);
    return index;
}

/* Opens a block that runs if the range is not empty, with what does not change in the loop. */
static Scope open_range(Emitter *emitter, Node binder) {
    const char *first = emit(emitter, argument(binder, BOUND_BEGIN)),
               *last = emit(emitter, argument(binder, BOUND_END));
    hoist(emitter, argument(binder, BOUND_BODY), false);
    Scope scope = open_block(emitter, "if (%s < %s)", first, last);
    hoist_loops(emitter, argument(binder, BOUND_BODY));
    return scope;
}

void emit_table_loop(Emitter *emitter, const char *place, Node tabulate) {
    Scope range = open_range(emitter, tabulate), loop;
    Node index = open_loop(emitter, argument(tabulate, BOUND_BEGIN), argument(tabulate, BOUND_END), &loop);
    emit_into(emitter, format("%s[%s]", place, emit(emitter, index)), open_binder(tabulate, index));
    close_block(emitter, loop);
    close_block(emitter, range);
}

/* A new variable of the graph's, for what the C variable holds now. */
static Node reading(Emitter *emitter, const Type *type, const char *name) {
    Node variable = new_local(type, name);
    remember(emitter, variable, name);
    return variable;
}

static void accumulate(Emitter *emitter, const Monoid *monoid, const char *total, Node value) {
    Node combined = combine(monoid, reading(emitter, value->type, total), value);
    emit(emitter, combined); /* all of it, before any part of the total changes */
    emit_into(emitter, total, combined);
}

/* The C variables of a fold. A long float sum adds its terms to `total` a block at a time, and then moves
 * that to `earlier`. What this move rounds away starts the next block, so the error does not grow with the
 * length. */
typedef struct RunningFold {
    const char *total;
    const char *earlier, *terms_left; /* only for such a sum */
} RunningFold;

static void emit_fold_loop(Emitter *emitter, Node node, RunningFold running);

static void emit_term(Emitter *emitter, Node node, Node index, RunningFold running) {
    Node body = open_binder(node, index);
    if (is_continued(body)) {
        emit_fold_loop(emitter, body, running);
        return;
    }
    emit(emitter, body);
    accumulate(emitter, node->monoid, running.total, body);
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

static void emit_block_end(Emitter *emitter, const Type *type, RunningFold running) {
    Node earlier = reading(emitter, type, running.earlier), block = reading(emitter, type, running.total);
    Node sum = binary(PRIM_ADD, earlier, block), error = rounding_error(earlier, block, sum);
    emit(emitter, sum);
    emit(emitter, error);
    emit_into(emitter, running.earlier, sum);
    emit_into(emitter, running.total, error);
    line(emitter, "%s = %d;", running.terms_left, SUM_BLOCK);
}

/* The range is not empty. The loop over a block tests nothing else, since most sums have only one. */
static void emit_blocks(Emitter *emitter, Node node, RunningFold running) {
    Node begin = argument(node, BOUND_BEGIN), end = argument(node, BOUND_END),
         index = new_index("i", begin, end);
    const char *last = emit(emitter, end), *at = emit_variable(emitter, &type_i64, NULL, begin);
    Scope blocks = open_block(emitter, "for (;;)");
    const char *terms = emit_constant(
        emitter, &type_i64,
        format("(int64_t)kg_min_u64((uint64_t)%s - (uint64_t)%s, %s)", last, at, running.terms_left));
    const char *stop = emit_constant(emitter, &type_i64, format("%s + %s", at, terms));
    line(emitter, "%s -= (uint64_t)%s;", running.terms_left, terms);
    Scope block = open_block(emitter, "for (; %s < %s; %s++)", at, stop, at);
    remember(emitter, index, at);
    emit_term(emitter, node, index, running);
    close_block(emitter, block);
    line(emitter, "if (%s == %s) break;", at, last);
    emit_block_end(emitter, node->type, running);
    close_block(emitter, blocks);
}

static void emit_fold_loop(Emitter *emitter, Node node, RunningFold running) {
    Node begin = argument(node, BOUND_BEGIN), end = argument(node, BOUND_END);
    Scope range = open_range(emitter, node), loop;
    if (running.earlier && !is_continued(argument(node, BOUND_BODY))) {
        emit_blocks(emitter, node, running);
    } else {
        emit_term(emitter, node, open_loop(emitter, begin, end, &loop), running);
        close_block(emitter, loop);
    }
    close_block(emitter, range);
}

/* May it have more terms than that, with those of the loops that continue it? */
static bool may_exceed(Node node, Wide terms) {
    Wide own = argument(node, BOUND_END)->high - argument(node, BOUND_BEGIN)->low;
    Node body = argument(node, BOUND_BODY);
    return own > terms || (own > 0 && is_continued(body) && may_exceed(body, terms / own));
}

static const char *emit_fold(Emitter *emitter, Node node) {
    /* A loop inside a stage sees only one batch element's data. */
    ENSURE(node->kind == NODE_FOLD && argument(node, BOUND_INDEX) != batch_variable());
    RunningFold running = {.total =
                               emit_variable(emitter, node->type, "total", argument(node, FOLD_IDENTITY))};
    if (node->monoid->kind == MONOID_ADD && !is_exact(node->monoid) && may_exceed(node, SUM_BLOCK)) {
        /* Only -0 leaves every float as it was. */
        running.earlier = emit_variable(emitter, node->type, "earlier", unary(PRIM_NEG, zero_of(node->type)));
        running.terms_left =
            emit_variable(emitter, &type_u64, "left", integer_constant(&type_u64, SUM_BLOCK));
    }
    emit_fold_loop(emitter, node, running);
    if (running.earlier)
        accumulate(emitter, node->monoid, running.total, reading(emitter, node->type, running.earlier));
    return running.total;
}

static const char *emit_search(Emitter *emitter, Node node) {
    const char *low = emit_variable(emitter, &type_i64, "low", argument(node, BOUND_BEGIN));
    const char *high = emit_variable(emitter, &type_i64, "high", argument(node, BOUND_END));
    Scope range = open_range(emitter, node), loop = open_block(emitter, "while (%s < %s)", low, high);
    Node index = new_index("i", argument(node, BOUND_BEGIN), argument(node, BOUND_END));
    const char *middle = emit_constant(emitter, &type_i64, format("%s + ((%s - %s) >> 1)", low, high, low));
    remember(emitter, index, middle);
    const char *before = emit(emitter, open_binder(node, index));
    line(emitter, "%s = %s ? %s + 1 : %s;", low, before, middle, low);
    line(emitter, "%s = %s ? %s : %s;", high, before, high, middle);
    close_block(emitter, loop);
    close_block(emitter, range);
    return low;
}

const char *emit_control(Emitter *emitter, Node node) {
    if (node->kind == NODE_SELECT) return emit_choice(emitter, node);
    if (node->kind == NODE_CHECK) return emit_check(emitter, node);
    if (node->kind == NODE_SEARCH) return emit_search(emitter, node);
    return emit_fold(emitter, node);
}
