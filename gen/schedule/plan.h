/* The plan: how one specialisation of an op runs on each device.
 *
 * A plan is a tree of sequences and choices. Its leaves are stages. A stage is a kernel, which kgen
 * generates, or a primitive, which the library provides (a sort). A kernel is an index space, a body that is
 * evaluated at each index, and a list of sinks that consume the body's values. The two devices have a tree
 * each, and a stage that both run is one object, so its code is generated once.
 *
 * docs/internals/stages.md describes the skeletons that run kernels. */
#ifndef KGEN_SCHEDULE_PLAN_H
#define KGEN_SCHEDULE_PLAN_H
#include "analysis/affine.h"
#include "analysis/prove.h"
#include "analysis/ranges.h"
#include "ir/program.h"
#include "ir/rewrite.h"

/* A larger element is read in place, if only a part of it is needed. */
enum { LARGEST_COPIED = 64 };
enum { MAX_ACCESSES = 128, MAX_STAGE_AXES = 16, MAX_SCATTERS = 8 };

/* ---- Stages. */
typedef enum BatchPlace { BATCH_NONE, BATCH_OUTER, BATCH_INNER } BatchPlace;

typedef enum AccessKind {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_INDEX,
    ACCESS_BATCH_INDEX,
    ACCESS_BATCH_OFFSET,
    ACCESS_OFFSET /* of buffer[at], in its batch element, from the start of its memory */
} AccessKind;

/* An element or a position that is affine in the kernel's axes, so that the skeleton can move it for the
 * body, in vectors. */
typedef struct Access {
    AccessKind kind;
    Buffer *buffer; /* of a load, store or offset */
    Nodes at;
    Node value; /* what a store writes; else the variable that receives it */
    Node byte;  /* of a load of only a part of the element: where that starts, also affine in the axes */
    /* Of a load from a gathered row: a load of the element by whose offset `at` is moved, and the condition
     * without which it reads zero instead. Both are computed from the stage's keys. */
    Node row, found;
} Access;
typedef LIST(Access) Accesses;

typedef enum SinkKind {
    SINK_STORE,   /* writes the value to buffer[at], where `at` is affine in the axes */
    SINK_REDUCE,  /* combines the values along the inner axes, or the range, into an accumulator */
    SINK_SCAN,    /* likewise but in order, and the epilogue runs for every element */
    SINK_APPEND,  /* appends the value to the buffer where `keep` holds (stream compaction) */
    SINK_SCATTER, /* assigns or combines the value into buffer[at], for any `at`, where `keep` holds */
} SinkKind;

/* A scatter's value is a tuple: the item, its byte offset within the element, and the element's indices. */
enum { SCATTER_VALUE, SCATTER_BYTE, SCATTER_AT };

typedef struct Sink {
    SinkKind kind;
    Node value;
    /* A kernel that keeps a row on the chip passes over it several times. This is the pass in which the sink
     * runs, and its value may use the accumulators of earlier ones. In any other kernel it is 0. */
    int phase;

    /* Of a store, append or scatter. */
    Buffer *buffer;
    Nodes at;
    bool in_epilogue; /* a store that runs once the accumulators are known, and may use them */
    Node keep;
    Node base; /* once accesses are chosen: the part of a scatter's offset that they give */

    /* Of a reduction or scan. */
    const Monoid *monoid;
    Node identity;
    Node variable; /* stands for the accumulator in the sinks that use it */
    bool exclusive;
} Sink;
typedef LIST(Sink) Sinks;

/* The terms of a reduction, taken apart for tiles (contractions.c). */
typedef enum Side { LEFT, RIGHT, SIDES } Side;
typedef struct Contraction {
    Nodes operands[SIDES];  /* expressions of the stage's loads */
    Nodes variables[SIDES]; /* that stand for those */
    Nodes terms;            /* of each accumulator, from those variables */
    const Linear *triangle; /* if set, the epilogue uses the totals only where this is at least 0 */
    bool is_pairwise; /* it has no columns, and its left operands ignore the depth. Only a GPU gains by it */
} Contraction;

