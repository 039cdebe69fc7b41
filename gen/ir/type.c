/* The number types, the table of fixed arrays and tuples, and the language's rules for combining types. */
#include "ir/type.h"

#include <inttypes.h>

#define NUMBER(name, kind, c_name, size)                                                                     \
    const Type type_##name = {kind, #name, c_name, size, .alignment = (size)}
NUMBER(bool, TYPE_BOOL, "bool", 1);
NUMBER(i8, TYPE_SIGNED, "int8_t", 1);
NUMBER(i16, TYPE_SIGNED, "int16_t", 2);
NUMBER(i32, TYPE_SIGNED, "int32_t", 4);
NUMBER(i64, TYPE_SIGNED, "int64_t", 8);
NUMBER(u8, TYPE_UNSIGNED, "uint8_t", 1);
NUMBER(u16, TYPE_UNSIGNED, "uint16_t", 2);
NUMBER(u32, TYPE_UNSIGNED, "uint32_t", 4);
NUMBER(u64, TYPE_UNSIGNED, "uint64_t", 8);
NUMBER(f16, TYPE_HALF, "kg_f16", 2);
NUMBER(bf16, TYPE_HALF, "kg_bf16", 2);
NUMBER(f32, TYPE_REAL, "float", 4);
NUMBER(f64, TYPE_REAL, "double", 8);
const Type type_c64 = {TYPE_COMPLEX, "c64", "kg_c64", 8, 4, .element = &type_f32};
const Type type_c128 = {TYPE_COMPLEX, "c128", "kg_c128", 16, 8, .element = &type_f64};
const Type type_weak_integer = {TYPE_SIGNED, "an integer literal", NULL, 8, 8, .weak = true};
const Type type_weak_real = {TYPE_REAL, "a float literal", NULL, 8, 8, .weak = true};
const Type type_weak_complex = {TYPE_COMPLEX, "a complex literal",       NULL, 16, 8,
                                .weak = true, .element = &type_weak_real};
const Type type_poison = {TYPE_POISON, "an unknown type", NULL, 1, .alignment = 1};

const Type *const number_types[NUMBER_TYPE_COUNT] = {
    &type_bool, &type_i8,  &type_i16,  &type_i32, &type_i64, &type_u8,  &type_u16,  &type_u32,
    &type_u64,  &type_f16, &type_bf16, &type_f32, &type_f64, &type_c64, &type_c128,
};

static struct {
    Interner keys;
    Map by_key;
} derived;

void forget_types(void) {
    derived.keys = (Interner){0};
    derived.by_key = (Map){0};
}

/* Returns the one type with this key; it is blank if it is new. */
static Type *derived_type(const char *key) {
    key = intern_string(&derived.keys, key);
    if (!map_get(&derived.by_key, key)) map_put(&derived.by_key, key, NEW(Type, .name = NULL));
    return map_get(&derived.by_key, key);
}

const Type *fixed_type(const Type *element, int64_t length) {
    Type *type = derived_type(format("%p[%" PRId64 "]", (const void *)element, length));
    if (type->name) return type;
    *type = (Type){TYPE_FIXED,
                   .size = element->size * length,
                   .alignment = element->alignment,
                   .weak = element->weak,
                   .element = element,
                   .length = length};
    Strings lengths = {0};
    for (const Type *axis = type; axis->kind == TYPE_FIXED; axis = axis->element)
        PUSH(lengths, wide_text(axis->length));
    type->name = format("%s[%s]", innermost(type)->name, join(lengths, ", "));
    return type;
}

const Type *tuple_type(Types members) {
    Text key = {0};
    EACH (member, members) append(&key, "%p,", (const void *)member);
    Type *type = derived_type(text_of(&key));
    if (type->name) return type;
    *type = (Type){TYPE_STRUCT, .name = "a tuple"};
    EACH (member, members) PUSH(type->fields, (Field){.c_name = format("v%d", member_at), .type = member});
    lay_out(type);
    return type;
}

