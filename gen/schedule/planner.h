/* What the planner's passes share. In order: lower, snapshot (and lower again), merge, prune, rows, split,
 * streams. */
#ifndef KGEN_SCHEDULE_PLANNER_H
#define KGEN_SCHEDULE_PLANNER_H
#include "ir/rewrite.h"
#include "schedule/plan.h"

/* An expression that takes more code than this is stored, not repeated. */
enum { HEAVIEST_FUSED = 2000 };

typedef struct Planner {
    Plan *plan;
    const Map *snapshots; /* program buffers that are also kept in scratch, since they are read too late */
    Rewriter resolver;
    Map inlined;  /* from a program buffer to its body */
    Map readable; /* or to the stored buffer that is read for it */
    Map origins;  /* from a stored buffer to the program's */
    Map shared;   /* axes and ranges, by a node that describes them */
    Map hoisted;  /* the scratch that holds a value, likewise */
} Planner;

/* ---- fusion.c */
/* Replaces reads of the program's buffers by their bodies or by reads of memory, and unrolls short folds. */
Node resolve(Planner *planner, Node node);
/* The program buffers that cost much to fuse, unless their elements are cheap. */
typedef struct Uses {
    Map repeated; /* an element is read more than once */
    Map shared;   /* it is read in more than one way */
} Uses;
Uses find_uses(const Program *program);
bool should_inline(const Uses *uses, const Buffer *buffer, Node body);

/* ---- lower.c */
void lower_program(Planner *planner);
/* Stages over one space share their indices, so that equal accesses are equal nodes. */
Node stage_axis(Planner *planner, int place, Node length);
Nodes stage_axes(Planner *planner, Nodes lengths);
Node stage_range(Planner *planner, Node begin, Node end);
Buffer *new_scratch(const char *name, const Type *type, bool batched, Nodes lengths);
void add_map(Planner *planner, Span span, Buffer *target, Nodes axes, Nodes at, Node value);
/* Lifts what deserves stages of its own, then adds the stage. */
void add_stage(Planner *planner, Stage stage);

/* ---- hoist.c */
void hoist_loops(Planner *planner, Stage *stage);

/* ---- counts.c */
bool may_have_count(const Plan *plan, Node length);
Nodes find_countable(const Program *program);
/* Can a stage's axis have this length, whatever counts come? */
bool is_axis_length(const Plan *plan, Node length);

/* ---- hazards.c */
typedef struct BufferUse {
    const Buffer *buffer;
    Nodes at;
    bool anywhere, writes, in_epilogue;
} BufferUse;
typedef LIST(BufferUse) BufferUses;
BufferUses buffer_uses_of(Stage *stage);
bool touches(Stage *stage, const Operand *operand);
/* Taking both to be in one array: does it not matter that the stage does them in one pass? */
bool can_share_pass(const Stage *stage, BufferUse earlier, BufferUse later);
bool needs_count_of(Stage *stage, const Stage *filter);
/* May the later stage run before the earlier one? */
bool can_swap(Stage *earlier, Stage *later);
/* Adds the buffers that are overwritten before they are read; true if there were any. */
bool find_snapshots(const Planner *planner, Map *snapshots);
void find_in_place(Plan *plan);

/* ---- merge.c, prune.c, rows.c, split.c */
/* Replaces reads of what these stores write by the values. */
void forward(Stage *stage, bool epilogue, Accesses stores);
/* Can the accesses of the two share the merged stage's pass? */
bool can_join(const Stage *merged, Stage *earlier, Stage *later);
bool is_too_wide(Stage *stage);
void merge_stages(Plan *plan);
void prune_stages(Plan *plan);
void fuse_rows(Plan *plan);
void split_maps(Plan *plan);

/* ---- accesses.c, narrow.c */
enum { MAX_HALO = 8 };
bool is_regular(const Plan *plan, Facts facts, Nodes axes, const Buffer *buffer, Nodes at);
/* Returns how many reads are left to the body. */
int make_accesses(const Plan *plan, Stage *stage, Facts facts);
/* The same, but the stage stays as it is. */
int count_gathers(const Plan *plan, const Stage *stage, Facts facts);
void choose_accesses(const Plan *plan, Stage *stage);
/* Of a map that has no streams yet; NULL if it would not be pure, or no faster. */
Stage *index32_specialisation(const Plan *plan, Stage *stage);

#endif
