/* The pass `sorts`: fuses the maps on either side of a sort into the passes that it takes anyway.
 *
 * A gather by an argsort's order becomes the sort's own values, which travel with the keys. So does any map
 * of the order alone, since it makes no difference whether that runs before the sort or after.
 *
 *     order = argsort(k); y[i] = 2 * v[order[i]]     becomes     values[i] = 2 * v[i]; y = values sorted by k
 *
 * Where a kernel computes the keys, it also does what a radix sort would otherwise need a pass for. It
 * encodes them as unsigned numbers in ascending order, and numbers them if their positions are to be carried.
 *
 *     order = argsort(-x)     becomes     codes[i] = encode(-x[i]); positions[i] = i; order = argsort(codes)
 */
#include "analysis/lengths.h"
#include "transform/transform.h"

/* Of a value that is worth computing before the sort. */
enum { LARGEST_VALUE = 8 };

static Nodes all_nodes(const Buffer *buffer) {
    Nodes nodes = nodes_in_buffer(buffer);
    if (buffer->identity) PUSH(nodes, buffer->identity);
    return nodes;
}

static bool loads_from(Nodes nodes, const Buffer *source) {
    Nodes reads = loads_under(nodes);
    EACH (read, reads)
        if (read->buffer == source) return true;
    return false;
}

/* The arrays that load from the order; none if anything needs it in memory. */
static Buffers readers_of(const Program *program, const Buffer *order) {
    Buffers readers = {0};
    if (order->operand || order->next) return readers;
    EACH (buffer, program->buffers) {
        for (SortInput input = 0; input < SORT_INPUTS; input++)
            if (buffer->sort.inputs[input] == order) return (Buffers){0};
        if (loads_from(all_nodes(buffer), order)) PUSH(readers, buffer);
    }
    return readers;
}

static Node each_element(Buffer *buffer) { return load(buffer, index_parameters(buffer->lengths.count)); }

static bool have_same_shape(const Buffer *a, const Buffer *b) {
    return a->batch == b->batch && same_lengths(a->lengths, b->lengths);
}

static int place_of(const Program *program, const Buffer *buffer) {
    int place = 0;
    while (program->buffers.items[place] != buffer) place++;
    return place;
}

/* Adds an array of the sort's shape just before it. */
static Buffer *add_input(Program *program, const Buffer *sort, const char *name, Node body) {
    Buffer *added = NEW(Buffer, BUFFER_ELEMENTS, name, sort->span, body->type, sort->batch,
                        .lengths = sort->lengths, .body = body);
    Buffers before = program->buffers;
    program->buffers = (Buffers){0};
    EACH (buffer, before) {
        if (buffer == sort) PUSH(program->buffers, added);
        PUSH(program->buffers, buffer);
    }
    return added;
}

static void give_values(Buffer *buffer, Buffer *values) {
    Sort *sort = &buffer->sort;
    sort->gives_order = false;
    sort->inputs[SORT_VALUES] = values == sort->inputs[SORT_KEYS] ? NULL : values;
    buffer->type = values->type;
    buffer->below = NULL;
}

/* ---- What follows the sort. */

/* If the order's only reader is a map of it, that map becomes the sort, and the order is no longer computed.
 */
static bool absorb_map(Program *program, Buffer *order, Buffer *map) {
    if (map->kind != BUFFER_ELEMENTS || map->previous || map->is_guard || !have_same_shape(map, order) ||
        map->body == each_element(order) || map->body->traits & (HAS_LOOP | HAS_CALL))
        return false;
    Node origin = new_local(&type_i64, "origin"), last = index_parameter(order->lengths.count - 1);
    Node body = replace(map->body, NODES(each_element(order)), NODES(origin));
    if (mentions(body, last) || loads_from(NODES(body), order)) return false;
    body = substitute(body, NODES(origin), NODES(last));
    /* The caller's true may be any byte but 0, so a bool is not merely copied. */
    bool is_stored = body->kind == NODE_LOAD && body->type != &type_bool &&
                     have_same_shape(body->buffer, order) && body == each_element(body->buffer);
    if (!is_stored && body->type->size > LARGEST_VALUE) return false;

    Buffer *values = is_stored ? body->buffer : add_input(program, map, "values", body);
    map->kind = BUFFER_SORT;
    map->body = NULL;
    map->sort = order->sort;
    give_values(map, values);
    Buffers before = program->buffers;
    program->buffers = (Buffers){0};
    EACH (buffer, before)
        if (buffer != order) PUSH(program->buffers, buffer);
    return true;
}

/* Is it values[..., order[..., k]], in the order's own row? */
static bool is_gather_by(Node node, const Buffer *order) {
    if (node->kind != NODE_LOAD || !have_same_shape(node->buffer, order)) return false;
    int last = order->lengths.count - 1;
    Node origin = argument(node, last);
    if (origin->kind != NODE_LOAD || origin->buffer != order) return false;
    EACH (index, node->arguments)
        if (index_at != last && (index != argument(origin, index_at) || index->traits & HAS_LOAD))
            return false;
    return true;
}