static int64_t round_up(int64_t size, int alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

void lay_out(Type *record) {
    record->alignment = 1;
    EACH (field, record->fields) {
        int alignment = record->packed ? 1 : field.type->alignment;
        record->fields.items[field_at].offset = round_up(record->size, alignment);
        record->size = round_up(record->size, alignment) + field.type->size;
        record->has_bool |= holds_bool(field.type);
        if (alignment > record->alignment) record->alignment = alignment;
    }
    record->size = round_up(record->size, record->alignment);
}

bool is_integer(const Type *type) { return type->kind == TYPE_SIGNED || type->kind == TYPE_UNSIGNED; }
bool is_whole(const Type *type) { return type->kind == TYPE_BOOL || is_integer(type); }
bool is_ordered(const Type *type) {
    return is_whole(type) || type->kind == TYPE_HALF || type->kind == TYPE_REAL;
}
bool is_number(const Type *type) { return is_ordered(type) || type->kind == TYPE_COMPLEX; }
bool is_poison(const Type *type) { return innermost(type)->kind == TYPE_POISON; }

bool holds_packed(const Type *type) {
    EACH (field, innermost(type)->fields)
        if (holds_packed(field.type)) return true;
    return innermost(type)->packed;
}

bool holds_bool(const Type *type) { return innermost(type) == &type_bool || innermost(type)->has_bool; }

const Type *innermost(const Type *type) {
    while (type->kind == TYPE_FIXED) type = type->element;
    return type;
}

int64_t part_count(const Type *type) {
    return type->kind == TYPE_COMPLEX ? 2 : type->kind == TYPE_FIXED ? type->length : type->fields.count;
}

const Type *part_type(const Type *type, int64_t part) {
    return type->kind == TYPE_STRUCT ? type->fields.items[part].type : type->element;
}

Wide lowest_of(const Type *type) {
    return type->kind == TYPE_SIGNED ? -((Wide)1 << (8 * type->size - 1)) : 0;
}

Wide highest_of(const Type *type) {
    if (type->kind == TYPE_BOOL) return 1;
    return ((Wide)1 << (8 * type->size - (type->kind == TYPE_SIGNED && !type->weak))) - 1;
}

const char *wide_text(Wide value) {
    return value < 0 ? format("%" PRId64, (int64_t)value) : format("%" PRIu64, (uint64_t)value);
}

/* Where two kinds of number meet, the one of higher rank decides the kind of the result. */
static int promotion_rank(const Type *type) {
    static const int ranks[] = {[TYPE_BOOL] = 0, [TYPE_SIGNED] = 1, [TYPE_UNSIGNED] = 2,
                                [TYPE_HALF] = 3, [TYPE_REAL] = 4,   [TYPE_COMPLEX] = 5};
    ENSURE(is_number(type));
    return ranks[type->kind];
}

static const Type *signed_holding(const Type *with_sign, const Type *without) {
    for (int i = 0; i < NUMBER_TYPE_COUNT; i++) {
        const Type *type = number_types[i];
        if (type->kind == TYPE_SIGNED && type->size >= with_sign->size && type->size > without->size)
            return type;
    }
    return NULL;
}

static const Type *common_with_literal(const Type *literal, const Type *other) {
    if (other->weak || other->kind == TYPE_BOOL)
        return promotion_rank(literal) >= promotion_rank(other) ? literal : other;
    if (literal->kind == TYPE_SIGNED) return other;
    if (is_integer(other)) return literal;
    return literal->kind == TYPE_COMPLEX ? complex_type(other) : other;
}

const Type *common_type(const Type *a, const Type *b) {
    if (a == b) return a;
    if (!is_number(a) || !is_number(b)) return NULL;
    if (a->weak || b->weak) return a->weak ? common_with_literal(a, b) : common_with_literal(b, a);
    if (promotion_rank(a) > promotion_rank(b)) return common_type(b, a);
    if (a->kind == b->kind) return a->kind == TYPE_HALF ? &type_f32 : a->size > b->size ? a : b;
    if (a->kind == TYPE_SIGNED && b->kind == TYPE_UNSIGNED) return signed_holding(a, b);
    return a == &type_f64 ? &type_c128 : b;
}

const Type *real_type(const Type *type) {
    return type->kind == TYPE_COMPLEX ? type->element : is_number(type) ? type : NULL;
}

const Type *complex_type(const Type *type) {
    if (!is_number(type)) return NULL;
    if (type->weak) return &type_weak_complex;
    return is_whole(type) || real_type(type) == &type_f64 ? &type_c128 : &type_c64;
}

const Type *wide_type(const Type *type) {
    if (is_whole(type)) return type->kind == TYPE_UNSIGNED ? &type_u64 : &type_i64;
    return is_number(type) ? read_type(type) : NULL;
}

const Type *read_type(const Type *type) { return type->kind == TYPE_HALF ? &type_f32 : type; }

const Type *default_type(const Type *type) {
    if (!type->weak) return type;
    return type->kind == TYPE_SIGNED ? &type_i64 : type->kind == TYPE_REAL ? &type_f64 : &type_c128;
}

bool widens_to(const Type *from, const Type *to) {
    if (to->kind == TYPE_BOOL) return from == to;
    return common_type(from, read_type(to)) == read_type(to);
}
