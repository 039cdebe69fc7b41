/* The pass `row-gathers`: finds the gathers that take a whole row, and hands them to the skeleton. In such a
 * gather the last index is affine in one of the kernel's axes, and those that are not affine stay the same
 * along it. It becomes an ordinary load of the array's first row, which the skeleton moves by an offset. A
 * function of the stage computes that offset once for each row, from the stage's keys, and checks the
 * indices there. A row that is not found reads as zeros. The body is then left with no gather and no check.
 *
 *     load t = token[i]                                  key t = token[i]
 *     position j                                         locate check(t, n)
 *     store y[i, j] = 2 * check(t, n, table[t, j])       load e = table[0, j] in row [t, 0] if t is in range
 *                                                        store y[i, j] = 2 * e
 *
 * A row is located under the conditions around its gather, as far as those stay the same along the row. Under
 * any other condition it is loaded speculatively, and its checks stay in the body.
 *
 * A reduction over a range from the data gets a second version, if the range too stays the same along the
 * rows. Which of the two suits a call depends on its layout. */
#include "schedule/planner.h"

enum {
    MAX_ROWS = 16,
    SHORTEST_CONSTANT_ROW = 5,
    LARGEST_SHARED_STATE = 32, /* bytes; a thread keeps a vector of them */
    MAX_PATHS = 2000           /* each walks its part of the body anew */
};

typedef struct RowFinder {
    const Plan *plan;
    const Stage *stage;
    Nodes axes;
    Node axis;      /* along which rows run */
    Nodes constant; /* the variables that stay the same along it */
    Accesses rows;
    Nodes checks;
    int paths;
    bool has_long_row; /* some row is more than one element */
} RowFinder;

/* The conditions under which a node is evaluated. */
typedef struct Path {
    RowFinder *finder;
    Node guard;            /* those that stay the same along a row */
    bool exact;            /* there are no others */
    const Rewriter *outer; /* of the path that this one branches from */
} Path;

bool follows_axis(Access access, Node axis) {
    Nodes indices = access.kind == ACCESS_INDEX ? NODES(access.value) : nodes_from(access.at, 0);
    if (access.byte) PUSH(indices, access.byte);
    EACH (index, indices)
        if (mentions(index, axis)) return true;
    return false;
}

/* Can the function that locates rows compute it? Off the exact path it must be harmless. */
static bool is_known_for_row(const Path *path, Node node) {
    if (node->traits & (path->exact ? HAS_LOOP | HAS_CALL : NEEDS_GUARD)) return false;
    EACH (variable, node->free)
        if (!is_uniform_variable(variable) && position_in(path->finder->constant, variable) < 0) return false;
    return true;
}

static bool is_affine(const RowFinder *finder, const Buffer *buffer, int axis, Node index) {
    Buffer line = *buffer;
    line.lengths = NODES(buffer->lengths.items[axis]);
    return is_regular(finder->plan, NULL, finder->axes, &line, NODES(index));
}

static Node in_range(Node index, Node length) {
    return both(binary(PRIM_AT_MOST, index_constant(0), index), binary(PRIM_LESS, index, length));
}

/* Adds a condition, unless it is among the guard's already. */
static Node also(Node guard, Node condition) {
    for (Node rest = guard;; rest = argument(rest, 0)) {
        if (rest == condition) return guard;
        if (rest->kind != NODE_SELECT || argument(rest, 2) != bool_constant(false)) break;
        if (argument(rest, 1) == condition) return guard;
    }
    return both(guard, condition);
}

/* The variable that receives a load, or a part of one, from its row; or NULL if it is no gather of rows. */
static Node row_access(const Path *path, Node node) {
    RowFinder *finder = path->finder;
    Node read = whole_of(node), byte = node == read ? NULL : affine_byte(finder->axes, node);
    if ((node != read && !byte) || node->type->size > LARGEST_COPIED) return NULL;
    /* A skeleton could not tell whether the row is one that it stores to. */
    if (may_overwrite(finder->plan, finder->stage, read->buffer->operand)) return NULL;
    Access access = {ACCESS_LOAD, read->buffer, .byte = byte, .found = path->guard};
    Nodes indices = load_indices(read), row = {0};
    EACH (index, indices) {
        bool affine = is_affine(finder, read->buffer, index_at, index);
        if (!affine && !is_known_for_row(path, index)) return NULL;
        if (!affine && !path->exact)
            access.found = also(access.found, in_range(index, read->buffer->lengths.items[index_at]));
        PUSH(access.at, affine ? index : index_constant(0));
        PUSH(row, affine ? index_constant(0) : index);
    }
    if (read->buffer->batch) PUSH(row, index_constant(0));
    access.row = load(read->buffer, row);
    EACH (known, finder->rows)
        if (known.row == access.row && known.found == access.found && known.byte == byte &&
            known.value->type == node->type && same_nodes(known.at, access.at))
            return known.value;
    if (finder->rows.count >= MAX_ROWS) return NULL;
    access.value = new_local(node->type, read->buffer->name);
    PUSH(finder->rows, access);
    finder->has_long_row |= (byte && mentions(byte, finder->axis)) ||
                            (access.at.count && mentions(LAST(access.at), finder->axis));
    return access.value;
}

