/* The built-in functions on numbers that are made of primitives, or that take a type. */
#include "check/checker.h"

#include <float.h>

enum { REAL_PART, IMAGINARY_PART, CONJUGATE, ANGLE };
enum { LOWEST, HIGHEST, EPSILON };

static Value check_clamp(Checker *checker, const Expr *call, int variant) {
    (void)variant;
    if (!has_arguments(checker, call, 3, "")) return poisoned(call->span);
    Values given = check_arguments(checker, call, 0);
    Value raised =
        apply_primitive(checker, PRIM_MAX, VALUES(given.items[0], given.items[1]), call->name, call->span);
    return apply_primitive(checker, PRIM_MIN, VALUES(raised, given.items[2]), call->name, call->span);
}

static Value check_complex(Checker *checker, const Expr *call, int variant) {
    (void)variant;
    if (!has_arguments(checker, call, 2, "")) return poisoned(call->span);
    Values given = check_arguments(checker, call, 0);
    Value shape = conform(checker, given, call->span);
    const Type *type = failed(shape) ? NULL : shared_type(checker, given, call->span);
    if (!type) return poisoned(call->span);
    if (!is_ordered(type))
        return fail(checker, call->span, "'complex' takes two real numbers, and got %s", type->name);
    type = is_whole(type) ? &type_weak_real : type;
    Nodes parts = NODES(as_type(checker, given.items[0], type), as_type(checker, given.items[1], type));
    if (is_poison(parts.items[0]->type) || is_poison(parts.items[1]->type)) return poisoned(call->span);
    return with_node(shape, make(complex_type(type), parts));
}

/* The last argument, which must be a number. */
static Value number_argument(Checker *checker, const Expr *call, int count) {
    if (!has_arguments(checker, call, count, "")) return poisoned(call->span);
    Value value = check_expression(checker, LAST(call->parts));
    if (failed(value) || is_number(type_of(value))) return value;
    return fail(checker, call->span, "'%s' does not work on %s", call->name.text, type_of(value)->name);
}

static Value check_component(Checker *checker, const Expr *call, int variant) {
    Value z = number_argument(checker, call, 1);
    const Type *type = type_of(z);
    if (variant == ANGLE && !failed(z))
        z.node = as_type(checker, z, is_whole(type) ? &type_weak_complex : complex_type(type));
    if (failed(z)) return z;
    if (variant == ANGLE) return with_node(z, unary(PRIM_ARG, z.node));
    if (type->kind != TYPE_COMPLEX) return variant == IMAGINARY_PART ? with_node(z, zero_of(type)) : z;
    if (variant == CONJUGATE)
        return with_node(z, make(type, NODES(part(z.node, 0), unary(PRIM_NEG, part(z.node, 1)))));
    return with_node(z, part(z.node, variant));
}

static Node limit_of(const Type *type, int which) {
    static const struct {
        const Type *type;
        double highest, epsilon;
    } floats[] = {{&type_f16, 65504, 0x1p-10},
                  {&type_bf16, 0x1.FEp127, 0x1p-7},
                  {&type_f32, FLT_MAX, FLT_EPSILON},
                  {&type_f64, DBL_MAX, DBL_EPSILON}};
    if (is_whole(type) && which != EPSILON)
        return integer_constant(type, which == LOWEST ? lowest_of(type) : highest_of(type));
    for (int i = 0; i < COUNT_OF(floats); i++)
        if (floats[i].type == (which == EPSILON ? real_type(type) : type))
            return real_constant(read_type(floats[i].type), which == EPSILON  ? floats[i].epsilon
                                                            : which == LOWEST ? -floats[i].highest
                                                                              : floats[i].highest);
    return NULL;
}

static Value check_limit(Checker *checker, const Expr *call, int which) {
    const Type *type =
        has_arguments(checker, call, 1, "") ? resolve_type(checker, call->parts.items[0]) : &type_poison;
    if (is_poison(type)) return poisoned(call->span);
    Node limit = limit_of(type, which);
    return limit ? single(limit, call->span)
                 : fail(checker, call->span, "%s has no %s", type->name, call->name.text);
}

static Node saturated(const Type *type, Node x) {
    const Type *from = x->type;
    if (!is_whole(from) && is_whole(type))
        return type == &type_bool ? saturated(type, saturated(&type_u8, x))
                                  : convert(type, unary(PRIM_RINT, x));
    /* Its range holds every integer, and the way through f32 would round twice. */
    if (is_whole(from) && type == &type_bf16) return convert(type, x);
    if (!is_whole(type)) {
        const Type *wider = common_type(from, read_type(type));
        x = binary(PRIM_MAX, convert(wider, x), convert(wider, limit_of(type, LOWEST)));
        return convert(type, binary(PRIM_MIN, x, convert(wider, limit_of(type, HIGHEST))));
    }
    if (lowest_of(type) > lowest_of(from)) x = binary(PRIM_MAX, x, integer_constant(from, lowest_of(type)));
    if (highest_of(type) < highest_of(from))
        x = binary(PRIM_MIN, x, integer_constant(from, highest_of(type)));
    return convert(type, x);
}

