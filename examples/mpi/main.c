/* Solves the diffusion problems on any number of ranks: mpirun -n 4 diffusion_mpi. Rank 0 gathers the result,
 * prints a digest of its bits, and compares them with those of the solver that has the whole grid. */
#include "diffusion/problems.h"
#include "example.h"
#include "split_solver.h"

#include <inttypes.h>
#include <mpi.h>

static const double RATE = 0.2;

typedef struct job {
    int rank, ranks;
    kg_device device;
    int n, steps;
} job;

/* Ranks on one machine take its GPUs in turn. */
static kg_device choose_device(void) {
    MPI_Comm machine;
    int place;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place);
    MPI_Comm_free(&machine);
    return kg_default_device() == KG_CPU ? KG_CPU : KG_CUDA(place % kg_gpu_count());
}

static kg_array initial_rows(const problem *p, int n, int first, int end) {
    kg_array rows;
    must(kg_new(KG_F64, KG_CPU, KG_SHAPE(end - first, n), &rows, NULL));
    double *cell = rows.data;
    for (int i = first; i < end; i++)
        for (int j = 0; j < n; j++) *cell++ = p->exact((j + 0.5) / n, (i + 0.5) / n, 0);
    return rows;
}

static kg_array solve_own_rows(const job *j, const problem *p) {
    int first = first_row(j->n, j->rank, j->ranks), end = first_row(j->n, j->rank + 1, j->ranks);
    kg_array rows = initial_rows(p, j->n, first, end);
    split_solver solver;
    must(split_open(&solver, &rows, j->device));
    for (int step = 0; step < j->steps; step++) must(split_step(&solver, p->sides(1.0 / j->n), RATE));
    must(split_read(&solver, &rows));
    split_close(&solver);
    return rows;
}

/* Gives the whole grid on rank 0, and an empty array elsewhere. */
static kg_array gather(const job *j, const kg_array *rows) {
    kg_array whole = {0};
    if (j->rank > 0) {
        MPI_Send(rows->data, (int)kg_size(rows), MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        return whole;
    }
    must(kg_new(KG_F64, KG_CPU, KG_SHAPE(j->n, j->n), &whole, NULL));
    memcpy(whole.data, rows->data, (size_t)kg_size(rows) * sizeof(double));
    for (int rank = 1; rank < j->ranks; rank++) {
        int first = first_row(j->n, rank, j->ranks), end = first_row(j->n, rank + 1, j->ranks);
        MPI_Recv((double *)whole.data + first * j->n, (end - first) * j->n, MPI_DOUBLE, rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return whole;
}

static bool equals_unsplit_solution(const job *j, const problem *p, const kg_array *whole) {
    kg_array u = initial_rows(p, j->n, 0, j->n);
    must(kg_to(&u, j->device, &u, NULL));
    for (int step = 0; step < j->steps; step++) must(heat_step(&u, p->sides(1.0 / j->n), RATE, &u, NULL));
    must(kg_to(&u, KG_CPU, &u, NULL));
    bool same = memcmp(u.data, whole->data, (size_t)kg_size(&u) * sizeof(double)) == 0;
    must(kg_free(&u, NULL));
    return same;
}

/* FNV-1a. */
static uint64_t digest(const kg_array *a) {
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < (size_t)kg_size(a) * sizeof(double); i++)
        hash = (hash ^ ((const unsigned char *)a->data)[i]) * 0x100000001B3;
    return hash;
}

static bool solve(const job *j, const problem *p) {
    double start = MPI_Wtime();
    kg_array rows = solve_own_rows(j, p), whole = gather(j, &rows);
    double seconds = MPI_Wtime() - start;
    bool same = j->rank > 0 || equals_unsplit_solution(j, p, &whole);
    if (j->rank == 0)
        printf("%-30s digest %016" PRIx64 " %s the unsplit solver's, in %.3f s\n", p->name, digest(&whole),
               same ? "equals" : "DIFFERS FROM", seconds);
    must(kg_free(&whole, NULL));
    must(kg_free(&rows, NULL));
    return same;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    bool quick = wants_quick_run(argc, argv);
    job j = {.device = choose_device(), .n = quick ? 37 : 2048, .steps = quick ? 40 : 500};
    MPI_Comm_rank(MPI_COMM_WORLD, &j.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &j.ranks);

    bool fits = j.ranks <= j.n / 2, same = fits;
    if (j.rank == 0 && fits)
        printf("%d steps of %d x %d cells on the %s. Ranks: %d.\n", j.steps, j.n, j.n, device_name(j.device),
               j.ranks);
    else if (j.rank == 0)
        fprintf(stderr, "A rank needs two rows, so %d rows allow at most %d ranks.\n", j.n, j.n / 2);
    for (const problem *p = problems; fits && p < problems + PROBLEMS; p++) same &= solve(&j, p);

    MPI_Finalize();
    return same ? EXIT_SUCCESS : EXIT_FAILURE;
}
