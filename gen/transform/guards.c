/* The pass `guard`. Scans, sorts, filters and reductions over the batch are computed ahead of the conditions
 * and loops that enclose them in the spec, but a bad index in code that the spec skips must not be reported.
 * The checker wraps such code in needed_if(condition, code). This pass moves the condition down to the only
 * nodes that can fault, which are checks and calls:
 *
 *     needed_if(k < m, 2 * check(k, m, x[k]))    becomes    2 * select(k < m, check(k, m, x[k]), 0)
 *
 * A condition that is expensive gets an array of its own, so that it is not computed again at each check.
 *
 * A statement that runs for each batch element has a condition too, which is that the batch is not empty. It
 * applies to the arrays that the statement computes once for all the elements. */
#include "transform/transform.h"

#include "analysis/prove.h"
#include "ir/rewrite.h"

/* The greatest weight of a condition that is repeated at each check. */
enum { MAX_REPEATED_WEIGHT = 64 };

typedef struct Guarding {
    Program *program; /* whose list holds the buffers that are done */
    const Buffer *buffer;
    /* The results for nodes without index parameters, which mean the same in every buffer. Statements that
     * run for each batch element have their own. */
    Map shared[2];
} Guarding;

static Node for_nonempty_batch(const Program *program, Node node) {
    return faults_only_if(binary(PRIM_LESS, index_constant(0), program->batch->variable->end), node);
}

static void append_buffer(Program *program, Buffer *buffer) {
    if (buffer->in_batch_statement && !buffer->batch && !buffer->operand) {
        if (buffer->body) buffer->body = for_nonempty_batch(program, buffer->body);
        if (buffer->keep) buffer->keep = for_nonempty_batch(program, buffer->keep);
    }
    PUSH(program->buffers, buffer);
}

/* Gives a read of a new array, which has those axes of the current buffer that the condition depends on. */
static Node as_array(Guarding *guarding, Node condition) {
    const Buffer *user = guarding->buffer;
    Nodes space = user->kind == BUFFER_FILTER ? user->space : user->lengths, axes = {0}, lengths = {0};
    EACH (length, space)
        if (mentions(condition, index_parameter(length_at))) {
            PUSH(axes, index_parameter(length_at));
            PUSH(lengths, length);
        }
    Buffer *array = NEW(Buffer, BUFFER_ELEMENTS, "needed", user->span, &type_bool, batch_in(condition),
                        lengths, .is_guard = true, .in_batch_statement = user->in_batch_statement,
                        .body = substitute(condition, axes, index_parameters(axes.count)));
    append_buffer(guarding->program, array);
    return load(array, axes);
}

static Node guarding_rule(Rewriter *rewriter, Node node) {
    Guarding *guarding = rewriter->context;
    if (!(node->traits & HAS_NEEDED_IF)) return node;
    if (node->kind != NODE_NEEDED_IF) return rewrite_arguments(rewriter, node);
    Map *shared = &guarding->shared[guarding->buffer->in_batch_statement];
    Node guarded = map_get(shared, node);
    if (guarded) return guarded;
    Node body = rewrite(rewriter, argument(node, 1)), condition = rewrite(rewriter, argument(node, 0));
    bool is_expensive =
        condition->traits & (HAS_LOOP | HAS_BATCH_FOLD) || condition->weight > MAX_REPEATED_WEIGHT;
    if (is_expensive && !mentions_kind(condition, VARIABLE_INDEX)) condition = as_array(guarding, condition);
    guarded = faults_only_if(condition, body);
    if (!mentions_kind(node, VARIABLE_INDEX_PARAMETER)) map_put(shared, node, guarded);
    return guarded;
}

void guard_faults(Program *program) {
    Guarding guarding = {.program = program};
    Buffers unguarded = program->buffers;
    program->buffers = (Buffers){0};
    EACH (buffer, unguarded) {
        guarding.buffer = buffer;
        rewrite_buffer(&(Rewriter){guarding_rule, .context = &guarding}, buffer);
        append_buffer(program, buffer);
    }
}
