#include "split_solver.h"

#include "example.h"

#include <mpi.h>

enum { TOP, BOTTOM };

int first_row(int n, int rank, int ranks) { return (int)((int64_t)n * rank / ranks); }

static kg_array row_range(const kg_array *a, int first, int count) {
    return kg_slice(a, 0, first, first + count, 1);
}

static kg_array two_rows(const kg_array *a, int first, int last) {
    return kg_slice(a, 0, first, last + 1, last - first);
}

kg_status split_open(split_solver *s, const kg_array *own_rows, kg_device device) {
    *s = (split_solver){.rows = (int)own_rows->shape[0], .width = (int)own_rows->shape[1]};
    MPI_Comm_rank(MPI_COMM_WORLD, &s->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &s->ranks);
    TRY_KG(kg_stream_new(device, &s->inner));
    TRY_KG(kg_stream_new(device, &s->edges));
    TRY_KG(kg_new_pinned(KG_F64, KG_SHAPE(2, s->width), &s->sent));
    TRY_KG(kg_new_pinned(KG_F64, KG_SHAPE(2, s->width), &s->received));
    TRY_KG(kg_new(KG_F64, device, KG_SHAPE(s->rows + 2, s->width), &s->u, s->edges));
    TRY_KG(kg_similar(&s->u, &s->next, s->edges));
    kg_array own = row_range(&s->u, 1, s->rows);
    return kg_copy(own_rows, &own, s->edges);
}

/* The ranks form a ring, so the outer two get the far end of the grid, which a periodic side needs. The tag
 * names the sender's side, since both neighbours may be the same rank. */
static void start_exchange(const split_solver *s, MPI_Request requests[4]) {
    int neighbours[] = {[TOP] = (s->rank + s->ranks - 1) % s->ranks, [BOTTOM] = (s->rank + 1) % s->ranks};
    for (int side = TOP; side <= BOTTOM; side++) {
        MPI_Irecv((double *)s->received.data + side * s->width, s->width, MPI_DOUBLE, neighbours[side], !side,
                  MPI_COMM_WORLD, &requests[side]);
        MPI_Isend((double *)s->sent.data + side * s->width, s->width, MPI_DOUBLE, neighbours[side], side,
                  MPI_COMM_WORLD, &requests[2 + side]);
    }
}

static kg_status apply_side(split_solver *s, heat_Side side, int edge_row, int halo_row) {
    kg_array edge = kg_select(&s->u, 0, edge_row), halo = kg_select(&s->u, 0, halo_row);
    return strip_apply_side(side, &edge, &halo, s->edges);
}

static kg_status fill_halos(split_solver *s, heat_Sides sides) {
    kg_array halos = two_rows(&s->u, 0, s->rows + 1);
    TRY_KG(kg_copy(&s->received, &halos, s->edges));
    if (s->rank == 0) TRY_KG(apply_side(s, sides.top, 1, 0));
    if (s->rank == s->ranks - 1) TRY_KG(apply_side(s, sides.bottom, s->rows, s->rows + 1));
    return KG_OK;
}

static kg_status step_rows(split_solver *s, int first, int count, heat_Sides sides, double rate,
                           kg_stream stream) {
    kg_array from = row_range(&s->u, first - 1, count + 2), to = row_range(&s->next, first, count);
    return strip_step(&from, sides, rate, &to, stream);
}

kg_status split_step(split_solver *s, heat_Sides sides, double rate) {
    /* The host waits for the two edge rows alone. The last step's inner rows may still be running. */
    kg_array edges = two_rows(&s->u, 1, s->rows);
    TRY_KG(kg_copy(&edges, &s->sent, s->edges));
    TRY_KG(kg_sync(s->edges));
    TRY_KG(kg_stream_after(s->edges, s->inner));

    /* The inner rows need no halo, so they are computed while the halos travel. */
    MPI_Request requests[4];
    start_exchange(s, requests);
    kg_status status = step_rows(s, 2, s->rows - 2, sides, rate, s->inner);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    TRY_KG(status);

    TRY_KG(fill_halos(s, sides));
    TRY_KG(step_rows(s, 1, 1, sides, rate, s->edges));
    TRY_KG(step_rows(s, s->rows, 1, sides, rate, s->edges));

    kg_array previous = s->u;
    s->u = s->next;
    s->next = previous;
    return KG_OK;
}

kg_status split_read(split_solver *s, kg_array *own_rows) {
    kg_array own = row_range(&s->u, 1, s->rows);
    TRY_KG(kg_stream_after(s->edges, s->inner));
    TRY_KG(kg_copy(&own, own_rows, s->edges));
    return kg_sync(s->edges);
}

void split_close(split_solver *s) {
    kg_stream_after(s->edges, s->inner);
    kg_array *arrays[] = {&s->u, &s->next, &s->sent, &s->received};
    for (int i = 0; i < 4; i++) kg_free(arrays[i], s->edges);
    kg_stream_free(s->edges);
    kg_stream_free(s->inner);
}
