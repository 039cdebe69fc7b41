/* Applies each output's policy. An output of the right type and shape is used as it is. An empty one is
 * allocated. One of the wrong shape is resized if its policy is `resize` and it owns its memory, and is
 * otherwise an error. All outputs are checked before any is allocated, and the changes go to pending outputs,
 * so a call that fails leaves the caller's arrays as they were. */
#include "runtime/call/binding.h"
#include "runtime/core/view.h"

typedef struct wanted {
    int64_t shape[KG_MAX_DIMS];
    int ndim;
    bool counted;
} wanted;

/* Names the inputs that decide an output's shape, for messages: "x and y give". */
static kg_text origin_text(const kg_binding *binding) {
    kg_text result = {"the values give"};
    size_t used = 0;
    kg_mask left = binding->inputs;
    KG_FOR_EACH (p, binding->inputs) {
        left &= ~KG_BIT(p);
        const char *after = !left ? (used ? " give" : " gives") : left & (left - 1) ? ", " : " and ";
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%s",
                                 kg_operand_of(binding, p)->name, after);
        if (used >= sizeof result.text) return (kg_text){"the inputs give"};
    }
    return result;
}

static bool has_shape(const kg_array *array, const wanted *want) {
    if (array->ndim != want->ndim) return false;
    bool needs_only_capacity = want->counted || array->count;
    for (int d = 0; d < want->ndim; d++)
        if (d == 0 && needs_only_capacity ? array->shape[d] < want->shape[d]
                                          : array->shape[d] != want->shape[d])
            return false;
    return true;
}

static kg_status refuse_output(const kg_binding *binding, kg_mask p, const wanted *want) {
    const kg_op *op = binding->call.op;
    const kg_operand_def *def = kg_operand_of(binding, p);
    const kg_array *array = binding->arrays[p];
    const char *fixed = def->role != KG_ROLE_RESIZE ? ""
                        : array->owner ? "; it shares memory with another argument, so it is not resized"
                                       : "; it is a view, so it is not resized";
    if (array->dtype != def->dtype)
        return kg_fail(KG_ERR_TYPE, "%s: %s is %s, but must be %s%s%s", op->name, def->name,
                       kg_dtype_name(array->dtype), kg_dtype_name(def->dtype),
                       kg_types_text(op, binding->call.variant).text, fixed);
    return kg_fail(KG_ERR_SHAPE, "%s: %s has shape %s, but %s %s%s%s", op->name, def->name,
                   kg_shape_text(array->ndim, array->shape).text, origin_text(binding).text,
                   want->counted || array->count ? "a minimum capacity of " : "",
                   kg_shape_text(want->ndim, want->shape).text, fixed);
}

static kg_status find_wanted(const kg_binding *binding, kg_mask p, wanted *want) {
    KG_TRY(kg_wanted_shape(binding, p, &want->ndim, want->shape));
    int first = binding->has_counts ? kg_first_slot(binding, p, want->ndim) : -1;
    want->counted = kg_operand_of(binding, p)->capacity >= 0 || (first >= 0 && binding->slots[first].counted);
    return KG_OK;
}

/* The order in memory of a new output's axes. Returns `order`, filled in, or NULL for row-major. */
static const int *wanted_order(const kg_binding *binding, const kg_operand_def *def, int *order) {
    if (def->like < 0) return NULL;
    const kg_array *like = binding->arrays[def->like];
    kg_memory_order(like->ndim, like->shape, like->strides, order);
    return order;
}

/* Finds the shape that an output needs, and whether it must be allocated or resized. It changes nothing. */
static kg_status check_policy(const kg_binding *binding, kg_mask p, wanted *want, bool *reshape) {
    const kg_operand_def *def = kg_operand_of(binding, p);
    const kg_array *array = binding->arrays[p];
    KG_TRY(find_wanted(binding, p, want));
    KG_FOR_EACH (other, binding->outputs & (KG_BIT(p) - 1)) {
        if (binding->arrays[other] == array)
            return kg_fail(KG_ERR_OVERLAP, "%s: the outputs %s and %s are the same kg_array",
                           binding->call.op->name, kg_operand_of(binding, other)->name, def->name);
    }
    *reshape = array->dtype != def->dtype || !has_shape(array, want);
    if (!*reshape || kg_is_empty(array)) return KG_OK;
    if (def->role == KG_ROLE_RESIZE && array->owner && !kg_shares_memory(binding, p)) return KG_OK;
    return refuse_output(binding, p, want);
}

static kg_status begin_output(kg_binding *binding, kg_mask p, const wanted *want, bool reshape) {
    const kg_operand_def *def = kg_operand_of(binding, p);
    binding->has_counts |= want->counted || binding->arrays[p]->count;
    if (!reshape && (!want->counted || binding->arrays[p]->count)) return KG_OK;
    kg_pending_output *output = &binding->pending_outputs[p];
    kg_pending_output_begin(output, (kg_array *)binding->arrays[p]);
    binding->is_pending |= KG_BIT(p);
    binding->arrays[p] = &output->array;
    if (reshape) {
        int order[KG_MAX_DIMS];
        KG_TRY(kg_pending_output_reshape(binding->call.scope, output, def->name, def->dtype, want->ndim,
                                         want->shape, wanted_order(binding, def, order)));
    }
    return want->counted ? kg_pending_output_count(binding->call.scope, output, def->name) : KG_OK;
}

kg_status kg_begin_pending_outputs(kg_binding *binding, bool give_counts) {
    wanted wants[KG_MAX_PARAMETERS];
    bool reshape[KG_MAX_PARAMETERS];
    KG_FOR_EACH (p, binding->outputs) KG_TRY(check_policy(binding, p, &wants[p], &reshape[p]));
    KG_FOR_EACH (p, binding->outputs) {
        wants[p].counted &= give_counts;
        KG_TRY(begin_output(binding, p, &wants[p], reshape[p]));
    }
    return KG_OK;
}

kg_status kg_describe_outputs(const kg_binding *binding, kg_output_plan *plans) {
    KG_FOR_EACH (p, binding->outputs) {
        const kg_operand_def *def = kg_operand_of(binding, p);
        wanted want;
        KG_TRY(find_wanted(binding, p, &want));
        if (!kg_shape_fits(kg_element_size(def->dtype), want.ndim, want.shape))
            return kg_fail(KG_ERR_SHAPE, "%s: %s cannot have shape %s: the size overflows",
                           binding->call.op->name, def->name, kg_shape_text(want.ndim, want.shape).text);
        plans[p] = (kg_output_plan){{.dtype = def->dtype, .device = binding->device, .ndim = want.ndim},
                                    want.counted};
        for (int axis = 0; axis < want.ndim; axis++) plans[p].layout.shape[axis] = want.shape[axis];
        int order[KG_MAX_DIMS];
        kg_lay_out(&plans[p].layout, wanted_order(binding, def, order));
    }
    return KG_OK;
}
