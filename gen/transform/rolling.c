/* The pass `roll`: keeps the short loops of a contraction from being unrolled. Each tap of a filter would
 * otherwise be an operand of its own, whereas tiles gain by one long depth.
 *
 *     sum(x[k, i + p] * taps[f, k, p] for k in c, p in 3)     has a depth of 3 * c, and not three products */
#include "transform/transform.h"

#include "analysis/reuse.h"
#include "ir/function.h"
#include "ir/rewrite.h"

static bool continues_fold(Node outer, Node node) {
    return node->kind == NODE_FOLD && node->integer == FOLD_ANY_ORDER && node->monoid == outer->monoid;
}

/* The indices around a node that are long enough. */
static Nodes sides_around(const Buffer *buffer, Node node) {
    Nodes sides = {0};
    EACH (variable, node->free) {
        int axis = variable->variable->number;
        bool is_own = is_variable(variable, VARIABLE_INDEX_PARAMETER) && axis < buffer->lengths.count;
        bool is_bound = is_variable(variable, VARIABLE_INDEX) || is_variable(variable, VARIABLE_BATCH);
        if (is_own ? suits_a_tile(buffer->lengths.items[axis])
                   : is_bound && suits_a_tile(variable->variable->end))
            PUSH(sides, variable);
    }
    return sides;
}

static Node rolled(Node outer, Node node) {
    if (!continues_fold(outer, node)) return node;
    Node index = argument(node, BOUND_INDEX), body = argument(node, BOUND_BODY);
    if (is_short_range(node)) {
        Variable loop = {VARIABLE_INDEX, index->variable->name, .begin = argument(node, BOUND_BEGIN),
                         .end = argument(node, BOUND_END), .stays_rolled = true};
        index = new_variable(&type_i64, loop);
        body = open_binder(node, index);
    } else if (index->variable->begin != argument(node, BOUND_BEGIN) ||
               index->variable->end != argument(node, BOUND_END)) {
        return node;
    }
    return fold(node->monoid, FOLD_ANY_ORDER, index, rolled(outer, body), argument(node, FOLD_IDENTITY));
}

static Node rolling_rule(Rewriter *rewriter, Node node) {
    if (!(node->traits & HAS_FOLD)) return node;
    if (!continues_fold(node, node)) return rewrite_arguments(rewriter, node);
    Node term = node, depth = NULL;
    Wide short_items = 1;
    for (; continues_fold(node, term) && short_items < MAX_LENGTH; term = argument(term, BOUND_BODY)) {
        if (is_short_range(term))
            short_items *= argument(term, BOUND_END)->integer - argument(term, BOUND_BEGIN)->integer;
        if (!depth || !is_short_range(term)) depth = argument(term, BOUND_INDEX);
    }
    bool is_deep = short_items > SHORT_RANGE || is_reduction(node);
    return short_items > 1 && is_deep &&
                   looks_like_contraction(loads_under(NODES(term)), sides_around(rewriter->context, node),
                                          depth)
               ? rolled(node, node)
               : rewrite_arguments(rewriter, node);
}

void roll_contractions(Program *program) {
    EACH (buffer, program->buffers)
        if (buffer->kind == BUFFER_ELEMENTS)
            buffer->body = rewrite(&(Rewriter){rolling_rule, .context = buffer}, buffer->body);
}
