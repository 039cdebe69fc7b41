/* Variables, aggregates and reads; the other kinds of node are handed on. */
#include "emit/emitter.h"

#include <inttypes.h>

/* A list this short is indexed by comparisons, which vectorise and keep it in registers. */
enum { LONGEST_CHAIN = 8 };

const char *emit_constant(Emitter *emitter, const Type *type, const char *expression) {
    const char *name = fresh_name(emitter, NULL);
    emitter->unit->local_bytes += type->size;
    line(emitter, "const %s = %s;", declaration(emitter->unit->tuples, type, name), expression);
    return name;
}

const char *as_value(const Type *type, const char *memory) {
    return type == &type_bool ? format("(bool)%s", memory) : memory;
}

static void copy(Emitter *emitter, const char *to, const char *from, const Type *type) {
    if (type->kind != TYPE_FIXED) {
        line(emitter, "%s = %s;", to, from);
        return;
    }
    const char *index = fresh_name(emitter, NULL);
    Scope scope =
        open_block(emitter, "for (int %s = 0; %s < %" PRId64 "; %s++)", index, index, type->length, index);
    copy(emitter, format("%s[%s]", to, index), format("%s[%s]", from, index), type->element);
    close_block(emitter, scope);
}

void emit_into(Emitter *emitter, const char *place, Node node) {
    bool known = map_get(&emitter->values, node);
    if (!known && node->kind == NODE_MAKE && node->type->kind == TYPE_FIXED) {
        EACH (piece, node->arguments) emit_into(emitter, format("%s[%d]", place, piece_at), piece);
    } else if (!known && node->kind == NODE_TABULATE) {
        emit_table_loop(emitter, place, node);
    } else {
        copy(emitter, place, emit(emitter, node), node->type);
    }
}

static bool has_padding(const Type *type) {
    int64_t size = 0;
    EACH (field, innermost(type)->fields) size += has_padding(field.type) ? 0 : field.type->size;
    return innermost(type)->kind == TYPE_STRUCT && size != innermost(type)->size;
}

const char *emit_variable(Emitter *emitter, const Type *type, const char *hint, Node node) {
    const char *value = node && type->kind != TYPE_FIXED ? emit(emitter, node) : NULL,
               *name = fresh_name(emitter, hint);
    const char *declared = declaration(emitter->unit->tuples, type, name);
    emitter->unit->local_bytes += type->size;
    if (value)
        line(emitter, "%s = %s;", declared, value);
    else
        line(emitter, has_padding(type) ? "%s = KG_ZERO;" : "%s;", declared);
    if (node && !value) emit_into(emitter, name, node);
    return name;
}

/* nvcc 13.0 copies a half, a complex number or a struct as if it were aligned, even within a packed struct.
 * Such fields therefore move as bytes. */
static bool moves_as_bytes(const Type *whole, int64_t part) {
    const Type *held = innermost(part_type(whole, part));
    return whole->packed && held->alignment > 1 && (held->kind == TYPE_HALF || held->kind >= TYPE_COMPLEX);
}

static void emit_bytes_into(Emitter *emitter, const char *place, Node node) {
    const char *value = emit_variable(emitter, node->type, NULL, node);
    line(emitter, "memcpy((char *)&%s, &%s, sizeof %s);", place, value, value);
}

const char *emit_part(Emitter *emitter, const Type *whole, const char *value, int64_t part) {
    const char *place = format("%s%s", value, part_suffix(whole, part));
    if (!moves_as_bytes(whole, part))
        return whole->declaration || whole->kind == TYPE_FIXED ? as_value(part_type(whole, part), place)
                                                               : place;
    const char *name = emit_variable(emitter, part_type(whole, part), NULL, NULL);
    line(emitter, "memcpy(&%s, (const char *)&%s, sizeof %s);", name, place, name);
    return name;
}

/* An initialiser, or NULL if it is not all constants. */
static const char *table_text(Node node) {
    if (node->kind != NODE_MAKE) return is_constant(node) ? constant_text(node) : NULL;
    Strings parts = {0};
    EACH (piece, node->arguments) {
        PUSH(parts, table_text(piece));
        if (!LAST(parts)) return NULL;
    }
    return format("{%s}", join(parts, ", "));
}

static const char *emit_make(Emitter *emitter, Node node) {
    Unit *unit = emitter->unit;
    const char *name = map_get(&unit->helpers, node),
               *table = !name && node->type->kind == TYPE_FIXED ? table_text(node) : NULL;
    if (table) {
        map_put(&unit->helpers, node, name = format("%s_table%d", unit->name, unit->helper_count++));
        append(&unit->functions, "\nKG_TABLE %s = %s;\n", declaration(unit->tuples, node->type, name), table);
    }
    if (name) return name;
    name = emit_variable(emitter, node->type, NULL, NULL);
    EACH (piece, node->arguments)
        (moves_as_bytes(node->type, piece_at) ? emit_bytes_into : emit_into)(
            emitter, format("%s%s", name, part_suffix(node->type, piece_at)), piece);
    return name;
}