/* A kernel that rescales (rescale.c) starts with these accumulators, of which the last is optional. Its inner
 * axes are the depth, and then one or two of the keys. The product runs along the depth, and the others along
 * the keys. */
typedef enum RescaledSink {
    RESCALED_PRODUCT,
    RESCALED_TOP,
    RESCALED_TOTAL,
    RESCALED_SUM,
    RESCALED_SINKS
} RescaledSink;
typedef enum RescaledOperand { QUERY, KEY, VALUE, RESCALED_OPERANDS } RescaledOperand;

/* A score is -inf unless the test has this outcome. */
typedef struct Mask {
    Node test;
    bool truth;
} Mask;

/* Its terms, taken apart for tiles (rescaled_terms.c). */
typedef struct Rescaling {
    Node operands[RESCALED_OPERANDS];     /* expressions of the stage's loads */
    Node variables[VALUE], term;          /* of the product, from variables that stand for the first two */
    const Type *total_type, *weight_type; /* to which weights are rounded, for the total and for the sum */
    LIST(Mask) masks;
    uint32_t fixed_loads; /* the masks are linear over a tile in which these do not change */
    Node unmasked_score;
    bool has_rows; /* some axis that is long enough for a tile shares the keys and values */
} Rescaling;

/* Every buffer that a stage mentions has an operand, which is its memory. */
typedef struct Stage {
    Span span;

    /* The space. Each axis is an index variable that starts at 0. Accumulators run along the inner ones. */
    BatchPlace batch;
    Nodes outer, inner;
    Node range, begin, end; /* or along this index, whose bounds each outer element computes */

    /* A kernel's body is the expressions in its sinks. Once accesses are chosen, these hold its affine reads
     * and the positions that it uses; the loads that remain in the expressions are gathers. */
    Sinks sinks;
    /* Of mixed order: its last phase's accumulators run along the outer axes, one for each inner index. They
     * are stored by sinks of a further phase. */
    bool reduces_columns;
    Accesses loads, epilogue_loads;
    /* Affine nodes that it takes to be at least 0, and that have yet to become conditions of the plan. */
    Nodes assumed;

    Node column; /* once accesses are chosen: what column_axis gave */
    /* If its last loads are from gathered rows: the axis along which those run, the loads and positions from
     * which they are located, and the checks of their indices. */
    Node row_axis;
    Accesses row_keys;
    Nodes row_checks;

    const Contraction *contraction; /* if it can run in tiles */
    const Rescaling *rescaling;

    /* A sort has these in place of sinks. */
    Node sort_inputs[SORT_INPUTS]; /* a load of any one element of each, or NULL */
    Buffer *sorted;

    /* A specialisation is a faster copy of a kernel that is right only under the condition of its choice. Its
     * accesses are chosen as it is made. */
    bool is_specialisation;
    const struct Stage *interior; /* if it is a map, the specialisation whose halo it covers */
    Nodes index32_lengths;        /* if any, it takes these to be small, and gathers by 32-bit offsets */
    bool defers_checks; /* it then gathers with no branch, and reports a bad index at the end of its body */

    const char *unfused; /* why it is apart from the step before it, for --explain */

    /* Known once the plan is complete. */
    int number; /* in Plan.stages */
    bool runs_on[DEVICE_COUNT];
    bool slides; /* it reduces windows, as a pass of a GPU's chain */
} Stage;
typedef LIST(Stage *) Stages;

/* The hand-written loop nests and protocols between threads. */
typedef enum Skeleton {
    SKELETON_MAP,
    SKELETON_REDUCE,
    SKELETON_SEGMENTS,
    SKELETON_SCAN,
    SKELETON_FILTER,
    SKELETON_SCATTER,
    SKELETON_SORT,
    SKELETON_ROWS
} Skeleton;

/* ---- The tree. */
typedef enum PlanKind { PLAN_SEQUENCE, PLAN_CHOICE, PLAN_KERNEL, PLAN_PRIMITIVE } PlanKind;

