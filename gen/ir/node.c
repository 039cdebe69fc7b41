/* The table of nodes, and what is derived for each as it is made: its traits, weight, free variables and
 * range. */
#include "ir/node.h"

#include "ir/bounds.h"
#include "ir/build.h"
#include "ir/function.h"

#include <string.h>

enum { MAX_INDEX_PARAMETERS = 4 * MAX_AXES, HEAVIEST = 1 << 20 };

static struct Graph {
    Node *slots;
    size_t count, capacity;
    Node index_parameters[MAX_INDEX_PARAMETERS];
} graph;

void forget_nodes(void) { graph = (struct Graph){0}; }

Nodes nodes_of(int count, const Node *items) {
    return (Nodes){duplicate(items, sizeof(Node) * (size_t)count), count, count};
}

Nodes nodes_from(Nodes nodes, int first) {
    return first < nodes.count ? nodes_of(nodes.count - first, nodes.items + first) : (Nodes){0};
}

Nodes concatenate(Nodes a, Nodes b) {
    Nodes both = nodes_of(a.count, a.items);
    EACH (node, b) PUSH(both, node);
    return both;
}

bool same_nodes(Nodes a, Nodes b) {
    return a.count == b.count && (!a.count || memcmp(a.items, b.items, sizeof(Node) * (size_t)a.count) == 0);
}

static uint64_t real_bits(Node node) {
    uint64_t bits = 0;
    memcpy(&bits, &node->real, sizeof bits);
    return bits;
}

static uint64_t hash_of(Node node) {
    uint64_t words[] = {(uint64_t)node->kind << 16 | node->prim, (uintptr_t)node->type,
                        (uint64_t)node->integer, real_bits(node), (uintptr_t)node->reference};
    uint64_t hash = 0;
    for (int i = 0; i < COUNT_OF(words) + node->arguments.count; i++) {
        hash ^= i < COUNT_OF(words) ? words[i] : (uint64_t)argument(node, i - COUNT_OF(words))->id;
        hash *= 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
    return hash;
}

static bool same_shape(Node a, Node b) {
    return a->kind == b->kind && a->prim == b->prim && a->type == b->type && a->integer == b->integer &&
           real_bits(a) == real_bits(b) && !(a->single < b->single || a->single > b->single) &&
           a->reference == b->reference && same_nodes(a->arguments, b->arguments);
}

static Node *slot_for(Node node) {
    for (uint64_t at = hash_of(node);; at++) {
        Node *slot = &graph.slots[at & (graph.capacity - 1)];
        if (!*slot || same_shape(*slot, node)) return slot;
    }
}

static void reserve(void) {
    if (2 * graph.count < graph.capacity) return;
    struct Graph old = graph;
    graph.capacity = old.capacity ? 2 * old.capacity : 1024;
    graph.slots = NEW_ARRAY(Node, graph.capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i]) *slot_for(old.slots[i]) = old.slots[i];
}

/* The union of two sets of variables, sorted by id, without `bound`. It reuses an operand's memory where it
 * can. */
static Nodes unite(Nodes a, Nodes b, Node bound) {
    if (!bound && (!a.count || !b.count || a.items == b.items)) return a.count ? a : b;
    Node merged[a.count + b.count + 1];
    int count = 0;
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        Node next =
            j == b.count || (i < a.count && a.items[i]->id <= b.items[j]->id) ? a.items[i] : b.items[j];
        i += i < a.count && a.items[i] == next;
        j += j < b.count && b.items[j] == next;
        if (next != bound) merged[count++] = next;
    }
    return !bound && count == a.count ? a : !bound && count == b.count ? b : nodes_of(count, merged);
}

static int own_traits(Node node) {
    switch (node->kind) {
    case NODE_LOAD:
    case NODE_APPLY: return HAS_LOAD;
    case NODE_CHECK: return HAS_CHECK;
    case NODE_NEEDED_IF: return HAS_NEEDED_IF;
    case NODE_CALL: return node->function->traits;
    case NODE_SEARCH:
    case NODE_TABULATE: return HAS_LOOP;
    case NODE_FOLD:
        return HAS_FOLD | (is_short_range(node) ? 0 : HAS_LOOP) | node->monoid->combine->traits |
               (is_variable(argument(node, BOUND_INDEX), VARIABLE_BATCH) ? HAS_BATCH_FOLD : 0);
    default: return 0;
    }
}

