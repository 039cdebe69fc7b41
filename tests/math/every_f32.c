/* Every f32 argument of each function of one argument, through the standard library's ops, on all cores. It
 * prints the worst error, where that is, and a digest of all results, by which two paths can be compared.
 * Arguments of the program choose functions by name. */
#include "measure.h"
#include "screen.h"
#include "std_ops.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 1 << 16, CHUNKS = 1 << 16, CHUNKS_IN_A_RUN = 32, RUNS = CHUNKS / CHUNKS_IN_A_RUN };

/* One thread's memory and findings. */
typedef struct worker {
    float x[CHUNK], got[CHUNK];
    screen screen;
    kg_array input, output; /* for a device other than the CPU */
    tally tally;
    uint64_t digest;
    int64_t bad_estimates;
} worker;

static kg_status compute(worker *w) {
    kg_array x = kg_wrap(w->x, KG_F32, KG_CPU, KG_SHAPE(CHUNK), NULL);
    kg_array got = kg_wrap(w->got, KG_F32, KG_CPU, KG_SHAPE(CHUNK), NULL);
    if (test_device == KG_CPU) return call_function(w->screen.function, &x, NULL, &got);
    kg_status status = kg_to(&x, test_device, &w->input, test_stream);
    if (status == KG_OK) status = call_function(w->screen.function, &w->input, NULL, &w->output);
    return status == KG_OK ? kg_to(&w->output, KG_CPU, &got, test_stream) : status;
}

/* Ties go to the smaller magnitude, then to the positive argument, so that the result does not depend on the
 * threads. */
static bool is_worse(const result *a, const result *b) {
    if (a->error != b->error) return a->error > b->error;
    return fabsl(a->x) < fabsl(b->x) || a->x == fabsl(b->x);
}

static void confirm(worker *w, int block, int i) {
    int id = w->screen.function;
    result r = {w->x[block + i], 0, w->got[block + i], oracle_value(id, w->x[block + i], 0), 0};
    r.error = ulps_between(KG_F32, r.got, r.wanted);
    if (is_worse(&r, &w->tally.worst)) w->tally.worst = r;
    tally_add(&w->tally, r, is_within(bound_of(id, KG_F32), KG_F32, r.got, r.wanted));
    w->bad_estimates += !screen_is_right(&w->screen, i, r.wanted);
}

/* A sum, so that the order of chunks does not matter. All NaNs count as one. */
WIDEST static uint32_t digest_of(const float *got, uint32_t first) {
    uint32_t sum = 0;
    for (uint32_t i = 0; i < CHUNK; i++) {
        uint32_t bits;
        memcpy(&bits, &got[i], sizeof bits);
        bits = (isnan(got[i]) ? UINT32_MAX : bits) * (2 * (first + i) + 1);
        sum += bits ^ bits >> 15;
    }
    return sum;
}

static void check_chunk(worker *w, uint32_t first) {
    for (uint32_t i = 0; i < CHUNK; i++) memcpy(&w->x[i], &(uint32_t){first + i}, sizeof(float));
    if (compute(w) != KG_OK) {
        if (w->tally.faults++ == 0) puts(kg_error());
        return;
    }
    w->digest += (uint64_t)digest_of(w->got, first) * (first + 1);
    /* One argument of each chunk always goes to MPFR, to check the estimates. */
    int audited = (int)(first / CHUNK * 40503 % CHUNK);
    for (int block = 0; block < CHUNK; block += SCREEN_BLOCK) {
        /* Even a correctly rounded result can be off by nearly half an ULP. */
        double limit = fmax(w->tally.worst.error, 0.499) - SCREEN_SLACK;
        if (screen_block(&w->screen, w->x + block, w->got + block, limit))
            for (int i = 0; i < SCREEN_BLOCK; i++)
                if (w->screen.errors[i] > limit) confirm(w, block, i);
        if (audited - audited % SCREEN_BLOCK == block) confirm(w, block, audited - block);
    }
}

static void sweep(int id) {
    if (test_simulated) test_skip("the simulated device would take days");
    kg_set_threads(1);
    result worst = {0};
    uint64_t digest = 0;
    int64_t faults = 0, bad_estimates = 0;
#pragma omp parallel reduction(+ : digest, faults, bad_estimates)
    {
        worker *w;
#pragma omp critical
        w = test_alloc(1, sizeof *w);
        w->screen.function = id;
        w->tally = (tally){.name = oracles[id].name, .dtype = KG_F32};
        /* In a scrambled order large errors are found early, and then few other results need MPFR. */
#pragma omp for schedule(dynamic)
        for (uint32_t run = 0; run < RUNS; run++)
            for (uint32_t k = 0; k < CHUNKS_IN_A_RUN && w->tally.faults == 0; k++)
                check_chunk(w, (run * 1265 % RUNS * CHUNKS_IN_A_RUN + k) * CHUNK);
#pragma omp critical
        if (is_worse(&w->tally.worst, &worst)) worst = w->tally.worst;
        digest += w->digest;
        faults += w->tally.faults;
        bad_estimates += w->bad_estimates;
        kg_free(&w->input, test_stream);
        kg_free(&w->output, test_stream);
    }
    printf("| `%s` | %g | %.3f | `%a` | %016" PRIx64 " |\n", oracles[id].name, bound_of(id, KG_F32),
           worst.error, (double)worst.x, digest);
    CHECK_EQ(faults, 0);
    CHECK_EQ(bad_estimates, 0);
}

#define DEFINE_CASE(name, ...)                                                                               \
    static void sweep_##name(void) { sweep(FUNCTION_##name); }
UNARY_FUNCTIONS(DEFINE_CASE)

#define CASE(name, ...) {#name, sweep_##name},
TEST_MAIN(UNARY_FUNCTIONS(CASE))
