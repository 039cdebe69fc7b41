/* Checks a call's shapes against the op's declaration. The leading axes of the inputs are broadcast into the
 * batch, as in NumPy. Each named length is bound by the first input axis that has it. The op's length program
 * then computes all other lengths, and every axis is checked against its own. Each length has a slot.
 *
 * The host does not know the values of counts, so all this works on capacities. A counted length never
 * shrinks as its count grows, so the results are capacities too. counts.c supplies the true lengths. */
#include "runtime/call/binding.h"
#include <inttypes.h>
#include <string.h>

#define USE_KG_TO "; use kg_to to cut it to its length first"

static const char *name_of(const kg_binding *binding, int parameter) {
    return binding->call.variant->operands[parameter].name;
}

static kg_text shape_of(const kg_binding *binding, int parameter) {
    return kg_shape_text(binding->arrays[parameter]->ndim, binding->arrays[parameter]->shape);
}

/* "[.., n, 3]", as the spec has it. */
static kg_text declared_shape(const kg_binding *binding, const kg_operand_def *def) {
    kg_text result;
    size_t size = sizeof result.text - 1,
           used = (size_t)snprintf(result.text, size, def->batched ? "[.." : "[");
    for (int d = 0; d < def->rank && used < size; d++)
        used += (size_t)snprintf(result.text + used, size - used, "%s%s", d || def->batched ? ", " : "",
                                 binding->call.variant->lengths[def->lengths[d]].text);
    memcpy(result.text + strlen(result.text), "]", 2);
    return result;
}

int kg_first_slot(const kg_binding *binding, kg_mask parameter, int ndim) {
    const kg_operand_def *def = kg_operand_of(binding, parameter);
    if (ndim == 0) return -1;
    if (ndim == def->rank) return def->lengths[0];
    return binding->call.batch_rank == 1 ? binding->batch_slot : -1;
}

static kg_status check_ranks(kg_binding *binding) {
    kg_call *call = &binding->call;
    KG_FOR_EACH (p, binding->inputs) {
        const kg_operand_def *def = kg_operand_of(binding, p);
        int batch_rank = binding->arrays[p]->ndim - def->rank;
        if (batch_rank < 0 || (batch_rank > 0 && !def->batched))
            return kg_fail(KG_ERR_SHAPE, "%s: %s has shape %s, but must have %s%d %s: %s", call->op->name,
                           def->name, shape_of(binding, (int)p).text, def->batched ? "at least " : "",
                           def->rank, def->rank == 1 ? "axis" : "axes", declared_shape(binding, def).text);
        if (batch_rank > call->batch_rank) call->batch_rank = batch_rank;
    }
    return KG_OK;
}

static kg_status refuse_count(const kg_binding *binding, kg_mask p, int index) {
    return kg_fail(KG_ERR_SHAPE, "%s: %s has a count, but its length %s cannot take one" USE_KG_TO,
                   binding->call.op->name, name_of(binding, (int)p),
                   binding->call.variant->lengths[index].text);
}

/* Binds the slot of a counted input's first axis. Its capacity is the minimum over such inputs. */
static kg_status bind_count(kg_binding *binding, kg_mask p) {
    kg_call *call = &binding->call;
    const kg_array *array = binding->arrays[p];
    int index = kg_first_slot(binding, p, array->ndim);
    if (index < 0)
        return kg_fail(KG_ERR_SHAPE, "%s: %s has a count, but the batch has %d axes, not one" USE_KG_TO,
                       call->op->name, name_of(binding, (int)p), call->batch_rank);
    if (index != binding->batch_slot) {
        const kg_length_def *length = &call->variant->lengths[index];
        if (kg_is_computed(length->kind)) return KG_OK; /* it is checked, but binds nothing */
        if (length->kind != KG_LENGTH_NAMED || !length->countable) return refuse_count(binding, p, index);
    }
    kg_slot *slot = &binding->slots[index];
    if (!slot->counts || array->shape[0] < call->lengths[index].capacity) {
        slot->bound_by = (int)p;
        call->lengths[index].capacity = array->shape[0];
    }
    slot->counts |= KG_BIT(p);
    slot->counted = true;
    return KG_OK;
}

/* The slot that an input's own length must equal, or -1 if it has no first axis or that is broadcast. */
static int shared_slot(const kg_binding *binding, kg_mask p) {
    const kg_array *array = binding->arrays[p];
    int index = kg_first_slot(binding, p, array->ndim);
    return index == binding->batch_slot && !array->count && array->shape[0] == 1 ? -1 : index;
}

