#include "emit/spelling.h"

#include "lower/unit.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *declarator(const Type *type, const char *name) {
    return type->kind == TYPE_FIXED ? declarator(type->element, format("%s[%" PRId64 "]", name, type->length))
                                    : name;
}

static const char *pointer_name(Tuples *tuples, const Type *type) {
    int qualifiers = pointer_qualifiers(type);
    const char *element = type_name(tuples, type->element), *constant = qualifiers & TO_CONST ? "const " : "";
    const char *restricted = qualifiers & UNALIASED ? "restrict" : "";
    return type->element->kind == TYPE_POINTER ? format("%s%s*%s", element, constant, restricted)
                                               : format("%s%s *%s", constant, element, restricted);
}

const char *type_name(Tuples *tuples, const Type *type) {
    if (type->kind == TYPE_POINTER) return pointer_name(tuples, type);
    ENSURE(!type->weak && type->kind != TYPE_FIXED && !is_poison(type));
    const char *name = type->c_name && !type->has_bool ? type->c_name : map_get(&tuples->names, type);
    if (name) return name;
    Text members = {0};
    EACH (field, type->fields)
        append(
            &members, " %s %s;",
            type_name(tuples, type->declaration ? memory_type(innermost(field.type)) : innermost(field.type)),
            declarator(field.type, field.c_name));
    name = format("kg_tuple%zu_%s", tuples->names.count, tuples->module);
    map_put(&tuples->names, type, name);
    append(&tuples->definitions, "typedef struct %s%s {%s } %s;\n",
           type->packed ? "__attribute__((packed)) " : "", name, text_of(&members), name);
    return name;
}

const char *declaration(Tuples *tuples, const Type *type, const char *name) {
    const char *base = type_name(tuples, innermost(type));
    return format(base[strlen(base) - 1] == '*' ? "%s%s" : "%s %s", base, declarator(type, name));
}

const char *public_declaration(const Type *type, const char *name) {
    return format("%s %s", innermost(type)->c_name, declarator(type, name));
}

const char *part_suffix(const Type *type, int64_t part) {
    return type->kind == TYPE_FIXED     ? format("[%" PRId64 "]", part)
           : type->kind == TYPE_COMPLEX ? (part ? ".im" : ".re")
                                        : format(".%s", type->fields.items[part].c_name);
}

const char *upper_case(const char *word) {
    char *copy = (char *)format("%s", word);
    for (char *at = copy; *at; at++) *at = (char)toupper((unsigned char)*at);
    return copy;
}

const char *dtype_name(const Type *type) {
    if (type->kind == TYPE_STRUCT)
        return type->declaration ? format("%s_dtype", type->c_name) : record_dtype(type);
    return format("KG_%s", upper_case(type->name));
}

const char *record_dtype(const Type *type) {
    if (type->dtype) return type->dtype;
    /* Its name and whole layout count, so that a program built against another version is refused. */
    Text identity = {0};
    append(&identity, "%s", type->declaration ? type->c_name : "");
    EACH (field, type->fields)
        append(&identity, ";%s:%s:%s@%" PRId64, field.c_name, field.type->name,
               dtype_name(innermost(field.type)), field.offset);
    EACH (field, type->fields)
        if (innermost(field.type)->kind == TYPE_STRUCT)
            append(&identity, "%s", record_dtype(innermost(field.type)));
    uint64_t hash = hash_bytes(0, identity.bytes, identity.length);
    uint64_t dtype = UINT64_C(1) << 63 | hash >> 29 << 28 |
                     (uint64_t)__builtin_ctz((unsigned)type->alignment) << 24 | (uint64_t)type->size;
    return ((Type *)type)->dtype = format("UINT64_C(0x%016" PRIX64 ")", dtype);
}

/* The fewest digits that read back as the same number. */
static const char *real_text(double value, bool single) {
    const char *suffix = single ? "f" : "";
    if (!isfinite(value))
        return isnan(value) ? format("__builtin_nan%s(\"\")", suffix)
                            : format("(%s__builtin_inf%s())", value < 0 ? "-" : "", suffix);
    const char *digits = NULL;
    for (int precision = 6; !digits || (single ? strtof(digits, NULL) : strtod(digits, NULL)) != value;
         precision++)
        digits = format("%.*g", precision, value);
    return format(signbit(value) ? "(%s%s%s)" : "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", suffix);
}

const char *constant_text(Node constant) {
    const Type *type = constant->type;
    Wide value = constant->integer;
    if (type->kind == TYPE_REAL) return real_text(constant->real, type == &type_f32);
    if (type == &type_bool) return value ? "true" : "false";
    if (value == INT64_MIN || (value == INT32_MIN && type->size == 4))
        return value == INT64_MIN ? "INT64_MIN" : "INT32_MIN";
    const char *digits = wide_text(value < 0 ? -value : value);
    if (type == &type_u64 || value > INT64_MAX)
        digits = format("UINT64_C(%s)", digits);
    else if (type == &type_i64 || type == &type_u32)
        digits = format(type == &type_u32 ? "%su" : "INT64_C(%s)", digits);
    return value < 0 ? format("(-%s)", digits) : digits;
}

const char *file_name(const char *path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }
