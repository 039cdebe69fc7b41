/* Many threads call ops of every kind, on streams of their own, shared ones and ones that they make and
 * destroy. KGEN_LOAD_CALLS sets the number of ops. */
#include "stage_ops.h"

#include <kgen/kernel/embed.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 16, SHARED_STREAMS = 3, INPUTS = 16, BURST = 4, LAPS = 4, MIB = 1 << 20 };
#define PER_THREAD_STREAM ((kg_stream)2) /* NOLINT(performance-no-int-to-ptr) */

typedef struct sample {
    int64_t n, *x;
    int64_t *wanted[STAGE_OPS], counts[STAGE_OPS];
} sample;

static sample samples[INPUTS];
static kg_stream shared_streams[SHARED_STREAMS];
static atomic_long bursts_left;

typedef struct worker {
    pthread_t thread;
    uint64_t random;
    kg_stream own;
    long checked;
    char failure[256];
} worker;

static int draw(worker *w, int limit) {
    w->random = w->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((w->random >> 33) % (uint64_t)limit);
}

/* A check that fails cannot end the case from another thread. */
static bool went_well(worker *w, kg_status status) {
    if (status && !w->failure[0]) snprintf(w->failure, sizeof w->failure, "%s", kg_error());
    return status == KG_OK;
}

static void check_result(worker *w, const sample *s, int op, const kg_array *y, kg_array *host,
                         kg_stream stream) {
    if (!went_well(w, kg_to(y, KG_CPU, host, stream))) return;
    w->checked++;
    if (kg_size(host) != s->counts[op] ||
        (s->counts[op] && memcmp(host->data, s->wanted[op], (size_t)s->counts[op] * sizeof(int64_t)) != 0))
        snprintf(w->failure, sizeof w->failure, "%s of %d elements is wrong", stage_ops[op].name, (int)s->n);
}

/* Half of the inputs go through pinned memory, which is freed while its copy may still be waiting. */
static bool upload(worker *w, const sample *s, kg_array *x, kg_stream stream) {
    kg_array host = kg_wrap(s->x, KG_I64, KG_CPU, KG_SHAPE(s->n), NULL), pinned = {0};
    if (test_device == KG_CPU || draw(w, 2)) return went_well(w, kg_to(&host, test_device, x, stream));
    if (!went_well(w, kg_new_pinned(KG_I64, KG_SHAPE(s->n), &pinned))) return false;
    memcpy(pinned.data, s->x, (size_t)s->n * sizeof *s->x);
    bool sent = went_well(w, kg_new(KG_I64, test_device, KG_SHAPE(s->n), x, stream)) &&
                went_well(w, kg_copy(&pinned, x, stream));
    return went_well(w, kg_free(&pinned, stream)) && sent;
}

/* The results are read on the thread's own stream, after a stream made for the burst has been destroyed. */
static void run_burst(worker *w) {
    const sample *s = &samples[draw(w, INPUTS)];
    const kg_stream lasting[] = {w->own, shared_streams[draw(w, SHARED_STREAMS)], PER_THREAD_STREAM, NULL};
    int choice = draw(w, COUNT_OF(lasting) + 1), ops[BURST], done = 0;
    kg_stream made = NULL;
    if (choice == COUNT_OF(lasting) && !went_well(w, kg_stream_new(test_device, &made))) return;
    kg_stream stream = choice == COUNT_OF(lasting) ? made : lasting[choice];

    kg_array x = {0}, y[BURST] = {{0}}, host = {0};
    for (bool going = upload(w, s, &x, stream); going && done < BURST; done += going) {
        ops[done] = draw(w, STAGE_OPS);
        going = went_well(w, stage_ops[ops[done]].call(&x, &y[done], stream));
    }
    went_well(w, kg_free(&x, stream));
    if (test_device != KG_CPU) went_well(w, kg_stream_after(w->own, stream));
    went_well(w, kg_stream_free(made));
    for (int k = 0; k < done; k++) {
        check_result(w, s, ops[k], &y[k], &host, w->own);
        went_well(w, kg_free(&y[k], w->own));
    }
    went_well(w, kg_free(&host, w->own));
}

/* ---- The threads work in rounds, and pause between them while the main thread measures memory. */
static worker workers[THREADS];
static pthread_barrier_t lap_edge;
static bool releasing, finished;

static void *work(void *argument) {
    worker *w = argument;
    went_well(w, kg_stream_new(test_device, &w->own));
    for (pthread_barrier_wait(&lap_edge); !finished; pthread_barrier_wait(&lap_edge)) {
        while (!w->failure[0] && atomic_fetch_sub_explicit(&bursts_left, 1, memory_order_relaxed) > 0) {
            run_burst(w);
            if (releasing && draw(w, 16) == 0)
                went_well(w, kg_pool_release(draw(w, 2) ? test_device : KG_CPU));
            if (draw(w, 16) == 0) kg_get_stats(test_device);
        }
        pthread_barrier_wait(&lap_edge);
    }
    went_well(w, kg_stream_free(w->own));
    return NULL;
}

