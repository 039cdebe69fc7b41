/* Counts a kernel's bytes and operations.
 *
 * Its bytes are those that it must move between the chip and memory: what several reads of one array share
 * comes from the cache, and so counts once. Its operations are a rough count of instructions for each lane.
 *
 *     store y[i] = x[i] + x[i + 1] for i in 0..n - 1     4 * n + 4 * (n - 1) bytes, 10 * (n - 1) operations
 */
#include "schedule/cost.h"
#include "schedule/planner.h"

enum {
    TAP_OPERATIONS = 6,
    GATHER_OPERATIONS = 16,
    CHECK_OPERATIONS = 4,
    BISECTIONS = 16, /* the steps of a binary search */
    REUSE = 128,
    REUSE_OF_HALVES = 16,
    SORT_PASSES_FOR_EACH_BYTE = 2,
    SORT_OPERATIONS = 20
};

/* The sizes by which two polynomials are compared where neither is smaller for all. */
static const Sizes usual_sizes = {.length = 1024};

Polynomial bytes_of_array(const Type *type, Node batch, Nodes lengths) {
    return product_of_lengths((double)type->size,
                              batch ? concatenate(lengths, NODES(batch->variable->end)) : lengths);
}

bool is_affine(Nodes at) {
    EACH (index, at)
        EACH (term, wrapping_form(index)->terms)
            if (!is_variable(term.atom, VARIABLE_INDEX) && !is_uniform(term.atom) && !affine_form(index))
                return false;
    return true;
}

/* A load at bare or constant indices moves in vectors. Any other is likely to be made lane by lane. */
double operations_of_load(Nodes at) {
    bool is_plain = true;
    EACH (index, at) is_plain &= index->kind == NODE_VARIABLE || is_constant(index);
    return is_plain ? LOAD_OPERATIONS : is_affine(at) ? TAP_OPERATIONS : GATHER_OPERATIONS;
}

static double operations_of_node(Node node) {
    if (node->kind == NODE_LOAD) return operations_of_load(load_indices(node));
    if (node->kind == NODE_CHECK) return CHECK_OPERATIONS;
    return is_binder(node) ? 1 : own_cost(node);
}

/* The indices of the loops within a body on which the node depends, or that it binds. */
static Nodes inner_loops(Node node, Nodes space) {
    Nodes loops =
        is_binder(node) && node->kind != NODE_SEARCH ? NODES(argument(node, BOUND_INDEX)) : (Nodes){0};
    EACH (variable, node->free)
        if (is_variable(variable, VARIABLE_INDEX) && position_in(space, variable) < 0) PUSH(loops, variable);
    return loops;
}

typedef struct Walk {
    bool with_reductions;
    Nodes found;
    Map seen;
} Walk;

static void collect(Walk *walk, Node node) {
    if (!map_add(&walk->seen, node)) return;
    PUSH(walk->found, node);
    /* The skeleton or the C compiler turns an affine index into a pointer that steps. */
    if (node->kind == NODE_LOAD && is_affine(load_indices(node))) return;
    EACH (inner, node->arguments)
        if (walk->with_reductions || !is_reduction(node) || inner_at != BOUND_BODY) collect(walk, inner);
}

static Nodes evaluated_nodes(Nodes roots, bool with_reductions) {
    Walk walk = {.with_reductions = with_reductions};
    EACH (root, roots) collect(&walk, root);
    return walk.found;
}

Nodes nodes_outside_reductions(Nodes roots) { return evaluated_nodes(roots, false); }

Polynomial evaluations_of(Node node, Nodes space) {
    return iterations_of(concatenate(space, inner_loops(node, space)));
}

double operations_in(Nodes roots) {
    Nodes nodes = nodes_outside_reductions(roots);
    double operations = 0;
    EACH (node, nodes) operations += operations_of_node(node);
    return operations;
}

/* The bytes that a kernel moves from one array, or to it. */
typedef struct Traffic {
    const Buffer *buffer;
    bool writes;
    Polynomial regular, scattered;
} Traffic;
typedef LIST(Traffic) Traffics;

static Traffic *traffic_of(Traffics *all, const Buffer *buffer, bool writes) {
    EACH (known, *all)
        if (known.writes == writes &&
            (known.buffer == buffer || (buffer->operand && known.buffer->operand == buffer->operand)))
            return &all->items[known_at];
    PUSH(*all, (Traffic){buffer, .writes = writes});
    return &LAST(*all);
}

