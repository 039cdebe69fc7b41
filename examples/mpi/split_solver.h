/* The diffusion solver, with the grid's rows shared out among the ranks of MPI_COMM_WORLD. */
#ifndef MPI_SPLIT_SOLVER_H
#define MPI_SPLIT_SOLVER_H
#include "strip.kg.h"

typedef struct split_solver {
    int rank, ranks;
    int rows, width;
    kg_array u, next;        /* rows + 2 of them: a halo, this rank's own, and a halo */
    kg_array sent, received; /* two pinned rows each: the top one, then the bottom one */
    kg_stream inner, edges;
} split_solver;

/* Where a rank's share of n rows begins. */
int first_row(int n, int rank, int ranks);

/* Takes a copy of this rank's rows, of which there must be at least two. Close it even if this fails. */
kg_status split_open(split_solver *s, const kg_array *own_rows, kg_device device);
/* Every rank must call it. It returns with the step still queued. */
kg_status split_step(split_solver *s, heat_Sides sides, double rate);
/* Waits, and copies this rank's rows back. */
kg_status split_read(split_solver *s, kg_array *own_rows);
void split_close(split_solver *s);

#endif
