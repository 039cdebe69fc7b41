/* The constant tables that describe a generated op, and the calls that run one. Generated code fills
 * the tables in; everything that interprets them is written once, in the runtime. */
#ifndef KGEN_KERNEL_OP_H
#define KGEN_KERNEL_OP_H
#include <kgen/kernel/body.h>
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes with kgen's version, and with the types that generated code shares with the library:
 * tests/compat/abi.sh sees to that. Generated code checks it as it compiles. */
#define KG_KERNEL_ABI 13

/* The number is part of the name that every op calls, so a library of another version does not link. */
#define KG_JOIN_ABI(name, abi) name##abi
#define KG_WITH_ABI(name, abi) KG_JOIN_ABI(name, abi)
#define kg_call_op KG_WITH_ABI(kg_call_op_in_runtime_of_abi_, KG_KERNEL_ABI)

#define KG_MAX_PARAMETERS 32
#define KG_MAX_ACCESSES 128  /* of one stage */
#define KG_MAX_SCATTERS 8    /* of one stage */
#define KG_MAX_STAGE_AXES 16 /* of one stage, besides the batch */
/* Index proofs rely on sums of lengths not wrapping, so a longer axis is KG_ERR_SHAPE. */
#define KG_MAX_LENGTH (INT64_C(1) << 56)
/* A kernel with 32-bit indices needs lengths from 1 to below this, so that a sum of a few cannot overflow. */
#define KG_MAX_INDEX32_LENGTH (1 << 28)
#define KG_MAX_SPECULATIVE_LENGTH (1 << 30) /* of the axes of a GPU's speculative body */

/* ---- Lengths: a straight-line program with one result, a "slot", for each entry. */
typedef enum kg_length_kind {
    KG_LENGTH_CONSTANT, /* `value` */
    KG_LENGTH_NAMED,    /* bound by the first input axis that has this slot */
    KG_LENGTH_VALUE,    /* the integer of type `dtype` at byte `value` of value parameter `a` */
    KG_LENGTH_DATA,     /* written by a filter stage; at most slot `a`, which also gives its capacity */
    KG_LENGTH_BATCH,    /* the batch's capacity; only a variant's conditions depend on it */
    /* Slots a and b, as the language's + - * / % div mod min max. Overflow is KG_ERR_SHAPE. */
    KG_LENGTH_ADD,
    KG_LENGTH_SUB,
    KG_LENGTH_MUL,
    KG_LENGTH_QUOTIENT,
    KG_LENGTH_REMAINDER,
    KG_LENGTH_DIV,
    KG_LENGTH_MOD,
    KG_LENGTH_MIN,
    KG_LENGTH_MAX
} kg_length_kind;

typedef struct kg_length_def {
    kg_length_kind kind;
    int a, b; /* always earlier slots */
    int64_t value;
    kg_dtype dtype;
    /* NAMED: inputs may bring a count for it. Whatever sizes an array or an axis then never falls as it
     * grows, so evaluating the program on capacities gives capacities. */
    bool countable;
    const char *text; /* as the spec has it, for messages */
} kg_length_def;

/* ---- Parameters and temporary arrays share one numbering: parameters as declared, then temporaries. */
typedef enum kg_role {
    KG_ROLE_VALUE,  /* passed as its own C type (a half as float) */
    KG_ROLE_DOUBLE, /* passed as double */
    KG_ROLE_SCALAR, /* passed as kg_scalar */
    KG_ROLE_INPUT,
    KG_ROLE_INOUT,
    KG_ROLE_OPTIONAL,
    KG_ROLE_GIVEN,
    KG_ROLE_RESIZE,
    KG_ROLE_TEMPORARY
} kg_role;

typedef struct kg_operand_def {
    const char *name;
    kg_role role;
    kg_dtype dtype; /* of a half value: KG_F32 */
    bool batched;
    int rank;           /* core axes */
    const int *lengths; /* a slot for each; below 0 is an error for a parameter, and 0 for a temporary */
    int capacity;       /* an `m <= n` output: the slot of n; else -1 */
    int like;           /* the input whose memory order a new output takes, or -1 */
    uint32_t in_place;  /* a written parameter: bit i is set if input i may be the very same view */
    int first_step, last_step; /* a temporary: the steps of the plan in which it is live */
} kg_operand_def;

