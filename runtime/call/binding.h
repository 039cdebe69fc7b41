/* A binding is the state of one call: the op's tables, bound to the caller's arguments. run.c takes it
 * through the steps that are declared below, in about that order. All that can refuse the call or run out of
 * memory comes before any stage runs. */
#ifndef KGEN_CALL_BINDING_H
#define KGEN_CALL_BINDING_H
#include "runtime/call/call.h"
#include "runtime/core/array.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include <kgen/kernel/embed.h>

/* A set of parameters. */
typedef uint32_t kg_mask;
#define KG_BIT(parameter) ((kg_mask)1 << (parameter))
#define KG_FOR_EACH(parameter, mask)                                                                         \
    for (kg_mask parameter##_left = (mask), parameter;                                                       \
         parameter##_left && ((parameter) = (kg_mask)__builtin_ctz(parameter##_left), true);                 \
         parameter##_left &= parameter##_left - 1)

static inline bool kg_is_value(kg_role role) { return role < KG_ROLE_INPUT; }
static inline bool kg_is_input(kg_role role) { return role == KG_ROLE_INPUT || role == KG_ROLE_INOUT; }
static inline bool kg_is_computed(kg_length_kind kind) { return kind >= KG_LENGTH_ADD; }

/* What is known about a length. Each of the variant's lengths has a slot, and the batch has the last. */
typedef struct kg_slot {
    int bound_by;    /* the input that set its capacity (the smallest, if counted), or -1 */
    kg_mask counts;  /* the inputs that bring a count for it */
    bool counted;    /* it depends on a count, or on a filter */
    bool wanted;     /* a GPU must compute it */
    bool known;      /* its count is in its cell, or a queued step will put it there */
    bool unlaunched; /* that step has not been launched yet */
} kg_slot;

static inline bool kg_has_cuda(const kg_variant *variant) { return variant->cuda_plan != NULL; }

/* Initialises each member, because compilers zero a struct of this size with a slow string instruction. */
static inline void kg_begin_call(kg_call *call, const kg_op *op, const kg_variant *variant,
                                 kg_operand *operands, kg_extent *lengths) {
    call->op = op;
    call->variant = variant;
    call->scope = NULL;
    call->look_back_status = NULL;
    call->threads = 1;
    call->slices = 0;
    call->fault_word = NULL;
    call->batch_rank = 0;
    call->batch = (kg_extent){0, NULL};
    call->operands = operands;
    call->lengths = lengths;
}

typedef struct kg_request {
    kg_device device; /* used only if there is no array input */
    kg_stream stream;
    bool typed;    /* from a typed function, whose outputs are not given counts that they lack */
    bool declined; /* set by a variant that is unfit for the call, and has changed nothing */
} kg_request;

typedef struct kg_binding {
    kg_call call;
    kg_device device;
    kg_scope scope; /* `call` points to these three, once it runs */
    kg_look_back_status look_back_status;
    uint64_t fault; /* on the CPU */
    kg_slot *slots;
    int batch_slot;

    /* Only for arrays. An output's entry points to its pending output, if it has one. */
    const kg_array *arrays[KG_MAX_PARAMETERS];
    kg_mask inputs, outputs; /* an inout is an input */
    kg_mask written;         /* outputs and inouts */
    kg_mask from_host;       /* 0-d CPU inputs of a GPU call */
    kg_mask copied;          /* inputs that are read from a copy, because they overlap what is written */
    kg_mask compared;        /* inputs whose length is yet to be compared with a counted slot */
    kg_mask is_pending;      /* outputs whose kg_array changes */
    bool has_counts;         /* an array has a count or a length comes from the data; else counts.c is idle */
    kg_pending_output pending_outputs[KG_MAX_PARAMETERS];

    bool *chosen; /* for each stage: this call may run it */
    kg_scratch scratch;
    void *stage_scratch;
    int64_t *cells; /* on a GPU, one for each slot, if any is needed */
    kg_count_step steps[KG_MAX_COUNT_STEPS];
    int step_count;
    kg_mask published; /* outputs whose count is written, or queued */
} kg_binding;

static inline const kg_operand_def *kg_operand_of(const kg_binding *binding, kg_mask operand) {
    return &binding->call.variant->operands[operand];
}

/* ---- run.c. Both take, for each parameter, its kg_array or the address of a value of its own dtype. */
kg_status kg_run_variant(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                         kg_request *request);
/* Creates a binding on the stack, passes it to `use`, and returns that function's status. */
kg_status kg_with_binding(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                          kg_status (*use)(kg_binding *binding, void *context), void *context);

/* ---- shortcut.c. Runs a single map over dense arrays of one shape, or returns false and does nothing. */
bool kg_try_shortcut(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                     kg_stream stream, kg_status *status);
bool kg_try_typed_shortcut(const kg_op *op, const kg_variant *variant, const kg_dense_arguments *dense,
                           kg_device device, kg_stream stream, kg_status *status);

/* ---- arguments.c */
kg_status kg_check_arguments(kg_binding *binding, kg_device device);
/* " (with T = f32, from x)", for messages. */
kg_text kg_types_text(const kg_op *op, const kg_variant *variant);

/* ---- lengths.c */
kg_status kg_bind_lengths(kg_binding *binding);
/* Runs the length program: computes the capacity of every slot from those of the NAMED ones. */
kg_status kg_evaluate_lengths(kg_binding *binding);
/* Once they are evaluated: do the lengths meet the variant's conditions? */
static inline bool kg_meets_conditions(const kg_call *call) {
    for (int c = 0; c < call->variant->condition_count; c++)
        if (call->lengths[call->variant->conditions[c]].capacity < 0) return false;
    return true;
}
/* Whether the arguments, which are unchecked, have the variant's constants. A query of the scratch size gives
 * `lengths` in place of arrays, and may omit values, which then match. */
bool kg_has_constants(const kg_variant *variant, const void *const *arguments, const kg_extent *lengths);
/* The slot of an array's first axis. It is -1 if the array is 0-d, or if the batch has several axes. */
int kg_first_slot(const kg_binding *binding, kg_mask parameter, int ndim);
/* The shape that a parameter must have, with capacities for counted lengths. */
kg_status kg_wanted_shape(const kg_binding *binding, kg_mask parameter, int *ndim, int64_t *shape);

/* ---- outputs.c. Begins a pending output for each output that its policy allocates or resizes. */
kg_status kg_begin_pending_outputs(kg_binding *binding, bool give_counts);
/* Describes the outputs that the call would allocate, and changes nothing. */
kg_status kg_describe_outputs(const kg_binding *binding, kg_output_plan *plans);

/* ---- overlap.c. Refuses outputs that share memory, and marks the inputs to be copied. */
kg_status kg_check_overlaps(kg_binding *binding);
/* Whether it shares memory with any other array of the call. */
bool kg_shares_memory(const kg_binding *binding, kg_mask parameter);

/* ---- counts.c */
/* On the CPU, replaces capacities by true lengths. On a GPU, marks the counted slots for the back end. */
void kg_read_counts(kg_binding *binding);
/* On the CPU, after that: refuses an input whose true length is not that of its slot. */
kg_status kg_compare_lengths(const kg_binding *binding);
/* Once stages are chosen: finds the slots that a GPU must compute, and returns whether they need `cells`. */
bool kg_plan_counts(kg_binding *binding);
/* These queue and launch the steps that compute counts, around the stages that need them. */
kg_status kg_start_counts(kg_binding *binding);
kg_status kg_counts_before_stage(kg_binding *binding, const kg_stage *stage);
kg_status kg_counts_after_filter(kg_binding *binding, const kg_stage *stage);
kg_status kg_finish_counts(kg_binding *binding);

/* ---- plan.c */
/* Sets `chosen` for every stage in the device's plan. */
void kg_choose_all_stages(kg_binding *binding);
/* After that, on a GPU: makes each choice KG_WHEN_ROWS_FIT, and clears `chosen` for the side that loses. All
 * strides must be final. */
void kg_choose_rows(kg_binding *binding, const kg_plan_node *node);
/* The child that stands for a choice once stages are chosen: the preferred one if the other cannot run. */
static inline const kg_plan_node *kg_chosen_child(const kg_plan_node *choice, const bool *chosen) {
    bool preferred =
        choice->condition == KG_WHEN_ROWS_FIT && chosen[choice->children[KG_PREFERRED].stage->number];
    return &choice->children[preferred ? KG_PREFERRED : KG_FALLBACK];
}
/* Runs the chosen stages on the CPU, or queues them on a GPU. */
kg_status kg_run_plan(kg_binding *binding);

/* ---- memory.c */
/* Sets the operands' strides, chooses the stages, and takes the scratch and the look-back status. */
kg_status kg_take_memory(kg_binding *binding);
/* Fills the scratch copies of inputs. */
kg_status kg_stage_inputs(kg_binding *binding);
/* The workspace that serves a dense GPU call with these lengths, or smaller ones. */
size_t kg_workspace_bound(kg_binding *binding);

/* ---- trace.c. KG_TRACE's line. `chosen` is NULL for the shortcut. */
void kg_trace_call(const kg_call *call, const kg_array *const *arrays, kg_mask copied, const bool *chosen);

#endif
