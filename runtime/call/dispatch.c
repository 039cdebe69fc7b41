/* The entry point of every generic wrapper. It reads the type variables from the array arguments, finds the
 * variant that was compiled for them, and converts the value arguments to that variant's types. A conversion
 * may round a float, but fails if it would overflow or change an integer. */
#include "platform/float_mode.h"
#include "runtime/call/binding.h"
#include <kgen/kernel/math/half.h>
#include <math.h>
#include <string.h>

typedef union number {
    kg_f16 f16;
    kg_bf16 bf16;
    uint64_t integer; /* little-endian, so its first bytes are those of any narrower type */
    float f32;
    double f64;
    kg_c64 c64;
    kg_c128 c128;
} number;

/* Returns the index of the variant with these types, or -1. */
static int find_variant(const kg_op *op, const kg_dtype *types) {
    for (int v = 0; v < op->variant_count; v++) {
        int same = 0;
        while (same < op->variable_count && op->variants[v].types[same] == types[same]) same++;
        if (same == op->variable_count) return v;
    }
    return -1;
}

/* Whether one of the first `variants` gives the variable this type. */
static bool is_offered(const kg_op *op, int variants, int variable, kg_dtype dtype) {
    for (int v = 0; v < variants; v++)
        if (op->variants[v].types[variable] == dtype) return true;
    return false;
}

static void list_offered(const kg_op *op, int variable, char *text, size_t size) {
    size_t used = 0;
    for (int v = 0; v < op->variant_count && used < size; v++) {
        kg_dtype dtype = op->variants[v].types[variable];
        if (is_offered(op, v, variable, dtype)) continue;
        used += (size_t)snprintf(text + used, size - used, "%s%s", v ? " | " : "", kg_dtype_name(dtype));
    }
}

static __attribute__((cold)) kg_status refuse_types(const kg_op *op, const kg_dtype *types,
                                                    const void *const *arguments) {
    const kg_operand_def *operands = op->variants[0].operands;
    for (int p = 0; p < op->parameter_count; p++)
        if (kg_is_input(operands[p].role)) KG_TRY(kg_check_array(op->name, operands[p].name, arguments[p]));
    for (int v = 0; v < op->variable_count; v++) {
        if (is_offered(op, op->variant_count, v, types[v])) continue;
        const kg_type_variable *variable = &op->variables[v];
        char offered[256];
        list_offered(op, v, offered, sizeof offered);
        return kg_fail(KG_ERR_TYPE, "%s: %s is %s, but %s must be %s", op->name,
                       variable->settled_by < 0 ? "the type named" : operands[variable->settled_by].name,
                       kg_dtype_name(types[v]), variable->name, offered);
    }
    return kg_fail(KG_ERR_TYPE, "%s: there is no specialisation for this combination of types", op->name);
}

/* Splits a value into its sign and its two's complement bits. False if it is not a 64-bit integer. */
static bool as_whole(const kg_scalar *scalar, bool *negative, uint64_t *bits) {
    if (!kg_is_float(scalar->dtype) && !kg_is_complex(scalar->dtype)) {
        *negative = kg_is_signed(scalar->dtype) && scalar->as.i < 0;
        *bits = scalar->as.u;
        return true;
    }
    double real = scalar->as.f;
    if (!(real >= -0x1p63 && real < 0x1p64)) return false;
    *negative = real < 0;
    *bits = *negative ? (uint64_t)(int64_t)real : (uint64_t)real;
    return real == (*negative ? (double)(int64_t)*bits : (double)*bits);
}

static bool to_integer(const kg_scalar *scalar, kg_dtype dtype, number *out) {
    bool negative;
    uint64_t bits;
    if (!as_whole(scalar, &negative, &bits)) return false;
    size_t size = kg_element_size(dtype);
    uint64_t all = size < 8 ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
    uint64_t highest = dtype == KG_BOOL ? 1 : all >> kg_is_signed(dtype);
    if (negative ? !kg_is_signed(dtype) || ~bits > highest : bits > highest) return false;
    out->integer = bits;
    return true;
}

/* An integer is converted directly to `type`, because going through a double could round twice. */
#define REAL_PART(type, scalar)                                                                              \
    (kg_is_float((scalar)->dtype) || kg_is_complex((scalar)->dtype) ? (type)(scalar)->as.f                   \
     : kg_is_signed((scalar)->dtype)                                ? (type)(scalar)->as.i                   \
                                                                    : (type)(scalar)->as.u)

/* Returns a double that rounds to the same bf16 as the exact value. An integer too long for a double has its
 * low bits collapsed into a sticky bit, which avoids double rounding. */
static double real_part_for_bf16(const kg_scalar *scalar) {
    double rounded = REAL_PART(double, scalar);
    if (kg_is_float(scalar->dtype) || kg_is_complex(scalar->dtype) || fabs(rounded) < 0x1p53) return rounded;
    const uint64_t low = 0x7FF;
    kg_scalar folded = *scalar;
    folded.as.u = (scalar->as.u | ((scalar->as.u & low) + low)) & ~low;
    return REAL_PART(double, &folded);
}

static bool overflows(double real, float rounded) { return isinf(rounded) && !isinf(real); }