static void add_traffic(Traffics *all, const Buffer *buffer, Nodes at, bool writes, Nodes space) {
    Node place = make_tuple(concatenate(at, NODES(buffer->batch ? buffer->batch : index_constant(0))));
    /* Once accesses are chosen, a local may stand for anything that the skeleton loads. A range that
     * starts at a place of its own for each outer element does not read what the others do. */
    Nodes indices = inner_loops(place, space);
    bool follows_all = mentions_kind(place, VARIABLE_LOCAL);
    EACH (axis, space) follows_all |= mentions(place, axis) && !is_uniform(axis->variable->begin);
    EACH (axis, space)
        if (follows_all || mentions(place, axis)) PUSH(indices, axis);
    Traffic *traffic = traffic_of(all, buffer, writes);
    Polynomial *bytes = is_affine(at) ? &traffic->regular : &traffic->scattered;
    *bytes = add_polynomials(*bytes, (double)buffer->type->size, iterations_of(indices));
}

static Polynomial total_bytes(Traffics all) {
    Polynomial total = {0};
    EACH (traffic, all) {
        Polynomial whole =
            bytes_of_array(traffic.buffer->type, traffic.buffer->batch, traffic.buffer->lengths);
        Polynomial bytes = add_polynomials(traffic.regular, 1, traffic.scattered);
        bool is_smaller = evaluate_polynomial(whole, usual_sizes) < evaluate_polynomial(bytes, usual_sizes);
        total = add_polynomials(total, 1, is_smaller ? whole : bytes);
    }
    return total;
}

/* Adds the loads to `traffics`, and gives the operations. */
static Polynomial count_nodes(Nodes nodes, Nodes space, Traffics *traffics) {
    Polynomial in_loops = {0};
    double plain = 0;
    Nodes searched = {0};
    EACH (node, nodes)
        if (node->kind == NODE_SEARCH) PUSH(searched, argument(node, BOUND_INDEX));
    EACH (node, nodes) {
        double operations = operations_of_node(node);
        if (operations <= 0) continue;
        Nodes inner = inner_loops(node, space), loops = {0};
        EACH (index, inner)
            if (position_in(searched, index) < 0)
                PUSH(loops, index);
            else
                operations *= BISECTIONS;
        if (loops.count)
            in_loops = add_polynomials(in_loops, operations, iterations_of(loops));
        else
            plain += operations;
        if (node->kind == NODE_LOAD) add_traffic(traffics, node->buffer, load_indices(node), false, space);
    }
    return multiply_polynomials(add_polynomials(in_loops, 1, product_of_lengths(plain, (Nodes){0})),
                                iterations_of(space));
}

Work work_of_expressions(Nodes roots, Nodes space) {
    Traffics traffics = {0};
    Polynomial operations = count_nodes(nodes_outside_reductions(roots), space, &traffics);
    return (Work){total_bytes(traffics), operations, 1};
}

Polynomial bytes_of_reads(Nodes reads, Nodes space) {
    Traffics traffics = {0};
    EACH (read, reads) add_traffic(&traffics, read->buffer, load_indices(read), false, space);
    return total_bytes(traffics);
}

double typical_ratio(Polynomial a, Polynomial b) {
    double divisor = evaluate_polynomial(b, usual_sizes);
    return divisor > 0 ? evaluate_polynomial(a, usual_sizes) / divisor : 0;
}

static Work work_of_sort(const Stage *stage) {
    const Buffer *keys = stage->sort_inputs[SORT_KEYS]->buffer;
    Polynomial bytes = bytes_of_array(keys->type, keys->batch, keys->lengths);
    bool carries = stage->sorted->sort.gives_order || stage->sort_inputs[SORT_VALUES];
    int64_t moved = keys->type->size + (carries ? stage->sorted->type->size : 0);
    return (Work){add_polynomials((Polynomial){0}, (double)(SORT_PASSES_FOR_EACH_BYTE * moved), bytes),
                  add_polynomials((Polynomial){0}, SORT_OPERATIONS, bytes), 1};
}

/* A short last axis joins the one before it only if every array has just its length there. If it cannot, and
 * is no whole number of vectors, each access moves lane by lane. This gives the further operations. */
