/* The planner: from a program's arrays to the stages that run. docs/internals/stages.md lists their kinds.
 */
#ifndef KGEN_SCHEDULE_PLAN_H
#define KGEN_SCHEDULE_PLAN_H
#include "analysis/prove.h"
#include "ir/program.h"

enum { MAX_ACCESSES = 64, MAX_STAGE_AXES = 16 };

typedef enum StageKind {
    STAGE_MAP,
    STAGE_REDUCE,
    STAGE_SEGMENTS,
    STAGE_SCAN,
    STAGE_FILTER,
    STAGE_SCATTER,
    STAGE_SORT,
    STAGE_ROWS
} StageKind;
typedef enum BatchPlace { BATCH_NONE, BATCH_OUTER, BATCH_INNER } BatchPlace;
typedef enum AccessKind {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_INDEX,
    ACCESS_BATCH_INDEX,
    ACCESS_BATCH_OFFSET
} AccessKind;

/* Something that the skeleton moves for the body, in step with the stage's axes. */
typedef struct Access {
    AccessKind kind;
    Buffer *buffer; /* of a load, store or offset */
    Nodes at;
    Node value; /* what a store writes; else the variable that receives it */
} Access;
typedef LIST(Access) Accesses;

/* A stage's body, or its finish. */
typedef struct Part {
    Accesses loads; /* none until the stage's streams are chosen */
    Accesses stores;
} Part;

typedef struct Accumulator {
    const Monoid *monoid;
    Node identity, value;
    Node variable; /* what the finish knows it as */
    int phase;     /* of ROWS */
} Accumulator;
typedef LIST(Accumulator) Accumulators;

/* The members of a scatter's item, which is a tuple. */
enum { SCATTER_VALUE, SCATTER_BYTE, SCATTER_AT };

/* Every buffer that a stage mentions has an operand, which is its memory. */
typedef struct Stage {
    StageKind kind;
    Span span;
    BatchPlace batch;
    Nodes outer, inner; /* indices from 0 */
    Part body, epilogue;
    Accumulators accumulators;
    Node range, begin, end; /* an index whose range each outer element computes */
    bool exclusive;

    Buffer *target; /* of a filter, scatter or sort, with the details */
    Nodes at;       /* where a scatter writes */
    Node keep, item;
    Node base; /* the offset of its batch element */
    Node keys; /* a sort's, as a load */

    int stages_spanned, phases; /* ROWS */
    struct Stage *interior;
    int halo[2 * MAX_STAGE_AXES];
    Nodes index32_lengths; /* of a twin that takes these to be usual, and gathers by 32-bit offsets */
} Stage;
typedef LIST(Stage *) Stages;

typedef struct Plan {
    const Program *program;
    LIST(Operand *) operands; /* the parameters, then scratch */
    Stages stages;
    Nodes countable; /* the named lengths for which inputs may bring a count */
    uint32_t in_place[MAX_PARAMETERS];
} Plan;

Plan *plan_program(const Program *program, Report *report);

/* ---- stage.c */
typedef LIST(Node *) Roots;
/* The places of all the expressions in one part. */
Roots roots_of(Stage *stage, bool epilogue);
Nodes nodes_in_stage(Stage *stage);
/* The axes that one part runs over. */
Nodes axes_of(const Stage *stage, bool epilogue);
Nodes lengths_of(Nodes axes);
bool runs_over_batch(const Stage *stage, bool epilogue);
bool has_epilogue(const Stage *stage);
/* It has no check, long loop or call that must be guarded. */
bool is_pure(Stage *stage);
Access substitute_in_store(Access store, Nodes variables, Nodes values);
Stage *copy_stage(const Stage *stage);

/* ---- accesses.c */
/* A stream's position along one axis of its array: start + the sum of steps[a] * axes[a]. */
Node access_start(Node index, Nodes axes);
/* What is true inside the margins. */
Facts interior_facts(const Stage *stage, const int *halo);

#endif
