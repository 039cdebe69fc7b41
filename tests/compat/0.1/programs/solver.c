#include "solver.h"

#include <math.h>

static const double HIGHEST_RATE = 0.2;

heat_Side periodic(void) { return (heat_Side){.far = 1}; }

heat_Side dirichlet(double value) { return (heat_Side){.near = -1, .constant = 2 * value}; }

heat_Side neumann(double slope, double dx) { return robin(0, slope, dx); }

/* Solves (ghost - near) / dx + weight * (ghost + near) / 2 = value. */
heat_Side robin(double weight, double value, double dx) {
    double scale = 1 / (2 + weight * dx);
    return (heat_Side){.near = (2 - weight * dx) * scale, .constant = 2 * value * dx * scale};
}

kg_status diffuse(kg_array *u, heat_Sides sides, double dx, double duration, kg_stream stream) {
    double total_rate = duration / (dx * dx);
    int64_t steps = (int64_t)ceil(total_rate / HIGHEST_RATE);
    kg_array next = {0};
    kg_status status = KG_OK;
    for (int64_t step = 0; step < steps; step++) {
        status = heat_step(u, sides, total_rate / (double)steps, &next, stream);
        if (status) break;
        kg_array previous = *u;
        *u = next;
        next = previous;
    }
    kg_free(&next, stream);
    return status;
}
