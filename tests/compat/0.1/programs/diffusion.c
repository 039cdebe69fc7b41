/* Solves diffusion problems with each kind of side on finer and finer grids. The scheme is of second order,
 * so halving the cells must quarter the error. */
#include "example.h"
#include "problems.h"

#include <math.h>

int main(int argc, char **argv) {
    int finest = wants_quick_run(argc, argv) ? 64 : 256;
    kg_device device = announce_device();
    kg_stream stream;
    must(kg_stream_new(device, &stream));

    bool converges = true;
    for (const problem *p = problems; p < problems + PROBLEMS; p++) {
        printf("\n%s\n%9s %10s %6s %9s\n", p->name, "cells", "error", "order", "seconds");
        double coarser;
        must(solve_problem(p, 16, device, &coarser, stream));
        for (int n = 32; n <= finest; n *= 2) {
            double start = seconds_now(), error;
            must(solve_problem(p, n, device, &error, stream));
            double order = log2(coarser / error);
            printf("%3d x %3d %10.2e %6.2f %9.3f\n", n, n, error, order, seconds_now() - start);
            converges = converges && fabs(order - 2) < 0.1;
            coarser = error;
        }
    }
    must(kg_stream_free(stream));
    return converges ? EXIT_SUCCESS : EXIT_FAILURE;
}