/* The one array that all uses of the order gather from, or NULL. */
static Buffer *gathered_by(Buffers readers, const Buffer *order) {
    Buffer *values = NULL;
    EACH (reader, readers) {
        Nodes nodes = reachable(NODES(make_tuple(all_nodes(reader))), HAS_LOAD);
        EACH (node, nodes)
            EACH (inner, node->arguments) {
                if (inner->kind != NODE_LOAD || inner->buffer != order) continue;
                if (!is_gather_by(node, order) || (values && values != node->buffer)) return NULL;
                values = node->buffer;
            }
    }
    return values;
}

/* The context is the order, and then the array that takes its place. */
static Node absorbing_rule(Rewriter *rewriter, Node node) {
    Buffer **arrays = rewriter->context;
    if (!(node->traits & HAS_LOAD)) return node;
    if (!is_gather_by(node, arrays[0])) return rewrite_arguments(rewriter, node);
    Nodes at = {0};
    EACH (index, argument(node, arrays[0]->lengths.count - 1)->arguments) PUSH(at, rewrite(rewriter, index));
    return load(arrays[1], at);
}

/* Sorts the values instead, if the order serves only to gather them, and some reader takes them all. */
static void absorb_gathers(Program *program, Buffer *order, Buffers readers) {
    Buffer *values = gathered_by(readers, order);
    bool takes_all = false;
    EACH (reader, readers)
        takes_all |=
            same_lengths(reader->kind == BUFFER_FILTER ? reader->space : reader->lengths, order->lengths);
    if (!values || !takes_all || values->type->size > LARGEST_VALUE ||
        place_of(program, values) > place_of(program, order))
        return;
    Buffer *sorted = duplicate(order, sizeof *order);
    give_values(sorted, values);
    program->buffers.items[place_of(program, order)] = sorted;
    Rewriter rewriter = {absorbing_rule, .context = (Buffer *[]){order, sorted}};
    EACH (reader, readers) rewrite_buffer(&rewriter, reader);
}

/* ---- What comes before it. */

static Wide infinity_bits(const Type *type) {
    return type == &type_f16    ? 0x7C00
           : type == &type_bf16 ? 0x7F80
           : type == &type_f32  ? 0x7F800000
                                : (Wide)0x7FF << 52;
}

/* A u32 or u64 that orders as the sort does. It has no more bits than the key. */
static Node code_of(Node key, const Sort *sort) {
    const Type *type = key->type->size == 8 ? &type_u64 : &type_u32;
    Wide top = (Wide)1 << (8 * key->type->size - 1);
    Node sign = integer_constant(type, top), all = integer_constant(type, 2 * top - 1);
    Node flip = sort->descending ? all : zero_of(type);
    if (is_whole(key->type)) {
        Node bits = binary(PRIM_AND, convert(type, key), all);
        if (key->type->kind == TYPE_SIGNED && !sort->bits) flip = binary(PRIM_XOR, flip, sign);
        return binary(PRIM_XOR, bits, flip);
    }
    Node bits = convert(type, bitcast(key->type->size == 2 ? &type_u16 : type, key));
    Node magnitude = binary(PRIM_AND, bits, integer_constant(type, top - 1));
    Node code = select_between(binary(PRIM_LESS, sign, bits), binary(PRIM_XOR, bits, all),
                               binary(PRIM_OR, bits, sign));
    Node is_nan = binary(PRIM_LESS, integer_constant(type, infinity_bits(key->type)), magnitude);
    return select_between(is_nan, all, binary(PRIM_XOR, code, flip));
}

/* The radix sort takes an array as it is only if that is one row, and has no count. */
static void encode_keys(Program *program, Buffer *buffer) {
    Sort *sort = &buffer->sort;
    Buffer *keys = sort->inputs[SORT_KEYS], *values = sort->inputs[SORT_VALUES];
    if (keys->kind != BUFFER_ELEMENTS || keys->operand || keys->lengths.count != 1 ||
        mentions_kind(keys->lengths.items[0], VARIABLE_COUNT))
        return;
    const Type *type = keys->type;
    Node code = code_of(each_element(keys), sort);
    if (!sort->gives_order && !values) {
        /* A float's code does not give its bits back, as all zeros are equal, and so are all NaNs. */
        if (type->kind == TYPE_REAL) sort->inputs[SORT_CODES] = add_input(program, buffer, "codes", code);
        return;
    }
    if (type != code->type || sort->descending)
        sort->inputs[SORT_KEYS] = add_input(program, buffer, "codes", code);
    if (type->size < code->type->size && !sort->bits) sort->bits = index_constant((Wide)8 * type->size);
    sort->descending = false;
    int64_t size = values ? values->type->size : 0;
    if (!values || size != values->type->alignment || (size != 4 && size != code->type->size))
        sort->inputs[SORT_POSITIONS] =
            add_input(program, buffer, "positions", convert(&type_u32, index_parameter(0)));
}

void fuse_sorts(Program *program) {
    Buffers original = program->buffers;
    EACH (order, original) {
        if (order->kind != BUFFER_SORT || !order->sort.gives_order) continue;
        Buffers readers = readers_of(program, order);
        if (readers.count && (readers.count > 1 || !absorb_map(program, order, readers.items[0])))
            absorb_gathers(program, order, readers);
    }
    Buffers absorbed = program->buffers;
    EACH (buffer, absorbed)
        if (buffer->kind == BUFFER_SORT) encode_keys(program, buffer);
}
