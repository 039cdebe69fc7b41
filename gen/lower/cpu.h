/* The CPU's element loops for a stage: the members of kg_cpu_loops, whose contracts are in kgen/kernel/cpu.h.
 * The library in kernels/cpu cuts the stage into dense blocks, and calls these for each. */
#ifndef KGEN_LOWER_CPU_H
#define KGEN_LOWER_CPU_H
#include "lower/unit.h"

/* A bit for each access of a stage. */
typedef __uint128_t AccessMask;

typedef struct CpuEntry {
    const char *member;
    const LoopFunction *function;
} CpuEntry;

/* A part of a body that is spread over several loops. It takes the body's parameters, and then variables that
 * earlier parts give. The last gives the body's result. */
typedef struct BodyPart {
    const LoopFunction *function;
    Nodes takes, gives;
} BodyPart;
typedef LIST(BodyPart) BodyParts;

/* The loops for one instruction set. */
typedef struct CpuPath {
    const char *name;
    InstructionSet isa;
    bool vectorised, vector_epilogue;
    BodyParts parts; /* if any, vector loops call these in place of the body */
    int row_width, row_lanes, column_width, longest_span, tile_rows, tile_columns;
    LoopCode code;
    LIST(CpuEntry) entries;
    AccessMask unrounded, of_rows;
} CpuPath;

typedef struct CpuKernels {
    LIST(CpuPath *) paths; /* by instruction set; a wider one that is missing shares the last */
    AccessMask updates, unread, uniform;
    int light_lanes;
} CpuKernels;

/* cpu_contraction.c: the operands from one row of a left panel to the next. */
int panel_pitch(const Unit *unit);

const CpuKernels *lower_for_cpu(Unit *unit);

#endif
