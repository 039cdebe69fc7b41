/* Each solution is a steady slope plus one decaying wave. */
#include "problems.h"

#include "example.h"

#include <math.h>

static const double DURATION = 0.025;

static heat_Sides pipe_sides(double dx) {
    (void)dx;
    return (heat_Sides){.top = dirichlet(1), .bottom = dirichlet(3), .left = periodic(), .right = periodic()};
}
static double pipe_exact(double x, double y, double t) {
    return 1 + 2 * y + sin(2 * M_PI * x + 0.7) * sin(M_PI * y) * exp(-5 * M_PI * M_PI * t);
}

/* cos(x) meets du/dx + tan(1) u = 0 at x = 1. */
static heat_Sides slab_sides(double dx) {
    return (heat_Sides){.top = neumann(0, dx),
                        .bottom = neumann(0, dx),
                        .left = neumann(-2, dx),
                        .right = robin(tan(1), 2 + 3 * tan(1), dx)};
}
static double slab_exact(double x, double y, double t) {
    return 1 + 2 * x + cos(x) * cos(M_PI * y) * exp(-(1 + M_PI * M_PI) * t);
}

/* sin(2 (1 - x)) meets -du/dx - 2 / tan(2) u = 0 at x = 0. */
static heat_Sides ring_sides(double dx) {
    double weight = -2 / tan(2);
    return (heat_Sides){.top = periodic(),
                        .bottom = periodic(),
                        .left = robin(weight, weight - 2, dx),
                        .right = dirichlet(3)};
}
static double ring_exact(double x, double y, double t) {
    return 1 + 2 * x + sin(2 * (1 - x)) * cos(2 * M_PI * y + 0.3) * exp(-4 * (1 + M_PI * M_PI) * t);
}

const problem problems[PROBLEMS] = {
    {"periodic and Dirichlet", pipe_sides, pipe_exact},
    {"Neumann and Robin", slab_sides, slab_exact},
    {"Robin, Dirichlet and periodic", ring_sides, ring_exact},
};

static double exact_in_cell(const problem *p, int n, int cell, double t) {
    int row = cell / n, column = cell % n;
    return p->exact((column + 0.5) / n, (row + 0.5) / n, t);
}

kg_status solve_problem(const problem *p, int n, kg_device device, double *error, kg_stream stream) {
    kg_array host, u = {0};
    TRY_KG(kg_new(KG_F64, KG_CPU, KG_SHAPE(n, n), &host, stream));
    for (int cell = 0; cell < n * n; cell++) ((double *)host.data)[cell] = exact_in_cell(p, n, cell, 0);

    kg_status status = kg_to(&host, device, &u, stream);
    if (!status) status = diffuse(&u, p->sides(1.0 / n), 1.0 / n, DURATION, stream);
    if (!status) status = kg_to(&u, KG_CPU, &host, stream);

    *error = 0;
    for (int cell = 0; cell < n * n; cell++) {
        double distance = fabs(((double *)host.data)[cell] - exact_in_cell(p, n, cell, DURATION));
        if (distance > *error || isnan(distance)) *error = distance;
    }
    kg_free(&u, stream);
    kg_free(&host, stream);
    return status;
}
