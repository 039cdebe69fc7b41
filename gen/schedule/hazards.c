/* When the order of reads and writes matters. */
#include "schedule/planner.h"

BufferUses buffer_uses_of(Stage *stage) {
    BufferUses uses = {0};
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        const Part *part = epilogue ? &stage->epilogue : &stage->body;
        Roots roots = roots_of(stage, epilogue);
        Nodes nodes = {0};
        EACH (root, roots) PUSH(nodes, *root);
        Nodes reads = loads_under(nodes);
        EACH (read, reads)
            PUSH(uses, (BufferUse){read->buffer, load_indices(read), read == stage->keys, false, epilogue});
        EACH (access, part->loads)
            if (access.kind == ACCESS_LOAD)
                PUSH(uses, (BufferUse){access.buffer, access.at, false, false, epilogue});
        EACH (store, part->stores) PUSH(uses, (BufferUse){store.buffer, store.at, false, true, epilogue});
    }
    if (stage->target)
        PUSH(uses, (BufferUse){stage->target, stage->at, stage->kind != STAGE_SCATTER, true, false});
    return uses;
}

static Nodes loops_of(const Stage *stage, bool epilogue) {
    return stage->range && !epilogue ? concatenate(axes_of(stage, false), NODES(stage->range))
                                     : axes_of(stage, epilogue);
}

static bool are_disjoint(const Stage *stage, BufferUse a, BufferUse b) {
    Nodes loops = loops_of(stage, false), others = {0};
    EACH (loop, loops)
        PUSH(others, loop == stage->range ? new_local(&type_i64, "k")
                                          : new_index("i", loop->variable->begin, loop->variable->end));
    EACH (index, a.at) {
        Node other = substitute(b.at.items[index_at], loops, others);
        bool own_loops = mentions_kind(index, VARIABLE_INDEX) && index == other;
        if (!own_loops && (proves_less(NULL, index, other) || proves_less(NULL, other, index))) return true;
    }
    return false;
}

static bool meet_in_one_iteration(const Stage *stage, BufferUse a, BufferUse b) {
    if ((a.in_epilogue != b.in_epilogue && stage->kind != STAGE_SCAN) ||
        (runs_over_batch(stage, a.in_epilogue) && !a.buffer->batched))
        return false;
    Nodes alike = {0};
    EACH (index, a.at)
        if (canonical(index) == canonical(b.at.items[index_at])) PUSH(alike, index);
    return !colliding_loops(loops_of(stage, a.in_epilogue), alike).count;
}

bool can_share_pass(const Stage *stage, BufferUse earlier, BufferUse later) {
    if (!earlier.writes && !later.writes) return true;
    if (earlier.anywhere || later.anywhere) return false;
    /* Each iteration reads all that it needs before it writes. */
    bool reads_first = !earlier.writes && earlier.in_epilogue <= later.in_epilogue;
    return (reads_first && meet_in_one_iteration(stage, earlier, later)) ||
           are_disjoint(stage, earlier, later);
}

bool can_join(const Stage *merged, Stage *earlier, Stage *later) {
    BufferUses first = buffer_uses_of(earlier), second = buffer_uses_of(later);
    Map written = {0};
    EACH (a, first)
        if (a.writes) map_add(&written, a.buffer);
    EACH (a, first)
        EACH (b, second) {
            /* A forwarded value brings along reads of what the earlier stage overwrites. */
            bool reads_older = !b.writes && !map_get(&written, b.buffer);
            if (a.buffer->operand == b.buffer->operand &&
                !(reads_older ? can_share_pass(merged, b, a) : can_share_pass(merged, a, b)))
                return false;
        }
    return !needs_count_of(later, earlier);
}

bool needs_count_of(Stage *stage, const Stage *filter) {
    if (filter->kind != STAGE_FILTER) return false;
    Nodes nodes = concatenate(nodes_in_stage(stage), lengths_of(axes_of(stage, false)));
    if (stage->kind == STAGE_FILTER) PUSH(nodes, stage->target->lengths.items[0]->variable->end);
    EACH (accumulator, stage->accumulators) nodes = concatenate(nodes, NODES(accumulator.identity));
    EACH (node, nodes)
        if (mentions(node, filter->target->lengths.items[0])) return true;
    return false;
}

bool can_swap(Stage *earlier, Stage *later) {
    BufferUses first = buffer_uses_of(earlier), second = buffer_uses_of(later);
    EACH (a, first)
        EACH (b, second)
            if (a.buffer->operand == b.buffer->operand && (a.writes || b.writes)) return false;
    return !needs_count_of(later, earlier);
}

static bool survives_stage(const Stage *stage, BufferUses uses, BufferUse read, const Operand *memory) {
    EACH (write, uses)
        if (write.writes && write.buffer->operand == memory && !can_share_pass(stage, read, write))
            return false;
    return true;
}

bool find_snapshots(const Planner *planner, Map *snapshots) {
    Map current = {0}; /* from an operand to the version that it holds, once it is written */
    bool found = false;
    EACH (stage, planner->plan->stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (read, uses) {
            const Buffer *held = map_get(&current, read.buffer->operand);
            if (read.writes ||
                ((!held || held == read.buffer) && survives_stage(stage, uses, read, read.buffer->operand)))
                continue;
            map_add(snapshots, map_get(&planner->origins, read.buffer));
            found = true;
        }
        EACH (write, uses)
            if (write.writes) map_put(&current, write.buffer->operand, write.buffer);
    }
    return found;
}

static bool works_in_place(const Plan *plan, const Operand *output, const Operand *input) {
    if (input->value || input->parameter->role != ROLE_INPUT || input->type != output->type ||
        input->batched != output->batched || !same_lengths(input->lengths, output->lengths))
        return false;
    bool written = false;
    EACH (stage, plan->stages) {
        BufferUses uses = buffer_uses_of(stage);
        EACH (read, uses)
            if (read.buffer->operand == input && (written || !survives_stage(stage, uses, read, output)))
                return false;
        EACH (write, uses)
            written |= write.writes && write.buffer->operand == output && stage->kind != STAGE_ROWS;
    }
    return true;
}

void find_in_place(Plan *plan) {
    EACH (output, plan->program->operands)
        EACH (input, plan->program->operands)
            if (output->parameter->role != ROLE_INPUT && works_in_place(plan, output, input))
                plan->in_place[output_at] |= UINT32_C(1) << input_at;
}