/* ---- Stages. */
typedef enum kg_access_kind {
    KG_ACCESS_LOAD,
    KG_ACCESS_STORE,
    /* Positions are int64_t values, affine in the axes as an address is, so they merge and permute alike. */
    KG_ACCESS_INDEX,        /* the index along stage axis `operand` */
    KG_ACCESS_BATCH_INDEX,  /* the row-major position in the batch */
    KG_ACCESS_BATCH_OFFSET, /* of `operand`'s batch element from its first, in elements */
    KG_ACCESS_OFFSET        /* likewise, of the element that a load with these starts and steps would read */
} kg_access_kind;

/* The `size` bytes of an element that a load takes: from byte `start` plus the sum of steps[a] * index[a]. */
typedef struct kg_part_def {
    int size, start;
    const int *steps;
} kg_part_def;

/* A regular access, in range all over the stage's space. Along core axis d it is at slot start[d] plus the
 * sum of step_slots[d * (outer_rank + inner_rank) + a] times index[a]. None of these depends on a count. */
typedef struct kg_access_def {
    kg_access_kind kind;
    int operand;
    const int *start;
    const int *step_slots;
    const kg_part_def *part; /* or NULL for the whole element */
} kg_access_def;

/* What the runtime writes into a stage's environment, which starts with a kg_faults. */
typedef enum kg_capture_kind {
    KG_CAPTURE_VALUE,  /* value parameter `index`, as its operand's dtype */
    KG_CAPTURE_LENGTH, /* slot `index` as an int64_t; it never depends on a count */
    KG_CAPTURE_EXTENT, /* NAMED or DATA slot `index` as a kg_extent */
    KG_CAPTURE_BATCH,  /* the number of batch elements as a kg_extent */
    KG_CAPTURE_VIEW    /* operand `index`: its data pointer, then an int64_t stride for each core axis */
} kg_capture_kind;

typedef struct kg_capture_def {
    kg_capture_kind kind;
    int index;
    size_t offset;
} kg_capture_def;

/* docs/internals/stages.md gives the functions that are printed for each kind. */
typedef enum kg_stage_kind {
    KG_STAGE_MAP,      /* outer axes only, in any order */
    KG_STAGE_REDUCE,   /* folds the inner axes in any order, then runs the epilogue of each outer element */
    KG_STAGE_SEGMENTS, /* folds a range that each outer element computes, then runs its epilogue */
    KG_STAGE_SCAN,     /* one inner axis, in order; every element has an epilogue, with its running state */
    KG_STAGE_FILTER,   /* inner axes in row-major order; appends to `target`, then runs one epilogue */
    KG_STAGE_SCATTER,  /* outer axes only; updates targets at computed places; may also fold all elements */
    KG_STAGE_SORT,     /* no generated code */
    KG_STAGE_ROWS      /* several reductions and a map along one row, which a GPU keeps on the chip */
} kg_stage_kind;

typedef enum kg_batch_place { KG_BATCH_NONE, KG_BATCH_OUTER, KG_BATCH_INNER } kg_batch_place;

struct kg_call;
/* The operands' core axes are the stage's outer axes, then the sorted axis, then for `keys` any words. */
typedef struct kg_sort_def {
    int keys;   /* of any real type */
    int values; /* of any type; or -1 if they are the keys, which then have no words */
    /* Each is -1, or a temporary that spares a radix sort a pass of its own: unsigned numbers that are in
     * ascending order when the keys are in theirs, and each key's position as a u32. */
    int codes, positions;
    int sorted; /* receives the values in order, or -1 */
    int order;  /* receives their positions as i64, or -1 */
    int bits;   /* a slot: compare only so many low bits, as unsigned; or -1 */
    bool descending;
} kg_sort_def;

/* kernel/accumulators.h describes each. */
typedef enum kg_accumulator_kind {
    KG_ACCUMULATE_NONE,
    KG_ACCUMULATE_SUM,
    KG_ACCUMULATE_COMPENSATED,
    KG_ACCUMULATE_PRODUCT
} kg_accumulator_kind;