/* An input without a count may be shorter than a counted input's capacity, and then lowers the slot's. */
static void bound_by_uncounted(kg_binding *binding) {
    KG_FOR_EACH (p, binding->inputs) {
        int index = shared_slot(binding, p);
        if (index < 0 || !binding->slots[index].counts) continue;
        int64_t *capacity = &binding->call.lengths[index].capacity;
        if (binding->arrays[p]->shape[0] < *capacity) *capacity = binding->arrays[p]->shape[0];
    }
}

/* Marks the inputs whose length can be checked only once the values of the counts are known. */
static kg_status mark_compared(kg_binding *binding) {
    KG_FOR_EACH (p, binding->inputs) {
        const kg_array *array = binding->arrays[p];
        int index = shared_slot(binding, p);
        if (index < 0) continue;
        const kg_slot *slot = &binding->slots[index];
        if (!slot->counted && array->count) return refuse_count(binding, p, index);
        const kg_array *reference = slot->counts ? binding->arrays[slot->bound_by] : NULL;
        bool agrees = reference && array->count == reference->count && array->shape[0] == reference->shape[0];
        if (slot->counted && !agrees) binding->compared |= KG_BIT(p);
    }
    return KG_OK;
}

static kg_status broadcast(kg_binding *binding) {
    kg_call *call = &binding->call;
    const kg_slot *slot = &binding->slots[binding->batch_slot];
    int given_by[KG_MAX_DIMS];
    for (int b = 0; b < call->batch_rank; b++) {
        call->batch_shape[b] = slot->counted ? call->lengths[binding->batch_slot].capacity : 1;
        given_by[b] = slot->bound_by;
    }
    KG_FOR_EACH (p, binding->inputs & ~slot->counts) {
        const kg_array *array = binding->arrays[p];
        int rank = array->ndim - kg_operand_of(binding, p)->rank;
        for (int d = 0, b = call->batch_rank - rank; d < rank; d++, b++) {
            int64_t length = array->shape[d];
            if (length == 1 || length == call->batch_shape[b]) continue;
            if (slot->counted && length > call->batch_shape[b]) continue;
            if (given_by[b] >= 0)
                return kg_fail(KG_ERR_SHAPE, "%s: %s has shape %s, which does not broadcast with %s's %s",
                               call->op->name, name_of(binding, (int)p), shape_of(binding, (int)p).text,
                               name_of(binding, given_by[b]), shape_of(binding, given_by[b]).text);
            call->batch_shape[b] = length;
            given_by[b] = (int)p;
        }
    }
    int64_t size = 1;
    for (int b = 0; b < call->batch_rank; b++) size = kg_length_product(size, call->batch_shape[b]);
    if (size > KG_MAX_LENGTH)
        return kg_fail(KG_ERR_SHAPE, "%s: the batch %s is too large", call->op->name,
                       kg_shape_text(call->batch_rank, call->batch_shape).text);
    call->batch.capacity = call->lengths[binding->batch_slot].capacity = size;
    return KG_OK;
}

static void bind_names(kg_binding *binding) {
    KG_FOR_EACH (p, binding->inputs) {
        const kg_operand_def *def = kg_operand_of(binding, p);
        const int64_t *core = binding->arrays[p]->shape + binding->arrays[p]->ndim - def->rank;
        for (int d = 0; d < def->rank; d++) {
            int index = def->lengths[d];
            if (binding->call.variant->lengths[index].kind != KG_LENGTH_NAMED) continue;
            if (binding->slots[index].bound_by >= 0) continue;
            binding->slots[index].bound_by = (int)p;
            binding->call.lengths[index].capacity = core[d];
        }
    }
}

/* False for a u64 past INT64_MAX. The bytes are little-endian, as on every supported processor. */
static bool read_integer(const char *at, kg_dtype dtype, int64_t *out) {
    size_t size = kg_element_size(dtype);
    uint64_t bits = 0;
    memcpy(&bits, at, size);
    uint64_t sign = kg_is_signed(dtype) ? bits & (UINT64_C(1) << (8 * size - 1)) : 0;
    *out = dtype == KG_BOOL ? bits != 0 : (int64_t)(bits - 2 * sign);
    return sign || *out >= 0;
}

bool kg_has_constants(const kg_variant *variant, const void *const *arguments, const kg_extent *lengths) {
    for (int c = 0; c < variant->constant_count; c++) {
        kg_constant_def wanted = variant->constants[c];
        const kg_operand_def *def = &variant->operands[wanted.parameter];
        const void *argument = arguments[wanted.parameter];
        const kg_array *array = argument;
        int64_t found = wanted.value;
        if (wanted.axis < 0) {
            if (argument && !read_integer(argument, def->dtype, &found)) return false;
        } else if (lengths) {
            found = lengths[def->lengths[wanted.axis]].capacity;
        } else if (array && array->ndim >= def->rank && array->ndim <= KG_MAX_DIMS) {
            found = array->shape[array->ndim - def->rank + wanted.axis];
        }
        if (found != wanted.value) return false;
    }
    return true;
}