static double ragged_operations(Stage *stage) {
    enum { VECTOR_BYTES = 16 };
    Node axis = stage->outer.count ? LAST(stage->outer) : NULL, length = axis ? axis->variable->end : NULL;
    if (!axis || !is_constant(length) || length->integer > SHORT_RANGE) return 0;
    BufferUses uses = buffer_uses_of(stage);
    bool joins = true, is_whole_vectors = true;
    int accesses = 0;
    EACH (use, uses) {
        if (use.in_epilogue || !axis_count(use.buffer)) continue;
        bool follows = use.at.count && LAST(use.at) == axis;
        joins &= follows && LAST(use.buffer->lengths) == length;
        is_whole_vectors &= !follows || length->integer * use.buffer->type->size % VECTOR_BYTES == 0;
        accesses++;
    }
    return joins || is_whole_vectors ? 0 : accesses * TAP_OPERATIONS;
}

/* A tile's side. Tensor cores take less time for a term of halves, so an operand's cost weighs more. */
double reuse_in_tiles(Nodes reads) {
    EACH (read, reads)
        if (read->type->kind == TYPE_HALF) return REUSE_OF_HALVES;
    return REUSE;
}

/* `untiled` is what its body would take element by element. A product and its sum are one operation. */
static Polynomial operations_in_tiles(const Stage *stage, Polynomial untiled, Nodes space) {
    Nodes values = {0};
    EACH (load, stage->loads) PUSH(values, load.value);
    Polynomial operands = add_polynomials((Polynomial){0}, 1 / reuse_in_tiles(values), untiled);
    return add_polynomials(operands, operations_in(stage->contraction->terms), iterations_of(space));
}

Work work_of_stage(const Plan *plan, Stage *stage) {
    if (stage->sorted) return work_of_sort(stage);
    Traffics traffics = {0};
    Polynomial operations = {0};
    for (int epilogue = 0; epilogue <= has_epilogue(stage); epilogue++) {
        Nodes space = axes_of(stage, epilogue), nodes = {0};
        if (runs_over_batch(stage, epilogue)) PUSH(space, plan->program->batch);
        Nodes outside_range = space;
        if (stage->range && !epilogue) space = concatenate(space, NODES(stage->range));
        Roots roots = roots_of(stage, epilogue);
        EACH (root, roots)
            if (root != &stage->begin && root != &stage->end) PUSH(nodes, *root);
        if (stage->range && !epilogue)
            operations =
                count_nodes(evaluated_nodes(NODES(stage->begin, stage->end), true), outside_range, &traffics);
        operations =
            add_polynomials(operations, 1, count_nodes(evaluated_nodes(nodes, true), space, &traffics));
        if (!epilogue)
            operations = add_polynomials(operations, ragged_operations(stage), iterations_of(space));
        Accesses loads = epilogue ? stage->epilogue_loads : stage->loads;
        double each = 0;
        EACH (access, loads) {
            each += access.kind == ACCESS_LOAD ? operations_of_load(access.at) : 1;
            if (access.row)
                add_traffic(&traffics, access.buffer, concatenate(load_indices(access.row), access.at), false,
                            space);
            else if (access.kind == ACCESS_LOAD)
                add_traffic(&traffics, access.buffer, access.at, false, outside_range);
        }
        EACH (sink, stage->sinks) {
            if (sink.in_epilogue != epilogue) continue;
            each += sink.kind == SINK_SCATTER ? GATHER_OPERATIONS : 1;
            if (sink.kind == SINK_STORE)
                add_traffic(&traffics, sink.buffer, sink.at, true, space);
            else if (sink.buffer)
                traffic_of(&traffics, sink.buffer, true)->scattered =
                    add_polynomials((Polynomial){0}, (double)sink.buffer->type->size, iterations_of(space));
        }
        operations = add_polynomials(operations, each, iterations_of(space));
        if (has_columns_in_tiles(stage) && !epilogue)
            operations = operations_in_tiles(stage, operations, space);
    }
    return (Work){total_bytes(traffics), operations, 1};
}

static void add_tree(const Plan *plan, Cost *cost, const PlanNode *node) {
    if (node->stage) PUSH(*cost, work_of_stage(plan, node->stage));
    EACH (child, node->children)
        if (node->kind != PLAN_CHOICE || child_at == PREFERRED) add_tree(plan, cost, child);
}

Cost cost_of_tree(const Plan *plan, const PlanNode *node) {
    Cost cost = {0};
    add_tree(plan, &cost, node);
    return cost;
}