/* Of a scatter that adds or multiplies floats. */
typedef struct kg_accumulator_def {
    kg_accumulator_kind kind;
    kg_dtype dtype; /* of each real part of a place. The items of a half are f32 */
    int parts;
    bool optional; /* a few updates of one place may be merged into it one by one */
    /* An element has up to `places` places, at `first` bytes plus a multiple of `pitch`. Its size is
     * `numbers` times `pitch`. */
    int64_t places, first, pitch, numbers;
    /* A bit for each axis, then one for any range: all of them, and those along which updates may meet. */
    uint32_t loops, colliding_loops;
} kg_accumulator_def;

typedef enum kg_scatter_kind {
    KG_SCATTER_STORES,   /* assigns items that one aligned store can write */
    KG_SCATTER_ASSIGNS,  /* assigns other items, which never collide */
    KG_SCATTER_CONTENDS, /* assigns other items to whole elements, and those that collide must not mix */
    KG_SCATTER_COMBINES,
    KG_SCATTER_COMBINES_ELEMENTS /* whole ones, with no accumulators: may be privatised */
} kg_scatter_kind;

typedef struct kg_scatter_def {
    kg_scatter_kind kind;
    int target; /* an operand */
    int owner; /* the stage's first scatter into that target, whose accumulators and private copies it uses */
    /* If it scatters whole rows, the stage's axis along them and the target's KG_ACCESS_OFFSET; else -1. */
    int column_axis, offset_access;
    int64_t item_size;
    kg_accumulator_def accumulator;
} kg_scatter_def;

typedef struct kg_stage {
    const char *name;
    kg_stage_kind kind;
    kg_batch_place batch; /* the batch axes come before the group that they join */
    int outer_rank, inner_rank;
    const int *axes; /* a slot for each, outer first; below 0 counts as 0 */
    /* In this order. Loads include positions. The epilogue's follow only the outer axes, except in a scan. */
    int load_count, store_count, epilogue_load_count, epilogue_store_count;
    /* The last `row_count` of the body's loads are from gathered rows, of the length in slot `row_length`. A
     * generated function gives each an offset, from further loads, the keys, which come after all others. */
    int row_count, key_count, row_length;
    const kg_access_def *accesses;
    int capture_count;
    const kg_capture_def *captures;
    size_t environment_size, state_size;
    size_t local_bytes;   /* of one element of each access, and of every variable in its functions */
    const kg_site *sites; /* NULL if it checks no index */
    int cost;             /* rough arithmetic operations for one element */

    /* A REDUCE that is a contraction: a bit for each load that its left and its right operands need. */
    uint32_t side_loads[2];
    int target; /* FILTER: an operand */
    int length; /* FILTER: the DATA slot. Items past its limit are dropped, and raise sites[0] */
    kg_sort_def sort;
    int scatter_count;
    const kg_scatter_def *scatters;

    int number;             /* in kg_variant.stages */
    bool is_specialisation; /* of the next stage, whose outer axes it has */
    const void *cpu, *cuda; /* each back end's own table for this kind, or NULL if it never runs the stage */
} kg_stage;

static inline int kg_access_count(const kg_stage *stage) {
    return stage->load_count + stage->store_count + stage->epilogue_load_count + stage->epilogue_store_count +
           stage->key_count;
}

/* ---- Plans. A plan is a tree that says which stages a device runs, and in what order. Its root is a
 * sequence, whose children are the plan's steps. */
typedef enum kg_plan_kind { KG_PLAN_STAGE, KG_PLAN_SEQUENCE, KG_PLAN_CHOICE } kg_plan_kind;

/* A choice has two children that give the same results: the preferred one, for a call that meets its
 * condition, and the fallback. */
enum { KG_PREFERRED, KG_FALLBACK };