static bool compute(kg_length_kind kind, int64_t a, int64_t b, int64_t *out) {
    switch (kind) {
    case KG_LENGTH_ADD: return !__builtin_add_overflow(a, b, out);
    case KG_LENGTH_SUB: return !__builtin_sub_overflow(a, b, out);
    case KG_LENGTH_MUL: return !__builtin_mul_overflow(a, b, out);
    default:
        *out = kg_apply_length(kind, a, b);
        return !((kind == KG_LENGTH_QUOTIENT || kind == KG_LENGTH_DIV) && a == INT64_MIN && b == -1);
    }
}

static bool evaluate(kg_binding *binding, int index) {
    const kg_call *call = &binding->call;
    const kg_length_def *def = &call->variant->lengths[index];
    int64_t *capacity = &call->lengths[index].capacity;
    switch (def->kind) {
    case KG_LENGTH_CONSTANT: *capacity = def->value; return true;
    case KG_LENGTH_BATCH: *capacity = call->batch.capacity; return true;
    case KG_LENGTH_NAMED: return *capacity <= KG_MAX_LENGTH;
    case KG_LENGTH_VALUE:
        /* A query of the scratch size may omit the values that decide no length. */
        return !call->operands[def->a].data ||
               read_integer(call->operands[def->a].data + def->value, def->dtype, capacity);
    case KG_LENGTH_DATA:
        binding->slots[index].counted = binding->has_counts = true;
        *capacity = kg_call_extent(call, def->a).capacity;
        return true;
    default:
        binding->slots[index].counted = binding->slots[def->a].counted || binding->slots[def->b].counted;
        return compute(def->kind, call->lengths[def->a].capacity, call->lengths[def->b].capacity, capacity);
    }
}

static kg_status refuse_length(const kg_call *call, int index) {
    return kg_fail(KG_ERR_SHAPE, "%s: the length %s is too large", call->op->name,
                   call->variant->lengths[index].text);
}

kg_status kg_evaluate_lengths(kg_binding *binding) {
    const kg_call *call = &binding->call;
    const kg_variant *variant = call->variant;
    /* An alternative whose conditions overflow gives way to the next plan, and so leaves no message. */
    for (int index = 0; index < variant->length_count; index++)
        if (!evaluate(binding, index))
            return variant->condition_count ? KG_ERR_SHAPE : refuse_length(call, index);
    for (int s = 0; s < variant->stage_count; s++) {
        const kg_stage *stage = variant->stages[s];
        if (stage->is_specialisation) continue;
        for (int a = 0; a < stage->outer_rank + stage->inner_rank; a++)
            if (call->lengths[stage->axes[a]].capacity > KG_MAX_LENGTH)
                return refuse_length(call, stage->axes[a]);
        if (kg_stage_size(call, stage) == INT64_MAX)
            return kg_fail(KG_ERR_SHAPE, "%s: the lengths multiply to more than 2^63 steps", call->op->name);
    }
    return KG_OK;
}

/* The slot that gives an array's first axis its capacity. Outputs that share a data-dependent length all get
 * the bound that one of them declares, as in `m <= n`. */
static int capacity_slot(const kg_binding *binding, const kg_operand_def *def) {
    if (def->capacity >= 0) return def->capacity;
    if (binding->call.variant->lengths[def->lengths[0]].kind != KG_LENGTH_DATA) return def->lengths[0];
    KG_FOR_EACH (p, binding->outputs) {
        const kg_operand_def *other = kg_operand_of(binding, p);
        if (other->capacity >= 0 && other->lengths[0] == def->lengths[0]) return other->capacity;
    }
    return def->lengths[0];
}

kg_status kg_wanted_shape(const kg_binding *binding, kg_mask parameter, int *ndim, int64_t *shape) {
    const kg_call *call = &binding->call;
    const kg_operand_def *def = kg_operand_of(binding, parameter);
    int batch_rank = def->batched ? call->batch_rank : 0;
    *ndim = batch_rank + def->rank;
    if (*ndim > KG_MAX_DIMS)
        return kg_fail(KG_ERR_SHAPE, "%s: %s would have %d axes, but the limit is %d", call->op->name,
                       def->name, *ndim, KG_MAX_DIMS);
    for (int b = 0; b < batch_rank; b++) shape[b] = call->batch_shape[b];
    for (int d = 0; d < def->rank; d++) {
        int index = d == 0 ? capacity_slot(binding, def) : def->lengths[d];
        int64_t capacity = call->lengths[index].capacity;
        if (capacity > KG_MAX_LENGTH) return refuse_length(call, index);
        if (capacity < 0 && !binding->slots[index].counted)
            return kg_fail(KG_ERR_SHAPE, "%s: %s has the length %s, which is %" PRId64 " here",
                           call->op->name, def->name, call->variant->lengths[index].text, capacity);
        shape[batch_rank + d] = capacity < 0 ? 0 : capacity;
    }
    return KG_OK;
}

