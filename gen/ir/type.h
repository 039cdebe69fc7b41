/* Element types. Equal types have one address. */
#ifndef KGEN_IR_TYPE_H
#define KGEN_IR_TYPE_H
#include "ir/interface.h"

/* Holds every value of every integer type. */
__extension__ typedef __int128 Wide;

typedef enum TypeKind {
    TYPE_BOOL,
    TYPE_SIGNED,
    TYPE_UNSIGNED,
    TYPE_HALF,
    TYPE_REAL,
    TYPE_COMPLEX,
    TYPE_STRUCT,
    TYPE_FIXED,
    TYPE_POINTER, /* only in the loop IR */
    TYPE_POISON   /* of what has been reported as wrong; it causes no further error */
} TypeKind;

typedef struct Type Type;
typedef LIST(const Type *) Types;

typedef struct Field {
    const char *name, *c_name, *doc;
    const Type *type;
    int64_t offset;
} Field;

struct Type {
    TypeKind kind;
    const char *name, *c_name;
    int64_t size;
    int alignment;
    bool weak;           /* of literals, until they meet a type */
    const Type *element; /* of a fixed array, or the parts of a complex number */
    int64_t length;
    LIST(Field) fields;
    bool packed;
    bool has_bool;                  /* of a struct: there is a bool somewhere in it */
    const char *dtype;              /* of a struct, once it has been printed */
    const Declaration *declaration; /* of a struct; NULL for the compiler's own tuples */
};

extern const Type type_bool, type_i8, type_i16, type_i32, type_i64, type_u8, type_u16, type_u32, type_u64;
extern const Type type_f16, type_bf16, type_f32, type_f64, type_c64, type_c128;
extern const Type type_weak_integer, type_weak_real, type_weak_complex, type_poison;

enum { NUMBER_TYPE_COUNT = 15 };
extern const Type *const number_types[NUMBER_TYPE_COUNT];

const Type *fixed_type(const Type *element, int64_t length);
const Type *tuple_type(Types members);
/* Gives the fields their offsets and the struct its size, as C does. */
void lay_out(Type *record);
void forget_types(void);

bool is_integer(const Type *type);
bool is_whole(const Type *type);   /* an integer or bool */
bool is_ordered(const Type *type); /* a number that is not complex */
bool is_number(const Type *type);
bool is_poison(const Type *type);
bool holds_packed(const Type *type);     /* it is a packed struct, or has one inside */
bool holds_bool(const Type *type);       /* it is a bool, or has one inside */
const Type *innermost(const Type *type); /* the element of nested fixed arrays */
int64_t part_count(const Type *type);    /* fields, elements, or 2 for a complex number; else 0 */
const Type *part_type(const Type *type, int64_t part);

Wide lowest_of(const Type *type);
Wide highest_of(const Type *type);
const char *wide_text(Wide value);

/* The language's functions on types. Each gives NULL where it has no result. */
const Type *common_type(const Type *a, const Type *b);
const Type *real_type(const Type *type);
const Type *complex_type(const Type *type);
const Type *wide_type(const Type *type);

const Type *read_type(const Type *type);    /* f32 for a half */
const Type *default_type(const Type *type); /* what a literal is when it meets nothing */
/* May it be assigned or passed without a cast? */
bool widens_to(const Type *from, const Type *to);

#endif