static void derive(NodeData *node) {
    node->traits = own_traits(node);
    node->weight = 1;
    EACH (part, node->arguments) {
        node->traits |= part->traits;
        node->depth = part->depth >= node->depth ? part->depth + 1 : node->depth;
        /* Straight-line code is printed once, however often it is used. */
        bool branches = part_at >= always_evaluated(node) && part->traits & NEEDS_GUARD;
        if (branches || (part->weight > 1 && (!part_at || part != argument(node, part_at - 1))))
            node->weight = node->weight + part->weight > HEAVIEST ? HEAVIEST : node->weight + part->weight;
        if (!is_binder(node) || part_at != BOUND_INDEX)
            node->free = unite(node->free, part->free,
                               is_binder(node) && part_at == BOUND_BODY ? argument(node, BOUND_INDEX) : NULL);
    }
    node->weight -= node->weight > 1 && always_evaluated(node) == node->arguments.count;
    if (node->kind == NODE_VARIABLE) node->free = NODES(node);
    if (is_whole(node->type)) derive_bounds(node);
}

Node intern_node(NodeData shape) {
    reserve();
    Node *slot = slot_for(&shape);
    if (*slot) return *slot;
    NodeData *node = duplicate(&shape, sizeof shape);
    node->id = (int)graph.count++;
    node->arguments.capacity = node->arguments.count; /* so that a push to a copy of the list copies it */
    node->notes = NEW(NodeNotes, .linear = NULL);
    *slot = node;
    derive(node);
    return node;
}

Node argument(Node node, int at) { return node->arguments.items[at]; }
bool is_binder(Node node) {
    return node->kind == NODE_FOLD || node->kind == NODE_TABULATE || node->kind == NODE_SEARCH ||
           node->kind == NODE_LAMBDA;
}

int always_evaluated(Node node) {
    return node->kind == NODE_SELECT  ? 1
           : node->kind == NODE_CHECK ? 2
           : is_binder(node)          ? BOUND_BODY
                                      : node->arguments.count;
}

bool is_prim(Node node, Prim prim) { return node->kind == NODE_PRIMITIVE && node->prim == prim; }
bool is_variable(Node node, VariableKind kind) {
    return node->kind == NODE_VARIABLE && node->variable->kind == kind;
}
bool is_constant(Node node) { return node->kind == NODE_CONSTANT; }
bool is_integer_constant(Node node, Wide value) {
    return is_constant(node) && is_whole(node->type) && node->integer == value;
}
bool mentions(Node node, Node variable) { return position_in(node->free, variable) >= 0; }

bool mentions_kind(Node node, VariableKind kind) {
    EACH (variable, node->free)
        if (variable->variable->kind == kind) return true;
    return false;
}

bool is_uniform_variable(Node variable) {
    VariableKind kind = variable->variable->kind;
    return kind == VARIABLE_VALUE || kind == VARIABLE_LENGTH || kind == VARIABLE_COUNT ||
           kind == VARIABLE_BATCH_SIZE;
}

bool needs_only_uniforms(Node node) {
    EACH (variable, node->free)
        if (!is_uniform_variable(variable)) return false;
    return !(node->traits & (HAS_LOAD | HAS_BATCH_FOLD));
}

bool is_uniform(Node node) { return !(node->traits & NEEDS_GUARD) && needs_only_uniforms(node); }

int position_in(Nodes nodes, Node node) {
    EACH (candidate, nodes)
        if (candidate == node) return candidate_at;
    return -1;
}

Node new_variable(const Type *type, Variable variable) {
    return intern_node(
        (NodeData){NODE_VARIABLE, .type = type, .variable = duplicate(&variable, sizeof variable)});
}

Node new_index(const char *name, Node begin, Node end) {
    return new_variable(&type_i64, (Variable){VARIABLE_INDEX, name, .begin = begin, .end = end});
}

Node new_local(const Type *type, const char *name) {
    return new_variable(type, (Variable){VARIABLE_LOCAL, .name = name});
}

Node index_parameter(int axis) {
    ENSURE(axis < MAX_INDEX_PARAMETERS);
    Node *parameter = &graph.index_parameters[axis];
    if (!*parameter)
        *parameter = new_variable(&type_i64, (Variable){VARIABLE_INDEX_PARAMETER, "i", .number = axis});
    return *parameter;
}

Nodes index_parameters(int rank) {
    Nodes list = {0};
    for (int axis = 0; axis < rank; axis++) PUSH(list, index_parameter(axis));
    return list;
}

Node new_batch(void) {
    Node size = new_variable(&type_i64, (Variable){VARIABLE_BATCH_SIZE, .name = "batch_size"});
    return new_variable(&type_i64,
                        (Variable){VARIABLE_BATCH, "batch", .begin = index_constant(0), .end = size});
}

Node batch_in(Node node) {
    EACH (variable, node->free)
        if (is_variable(variable, VARIABLE_BATCH)) return variable;
    return NULL;
}
