/* Dependence analysis: what each stage reads and writes, and when the order of two such uses matters.
 *
 * The iterations of a kernel run in any order, and each does all its reads before its writes. A read and a
 * write of one array can therefore be in one kernel only if they never touch the same element, or if they do
 * so only within one iteration, and the read is meant to come first. */
#include "schedule/planner.h"

BufferUses buffer_uses_of(Stage *stage) {
    BufferUses uses = {0};
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        Roots roots = roots_of(stage, epilogue);
        Nodes nodes = {0};
        EACH (root, roots) PUSH(nodes, *root);
        Nodes reads = loads_under(epilogue ? nodes : concatenate(nodes, nodes_of_rows(stage)));
        EACH (read, reads)
            PUSH(uses, (BufferUse){read->buffer, load_indices(read), stage->sorted != NULL, false, epilogue});
        Accesses loads = epilogue ? stage->epilogue_loads : stage->loads, stores = stores_of(stage, epilogue);
        EACH (access, loads)
            if (access.kind == ACCESS_LOAD)
                PUSH(uses, (BufferUse){access.buffer, access.at, access.row != NULL, false, epilogue});
        EACH (store, stores) PUSH(uses, (BufferUse){store.buffer, store.at, false, true, epilogue});
    }
    EACH (key, stage->row_keys)
        if (key.kind == ACCESS_LOAD) PUSH(uses, (BufferUse){key.buffer, .at = key.at});
    Targets targets = target_sinks(stage);
    EACH (target, targets)
        PUSH(uses, (BufferUse){target->buffer, target->at, target->kind == SINK_APPEND, true, false});
    if (stage->sorted) PUSH(uses, (BufferUse){stage->sorted, .anywhere = true, .writes = true});
    return uses;
}

bool touches(Stage *stage, const Operand *operand) {
    BufferUses uses = buffer_uses_of(stage);
    EACH (use, uses)
        if (use.buffer->operand == operand) return true;
    return false;
}

static Nodes loops_of(const Stage *stage, bool epilogue) {
    return stage->range && !epilogue ? concatenate(axes_of(stage, false), NODES(stage->range))
                                     : axes_of(stage, epilogue);
}

/* The GCD test: 2 * i and 2 * j + 1 are never equal. */
static bool differ_in_remainder(Node a, Node b) {
    const Linear *gap = add_forms(1, exact_form(a), -1, exact_form(b), 0);
    Wide divisor = 0;
    if (!gap) return false;
    EACH (term, gap->terms)
        for (Wide next = term.factor; next;) {
            Wide remainder = divisor % next;
            divisor = next;
            next = remainder;
        }
    return divisor && gap->constant % divisor;
}

/* The index as some other iteration has it. What is known of an index by bounds that vary, and of the batch
 * element, holds only within one iteration. */
static Node in_another_iteration(Node index, const Buffer *buffer) {
    Nodes old = {0}, others = {0};
    EACH (variable, index->free) {
        const Variable *own = variable->variable;
        bool is_index = is_variable(variable, VARIABLE_INDEX);
        if (!is_index && (!is_variable(variable, VARIABLE_BATCH) || buffer->batch)) continue;
        PUSH(old, variable);
        PUSH(others, is_index && is_uniform(own->begin) && is_uniform(own->end)
                         ? new_index("i", own->begin, own->end)
                         : new_local(&type_i64, "k"));
    }
    return substitute(index, old, others);
}

/* Along some axis the two indices always differ, whichever two iterations they are from. */
static bool are_disjoint(BufferUse a, BufferUse b) {
    EACH (index, a.at) {
        Node other = in_another_iteration(b.at.items[index_at], b.buffer);
        if (differ_in_remainder(index, other) || proves_less(NULL, index, other) ||
            proves_less(NULL, other, index))
            return true;
    }
    return false;
}

/* If they touch the same element, they do so in the same iteration. */
static bool meet_in_one_iteration(const Stage *stage, BufferUse a, BufferUse b) {
    if ((a.in_epilogue != b.in_epilogue && skeleton_of(stage) != SKELETON_SCAN) ||
        (runs_over_batch(stage, a.in_epilogue) && !a.buffer->batch))
        return false;
    Nodes alike = {0};
    EACH (index, a.at)
        if (canonical(index) == canonical(b.at.items[index_at])) PUSH(alike, index);
    return !colliding_loops(loops_of(stage, a.in_epilogue), alike).count;
}

/* Taking both uses to be in one array: is their order kept if this kernel does both? */
static bool can_share_pass(const Stage *stage, BufferUse earlier, BufferUse later) {
    if (!earlier.writes && !later.writes) return true;
    if (earlier.anywhere || later.anywhere) return false;
    if (earlier.writes && later.writes && scatters_commute(earlier.buffer, later.buffer)) return true;
    /* Each iteration reads all that it needs before it writes. */
    bool reads_first = !earlier.writes && earlier.in_epilogue <= later.in_epilogue;
    return (reads_first && meet_in_one_iteration(stage, earlier, later)) || are_disjoint(earlier, later);
}

bool needs_count_of(Stage *stage, const Stage *other) {
    const Sink *append = find_sink(other, SINK_APPEND);
    if (!append) return false;
    Nodes nodes = concatenate(nodes_in_stage(stage), lengths_of(axes_of(stage, false)));
    EACH (sink, stage->sinks) {
        if (sink.kind == SINK_APPEND) PUSH(nodes, sink.buffer->lengths.items[0]->variable->end);
        if (is_accumulator(sink)) PUSH(nodes, sink.identity);
    }
    EACH (node, nodes)
        if (mentions(node, append->buffer->lengths.items[0])) return true;
    return false;
}

bool can_join(const Stage *joined, Stage *earlier, Stage *later) {
    BufferUses first = buffer_uses_of(earlier), second = buffer_uses_of(later);
    Map written = {0};
    EACH (a, first)
        if (a.writes) map_add(&written, a.buffer);
    EACH (a, first)
        EACH (b, second) {
            /* A forwarded value brings along reads of what the earlier stage overwrites. */
            bool reads_older = !b.writes && !map_get(&written, b.buffer);
            if (a.buffer->operand == b.buffer->operand &&
                !(reads_older ? can_share_pass(joined, b, a) : can_share_pass(joined, a, b)))
                return false;
        }
    return !needs_count_of(later, earlier);
}

bool survives_writes(Stage *stage, BufferUses uses, BufferUse read, const Operand *memory) {
    EACH (write, uses)
        if (write.writes && write.buffer->operand == memory && !can_share_pass(stage, read, write))
            return false;
    return true;
}
