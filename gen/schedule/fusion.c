/* The pass `fuse`: producer-consumer fusion. It decides for each array whether it is inlined, that is,
 * computed wherever it is read, or stored in memory.
 *
 * An array that no parameter has to hold is inlined unless that would repeat much work: it is expensive and
 * its elements are read more than once, or it holds a reduction, or its code is very large. Arrays are
 * decided in order, so the cost of one includes all that was inlined into it.
 *
 *     let a = x * x                  a is inlined: it is cheap, though each element is read twice
 *     let b = exp(sin(x))            b is stored
 *     y[i] = a[i] + a[i + 1] + b[i] + b[i + 1] */
#include "schedule/planner.h"

/* Recomputing up to this many operations is cheaper than a trip to memory. */
enum { CHEAP = 16, MAX_UNROLLED_NODES = 1000 };

typedef struct Uses {
    Map repeated;  /* buffers of which an element is read more than once */
    Map shared;    /* buffers that more than one expression reads */
    Map in_memory; /* buffers that a sort or an update works on */
} Uses;

static Nodes axes_of_buffer(const Buffer *buffer) {
    Nodes axes =
        buffer->kind == BUFFER_UPDATE
            ? buffer->update.loops
            : index_parameters(buffer->kind == BUFFER_FILTER ? buffer->space.count : buffer->lengths.count);
    return buffer->batch ? concatenate(axes, NODES(buffer->batch)) : axes;
}

/* Each of its indices is a bare variable. */
static bool is_plain(Node read) {
    EACH (index, read->arguments)
        if (index->kind != NODE_VARIABLE) return false;
    return true;
}

/* Finds reads that stay the same along an axis. A fold is computed once for all the axes that it ignores. */
static void find_broadcasts(Node node, Nodes axes, Map *seen, Uses *uses) {
    if (!(node->traits & HAS_LOAD) || !map_add(seen, node)) return;
    Nodes used = {0};
    EACH (axis, axes)
        if (mentions(node, axis)) PUSH(used, axis);
    if (node->kind == NODE_LOAD && used.count < axes.count) map_add(&uses->repeated, node->buffer);
    EACH (inner, node->arguments) find_broadcasts(inner, node->kind == NODE_FOLD ? used : axes, seen, uses);
}

static Uses find_uses(const Program *program) {
    Uses uses = {0};
    Map read_once = {0};
    EACH (buffer, program->buffers) {
        Nodes roots = nodes_in_buffer(buffer), reads = loads_under(roots);
        if (buffer->kind == BUFFER_SORT) map_add(&uses.in_memory, buffer->sort.keys);
        if (buffer->kind == BUFFER_UPDATE) map_add(&uses.in_memory, buffer->previous);
        Map irregular = {0};
        EACH (read, reads) {
            if (!map_add(&read_once, read->buffer)) map_add(&uses.shared, read->buffer);
            if (!is_plain(read) && !map_add(&irregular, read->buffer)) map_add(&uses.repeated, read->buffer);
        }
        Map seen = {0};
        EACH (root, roots) find_broadcasts(root, axes_of_buffer(buffer), &seen, &uses);
        EACH (read, reads)
            if (is_plain(read) && map_get(&irregular, read->buffer)) map_add(&uses.repeated, read->buffer);
    }
    return uses;
}

/* Each reader would read all these arrays again, and a chain of such lets would grow with its square. */
static bool reads_many_arrays(Node body) {
    enum { MANY = 16 };
    Nodes reads = loads_under(NODES(body));
    Map arrays = {0};
    EACH (read, reads) map_add(&arrays, read->buffer);
    return arrays.count > MANY;
}

static bool should_inline(const Uses *uses, const Buffer *buffer, Node body) {
    if (buffer->is_guard || map_get(&uses->in_memory, buffer) || body->weight > HEAVIEST_FUSED ||
        cost_of(NODES(body), HEAVIEST_FUSED) > HEAVIEST_FUSED)
        return false;
    if (map_get(&uses->shared, buffer) && reads_many_arrays(body)) return false;
    Nodes loops = reachable(NODES(body), HAS_LOOP);
    EACH (node, loops)
        if ((is_binder(node) || node->kind == NODE_CALL) && mentions_kind(node, VARIABLE_INDEX_PARAMETER) &&
            (node->kind == NODE_FOLD || map_get(&uses->shared, buffer)))
            return false;
    return !map_get(&uses->repeated, buffer) || cost_of(NODES(body), CHEAP) <= CHEAP;
}

static bool should_unroll(Node node) {
    Node body = argument(node, BOUND_BODY);
    if (!can_unroll(node)) return false;
    return reachable(NODES(body), 0).count *
               (argument(node, BOUND_END)->integer - argument(node, BOUND_BEGIN)->integer) <=
           MAX_UNROLLED_NODES;
}

static Node resolving_rule(Rewriter *rewriter, Node original) {
    const Plan *plan = rewriter->context;
    Node node = rewrite_arguments(rewriter, original);
    if (node->kind == NODE_FOLD && should_unroll(node)) return unrolled(node);
    if (original->kind != NODE_LOAD) return node;
    Node body = map_get(&plan->inlined, node->buffer);
    return body ? fill_index_parameters(body, load_indices(node))
                : load(map_get(&plan->stored, node->buffer), node->arguments);
}

Node resolve(Plan *plan, Node node) {
    plan->resolver.rule = resolving_rule;
    plan->resolver.context = plan;
    return rewrite(&plan->resolver, node);
}

/* An update works in the memory of its previous version. Any other array that is in no parameter gets
 * scratch. */
static Buffer *with_memory(const Plan *plan, const Buffer *buffer, bool in_parameter) {
    Buffer *stored = duplicate(buffer, sizeof *buffer);
    if (buffer->kind == BUFFER_UPDATE)
        stored->operand = ((const Buffer *)map_get(&plan->stored, buffer->previous))->operand;
    else if (!in_parameter)
        stored->operand = new_scratch(buffer->name, buffer->type, buffer->batch, buffer->lengths)->operand;
    return stored;
}

void fuse_arrays(Plan *plan) {
    Uses uses = find_uses(plan->program);
    EACH (buffer, plan->program->buffers) {
        /* A version of a parameter that the next one replaces outright need never be in that parameter. */
        bool replaced =
            buffer->kind == BUFFER_ELEMENTS && buffer->next && buffer->next->kind != BUFFER_UPDATE;
        bool in_parameter = buffer->operand && !replaced;
        Node body = buffer->kind == BUFFER_ELEMENTS ? resolve(plan, buffer->body) : NULL;
        if (body && !in_parameter && should_inline(&uses, buffer, body))
            map_put(&plan->inlined, buffer, body);
        else
            map_put(&plan->stored, buffer, with_memory(plan, buffer, in_parameter));
    }
}
