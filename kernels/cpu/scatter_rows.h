/* Scatters of rows that are long, and contiguous in their targets. */
#ifndef KGEN_KERNELS_CPU_SCATTER_ROWS_H
#define KGEN_KERNELS_CPU_SCATTER_ROWS_H
#include "kernels/cpu/targets.h"

#define KG_SHORTEST_SCATTERED_ROW 16

static inline bool kg_scatters_long_rows(const kg_call *call, const kg_stage *stage) {
    return stage->scatters->column_axis >= 0 &&
           kg_scattered_row_length(call, stage) >= KG_SHORTEST_SCATTERED_ROW;
}

/* `threads` is how many the stage would take element by element. The scratch also does for shorter rows. */
size_t kg_row_scatter_scratch(const kg_call *call, const kg_stage *stage, int threads);
void kg_scatter_rows(kg_job *job, int threads);

#endif
