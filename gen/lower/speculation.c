/* The speculative body of a stage, for a GPU. A branch for a check, a guard or a remainder keeps a thread's
 * gathers from overlapping, so this version has none, and its offsets have 32 bits. Whatever it cannot handle
 * it reports as a bad index. The skeleton then drops the result, and runs the ordinary body.
 *
 *     c ? x[k] : 0     becomes     let fits = k < n
 *                                  if c && !fits { report }
 *                                  let v0 = x[c && fits ? k : 0]
 *                                  let v1 = c ? v0 : 0 */
#include "lower/lowerer.h"

#include <kgen/kernel/op.h>
#include <math.h>

/* A body with more operations or gathers has enough to overlap as it is, and would run out of registers. */
enum { MOST_GATHERS = 4, COSTLIEST_GATHERING = 32, COSTLIEST_DIVIDING = 128 };

/* A remainder of a position plus an offset by the length of its axis, as in (i + shift) % n. */
static bool is_cyclic_shift(const Stage *stage, Node node) {
    if ((!is_prim(node, PRIM_REM) && !is_prim(node, PRIM_MOD)) || node->type != &type_i64) return false;
    Node sum = argument(node, 0), length = argument(node, 1);
    if (is_constant(length) || (!is_prim(sum, PRIM_ADD) && !is_prim(sum, PRIM_SUB))) return false;
    EACH (term, sum->arguments)
        if (position_in(axes_of(stage, false), term) >= 0 && term->variable->end == length) return true;
    return false;
}

static bool guards_something(Node node) {
    return node->kind == NODE_SELECT && (argument(node, 1)->traits | argument(node, 2)->traits) & NEEDS_GUARD;
}

static Nodes nodes_of_body(Stage *stage) {
    Roots roots = roots_of(stage, false);
    Nodes nodes = {0};
    EACH (root, roots) PUSH(nodes, *root);
    return nodes;
}

static bool suits_speculative_tiles(Stage *stage) {
    Skeleton skeleton = skeleton_of(stage);
    return (skeleton == SKELETON_MAP || skeleton == SKELETON_REDUCE) && !stage->interior &&
           !stage->contraction && !stage->row_axis && is_straight(make_tuple(nodes_of_body(stage)));
}

/* A map's plain checks cost little, because the compiler predicates their loads. */
static bool gathers_behind_branches(Stage *stage) {
    Nodes roots = nodes_of_body(stage), nodes = reachable(roots, 0);
    int gathers = loads_under(roots).count;
    if (!gathers || gathers > MOST_GATHERS) return false;
    bool branches = skeleton_of(stage) == SKELETON_REDUCE;
    EACH (node, nodes) {
        if (node->kind == NODE_LOAD && node->type->size > (int64_t)sizeof(double)) return false;
        branches |= is_cyclic_shift(stage, node) || guards_something(node);
    }
    return branches;
}

bool has_speculative_body(Stage *stage) {
    if (!stage->runs_on[DEVICE_GPU]) return false;
    if (skeleton_of(stage) == SKELETON_SEGMENTS) return !shares_ranges(stage);
    return !stage->is_specialisation && suits_speculative_tiles(stage) &&
           stage_cost(stage) <= COSTLIEST_GATHERING && gathers_behind_branches(stage);
}

/* The compiler multiplies instead of dividing by one. */
static bool is_power_of_two(Node node) {
    return is_constant(node) && fabs(frexp(node->real, &(int){0})) == 0.5;
}

bool takes_fast_paths(const Unit *unit) {
    Stage *stage = unit->stage;
    if (!suits_speculative_tiles(stage) || unit->plan->program->attributes.fastmath) return false;
    Nodes nodes = reachable(nodes_of_body(stage), 0);
    bool divides = false;
    EACH (node, nodes) {
        if (node->traits & NEEDS_GUARD && !unit->speculative_body && !stage->defers_checks) return false;
        if (!is_prim(node, PRIM_QUOT) || node->type != &type_f32) continue;
        /* A divisor from the data may often be 0. */
        if (!is_uniform(argument(node, 1))) return false;
        divides |= !is_uniform(node) && !is_power_of_two(argument(node, 1));
    }
    return stage->defers_checks ||
           (divides && skeleton_of(stage) == SKELETON_REDUCE && stage_cost(stage) <= COSTLIEST_DIVIDING);
}

bool fails_by_row_or_column(Stage *stage) {
    if (!stage->defers_checks) return false;
    Nodes nodes = reachable(nodes_of_body(stage), 0);
    EACH (node, nodes) {
        if (guards_something(node)) return false;
        bool converts_index =
            node->kind == NODE_CONVERT && (node->type == &type_i64 || argument(node, 0)->type == &type_i64);
        if (node->kind != NODE_CHECK && !converts_index && !is_prim(node, PRIM_QUOT)) continue;
        int axes = axes_under(stage, make_tuple(node->kind == NODE_CHECK ? nodes_of(2, node->arguments.items)
                                                                         : node->arguments));
        if (axes & column_mask(stage) && axes != column_mask(stage)) return false;
    }
    return true;
}

/* The condition, and those under which the present code counts. */
static Node within_guards(Lowerer *lowerer, Node condition) {
    return define(lowerer,
                  lowerer->in_range ? operation(PRIM_AND, NODES(lowerer->in_range, condition)) : condition);
}

