/* Infers the types that a call leaves open: that of a Python number which is passed as an array, and a named
 * type that is omitted. Each variant of the op gets a score for how well it suits the arguments, and the best
 * one supplies those types. If none suits them, the nearest is called anyway, so that the runtime reports the
 * mismatch. */
#include "call.h"

/* The terms of a score. Each outweighs all those below it, even when they are summed over the parameters. */
#define INPUTS_MATCH (INT64_C(1) << 60)
#define OUTPUTS_MATCH (INT64_C(1) << 59)
enum { HOLDS = 1 << 29, WIDE_ENOUGH = 1 << 23, AS_AN_INPUT = 1 << 17, SAME_FAMILY = 1 << 11 };

/* 0 for bool, 1 for integers, 2 for floats and 3 for complex numbers. */
static int family_of(kg_dtype dtype) { return (dtype > KG_BOOL) + (dtype > KG_U64) + (dtype > KG_F64); }

static bool is_given_array(const kgpy_call *call, int p) {
    return kgpy_parameter(call, p)->role >= KG_ROLE_INPUT && call->operands[p].object &&
           !KGPY_HAS(call->literals, p);
}

static bool is_number(PyObject *literal) { return PyNumber_Check(literal); }

/* As in NumPy, a number takes the type of the arrays beside it, unless that is of a lower family. */
static int64_t score_literal(const kgpy_call *call, int p, kg_dtype dtype) {
    if (!is_number(call->operands[p].object)) return kgpy_is_struct(dtype) ? HOLDS : 0;
    const kg_scalar *number = &call->values[p];
    kg_c128 element;
    if (kgpy_is_struct(dtype) || !kg_store_scalar(number, dtype, &element)) return 0;
    int64_t score = HOLDS + 2 * (int64_t)kg_dtype_size(dtype) + (dtype == number->dtype);
    if (family_of(dtype) < family_of(number->dtype)) return score;
    bool as_an_input = false;
    for (int other = 0; other < call->function->input_count; other++)
        as_an_input |= is_given_array(call, other) && call->operands[other].view.dtype == dtype;
    return score + WIDE_ENOUGH + (as_an_input ? AS_AN_INPUT : 0) +
           (family_of(dtype) == family_of(number->dtype) ? SAME_FAMILY : 0);
}

/* Whether a value parameter has the same type as some literal in every variant, and so helps to decide it. */
static bool shares_type_with_literal(const kgpy_call *call, int p) {
    const kg_op *op = call->op;
    for (int other = 0; other < call->function->input_count; other++) {
        bool shares = KGPY_HAS(call->literals, other);
        for (int v = 0; shares && v < op->variant_count; v++)
            shares = op->variants[v].operands[p].dtype == op->variants[v].operands[other].dtype;
        if (shares) return true;
    }
    return false;
}

/* The variant's type for the variable at this index among those that the caller names. */
static kg_dtype named_type(const kg_op *op, const kg_variant *variant, int named) {
    int v = 0;
    while (op->variables[v].settled_by >= 0 || named-- > 0) v++;
    return variant->types[v];
}

static int64_t score_variant(const kgpy_call *call, const kg_variant *variant) {
    bool inputs_match = true, outputs_match = true;
    int64_t score = 0;
    for (int p = 0; p < call->op->parameter_count; p++) {
        kg_dtype dtype = variant->operands[p].dtype;
        bool is_open_value =
            kgpy_parameter(call, p)->role == KG_ROLE_SCALAR && shares_type_with_literal(call, p);
        if (KGPY_HAS(call->literals, p) || is_open_value) score += score_literal(call, p, dtype);
        if (is_given_array(call, p) && call->operands[p].view.dtype != dtype)
            *(p < call->function->input_count ? &inputs_match : &outputs_match) = false;
    }
    for (int named = 0; named < call->function->named_count; named++)
        inputs_match &=
            call->types[named] == KG_NONE || call->types[named] == named_type(call->op, variant, named);
    return score + (inputs_match ? INPUTS_MATCH : 0) + (outputs_match ? OUTPUTS_MATCH : 0);
}

static kgpy_label named_label(const kgpy_call *call, int named) {
    return (kgpy_label){call->op->name, call->function->def->keywords[call->function->input_count + named]};
}

/* Refuses to guess between variants that suit the call equally well. */
static bool check_decided(const kgpy_call *call, const kg_variant *best, int64_t score, int named) {
    const kg_op *op = call->op;
    kg_dtype chosen = named_type(op, best, named);
    for (const kg_variant *other = best + 1;
         other < op->variants + op->variant_count && score >= INPUTS_MATCH; other++)
        if (named_type(op, other, named) != chosen && score_variant(call, other) == score)
            return kgpy_fail(PyExc_TypeError, "%s: name the type with %s=, such as '%s' or '%s'", op->name,
                             named_label(call, named).name, kg_dtype_name(chosen),
                             kg_dtype_name(named_type(op, other, named)));
    return true;
}

static bool store_literal(kgpy_call *call, int p, kg_dtype dtype) {
    kgpy_operand *operand = &call->operands[p];
    if (!is_number(operand->object) && !kgpy_is_struct(dtype))
        return kgpy_refuse(operand->label, operand->object, "an array or a number");
    void *storage = kgpy_value_storage(call, p, dtype);
    operand->view = kg_wrap(storage, dtype, KG_CPU, 0, NULL, NULL);
    return storage && kgpy_store(operand->label, operand->object, dtype, storage);
}

static bool choose_variant(kgpy_call *call) {
    const kg_variant *best = call->op->variants;
    int64_t best_score = score_variant(call, best);
    for (int v = 1; v < call->op->variant_count; v++) {
        int64_t score = score_variant(call, &call->op->variants[v]);
        if (score <= best_score) continue;
        best = &call->op->variants[v];
        best_score = score;
    }
    for (int named = 0; named < call->function->named_count; named++)
        if (call->types[named] == KG_NONE && !check_decided(call, best, best_score, named)) return false;
    for (int named = 0; named < call->function->named_count; named++)
        if (call->types[named] == KG_NONE) call->types[named] = named_type(call->op, best, named);
    for (int p = 0; p < call->function->input_count; p++)
        if (KGPY_HAS(call->literals, p) && !store_literal(call, p, best->operands[p].dtype)) return false;
    return true;
}

bool kgpy_infer_types(kgpy_call *call) {
    bool open = call->literals != 0;
    for (int named = 0; named < call->function->named_count; named++) {
        PyObject *given = call->slots[call->function->input_count + named];
        call->types[named] = KG_NONE;
        if (given && !kgpy_parse_type(named_label(call, named), given, &call->types[named])) return false;
        open |= !given;
    }
    for (int p = 0; open && p < call->function->input_count; p++) {
        const kgpy_operand *operand = &call->operands[p];
        if (KGPY_HAS(call->literals, p) && is_number(operand->object) &&
            !kgpy_parse_number(operand->label, operand->object, &call->values[p]))
            return false;
    }
    return !open || choose_variant(call);
}
