/* A call finds a window's ends from the kernel's accesses. A gather has no access, so it must be proved to
 * stay within them. That holds where a stencil's halo clamps or mirrors what its interior reads in order, and
 * fails where it wraps around.
 *
 *     interior: a[i - 1], a[i + 1]     halo: a[max(i - 1, 0)], a[min(i + 1, n - 1)]     bounded */
#include "schedule/reach.h"

static int lesser(int a, int b) { return a < b ? a : b; }

static bool moves_with(const Stage *stage, Node index, int place) {
    if (!affine_form(index)) return false;
    EACH (axis, stage->outer)
        if (!is_integer_constant(index_step(index, axis), axis_at == place)) return false;
    return true;
}

static Accesses affine_loads(const Stage *stage, const Operand *operand) {
    Accesses found = {0};
    const Accesses groups[] = {stage->loads, stage->epilogue_loads, stage->row_keys};
    for (int group = 0; group < COUNT_OF(groups); group++)
        EACH (load, groups[group])
            if (load.kind == ACCESS_LOAD && load.buffer->operand == operand) PUSH(found, load);
    return found;
}

static Node negated(Node index) { return difference(index_constant(0), index); }

/* Whether the index is on the inner side of the kernel's own index, or of some window's first or last. */
static bool is_within(Stages versions, const Operand *operand, int place, Node index, bool from_below) {
    Nodes ends = NODES(versions.items[0]->outer.items[place]);
    EACH (stage, versions) {
        Accesses loads = affine_loads(stage, operand);
        EACH (load, loads) {
            Node at = load.at.items[place];
            Node end =
                from_below ? least_value(at, stage->inner) : negated(least_value(negated(at), stage->inner));
            if (position_in(ends, end) < 0) PUSH(ends, end);
        }
    }
    EACH (end, ends)
        if (end == index || proves_at_most(NULL, from_below ? end : index, from_below ? index : end))
            return true;
    return false;
}

static void bound_gathers(Reach *reach, Stages versions) {
    reach->bounded = reach->near;
    Map proved = {0};
    EACH (stage, versions) {
        Nodes gathers = loads_under(concatenate(nodes_in_stage(stage), nodes_of_rows(stage)));
        EACH (gather, gathers)
            for (int place = 0; gather->buffer->operand == reach->operand && place < reach->bounded;
                 place++) {
                Node index = argument(gather, place);
                if (map_add(&proved, make_tuple(NODES(index, index_constant(place)))) &&
                    !(is_within(versions, reach->operand, place, index, true) &&
                      is_within(versions, reach->operand, place, index, false)))
                    reach->bounded = place;
            }
    }
}

static Reach *reach_of(Reaches *reaches, const Stage *stage, const Operand *operand) {
    EACH (known, *reaches)
        if (known.operand == operand) return &reaches->items[known_at];
    bool lacks_batch = stage->batch != BATCH_NONE && !operand->batched;
    int axes = lacks_batch ? -1 : lesser(stage->outer.count, operand->lengths.count);
    PUSH(*reaches, (Reach){operand, .own = axes, .near = axes});
    return &LAST(*reaches);
}

static void add_uses(Reaches *reaches, Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    EACH (use, uses) {
        Reach *reach = reach_of(reaches, stage, use.buffer->operand);
        reach->reads |= !use.writes;
        reach->writes |= use.writes;
        for (int place = 0; place < reach->own; place++)
            if (use.anywhere || use.at.items[place] != stage->outer.items[place]) reach->own = place;
        if (use.anywhere || use.writes) reach->near = lesser(reach->near, reach->own);
    }
    EACH (reach, *reaches) {
        Accesses loads = affine_loads(stage, reach.operand);
        int *near = &reaches->items[reach_at].near;
        EACH (load, loads)
            for (int place = 0; place < *near; place++)
                if (!moves_with(stage, load.at.items[place], place)) *near = place;
    }
}

Reaches reaches_of(const PlanNode *kernel) {
    Reaches reaches = {0};
    Stages versions = stages_in(kernel);
    EACH (stage, versions) add_uses(&reaches, stage);
    EACH (reach, reaches) {
        bool is_input = !is_scratch(reach.operand) && reach.operand->parameter->role == ROLE_INPUT;
        if (!is_input && reach.own < reach.near)
            bound_gathers(&reaches.items[reach_at], versions);
        else
            reaches.items[reach_at].bounded = reach.own;
    }
    return reaches;
}