static void fail_unless(Lowerer *lowerer, Node condition, const Site *site) {
    Scope scope = open_if(lowerer, within_guards(lowerer, operation(PRIM_NOT, NODES(condition))));
    report_bad_index(lowerer, site);
    close_block(lowerer, scope);
}

/* Evaluates the node whether or not the condition holds, with the facts that it gives. */
static Node lower_guarded(Lowerer *lowerer, Node condition, Facts facts, Node node) {
    Scope scope = current_scope(lowerer);
    Node outer = lowerer->in_range;
    lowerer->in_range = within_guards(lowerer, condition);
    lowerer->facts = facts;
    Node result = lower(lowerer, node);
    forget_since(lowerer, scope);
    lowerer->in_range = outer;
    return result;
}

/* Later code may rely on the range of an integer, but assumes nothing of a float or of what it loads. */
static bool may_be_anything(Node node) {
    if (node->type->kind == TYPE_REAL) return true;
    while (node->kind == NODE_CHECK || node->kind == NODE_CONVERT) node = LAST(node->arguments);
    return node->kind == NODE_LOAD && !node->buffer->below;
}

/* Whether an integer is sure to lie from `low` to `high`, since the host keeps the stage's axes short. */
static bool lies_between(const Stage *stage, Node node, Wide low, Wide high) {
    Nodes axes = axes_of(stage, false), known = {0}, bounded = {0};
    EACH (axis, axes) {
        PUSH(known, axis);
        if (is_variable(axis->variable->end, VARIABLE_LENGTH)) PUSH(known, axis->variable->end);
    }
    while (bounded.count < known.count)
        PUSH(bounded, new_index("i", index_constant(0), index_constant(KG_MAX_SPECULATIVE_LENGTH + 1)));
    node = replace(node, known, bounded);
    return node->low >= low && node->high <= high;
}

static Node compare_as(Lowerer *lowerer, const Type *type, Prim prim, Nodes operands) {
    Node a = cast_to(type, lower(lowerer, operands.items[0])),
         b = cast_to(type, lower(lowerer, operands.items[1]));
    return define(lowerer, operation(prim, NODES(a, b)));
}

/* The low 32 bits of an index tell whether it is on a short axis, unless it may lie far below 0. */
static Node speculate_fit(Lowerer *lowerer, Node index, Node length) {
    const Stage *stage = lowerer->unit->stage;
    if (position_in(lengths_of(axes_of(stage, false)), length) >= 0 &&
        lies_between(stage, index, KG_MAX_SPECULATIVE_LENGTH - ((Wide)1 << 32), UINT32_MAX))
        return compare_as(lowerer, &type_u32, PRIM_LESS, NODES(index, length));
    return lower_fit(lowerer, index, at_least_zero(length));
}

Node speculate_check(Lowerer *lowerer, Node check) {
    Node index = argument(check, 0), length = argument(check, 1), body = argument(check, 2);
    Node fits = speculate_fit(lowerer, index, length);
    fail_unless(lowerer, fits, check->site);
    Node result =
        lower_guarded(lowerer, fits, assume_between(lowerer->facts, index, index_constant(0), length), body);
    if (may_be_anything(body)) return result;
    return lower(lowerer,
                 select_between(value_in(lowerer, fits), value_in(lowerer, result), zero_of(check->type)));
}

Node speculate_choice(Lowerer *lowerer, Node choice) {
    Node condition = argument(choice, 0), test = lower(lowerer, condition);
    Nodes sides = {0};
    for (int side = 1; side <= 2; side++) {
        Node taken = side == 1 ? test : operation(PRIM_NOT, NODES(test));
        Facts facts = assume(lowerer->facts, condition, side == 1);
        PUSH(sides, value_in(lowerer, lower_guarded(lowerer, taken, facts, argument(choice, side))));
    }
    return lower(lowerer, select_between(value_in(lowerer, test), sides.items[0], sides.items[1]));
}

static bool is_narrow_comparison(const Stage *stage, Node node) {
    if (!is_prim(node, PRIM_LESS) && !is_prim(node, PRIM_AT_MOST) && !is_prim(node, PRIM_EQUAL)) return false;
    EACH (operand, node->arguments)
        if (operand->type != &type_i64 || !lies_between(stage, operand, INT32_MIN, INT32_MAX)) return false;
    return true;
}

Node speculate_primitive(Lowerer *lowerer, Node node) {
    const Stage *stage = lowerer->unit->stage;
    if (is_narrow_comparison(stage, node)) return compare_as(lowerer, &type_i32, node->prim, node->arguments);
    if (!is_cyclic_shift(stage, node)) return NULL;
    const char *name = format("kg_speculative_%s", primitives[node->prim].name);
    Nodes operands = concatenate(lower_all(lowerer, node->arguments), NODES(lowerer->math));
    lowerer->facts = assume_between(lowerer->facts, node, index_constant(0), argument(node, 1));
    return define_by_call(lowerer, external_function(name, node->type), operands);
}

void begin_speculating(Lowerer *lowerer) {
    lowerer->speculates = true;
    EACH (load, lowerer->unit->stage->loads) {
        if (load.kind != ACCESS_INDEX) continue;
        Node narrow = cast_to(&type_i32, lower(lowerer, load.value));
        remember(lowerer, load.value, define(lowerer, cast_to(&type_i64, narrow)));
    }
}
