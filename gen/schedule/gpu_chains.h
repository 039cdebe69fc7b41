/* A chain that a GPU runs in one launch, a tile for each block (kgen/kernel/cuda/chain.h). */
#ifndef KGEN_SCHEDULE_GPU_CHAINS_H
#define KGEN_SCHEDULE_GPU_CHAINS_H
#include "schedule/plan.h"

/* As in kgen/kernel/cuda/chain_plan.h. */
enum { CHAIN_AXES = 4, CHAIN_WINDOW_AXES = 3, CHAIN_PASSES = 8, CHAIN_ARRAYS = 16 };

/* An array of which a block keeps its tile and a halo in shared memory. */
typedef struct SharedArray {
    const Operand *operand;
    int writer;      /* the pass that computes it, or -1 if it is copied in */
    bool is_private; /* no one needs it after the chain */
} SharedArray;

typedef struct TiledPass {
    Stage *interior; /* the version with no gather */
    Stage *edge;     /* the version for its halo, or NULL */
    /* A thread takes a strip of neighbouring elements, which share the taps that they have in common. */
    int strip_axis, strip_length;
    int sliding_axis; /* of a reduction: the inner axis whose loop is partly unrolled */
} TiledPass;

typedef struct TiledChain {
    LIST(TiledPass) passes;
    LIST(SharedArray) arrays;
    bool is_periodic; /* its halos wrap around the arrays, and its passes have no edges */
} TiledChain;

/* ---- gpu_chains.c */
/* Its number in the chain, or -1. */
int shared_array_of(const TiledChain *chain, Access access);

/* ---- periodic.c */
/* Whether it is a map whose edge, if it has one, is its interior with indices that wrap. */
bool only_wraps(TiledPass pass);
/* Whether a chain of such passes reads through shared memory all that needs to wrap. */
bool can_wrap(const TiledChain *chain);

/* ---- taps.c. A tap is a load at the kernel's own place, plus an offset that ignores that place. */
bool is_tap(const Stage *stage, Access load);
/* An array may have one short axis more than the kernel, as for the colours of a pixel. Each access then
 * takes a constant channel. Without that axis there is one channel. */
int channel_count(const Stage *stage, const Operand *operand);
int channel_of(const Stage *stage, Access access);
/* The constant part of its index along an axis. */
int tap_offset(Access tap, int axis);
/* Whether two taps of one channel differ only in those. */
bool are_neighbours(const Stage *stage, Access a, Access b);
/* The constant by which a step of the sliding axis moves the tap along the strip, if that is all that it
 * does. Else 0. */
int slide_of(TiledPass pass, Access tap);
/* Chooses the strips of a pass. */
void choose_strips(const TiledChain *chain, TiledPass *pass, bool feeds_others);

#endif