static void start_workers(void) {
    for (int i = 0; i < SHARED_STREAMS; i++) CHECK_OK(kg_stream_new(test_device, &shared_streams[i]));
    finished = false;
    pthread_barrier_init(&lap_edge, NULL, THREADS + 1);
    for (worker *w = workers; w < workers + THREADS; w++) {
        *w = (worker){.random = test_random_bits()};
        if (pthread_create(&w->thread, NULL, work, w)) abort();
    }
}

static void run_lap(long calls) {
    bursts_left = calls / BURST;
    pthread_barrier_wait(&lap_edge);
    pthread_barrier_wait(&lap_edge);
}

static void finish_workers(long calls) {
    long checked = 0;
    finished = true;
    pthread_barrier_wait(&lap_edge);
    for (worker *w = workers; w < workers + THREADS; w++) pthread_join(w->thread, NULL);
    pthread_barrier_destroy(&lap_edge);
    for (int i = 0; i < SHARED_STREAMS; i++) CHECK_OK(kg_stream_free(shared_streams[i]));
    for (worker *w = workers; w < workers + THREADS; w++) {
        if (w->failure[0]) test_fail(__FILE__, __LINE__, "%s", w->failure);
        checked += w->checked;
    }
    CHECK_EQ(checked, calls);
}

/* Most are short, so that the time goes to the runtime. The last needs several blocks or CPU threads. */
static void prepare(void) {
    int64_t longest = test_simulated ? 700 : test_device == KG_CPU && !test_small ? 70000 : 9000;
    for (int i = 0; i < INPUTS; i++) {
        sample *s = &samples[i];
        s->n = i == INPUTS - 1 ? longest : 1 + test_random_below(test_simulated ? 80 : 600);
        s->x = stage_input(s->n);
        for (int op = 0; op < STAGE_OPS; op++) {
            s->wanted[op] = test_alloc(s->n, sizeof(int64_t));
            s->counts[op] = stage_ops[op].expect(s->x, s->n, s->wanted[op]);
        }
    }
}

static long calls_per_lap(void) {
    const char *wanted = getenv("KGEN_LOAD_CALLS");
    long calls = wanted ? atol(wanted) : test_small ? 4000 : test_device == KG_CPU ? 20000 : 100000;
    return calls / LAPS / BURST * BURST;
}

typedef struct footprint {
    double pools, heap, resident; /* MiB */
} footprint;

static footprint measure(void) {
    long size = 0, pages = 0;
    if (test_device != KG_CPU) kg_drain_gpu(test_device, test_stream);
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%ld %ld", &size, &pages) != 2 || fclose(file)) abort();
    size_t pools =
        kg_get_stats(KG_CPU).reserved + (test_device == KG_CPU ? 0 : kg_get_stats(test_device).reserved);
    return (footprint){(double)pools / MIB, (double)mallinfo2().uordblks / MIB,
                       (double)pages * (double)sysconf(_SC_PAGESIZE) / MIB};
}

static void results_are_right_and_memory_is_flat(void) {
    size_t host_in_use = kg_get_stats(KG_CPU).in_use;
    footprint after[LAPS];
    releasing = false;
    prepare();
    start_workers();
    for (int lap = 0; lap < LAPS; lap++) {
        run_lap(calls_per_lap());
        after[lap] = measure();
        printf("after %ld ops: %.1f MiB in the pools, %.2f on the heap, %.1f resident\n",
               calls_per_lap() * (lap + 1), after[lap].pools, after[lap].heap, after[lap].resident);
    }
    finish_workers(LAPS * calls_per_lap());

    /* A pool grows whenever more bursts of the longest input coincide than ever before, so allow some slack.
     * The heap also holds the simulated device's memory, or a real driver's own data. */
    const double pool_slack = 128, heap_slack = test_device == KG_CPU ? 0.25 : 32;
    CHECK_EQ(kg_get_stats(KG_CPU).in_use, host_in_use);
    CHECK(after[LAPS - 1].pools <= after[0].pools + pool_slack);
    CHECK(after[LAPS - 1].heap <= after[0].heap + heap_slack);
}

static void pools_may_be_released_meanwhile(void) {
    long calls = test_small ? 1000 : 4000;
    releasing = true;
    prepare();
    start_workers();
    run_lap(calls);
    finish_workers(calls);
    CHECK(!kg_pool_release(test_device) && !kg_pool_release(KG_CPU));
    CHECK_EQ(kg_get_stats(test_device).reserved + kg_get_stats(KG_CPU).reserved, 0);
}

TEST_MAIN(TEST(results_are_right_and_memory_is_flat), TEST(pools_may_be_released_meanwhile))
