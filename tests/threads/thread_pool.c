/* The pool, driven directly. */
#include "platform/offers.h"
#include "probes.h"
#include "testing.h"
#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* ---- Every item once. The marks are plain, so ThreadSanitizer also checks that a call orders them. */
enum { ITEMS = 300 };

static void mark_items(void *marks, KG_UNUSED int part, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++) ((int *)marks)[i]++;
}

static void *run_many_loops(KG_UNUSED void *unused) {
    int marks[ITEMS] = {0};
    for (int round = 1; round <= (test_small ? 300 : 3000); round++) {
        int parts = 2 + round % 7;
        if (round % 2)
            kg_run_parts(parts, ITEMS, mark_items, marks);
        else
            kg_partition_runs(parts, ITEMS, 7, mark_items, marks);
        for (int i = 0; i < ITEMS; i++) REQUIRE(marks[i] == round);
    }
    return NULL;
}

static void many_callers_share_few_workers(void) {
    pthread_t callers[20];
    int before = find_workers(NULL), cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    for (int k = 0; k < COUNT_OF(callers); k++)
        REQUIRE(!pthread_create(&callers[k], NULL, run_many_loops, NULL));
    for (int k = 0; k < COUNT_OF(callers); k++) pthread_join(callers[k], NULL);
    CHECK(find_workers(NULL) <= kg_max(before, kg_max(8, cpus) - 1));
}

static void run_inner_loop(void *marks, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    kg_run_parts(3, ITEMS, mark_items, (int *)marks + part * ITEMS);
}

/* As when an `extern fn` calls an op. */
static void a_part_may_run_a_loop(void) {
    int *marks = test_alloc(4 * ITEMS, sizeof *marks);
    kg_run_parts(4, 4, run_inner_loop, marks);
    for (int i = 0; i < 4 * ITEMS; i++) CHECK_EQ(marks[i], 1);
}

/* ---- Parts that wait for each other, which finish only if each has a thread. */
enum { GUESTS = 4 };

typedef struct meeting {
    atomic_int arrived;
    pthread_t threads[GUESTS];
    sigset_t blocked[GUESTS];
    kg_offers offers;
} meeting;

static void meet(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    meeting *all = context;
    all->threads[part] = pthread_self();
    pthread_sigmask(SIG_BLOCK, NULL, &all->blocked[part]);
    for (all->arrived++; all->arrived < GUESTS;) sched_yield();
}

static void need_threads(void) {
    if (!WITH_THREADS) test_skip("built without threads");
}

static void a_part_keeps_its_thread(void) {
    need_threads();
    meeting first = {0}, second = {0};
    kg_run_parts(GUESTS, GUESTS, meet, &first);
    kg_run_parts(GUESTS, GUESTS, meet, &second);
    CHECK(pthread_equal(first.threads[0], pthread_self()));
    for (int part = 0; part < GUESTS; part++) CHECK(pthread_equal(first.threads[part], second.threads[part]));
}

static void workers_block_all_signals_but_crashes(void) {
    need_threads();
    meeting all = {0};
    kg_run_parts(GUESTS, GUESTS, meet, &all);
    FOR_EACH(int, number, SIGINT, SIGTERM, SIGCHLD, SIGALRM, SIGUSR1) {
        for (int part = 0; part < GUESTS; part++) CHECK_EQ(sigismember(&all.blocked[part], number), part > 0);
    }
    CHECK(!sigismember(&all.blocked[1], SIGSEGV));
}

static void offer_a_meeting(void *context, KG_UNUSED int part, int64_t begin, KG_UNUSED int64_t end) {
    meeting *all = context;
    if (begin == 0) kg_offer_items(&all->offers, GUESTS, meet, all);
}

static void idle_threads_take_offered_items(void) {
    need_threads();
    meeting all = {0};
    kg_partition_with_offers(&all.offers, GUESTS, 50, 1, offer_a_meeting, &all);
    CHECK_EQ(all.arrived, GUESTS);
}

/* ---- A caller whose workers are all held up by another. */
typedef struct blockade {
    atomic_int held;
    atomic_bool lifted;
    int parts;
} blockade;

static void hold(void *context, KG_UNUSED int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    blockade *state = context;
    for (state->held++; !state->lifted;) usleep(1000);
}

static void *hold_all_workers(void *context) {
    blockade *state = context;
    kg_run_parts(state->parts, state->parts, hold, state);
    return NULL;
}

static void busy_workers_hold_up_no_caller(void) {
    need_threads();
    blockade state = {.parts = (int)kg_max(find_workers(NULL) + 1, sysconf(_SC_NPROCESSORS_ONLN))};
    pthread_t other;
    REQUIRE(!pthread_create(&other, NULL, hold_all_workers, &state));
    while (state.held < state.parts) sched_yield();
    int marks[ITEMS] = {0};
    kg_run_parts(2, ITEMS, mark_items, marks);
    state.lifted = true;
    pthread_join(other, NULL);
    for (int i = 0; i < ITEMS; i++) CHECK_EQ(marks[i], 1);
}

TEST_MAIN(TEST(many_callers_share_few_workers), TEST(a_part_may_run_a_loop), TEST(a_part_keeps_its_thread),
          TEST(workers_block_all_signals_but_crashes), TEST(idle_threads_take_offered_items),
          TEST(busy_workers_hold_up_no_caller))