/* When a call takes the first alternative of a choice. kgen/kernel/op.h says exactly what each one tests. */
typedef enum Condition {
    WHEN_ROWS_FIT,
    WHEN_SLICES_FIT,
    WHEN_CHAIN_FITS,
    WHEN_INTERIOR,
    WHEN_INDEX32,
    WHEN_RANGES_SHARED
} Condition;

/* The children of a choice. */
enum { PREFERRED, FALLBACK };

typedef struct PlanNode {
    PlanKind kind;
    Stage *stage;                     /* of a kernel or primitive */
    LIST(struct PlanNode *) children; /* of a sequence or choice */
    Condition condition;
    Nodes halo; /* WHEN_INTERIOR: how many indices it leaves out at the start and end of each axis */
    /* Of slices and chains: how many of their kernels' first axes may be cut, besides the batch, and the
     * scratch of which a slice has its own part. */
    int sliced_axes;
    LIST(const Operand *) private;
    const struct TiledChain *tiled; /* of a GPU's chain */
} PlanNode;

/* The first and last step in which a scratch array is used. A step is a child of the root. */
typedef struct Lifetime {
    int first, last;
} Lifetime;

/* Steps of the root that a GPU may run as one kernel, which is not in the root. */
typedef struct RescaledSteps {
    Stage *kernel;
    int first, last;
} RescaledSteps;

typedef struct Plan {
    const Program *program;
    Report *report;
    Nodes countable;  /* the named lengths for which inputs may bring a count */
    Nodes conditions; /* lengths that it takes to be at least 0, besides its program's; see assume.c */

    /* From each of the program's buffers to its body if it is inlined, or else to a copy that has memory. */
    Map inlined, stored;
    Rewriter resolver; /* applies those two to expressions */
    Map indices;       /* the axes and ranges that stages share, by a node that describes them */

    bool wants_inlining[DEVICE_COUNT]; /* some calls would be faster if it stored less */

    /* A sequence with the alternatives of both devices, on which the passes work. */
    PlanNode *root;
    LIST(RescaledSteps) rescaled;
    /* What each device runs: sequences with the root's steps, of which a chain holds several. NULL for a
     * device that it does not serve. */
    PlanNode *for_device[DEVICE_COUNT];
    Stages stages; /* of both devices, in order, each once */

    LIST(Operand *) operands; /* the parameters, then scratch */
    Map lifetimes;            /* from a scratch operand to its Lifetime */
    /* For each written parameter, a bit for each input that may be the very same view. */
    uint32_t in_place[MAX_PARAMETERS];
} Plan;

/* ---- plan.c */
/* A plan with no stages yet, for the passes of schedule/passes.h to fill. */
Plan *new_plan(const Program *program, Report *report);
PlanNode *leaf_of(Stage *stage);
PlanNode *sequence_of(Stages stages);
PlanNode *choice_of(Condition condition, PlanNode *preferred, PlanNode *fallback);
/* The stages under a node, in order, each once. A choice's preferred alternative comes first. */
Stages stages_in(const PlanNode *node);
bool is_chain_choice(const PlanNode *node);
/* It prefers a kernel that rescales, and its fallback holds several steps. */
bool is_rescaling_choice(const PlanNode *node);
/* A sequence of the root's steps that a node of a device's plan stands for. */
PlanNode *unchained(const PlanNode *node);

