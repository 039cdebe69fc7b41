/* Handles arguments that share memory. Two arrays that are both written may not overlap. An input that
 * overlaps a written array is copied to scratch first, unless the two are the same view and the compiler has
 * shown that the op can run in place. */
#include "runtime/call/binding.h"

static bool overlap(const kg_binding *binding, kg_mask a, kg_mask b) {
    const kg_array *first = binding->arrays[a], *second = binding->arrays[b];
    return first->data && second->data && first->device == second->device && kg_arrays_overlap(first, second);
}

bool kg_shares_memory(const kg_binding *binding, kg_mask parameter) {
    KG_FOR_EACH (other, (binding->inputs | binding->outputs) & ~KG_BIT(parameter)) {
        if (overlap(binding, parameter, other)) return true;
    }
    return false;
}

/* Two outputs can share a count only if they have the same length. */
static bool counts_clash(const kg_binding *binding, kg_mask a, kg_mask b) {
    const kg_array *first = binding->arrays[a], *second = binding->arrays[b];
    return first->count && first->count == second->count &&
           kg_first_slot(binding, a, first->ndim) != kg_first_slot(binding, b, second->ndim);
}

kg_status kg_check_overlaps(kg_binding *binding) {
    const char *who = binding->call.op->name;
    KG_FOR_EACH (p, binding->written) {
        const kg_operand_def *def = kg_operand_of(binding, p);
        const kg_array *array = binding->arrays[p];
        if (kg_overlaps_itself(array))
            return kg_fail(KG_ERR_OVERLAP,
                           "%s: %s is written, but its elements share memory: shape %s, strides %s", who,
                           def->name, kg_shape_text(array->ndim, array->shape).text,
                           kg_shape_text(array->ndim, array->strides).text);
        KG_FOR_EACH (other, binding->written & (KG_BIT(p) - 1)) {
            const char *name = kg_operand_of(binding, other)->name;
            if (overlap(binding, p, other))
                return kg_fail(KG_ERR_OVERLAP, "%s: %s and %s are both written, but share memory", who, name,
                               def->name);
            if (counts_clash(binding, p, other))
                return kg_fail(KG_ERR_OVERLAP, "%s: %s and %s have different lengths, but share a count", who,
                               name, def->name);
        }
        KG_FOR_EACH (input, binding->inputs & ~binding->written) {
            if (def->in_place & KG_BIT(input) && kg_same_view(array, binding->arrays[input])) continue;
            if (overlap(binding, p, input)) binding->copied |= KG_BIT(input);
        }
    }
    return KG_OK;
}