typedef enum kg_condition {
    /* GPU: a row fits on the chip. It prefers a ROWS stage, or a REDUCE that rescales its sums. This
     * is decided before memory is taken, because only the fallback needs temporaries; all other conditions
     * are tested when their turn comes. */
    KG_WHEN_ROWS_FIT,
    /* CPU: slices of the batch and of every stage's first `sliced_axes` fit the cache. The preferred sequence
     * runs once for each, with its own part of the temporaries in `slots`. A chain's fallback holds several
     * steps, and its stages may read those temporaries in a window, which the slice computes too. */
    KG_WHEN_SLICES_FIT,
    KG_WHEN_CHAIN_FITS, /* with at most 16 stages and 3 such axes. On a GPU: tiles fit shared memory */
    /* The next two choose between versions of one MAP, or of a REDUCE, which on a GPU has outer axes. Both
     * are stages with the same axes and state, and no axis may have a count. But the fallback of a REDUCE
     * with outer axes may be a MAP over those, which loops over the inner ones itself.
     *
     * The interior is large enough: the indices with halo[2 * a] <= index[a] < length[a] - halo[2 * a + 1].
     * Those are slots of 0 or more, and are 0 for the inner axes of a stage that has outer ones.
     * The preferred stage runs over that, and the fallback over the rest. */
    KG_WHEN_INTERIOR,
    /* Each of `slots` has no count and lies from 1 to below KG_MAX_INDEX32_LENGTH, and an int32_t holds the
     * offset of every element that the preferred stage may gather. Nor does the fallback gather long rows. */
    KG_WHEN_INDEX32,
    /* This one chooses between versions of a SEGMENTS. The preferred one gathers rows, and needs a layout in
     * which they run along the fastest axis, so that neighbours share a range. */
    KG_WHEN_RANGES_SHARED
} kg_condition;

typedef struct kg_plan_node {
    kg_plan_kind kind;
    kg_condition condition;
    const kg_stage *stage;
    const struct kg_plan_node *children;
    int child_count, sliced_axes;
    const void *cuda; /* CHAIN_FITS on a GPU: the back end's table */
    const int *halo;  /* INTERIOR */
    const int *slots; /* INDEX32; or operands, for slices */
    int slot_count;
} kg_plan_node;

/* ---- Ops. */
/* From @specialize: core axis `axis` of an input, or with -1 an integer parameter, must have this value. */
typedef struct kg_constant_def {
    int parameter, axis;
    int64_t value;
} kg_constant_def;

typedef struct kg_variant {
    const char *name;      /* "vec_axpy_f32" */
    const kg_dtype *types; /* of the free type variables */
    int operand_count, length_count, stage_count;
    const kg_operand_def *operands;
    const kg_length_def *lengths;
    const kg_stage *const *stages;            /* of both plans */
    const kg_plan_node *cpu_plan, *cuda_plan; /* NULL if there is no code for that device */

    /* An alternative is a variant with the same parameters and results, and plans that suit some calls
     * better. A call takes the first that accepts its counts and whose `conditions` slots are 0 or more. */
    int condition_count, alternative_count;
    const int *conditions;
    const struct kg_variant *alternatives;
    int constant_count; /* these must hold too, and cost little to test */
    const kg_constant_def *constants;
} kg_variant;

typedef struct kg_type_variable {
    const char *name;
    int settled_by; /* the array input whose dtype it is, or -1 if the caller names it */
} kg_type_variable;

typedef struct kg_op {
    const char *name; /* "vec_axpy" */
    int parameter_count, variable_count, variant_count;
    const kg_type_variable *variables;
    const kg_variant *variants;
    bool serial, fastmath;
    bool cpu_only; /* by attribute; else a NULL `cuda_plan` means a build without CUDA */
} kg_op;

/* The wrapper. An argument is the kg_array pointer itself, or the address of a value. `types` holds the
 * dtypes that the caller names, in order. `device` counts only if there is no array input. */
kg_status kg_call_op(const kg_op *op, kg_device device, const kg_dtype *types, const void *const *arguments,
                     kg_stream stream);

/* What a typed function was given. An argument is the data pointer, or the address of a value of the
 * operand's own dtype. */
typedef struct kg_dense_arguments {
    const void *const *arguments;
    int64_t batch;
    const int64_t *lengths; /* of the NAMED slots, in order */
    int64_t *const *counts; /* for each DATA slot that an output has, in order of the outputs */
} kg_dense_arguments;

kg_status kg_call_dense_cpu(const kg_op *op, int variant, const kg_dense_arguments *dense);
kg_status kg_call_dense_cuda(const kg_op *op, int variant, const kg_dense_arguments *dense, kg_stream stream);
/* Enough workspace for that call or any smaller one. Only values that decide a length need be given. */
size_t kg_call_scratch(const kg_op *op, int variant, const kg_dense_arguments *dense);

#ifdef __cplusplus
}
#endif
#endif