static const char *element_of(Emitter *emitter, const char *place, Node element) {
    Node index = argument(element, 1);
    int64_t length = argument(element, 0)->type->length;
    const char *at = emit(emitter, index);
    /* It may be computed ahead of the check that guards it. */
    if (index->low < 0 || index->high >= length)
        at = emit_constant(emitter, &type_i64, format("(uint64_t)%s < %" PRId64 " ? %s : 0", at, length, at));
    return format("%s[%s]", place, at);
}

static const char *emit_element(Emitter *emitter, Node node) {
    Node array = argument(node, 0), index = argument(node, 1);
    int64_t length = array->type->length;
    if (array->kind == NODE_MAKE && length <= LONGEST_CHAIN && node->type->kind != TYPE_FIXED) {
        Node chosen = LAST(array->arguments);
        for (int i = (int)length - 2; i >= 0; i--)
            chosen = select_between(binary(PRIM_EQUAL, index, index_constant(i)), argument(array, i), chosen);
        return emit(emitter, chosen);
    }
    return as_value(node->type, element_of(emitter, emit(emitter, array), node));
}

/* Where a part of a var lies. `as_bytes` is set if that is within a field which moves as bytes. */
static const char *emit_place(Emitter *emitter, Node node, bool *as_bytes) {
    if (node->kind != NODE_PART && node->kind != NODE_ELEMENT) return emit(emitter, node);
    Node whole = argument(node, 0);
    const char *place = emit_place(emitter, whole, as_bytes);
    if (node->kind == NODE_ELEMENT) return element_of(emitter, place, node);
    *as_bytes |= moves_as_bytes(whole->type, (int64_t)node->integer);
    return format("%s%s", place, part_suffix(whole->type, (int64_t)node->integer));
}

void emit_store(Emitter *emitter, Node target, Node value) {
    bool as_bytes = false;
    const char *place = emit_place(emitter, target, &as_bytes);
    (as_bytes ? emit_bytes_into : emit_into)(emitter, place, value);
}

static const char *emit_load(Emitter *emitter, Node node) {
    const char *view = capture_name(emitter->unit, (Capture){.array = node->buffer->operand});
    /* The whole offset fits, so its terms may wrap. */
    bool narrow = emitter->unit->stage->index32_lengths.count;
    const char *cast = narrow ? "(uint32_t)" : "";
    Strings terms = {0};
    EACH (index, node->arguments) {
        const char *at = format("%s%s", cast, emit(emitter, index));
        PUSH(terms, index_at < node->buffer->lengths.count
                        ? format("%s * %senv->%s.strides[%d]", at, cast, view, index_at)
                        : at);
    }
    const char *offset = terms.count ? join(terms, " + ") : "0";
    return emit_constant(emitter, node->type,
                         format(narrow ? "env->%s.data[(int32_t)(%s)]" : "env->%s.data[%s]", view, offset));
}

static const char *emit_new(Emitter *emitter, Node node) {
    switch (node->kind) {
    case NODE_CONSTANT: return constant_text(node);
    case NODE_VARIABLE: {
        ENSURE(is_uniform(node));
        const char *member = format("env->%s", capture_name(emitter->unit, (Capture){.variable = node}));
        if (!is_counted(emitter->unit->plan, node)) return member;
        return position_in(emitter->unit->stage->index32_lengths, node) >= 0
                   ? format("%s.capacity", member)
                   : emit_constant(emitter, node->type, format("kg_live(%s)", member));
    }
    case NODE_PRIMITIVE:
    case NODE_CONVERT:
    case NODE_BITCAST: return emit_arithmetic(emitter, node);
    case NODE_MAKE: return emit_make(emitter, node);
    case NODE_PART:
        return emit_part(emitter, argument(node, 0)->type, emit(emitter, argument(node, 0)),
                         (int64_t)node->integer);
    case NODE_ELEMENT: return emit_element(emitter, node);
    case NODE_LOAD: return emit_load(emitter, node);
    case NODE_CALL: return emit_call(emitter, node);
    case NODE_TABULATE: return emit_variable(emitter, node->type, NULL, node);
    default: return emit_control(emitter, node);
    }
}

const char *emit(Emitter *emitter, Node node) {
    if (emitter->unit->written_out > MAX_WRITTEN_OUT) return "0";
    const char *text = map_get(&emitter->values, node);
    if (!text) remember(emitter, node, text = emit_new(emitter, node));
    return text;
}