static kg_status refuse_axis(const kg_binding *binding, kg_mask p, int axis, int index) {
    const kg_call *call = &binding->call;
    const kg_operand_def *def = kg_operand_of(binding, p);
    const kg_length_def *length = &call->variant->lengths[index];
    const kg_slot *slot = &binding->slots[index];
    kg_set_error("%s: %s has shape %s, but is declared %s, so axis %d must be %s%" PRId64, call->op->name,
                 def->name, shape_of(binding, (int)p).text, declared_shape(binding, def).text, axis,
                 slot->counted ? "at least " : "", call->lengths[index].capacity);
    if (slot->bound_by >= 0)
        kg_set_error("%s (%s comes from %s, of shape %s)", kg_error(), length->text,
                     name_of(binding, slot->bound_by), shape_of(binding, slot->bound_by).text);
    return KG_ERR_SHAPE;
}

static kg_status check_counted_axes(const kg_binding *binding, kg_mask p, int batch_rank) {
    const kg_operand_def *def = kg_operand_of(binding, p);
    for (int d = batch_rank ? 0 : 1; d < def->rank; d++) {
        if (!binding->slots[def->lengths[d]].counted) continue;
        return kg_fail(KG_ERR_SHAPE,
                       "%s: the length %s depends on an input's count, but is not the first axis of %s; use "
                       "kg_to to cut that input to its length first",
                       binding->call.op->name, binding->call.variant->lengths[def->lengths[d]].text,
                       def->name);
    }
    return KG_OK;
}

static kg_status check_core_axes(const kg_binding *binding, kg_mask p) {
    const kg_operand_def *def = kg_operand_of(binding, p);
    const kg_array *array = binding->arrays[p];
    int batch_rank = array->ndim - def->rank;
    if (binding->has_counts) KG_TRY(check_counted_axes(binding, p, batch_rank));
    for (int d = 0; d < def->rank; d++) {
        int index = def->lengths[d];
        int64_t length = array->shape[batch_rank + d], capacity = binding->call.lengths[index].capacity;
        if (binding->slots[index].counted ? length < capacity : length != capacity)
            return refuse_axis(binding, p, batch_rank + d, index);
    }
    return KG_OK;
}

static kg_status check_spans_batch(const kg_binding *binding, kg_mask p, const char *reason) {
    const kg_call *call = &binding->call;
    const kg_operand_def *def = kg_operand_of(binding, p);
    const kg_array *array = binding->arrays[p];
    if (!def->batched) return KG_OK;
    bool spans = array->ndim - def->rank == call->batch_rank;
    for (int b = 0; spans && b < call->batch_rank; b++)
        spans = binding->slots[binding->batch_slot].counted ? array->shape[b] >= call->batch_shape[b]
                                                            : array->shape[b] == call->batch_shape[b];
    if (spans) return KG_OK;
    return kg_fail(KG_ERR_SHAPE, "%s: %s has shape %s, but must span the batch %s, because %s",
                   call->op->name, def->name, shape_of(binding, (int)p).text,
                   kg_shape_text(call->batch_rank, call->batch_shape).text, reason);
}

kg_status kg_bind_lengths(kg_binding *binding) {
    KG_TRY(check_ranks(binding));
    bool has_counts = false;
    KG_FOR_EACH (p, binding->inputs) {
        if (!binding->arrays[p]->count) continue;
        KG_TRY(bind_count(binding, p));
        has_counts = binding->has_counts = true;
    }
    if (has_counts) bound_by_uncounted(binding);
    KG_TRY(broadcast(binding));
    bind_names(binding);
    KG_TRY(kg_evaluate_lengths(binding));
    if (has_counts) KG_TRY(mark_compared(binding));
    KG_FOR_EACH (p, binding->inputs) KG_TRY(check_core_axes(binding, p));
    KG_FOR_EACH (p, binding->inputs & binding->written) KG_TRY(check_spans_batch(binding, p, "it is inout"));
    KG_FOR_EACH (p, binding->outputs) {
        const kg_operand_def *def = kg_operand_of(binding, p);
        if (binding->has_counts)
            KG_TRY(check_counted_axes(binding, p, def->batched ? binding->call.batch_rank : 0));
        if (def->like >= 0) KG_TRY(check_spans_batch(binding, (kg_mask)def->like, "an output is like it"));
    }
    return KG_OK;
}
