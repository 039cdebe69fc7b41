/* The first step of a call: checks that its arrays are well formed and of the right types, and chooses the
 * device on which it runs. */
#include "runtime/call/binding.h"

kg_text kg_types_text(const kg_op *op, const kg_variant *variant) {
    kg_text result = {""};
    size_t used = 0;
    for (int v = 0; v < op->variable_count && used < sizeof result.text; v++) {
        int input = op->variables[v].settled_by;
        used += (size_t)snprintf(
            result.text + used, sizeof result.text - used, "%s%s = %s%s%s%s", v ? "; " : " (with ",
            op->variables[v].name, kg_dtype_name(variant->types[v]), input < 0 ? "" : ", from ",
            input < 0 ? "" : variant->operands[input].name, v + 1 < op->variable_count ? "" : ")");
    }
    return result;
}

static kg_status check_input(const kg_binding *binding, kg_mask p) {
    const kg_op *op = binding->call.op;
    const kg_operand_def *def = kg_operand_of(binding, p);
    const kg_array *array = binding->arrays[p];
    KG_TRY(kg_check_array(op->name, def->name, array));
    if (array->dtype == def->dtype) return KG_OK;
    return kg_fail(KG_ERR_TYPE, "%s: %s is %s, but must be %s%s", op->name, def->name,
                   kg_dtype_name(array->dtype), kg_dtype_name(def->dtype),
                   kg_types_text(op, binding->call.variant).text);
}

static kg_status check_output(const kg_binding *binding, kg_mask p) {
    const char *who = binding->call.op->name;
    const kg_operand_def *def = kg_operand_of(binding, p);
    const kg_array *array = binding->arrays[p];
    if (!array || !kg_is_empty(array)) return kg_check_array(who, def->name, array);
    if (def->role != KG_ROLE_GIVEN) return KG_OK;
    return kg_fail(KG_ERR_ARGUMENT, "%s: %s is empty, but it is a 'given' output: allocate it first", who,
                   def->name);
}

/* All arrays must be on one device, except that a 0-d CPU input is uploaded to wherever the others are.
 * `named` applies only to an op without array inputs. */
static kg_status choose_device(kg_binding *binding, kg_device named) {
    const char *who = binding->call.op->name, *decided_by = binding->inputs ? NULL : "the call";
    kg_mask movable = 0;
    binding->device = binding->inputs ? KG_CPU : named;
    KG_FOR_EACH (p, binding->inputs | binding->outputs) {
        const kg_array *array = binding->arrays[p];
        const kg_operand_def *def = kg_operand_of(binding, p);
        if (kg_is_empty(array)) continue;
        if (def->role == KG_ROLE_INPUT && array->ndim == 0 && array->device == KG_CPU) {
            movable |= KG_BIT(p);
        } else if (!decided_by) {
            decided_by = def->name;
            binding->device = array->device;
        } else if (array->device != binding->device) {
            return kg_fail(KG_ERR_DEVICE, "%s: %s is on %s, but %s is on %s", who, def->name,
                           kg_device_text(array->device).text, decided_by,
                           kg_device_text(binding->device).text);
        }
    }
    if (binding->device == KG_CPU) return KG_OK;
    binding->from_host = movable;
    if (binding->call.op->cpu_only)
        return kg_fail(KG_ERR_DEVICE, "%s: %s is on %s, but the op is @cpu_only", who, decided_by,
                       kg_device_text(binding->device).text);
    if (!kg_has_cuda(binding->call.variant))
        return kg_fail(KG_ERR_NO_GPU, "%s: %s is on %s, but the op was built without CUDA", who, decided_by,
                       kg_device_text(binding->device).text);
    return KG_OK;
}

kg_status kg_check_arguments(kg_binding *binding, kg_device device) {
    KG_FOR_EACH (p, binding->inputs) KG_TRY(check_input(binding, p));
    KG_FOR_EACH (p, binding->outputs) KG_TRY(check_output(binding, p));
    return choose_device(binding, device);
}