/* saturate(T, x) and bitcast(T, x) */
static Value check_conversion(Checker *checker, const Expr *call, int reinterprets) {
    Value value = settled(checker, number_argument(checker, call, 2));
    const Type *type = failed(value) ? &type_poison : resolve_type(checker, call->parts.items[0]);
    if (is_poison(type)) return poisoned(call->span);
    Node node = reinterprets ? wrapped(value).node : value.node;
    if (!reinterprets) {
        if (!is_ordered(type) || !is_ordered(node->type))
            return fail(checker, call->span, "'saturate' works between real numbers, not from %s to %s",
                        node->type->name, type->name);
        return spread(saturated(type, node), value.lengths, call->span);
    }
    node = type->size == node->type->size ? node : as_stored(node);
    if (!is_number(type) || type == &type_bool)
        return fail(checker, call->span, "'bitcast' cannot make %s", type->name);
    if (type->size != node->type->size)
        return fail(checker, call->span,
                    "'bitcast' needs types of one size, but %s has %d bytes and %s has %d", node->type->name,
                    (int)node->type->size, type->name, (int)type->size);
    return spread(bitcast(type, node), value.lengths, call->span);
}

/* As many bits of a fraction as the half holds. Rounding to nearest would sometimes give 1. */
static Node leading_bits(Node fraction, const Type *half) {
    double step = limit_of(half, EPSILON)->real / 2;
    Node steps = unary(PRIM_FLOOR, binary(PRIM_MUL, fraction, real_constant(&type_f32, 1 / step)));
    return binary(PRIM_MUL, steps, real_constant(&type_f32, step));
}

static Value check_random(Checker *checker, const Expr *call, int prim) {
    if (!has_arguments(checker, call, 3, "")) return poisoned(call->span);
    const Type *type = resolve_type(checker, call->parts.items[0]);
    Values given = check_arguments(checker, call, 1);
    Value shape = conform(checker, given, call->span);
    if (failed(shape) || is_poison(type)) return poisoned(call->span);
    if (read_type(type)->kind != TYPE_REAL)
        return fail(checker, call->span, "'%s' makes f16, bf16, f32 or f64, not %s", call->name.text,
                    type->name);
    Nodes operands = {0};
    EACH (value, given) {
        if (!is_integer(type_of(value)))
            return fail(checker, value.span, "a seed or position must be an integer, and this is %s",
                        describe(value));
        PUSH(operands, cast(checker, value, &type_u64, value.span).node);
        if (is_poison(LAST(operands)->type)) return poisoned(call->span);
    }
    PUSH(operands, zero_of(read_type(type)));
    Node number = primitive((Prim)prim, operands);
    if (type->kind == TYPE_HALF)
        number = prim == PRIM_UNIFORM ? leading_bits(number, type) : as_read(convert(type, number));
    return with_node(shape, number);
}

/* lossy(x) is x, and says that whatever it loses on its way into another type is meant. */
static Value check_lossy(Checker *checker, const Expr *call, int variant) {
    (void)variant;
    Value value = number_argument(checker, call, 1);
    return failed(value) ? value : with_origin(wrapped(value), (Origin){call->span, .is_lossy = true});
}

static Value check_batch_index(Checker *checker, const Expr *call, int variant) {
    (void)variant;
    if (!has_arguments(checker, call, 0, "") || !needs_op(checker, call->span, "batch_index()"))
        return poisoned(call->span);
    Node batch = checker->frame->program->batch;
    checker->frame->reads_batch |= batch != NULL;
    return single(batch ? batch : index_constant(0), call->span);
}

const Builtin number_builtins[] = {
    {"clamp", check_clamp, 0},
    {"complex", check_complex, 0},
    {"real", check_component, REAL_PART},
    {"imag", check_component, IMAGINARY_PART},
    {"conj", check_component, CONJUGATE},
    {"arg", check_component, ANGLE},
    {"lowest", check_limit, LOWEST},
    {"highest", check_limit, HIGHEST},
    {"epsilon", check_limit, EPSILON},
    {"saturate", check_conversion, false},
    {"bitcast", check_conversion, true},
    {"lossy", check_lossy, 0},
    {"uniform", check_random, PRIM_UNIFORM},
    {"normal", check_random, PRIM_NORMAL},
    {"batch_index", check_batch_index, 0},
    {NULL, NULL, 0},
};