static Node row_rule(Rewriter *rewriter, Node node);

/* Rewrites first what is evaluated anyway, so that the branches which also need it can share it. */
static void rewrite_certain(Rewriter *rewriter, Node node, Map *seen) {
    if (!(node->traits & (HAS_LOAD | HAS_CHECK)) || is_binder(node) || !map_add(seen, node)) return;
    bool is_read = whole_of(node)->kind == NODE_LOAD;
    for (int i = 0; i < always_evaluated(node) && !is_read; i++)
        rewrite_certain(rewriter, argument(node, i), seen);
    if (is_read || node->kind == NODE_CHECK) rewrite(rewriter, node);
}

static Node along_path(Path path, Node node) {
    Rewriter rewriter = {row_rule, .context = &path};
    rewrite_certain(&rewriter, node, &(Map){0});
    return rewrite(&rewriter, node);
}

/* Rewrites a node that is evaluated only where the condition holds. */
static Node under(const Rewriter *rewriter, Node condition, Node node) {
    const Path *path = rewriter->context;
    if (!(node->traits & (HAS_LOAD | HAS_CHECK)) || ++path->finder->paths > MAX_PATHS) return node;
    bool known = is_known_for_row(path, condition);
    Node guard = known ? also(path->guard, condition) : path->guard;
    return along_path((Path){path->finder, guard, path->exact && known, rewriter}, node);
}

/* Is it zero wherever the condition fails, because its row is then not found? */
static bool is_zero_unless(const RowFinder *finder, Node condition, Node node) {
    if (node->kind == NODE_CONVERT || node->kind == NODE_PART)
        return is_zero_unless(finder, condition, argument(node, 0));
    EACH (row, finder->rows)
        if (row.value == node) return also(row.found, condition) == row.found;
    return false;
}

static Node rewrite_choice(Rewriter *rewriter, Node node) {
    const Path *path = rewriter->context;
    Node condition = argument(node, 0), otherwise = argument(node, 2);
    Node test = rewrite(rewriter, condition), then = under(rewriter, condition, argument(node, 1));
    if (is_constant(otherwise) && otherwise == zero_of(node->type) && !(test->traits & HAS_CHECK) &&
        is_zero_unless(path->finder, condition, then))
        return then;
    return select_between(test, then, under(rewriter, unary(PRIM_NOT, condition), otherwise));
}

static Node rewrite_check(Rewriter *rewriter, Node node) {
    const Path *path = rewriter->context;
    RowFinder *finder = path->finder;
    Node index = argument(node, 0), length = argument(node, 1), inside = in_range(index, length);
    Node body = under(rewriter, inside, argument(node, 2));
    if (!path->exact || !is_known_for_row(path, inside) || body->traits & HAS_LOAD)
        return checked(node->site, rewrite(rewriter, index), rewrite(rewriter, length), body);
    Node check = both(path->guard, checked(node->site, index, length, bool_constant(true)));
    if (position_in(finder->checks, check) < 0) PUSH(finder->checks, check);
    if (is_zero_unless(finder, inside, body)) return body;
    return select_between(rewrite(rewriter, inside), body, zero_of(node->type));
}

static Node row_rule(Rewriter *rewriter, Node node) {
    if (!(node->traits & (HAS_LOAD | HAS_CHECK)) || is_binder(node)) return node;
    for (const Path *path = rewriter->context; path->outer; path = path->outer->context) {
        Node known = map_get(&path->outer->done, node);
        if (known) return known;
    }
    if (node->kind == NODE_SELECT) return rewrite_choice(rewriter, node);
    if (node->kind == NODE_CHECK) return rewrite_check(rewriter, node);
    Node read = whole_of(node);
    /* A small struct is loaded whole. */
    bool is_read = read->kind == NODE_LOAD &&
                   (node == read || node->kind == NODE_ELEMENT || read->type->size > LARGEST_COPIED);
    Node value = is_read ? row_access(rewriter->context, node) : NULL;
    return value ? value : rewrite_arguments(rewriter, node);
}

bool shares_ranges(const Stage *stage) { return stage->row_axis && stage->range; }

