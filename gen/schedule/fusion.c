/* The pass `fuse`: producer-consumer fusion. It decides for each array whether it is inlined, that is,
 * computed wherever it is read, or stored in memory.
 *
 * The cost model compares the kernels that read the array, with its body in each, against the same kernels
 * and one more that stores it. Arrays are decided in order, so the cost of one includes all that was inlined
 * into it. Storing an array that is read in its own order costs nothing in the end, since `merge` then joins
 * its kernel to its readers'.
 *
 *     let a = x * x                  a is inlined: it is cheap, though each element is read twice
 *     let b = exp(sin(x))            b is stored
 *     y[i] = a[i] + a[i + 1] + b[i] + b[i + 1] */
#include "analysis/reuse.h"
#include "schedule/cost.h"
#include "schedule/planner.h"

enum { MAX_UNROLLED_NODES = 1000, MAX_COPIED_OPERATIONS = 300 };

/* A kernel to be: the expressions of a buffer, or the body of a reduction within them. */
typedef struct Reader {
    Nodes roots, space;
    Nodes reads; /* its loads, outside further reductions */
    Work work;
    double reuse; /* the terms that share each element that it reads, which are many in a contraction */
} Reader;
typedef LIST(const Reader *) Readers;

typedef struct Uses {
    Map readers;    /* from each buffer to its Readers */
    Map in_memory;  /* buffers that a sort or an update works on */
    Map reductions; /* that have a Reader */
} Uses;

static Nodes indices_in(Node node) {
    Nodes indices = {0};
    EACH (variable, node->free)
        if (is_variable(variable, VARIABLE_INDEX) || is_variable(variable, VARIABLE_BATCH))
            PUSH(indices, variable);
    return indices;
}

static void add_reader(Uses *uses, Nodes roots, Nodes space, bool reduces) {
    Reader *reader = NEW(Reader, roots, space, .work = work_of_expressions(roots, space), .reuse = 1);
    Nodes nodes = nodes_outside_reductions(roots);
    EACH (node, nodes) {
        if (is_reduction(node) && map_add(&uses->reductions, node))
            add_reader(uses, NODES(argument(node, BOUND_BODY)),
                       concatenate(indices_in(node), NODES(argument(node, BOUND_INDEX))), true);
        if (node->kind != NODE_LOAD) continue;
        PUSH(reader->reads, node);
        Readers *known = map_get(&uses->readers, node->buffer);
        if (!known) map_put(&uses->readers, node->buffer, known = NEW(Readers, .count = 0));
        if (!known->count || LAST(*known) != reader) PUSH(*known, reader);
    }
    if (!reduces) return;
    Nodes sides = {0};
    EACH (index, space)
        if (index != LAST(space) && suits_a_tile(index->variable->end)) PUSH(sides, index);
    if (!looks_like_contraction(reader->reads, sides, LAST(space))) return;
    reader->reuse = reuse_in_tiles(reader->reads);
    reader->work.operations = iterations_of(space);
}

static Nodes with_batch(Nodes axes, Node batch) { return batch ? concatenate(axes, NODES(batch)) : axes; }

static Uses find_uses(Plan *plan) {
    Uses uses = {0};
    EACH (buffer, plan->program->buffers) {
        for (SortInput input = 0; input < SORT_INPUTS; input++)
            if (buffer->sort.inputs[input]) map_add(&uses.in_memory, buffer->sort.inputs[input]);
        if (buffer->kind == BUFFER_UPDATE) map_add(&uses.in_memory, buffer->previous);
        Nodes roots = nodes_in_buffer(buffer), axes = buffer->update.loops;
        if (buffer->kind != BUFFER_UPDATE) {
            axes = stage_axes(plan, buffer->kind == BUFFER_FILTER ? buffer->space : buffer->lengths);
            EACH (root, roots) roots.items[root_at] = fill_index_parameters(root, axes);
        }
        Node batch = buffer->update.per_batch_element ? plan->program->batch : buffer->batch;
        if (roots.count) add_reader(&uses, roots, with_batch(axes, batch), false);
    }
    return uses;
}

/* Is it read by one load, at one place for each iteration? */
static bool is_read_once(Readers readers, const Buffer *buffer) {
    int count = 0;
    EACH (reader, readers)
        EACH (read, reader->reads) {
            if (read->buffer != buffer) continue;
            Nodes left = colliding_loops(concatenate(reader->space, indices_in(read)), read->arguments);
            if (count++ || left.count) return false;
        }
    return true;
}

/* Is each of its indices one of the reader's own axes? */
static bool is_read_plainly(Readers readers, const Buffer *buffer) {
    EACH (reader, readers)
        EACH (read, reader->reads)
            for (int at = 0; read->buffer == buffer && at < read->arguments.count; at++)
                if (position_in(reader->space, argument(read, at)) < 0) return false;
    return true;
}

/* A loop that an element runs for itself may be of any length, so repeating it could be asymptotically slower
 * than the spec. A reduction of each element is stored in any case, since it gets a kernel of its own, and
 * two copies of it could round differently. One that a whole row shares is hoisted from plain readers, once.
 */
