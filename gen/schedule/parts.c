/* The pass `parts`: reads a part of a large struct or fixed array where it lies, instead of loading the whole
 * element for each use. If the part's place within the element is affine in the axes, it becomes an access
 * of its own, which moves in vectors like any other. Else the body reads it in place.
 *
 *     load a = p[k]                           load h = p[k] at byte 16 + 4 * j
 *     store y[k, j] = a.histogram[j]          store y[k, j] = h */
#include "schedule/planner.h"

/* An element of more bytes than this does not stay in registers if it is indexed by a variable. */
enum { LARGEST_INDEXED = 16 };

static bool is_part(Node node) { return node->kind == NODE_PART || node->kind == NODE_ELEMENT; }

Node whole_of(Node node) { return is_part(node) ? whole_of(argument(node, 0)) : node; }

static bool is_indexed(Node node) {
    return node->kind == NODE_ELEMENT || (node->kind == NODE_PART && is_indexed(argument(node, 0)));
}

static bool has_constant_steps(Nodes axes, Node index) {
    EACH (term, wrapping_form(index)->terms)
        if (position_in(axes, term.atom) < 0 || term.factor < -INT16_MAX || term.factor > INT16_MAX)
            return false;
    return true;
}

static Node offset_within(Nodes axes, Node node) {
    if (!is_part(node)) return index_constant(0);
    const Type *whole = argument(node, 0)->type;
    Node outer = whole->packed ? NULL : offset_within(axes, argument(node, 0));
    if (!outer) return NULL;
    if (node->kind == NODE_PART && whole->kind == TYPE_STRUCT)
        return binary(PRIM_ADD, outer, index_constant(whole->fields.items[node->integer].offset));
    Node index = node->kind == NODE_PART ? index_constant(node->integer) : argument(node, 1);
    if (node->kind == NODE_ELEMENT &&
        (!has_constant_steps(axes, index) || !proves_in_range(NULL, index, index_constant(whole->length))))
        return NULL;
    return binary(PRIM_ADD, outer, binary(PRIM_MUL, index, index_constant(node->type->size)));
}

Node affine_byte(Nodes axes, Node node) {
    Node byte = node->type->kind == TYPE_FIXED ? NULL : offset_within(axes, node);
    return byte ? canonical(byte) : NULL;
}

void drop_unused_loads(Accesses *loads, Nodes users) {
    Accesses all = *loads;
    *loads = (Accesses){0};
    EACH (access, all) {
        bool used = false;
        EACH (user, users) used |= mentions(user, access.value);
        if (used) PUSH(*loads, access);
    }
}

Nodes users_of_loads(Stage *stage, bool epilogue) {
    Nodes users = {0};
    Roots roots = roots_of(stage, epilogue);
    EACH (root, roots) PUSH(users, *root);
    EACH (sink, stage->sinks)
        if (sink.base && !epilogue) PUSH(users, sink.base);
    return users;
}

int spare_accesses(const Stage *stage) {
    return MAX_ACCESSES - stage->loads.count - stage->epilogue_loads.count - stage->row_keys.count -
           stage->sinks.count;
}

typedef struct Narrowing {
    Stage *stage;
    Nodes axes;
    Accesses *loads;
    Access whole;
} Narrowing;

static Node read_in_place(const Narrowing *narrowing) {
    Access whole = narrowing->whole;
    Nodes at = nodes_from(whole.at, 0);
    if (whole.buffer->batch) PUSH(at, batch_offset(narrowing->loads, whole.buffer));
    EACH (axis, narrowing->axes) {
        bool listed = false;
        EACH (access, *narrowing->loads) listed |= access.value == axis;
        if (!listed) PUSH(*narrowing->loads, (Access){ACCESS_INDEX, .value = axis});
    }
    return load(whole.buffer, at);
}

static Node narrowing_rule(Rewriter *rewriter, Node node) {
    const Narrowing *narrowing = rewriter->context;
    Access whole = narrowing->whole;
    if (!mentions(node, whole.value)) return node;
    if (node == whole.value) return node->type->size > LARGEST_COPIED ? read_in_place(narrowing) : node;
    Node byte = whole_of(node) == whole.value ? affine_byte(narrowing->axes, node) : NULL;
    /* What is read in place may yet need a position for each axis and the batch. */
    if (!byte || spare_accesses(narrowing->stage) <= narrowing->axes.count + 1)
        return rewrite_arguments(rewriter, node);
    PUSH(*narrowing->loads, (Access){ACCESS_LOAD, whole.buffer, whole.at,
                                     new_local(node->type, whole.buffer->name), .byte = byte});
    return LAST(*narrowing->loads).value;
}

/* Would most of the element be loaded for nothing, or be copied only to be indexed? */
static bool wastes_loading(Nodes users, Node whole) {
    Nodes nodes = reachable(NODES(make_tuple(users)), 0);
    Map counted = {0};
    int64_t needed = 0;
    bool indexed = false;
    EACH (node, nodes)
        EACH (inner, node->arguments) {
            if ((is_part(node) && inner_at == 0) || whole_of(inner) != whole || !map_add(&counted, inner))
                continue;
            needed += inner->type->size;
            indexed |= is_indexed(inner);
        }
    int64_t size = whole->type->size;
    return needed < size && (indexed || (size > LARGEST_COPIED && needed <= size / 4));
}

/* Such a store may be the very same view as the load, and skeletons see that only of whole elements. */
static bool stores_type(const Stage *stage, const Type *type) {
    EACH (sink, stage->sinks)
        if (sink.buffer && sink.buffer->type == type) return true;
    return false;
}

static void narrow_loads(Stage *stage, bool epilogue) {
    Accesses *loads = epilogue ? &stage->epilogue_loads : &stage->loads, wholes = *loads;
    Narrowing narrowing = {stage, axes_of(stage, epilogue), .loads = loads};
    Roots roots = roots_of(stage, epilogue);
    EACH (whole, wholes) {
        const Type *type = whole.value->type;
        if (type->size <= LARGEST_INDEXED || spare_accesses(stage) <= narrowing.axes.count + 1 ||
            stores_type(stage, type) || !wastes_loading(users_of_loads(stage, epilogue), whole.value))
            continue;
        narrowing.whole = whole;
        Rewriter rewriter = {narrowing_rule, .context = &narrowing};
        EACH (root, roots) *root = rewrite(&rewriter, *root);
        drop_unused_loads(loads, users_of_loads(stage, epilogue));
    }
}

void load_parts(Plan *plan) {
    Stages stages = stages_in(plan->root);
    EACH (stage, stages)
        for (int epilogue = 0; epilogue <= 1 && !stage->sorted; epilogue++) narrow_loads(stage, epilogue);
}