static bool convert_scalar(const kg_scalar *scalar, kg_dtype dtype, number *out) {
    double imaginary = kg_is_complex(scalar->dtype) ? scalar->as.c.im : 0;
    if (kg_is_record(dtype) || (imaginary != 0 && !kg_is_complex(dtype))) return false;
    double real = REAL_PART(double, scalar);
    switch (dtype) {
    case KG_F16: out->f16 = kg_f16_from_f64(real); return !overflows(real, kg_f32_from_f16(out->f16));
    case KG_BF16:
        out->bf16 = kg_bf16_from_f64(real_part_for_bf16(scalar));
        return !overflows(real, kg_f32_from_bf16(out->bf16));
    case KG_F32: out->f32 = REAL_PART(float, scalar); return !overflows(real, out->f32);
    case KG_F64: out->f64 = real; return true;
    case KG_C64:
        out->c64 = (kg_c64){REAL_PART(float, scalar), (float)imaginary};
        return !overflows(real, out->c64.re) && !overflows(imaginary, out->c64.im);
    case KG_C128: out->c128 = (kg_c128){real, imaginary}; return true;
    default: return to_integer(scalar, dtype, out);
    }
}

bool kg_store_scalar(const kg_scalar *scalar, kg_dtype dtype, void *element) {
    number converted;
    kg_float_mode caller = kg_use_default_float_mode();
    bool fits = kg_element_size(dtype) && convert_scalar(scalar, dtype, &converted);
    if (fits) memcpy(element, &converted, kg_element_size(dtype));
    kg_restore_float_mode(caller);
    return fits;
}

static __attribute__((cold)) kg_status refuse_scalar(const kg_op *op, const kg_operand_def *def,
                                                     const kg_scalar *scalar) {
    char text[64];
    if (kg_is_complex(scalar->dtype))
        snprintf(text, sizeof text, "%.17g%+.17gi", scalar->as.c.re, scalar->as.c.im);
    else if (kg_is_float(scalar->dtype))
        snprintf(text, sizeof text, "%.17g", scalar->as.f);
    else if (kg_is_signed(scalar->dtype))
        snprintf(text, sizeof text, "%lld", (long long)scalar->as.i);
    else
        snprintf(text, sizeof text, "%llu", (unsigned long long)scalar->as.u);
    return kg_fail(KG_ERR_TYPE, "%s: %s is %s, which %s cannot hold", op->name, def->name, text,
                   kg_dtype_name(def->dtype));
}

static kg_status take_scalar(const kg_op *op, const kg_operand_def *def, const kg_scalar *scalar,
                             number *out) {
    if (scalar->dtype < KG_BOOL || scalar->dtype > KG_C128)
        return kg_fail(KG_ERR_ARGUMENT, "%s: %s holds no number; make it with kg_int, kg_real or the like",
                       op->name, def->name);
    return convert_scalar(scalar, def->dtype, out) ? KG_OK : refuse_scalar(op, def, scalar);
}

typedef struct dispatch {
    const kg_variant *variant;
    const void *const *arguments;
    const void *converted[KG_MAX_PARAMETERS];
    number numbers[KG_MAX_PARAMETERS];
} dispatch;

static inline kg_status choose(const kg_op *op, const kg_dtype *types, const void *const *arguments,
                               dispatch *out) {
    /* Only a value whose type varies is converted. */
    out->variant = op->variants;
    out->arguments = arguments;
    if (!op->variable_count) return KG_OK;
    kg_dtype chosen[op->variable_count];
    for (int v = 0; v < op->variable_count; v++) {
        int input = op->variables[v].settled_by;
        if (input < 0)
            chosen[v] = *types++;
        else
            chosen[v] = arguments[input] ? ((const kg_array *)arguments[input])->dtype : KG_NONE;
    }
    int found = find_variant(op, chosen);
    if (found < 0) return refuse_types(op, chosen, arguments);
    const kg_variant *variant = out->variant = &op->variants[found];

    number *numbers = out->numbers;
    const void **converted = out->converted;
    out->arguments = converted;
    const kg_operand_def *def = variant->operands;
    for (size_t p = 0, count = (size_t)op->parameter_count; p < count; p++, def++) {
        converted[p] = arguments[p];
        if (!kg_is_value(def->role)) continue;
        if (def->role == KG_ROLE_DOUBLE && def->dtype == KG_F32) {
            double real = *(const double *)arguments[p];
            numbers[p].f32 = (float)real;
            if (overflows(real, numbers[p].f32))
                return refuse_scalar(op, def, &(kg_scalar){KG_F64, {.f = real}});
            converted[p] = &numbers[p];
        } else if (def->role == KG_ROLE_SCALAR) {
            KG_TRY(take_scalar(op, def, arguments[p], &numbers[p]));
            converted[p] = &numbers[p];
        }
    }
    return KG_OK;
}

kg_status kg_call_op(const kg_op *op, kg_device device, const kg_dtype *types, const void *const *arguments,
                     kg_stream stream) {
    dispatch chosen;
    kg_float_mode caller = kg_use_default_float_mode();
    kg_status status = choose(op, types, arguments, &chosen);
    if (!status)
        status =
            kg_run_variant(op, chosen.variant, chosen.arguments, &(kg_request){device, .stream = stream});
    kg_restore_float_mode(caller);
    return status;
}

typedef struct planning {
    kg_device device;
    kg_output_plan *plans;
} planning;

static kg_status plan_binding(kg_binding *binding, void *context) {
    const planning *request = context;
    KG_TRY(kg_check_arguments(binding, request->device));
    KG_TRY(kg_bind_lengths(binding));
    return kg_describe_outputs(binding, request->plans);
}

kg_status kg_plan_outputs(const kg_op *op, kg_device device, const kg_dtype *types,
                          const void *const *arguments, kg_output_plan *plans) {
    dispatch chosen;
    kg_float_mode caller = kg_use_default_float_mode();
    kg_status status = choose(op, types, arguments, &chosen);
    kg_restore_float_mode(caller);
    KG_TRY(status);
    return kg_with_binding(op, chosen.variant, chosen.arguments, plan_binding, &(planning){device, plans});
}