static bool would_repeat_a_loop(Readers readers, const Buffer *buffer, Node body) {
    Nodes loops = reachable(NODES(body), HAS_LOOP), axes = index_parameters(buffer->lengths.count);
    EACH (node, loops) {
        if ((!is_binder(node) && node->kind != NODE_CALL) || node->kind == NODE_LAMBDA) continue;
        int own_axes = axes_in(node, axes).count;
        if (!own_axes && (axes.count || !is_reduction(node))) continue;
        bool is_shared =
            own_axes < axes.count && is_reduction(node) && !(node->traits & (HAS_CHECK | HAS_CALL));
        if (is_shared ? !is_read_plainly(readers, buffer)
                      : (node->kind == NODE_FOLD && axes.count) || !is_read_once(readers, buffer))
            return true;
    }
    return false;
}

static bool is_better_stored(Plan *plan, Readers readers, const Buffer *buffer, Node body) {
    Nodes axes = stage_axes(plan, buffer->lengths), space = with_batch(axes, buffer->batch);
    Node element = fill_index_parameters(body, axes);
    Work producer = work_of_expressions(NODES(element), space);
    Polynomial own_bytes = bytes_of_array(buffer->type, buffer->batch, buffer->lengths);
    /* What a reader would load and compute in place of each byte and each load of the stored array. */
    double bytes_ratio = typical_ratio(producer.bytes, own_bytes);
    double extra_operations = operations_in(NODES(element)) - LOAD_OPERATIONS;
    int loads = loads_under(NODES(element)).count;
    producer.bytes = add_polynomials(producer.bytes, 1, own_bytes);
    Cost if_inlined = {0}, if_stored = cost_of_one(producer);
    int copies = 0;
    EACH (reader, readers) {
        Work inlined = reader->work;
        Nodes reads = {0};
        EACH (read, reader->reads)
            if (read->buffer == buffer) {
                /* Each load of the body becomes as irregular as this one. */
                double irregular = (loads - 1) * (operations_of_load(load_indices(read)) - LOAD_OPERATIONS);
                inlined.operations =
                    add_polynomials(inlined.operations, (extra_operations + irregular) / reader->reuse,
                                    evaluations_of(read, reader->space));
                PUSH(reads, read);
            }
        inlined.bytes = add_polynomials(inlined.bytes, bytes_ratio - 1, bytes_of_reads(reads, reader->space));
        copies = reads.count > copies ? reads.count : copies;
        PUSH(if_inlined, inlined);
        PUSH(if_stored, reader->work);
    }
    /* A chain of stencils grows exponentially as it is inlined, which a saved launch is not worth. */
    if (copies * operations_in(NODES(element)) > MAX_COPIED_OPERATIONS)
        return is_worth_storing(plan, if_inlined, if_stored);
    return should_store(plan, if_inlined, if_stored);
}

static bool should_inline(Plan *plan, const Uses *uses, const Buffer *buffer, Node body) {
    if (buffer->is_guard || map_get(&uses->in_memory, buffer) || body->weight > HEAVIEST_FUSED ||
        cost_of(NODES(body), HEAVIEST_FUSED) > HEAVIEST_FUSED)
        return false;
    const Readers *readers = map_get(&uses->readers, buffer);
    if (!readers) return true;
    if (would_repeat_a_loop(*readers, buffer, body)) return false;
    return is_read_once(*readers, buffer) || !is_better_stored(plan, *readers, buffer, body);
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

static Operand *scratch_for(const Program *program, const Buffer *buffer) {
    Operand *scratch = new_scratch(buffer->name, buffer->type, buffer->batch, buffer->lengths)->operand;
    bool is_named = buffer->operand;
    EACH (let, program->lets) is_named |= equal(let.name, buffer->name);
    if (!is_named)
        scratch->label =
            format(buffer->kind == BUFFER_ELEMENTS ? "part of `%s`" : "`%s`", excerpt(buffer->span));
    return scratch;
}

/* An update works in the memory of its previous version. Any other array that is in no parameter gets
 * scratch. */
static Buffer *with_memory(const Plan *plan, const Buffer *buffer, bool in_parameter) {
    Buffer *stored = duplicate(buffer, sizeof *buffer);
    if (buffer->kind == BUFFER_UPDATE)
        stored->operand = ((const Buffer *)map_get(&plan->stored, buffer->previous))->operand;
    else if (!in_parameter)
        stored->operand = scratch_for(plan->program, buffer);
    return stored;
}

void fuse_arrays(Plan *plan) {
    Uses uses = find_uses(plan);
    EACH (buffer, plan->program->buffers) {
        /* A version of a parameter that the next one replaces outright need never be in that parameter. */
        bool replaced =
            buffer->kind == BUFFER_ELEMENTS && buffer->next && buffer->next->kind != BUFFER_UPDATE;
        bool in_parameter = buffer->operand && !replaced;
        Node body = buffer->kind == BUFFER_ELEMENTS ? resolve(plan, buffer->body) : NULL;
        if (body && !in_parameter && should_inline(plan, &uses, buffer, body))
            map_put(&plan->inlined, buffer, body);
        else
            map_put(&plan->stored, buffer, with_memory(plan, buffer, in_parameter));
    }
}
