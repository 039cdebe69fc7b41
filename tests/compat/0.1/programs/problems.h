/* Problems on the unit square whose exact solutions are known. x runs along rows and y down columns. */
#ifndef DIFFUSION_PROBLEMS_H
#define DIFFUSION_PROBLEMS_H
#include "solver.h"

typedef struct problem {
    const char *name;
    heat_Sides (*sides)(double dx);
    double (*exact)(double x, double y, double t);
} problem;

enum { PROBLEMS = 3 };
extern const problem problems[PROBLEMS];

/* Solves the problem on n x n cells, and gives the largest error in any cell at the end. */
kg_status solve_problem(const problem *p, int n, kg_device device, double *error, kg_stream stream);

#endif
