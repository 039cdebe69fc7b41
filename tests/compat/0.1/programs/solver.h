/* du/dt = laplace(u) on square cells of width dx. A side lies half a cell beyond the outermost centres. */
#ifndef DIFFUSION_SOLVER_H
#define DIFFUSION_SOLVER_H
#include "heat.kg.h"

/* du/dn is the derivative along the outward normal. */
heat_Side periodic(void);
heat_Side dirichlet(double value);                       /* u = value */
heat_Side neumann(double slope, double dx);              /* du/dn = slope */
heat_Side robin(double weight, double value, double dx); /* du/dn + weight * u = value */

/* Advances u, which must own its memory, by `duration`. Takes one more array of its size, and never waits. */
kg_status diffuse(kg_array *u, heat_Sides sides, double dx, double duration, kg_stream stream);

#endif
