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

/* The loops for one instruction set. */
typedef struct CpuPath {
    const char *name;
    InstructionSet isa;
    bool vectorised;
    LoopCode code;
    LIST(CpuEntry) entries;
    AccessMask unrounded, of_rows;
} CpuPath;

typedef struct CpuKernels {
    LIST(CpuPath *) paths; /* by instruction set; a wider one that is missing shares the last */
    int light_lanes;
    bool assigns, stores_at_once;
} CpuKernels;

const CpuKernels *lower_for_cpu(const Unit *unit);

#endif