Nodes nodes_of_rows(const Stage *stage) {
    Nodes nodes = nodes_from(stage->row_checks, 0);
    if (shares_ranges(stage)) nodes = concatenate(nodes, NODES(stage->begin, stage->end));
    EACH (access, stage->loads) {
        if (!access.row) continue;
        PUSH(nodes, access.found);
        EACH (index, access.row->arguments) PUSH(nodes, index);
    }
    return nodes;
}

int row_count(const Stage *stage) {
    int count = 0;
    EACH (access, stage->loads) count += access.row != NULL;
    return count;
}

/* A scatter of rows finds their places without loading the rows, so only its items may come from those. */
static void rewrite_items(Rewriter *rewriter, Stage *stage) {
    Targets targets = target_sinks(stage);
    EACH (target, targets)
        set_item(target, under(rewriter, target->keep, part(kept_value(target), SCATTER_VALUE)));
}

static bool gather_along(const Plan *plan, Stage *stage, Node axis) {
    RowFinder finder = {plan, stage, axes_of(stage, false), .axis = axis};
    EACH (access, stage->loads)
        if (!follows_axis(access, axis)) PUSH(finder.constant, access.value);
    Stage *changed = copy_stage(stage);
    Path whole = {&finder, bool_constant(true), .exact = true};
    if (stage->range && !is_known_for_row(&whole, make_tuple(NODES(stage->begin, stage->end)))) return false;
    if (stage->range) PUSH(finder.constant, stage->range);
    Rewriter rewriter = {row_rule, .context = &whole};
    if (stage->column) rewrite_items(&rewriter, changed);
    Roots roots = stage->column ? (Roots){0} : roots_of(changed, false);
    roots.count -= stage->range ? 2 : 0; /* its bounds, which are computed from the keys */
    Map seen = {0};
    EACH (root, roots) rewrite_certain(&rewriter, *root, &seen);
    EACH (root, roots) *root = rewrite(&rewriter, *root);
    if (!finder.has_long_row) return false;

    /* The rows come last, as the runtime expects. */
    Nodes users = users_of_loads(changed, false);
    users.count -= stage->range ? 2 : 0;
    drop_unused_loads(&changed->loads, users);
    drop_unused_loads(&finder.rows, users);
    EACH (row, finder.rows) PUSH(changed->loads, row);
    changed->row_axis = axis;
    changed->row_checks = finder.checks;
    changed->row_keys = stage->loads;
    drop_unused_loads(&changed->row_keys, nodes_of_rows(changed));
    if (!finder.rows.count || spare_accesses(changed) < 0) return false;
    *stage = *changed;
    return true;
}

static bool gather_in_stage(const Plan *plan, Stage *stage) {
    if (stage->sorted || stage->row_axis || stage->contraction || find_sink(stage, SINK_SCAN) ||
        (target_sinks(stage).count && !stage->column) || !loads_under(users_of_loads(stage, false)).count)
        return false;
    Nodes axes = stage->column ? NODES(stage->column) : axes_of(stage, false);
    for (int a = axes.count - 1; a >= 0; a--) {
        Node length = axes.items[a]->variable->end;
        if (is_constant(length) && length->integer < SHORTEST_CONSTANT_ROW) continue;
        if (gather_along(plan, stage, axes.items[a])) return true;
    }
    return false;
}

bool gathers_only_rows(const Plan *plan, const Stage *stage) {
    Stage *trial = copy_stage(stage);
    make_accesses(plan, trial, NULL);
    return gather_in_stage(plan, trial) && !loads_under(nodes_in_stage(trial)).count;
}

static PlanNode *with_rows(const Plan *plan, PlanNode *kernel) {
    Stage *stage = kernel->stage;
    if (!stage->range) gather_in_stage(plan, stage);
    if (skeleton_of(stage) != SKELETON_SEGMENTS) return kernel;
    int64_t bytes = 0;
    EACH (sink, stage->sinks) bytes += is_accumulator(sink) ? sink.variable->type->size : 0;
    Stage *specialised = copy_stage(stage);
    specialised->is_specialisation = true;
    if (bytes > LARGEST_SHARED_STATE || !gather_in_stage(plan, specialised)) return kernel;
    return choice_of(WHEN_RANGES_SHARED, leaf_of(specialised), kernel);
}

/* A stencil's halo is too thin to gain, and the version with 32-bit indices is kept for short rows. */
static void gather_in_versions(const Plan *plan, const PlanNode *node) {
    if (is_versioning(node))
        gather_in_stage(plan,
                        node->children.items[node->condition == WHEN_INTERIOR ? PREFERRED : FALLBACK]->stage);
    else
        EACH (child, node->children) gather_in_versions(plan, child);
}

void gather_rows(Plan *plan) {
    gather_in_versions(plan, plan->root);
    version_kernels(plan, with_rows);
}