/* ---- stage.c */
/* Which skeleton runs a stage. It follows from the sinks, and only code generation should ask. */
Skeleton skeleton_of(const Stage *stage);
const char *skeleton_name(Skeleton skeleton);
/* It has fused rows whose phase 0 is a scan. The later ones see its running values (row_scans.c). */
bool scans_in_passes(const Stage *stage);
/* Its first sink of that kind, or NULL. */
Sink *find_sink(const Stage *stage, SinkKind kind);
/* The sinks that write at places which the data decides: an append, or scatters. */
typedef LIST(Sink *) Targets;
Targets target_sinks(const Stage *stage);
/* The array that its append, its sort or its first scatter writes, or NULL. */
Buffer *target_of(const Stage *stage);
/* Whether the node is the whole value of an append or scatter. */
bool is_target_value(const Stage *stage, Node node);
bool is_accumulator(Sink sink);
/* Copies of its reductions and scans, and of the stores of its body or epilogue. */
Sinks accumulators_of(const Stage *stage);
Accesses stores_of(const Stage *stage, bool epilogue);
/* How many phases have accumulators. */
int phase_count(const Stage *stage);
bool has_epilogue(const Stage *stage);
/* In a kernel of mixed order: it is a column's accumulator, or a store of its result. */
bool is_of_columns(const Stage *stage, Sink sink);
/* It is a kernel whose sinks are all stores, so its iterations are independent. */
bool only_stores(const Stage *stage);
/* It reduces along its inner axes, and may store, but does nothing else. */
bool only_reduces(const Stage *stage);

typedef LIST(Node *) Roots;
/* The addresses of the expressions of the body or the epilogue, through which a pass rewrites them. */
Roots roots_of(Stage *stage, bool epilogue);
Nodes nodes_in_stage(Stage *stage);
/* The axes that the body or the epilogue runs over. */
Nodes axes_of(const Stage *stage, bool epilogue);
Nodes lengths_of(Nodes axes);
bool runs_over_batch(const Stage *stage, bool epilogue);
/* Whether the access gives the body an index or offset, and no element. */
bool is_position(Access access);
/* The axes that an access moves along: bit 0 for the batch, and then one for each of the stage's. */
int followed_axes(const Stage *stage, Access access);
int outer_axes_mask(const Stage *stage);
/* It has no check, long loop or call that must be guarded. */
bool is_pure(Stage *stage);
Sink substitute_in_store(Sink store, Nodes variables, Nodes values);
/* Its axes, with the batch and a range as one more each. */
int rank_of(const Stage *stage);
/* A copy of a kernel that only stores and accumulates, with new axes in place of the old. */
Stage *with_axes(const Stage *stage, Nodes old, Nodes axes, int outer_rank);
/* Adds them, but for accumulators that the kernel has already: their uses get the ones that it has. */
void add_sinks(Stage *stage, Sinks sinks);
/* A copy whose sinks can be changed without changing the original's. */
Stage *copy_stage(const Stage *stage);

/* ---- scatters.c */
/* If the stage only scatters whole rows, the axis along them; else NULL. */
Node column_axis(const Stage *stage);
/* The number of the stage's first scatter into the same memory as this one. */
int scatter_owner(const Stage *stage, const Sink *scatter);
/* A bit for each axis, then the range, along which a scatter's writes may meet. */
uint32_t colliding_mask(const Stage *stage, const Sink *scatter);
/* A scatter's value, where it is known to be kept. */
Node kept_value(const Sink *scatter);
/* ---- index32.c */
/* Whether it only loads, checks and computes. */
bool is_straight(Node node);

/* ---- contractions.c */
/* It is a contraction, and not a pairwise one. */
bool has_columns_in_tiles(const Stage *stage);
/* A bit for each load that the side's operands need. */
uint32_t loads_of_side(const Stage *stage, Side side);

/* ---- rescaled_terms.c */
/* A bit for each load that the node needs. */
uint32_t loads_in(const Stage *stage, Node node);
/* The half that holds all its operands, if tensor cores can multiply them; else NULL. */
const Type *rescaled_factor_type(const Rescaling *rescaling);

/* ---- row_gathers.c */
/* How many of its loads are from gathered rows, and the expressions that locate and check those. */
int row_count(const Stage *stage);
Nodes nodes_of_rows(const Stage *stage);
bool follows_axis(Access access, Node axis);
/* It reduces gathered rows over a range, which its keys give. */
bool shares_ranges(const Stage *stage);

/* ---- print.c and verify.c. Both take a plan after any pass. */
const char *plan_text(const Plan *plan);
/* Describes the first rule that the plan breaks, or returns NULL. */
const char *plan_fault(const Plan *plan);

#endif
