/* Forking and exiting, whatever other threads are doing. */
#include "probes.h"
#include "stage_ops.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { N = 150000, THREADS = 3 };
static const int64_t *input;
static int64_t *wanted[STAGE_OPS], counts[STAGE_OPS];

static void prepare(void) {
    kg_set_threads(THREADS);
    input = stage_input(N);
    for (int k = 0; k < STAGE_OPS; k++) {
        wanted[k] = test_alloc(N, sizeof *wanted[k]);
        counts[k] = stage_ops[k].expect(input, N, wanted[k]);
    }
}

static void run_every_op(void) {
    for (int k = 0; k < STAGE_OPS; k++) {
        kg_array x = kg_wrap(input, KG_I64, KG_CPU, KG_SHAPE(N), NULL), y = {0};
        REQUIRE(stage_ops[k].call(&x, &y, NULL) == KG_OK);
        REQUIRE(memcmp(y.data, wanted[k], (size_t)counts[k] * sizeof *wanted[k]) == 0);
        kg_free(&y, NULL);
    }
}

static void run_on_new_workers(void) {
    REQUIRE(find_workers(NULL) == 0);
    run_every_op();
    REQUIRE(find_workers(NULL) == (WITH_THREADS ? THREADS - 1 : 0));
}

static void run_and_fork_again(void) {
    run_on_new_workers();
    REQUIRE(passes_in_child(run_on_new_workers));
    exit(EXIT_SUCCESS);
}

static void children_and_grandchildren_get_threads(void) {
    prepare();
    run_every_op();
    CHECK(passes_in_child(run_and_fork_again));
    run_every_op();
}

static atomic_bool stop;
static atomic_int rounds;

static void *keep_calling(void *unused) {
    for (; !stop; rounds++) run_every_op();
    return unused;
}

/* Takes the locks of the pool and of the list of structs. */
static void take_locks(void) {
    const kg_dtype unknown_struct = UINT64_C(1) << 63 | 8;
    void *block = NULL;
    REQUIRE(kg_alloc(KG_CPU, 100, &block, NULL) == KG_OK && kg_dealloc(KG_CPU, block, 100, NULL) == KG_OK);
    REQUIRE(strcmp(kg_dtype_name(unknown_struct), "struct") == 0);
}

static void *keep_locking(void *unused) {
    while (!stop) take_locks();
    return unused;
}

static bool forks_beside(void *(*other)(void *), int forks, void (*child)(void)) {
    pthread_t thread;
    stop = false;
    REQUIRE(!pthread_create(&thread, NULL, other, NULL));
    bool passed = true;
    for (int k = 0; passed && k < forks; k++) passed = passes_in_child(child);
    stop = true;
    pthread_join(thread, NULL);
    return passed;
}

static void a_fork_may_interrupt_another_threads_op(void) {
#ifdef __SANITIZE_ADDRESS__
    test_skip("the sanitizer's malloc is not safe across a fork");
#endif
    prepare();
    CHECK(forks_beside(keep_calling, test_small ? 3 : 15, run_on_new_workers));
}

static void a_fork_leaves_no_lock_held(void) {
    CHECK(forks_beside(keep_locking, test_small ? 20 : 200, take_locks));
}

static void exit_beside_ops(void) {
    pthread_t thread;
    stop = false;
    rounds = 0;
    REQUIRE(!pthread_create(&thread, NULL, keep_calling, NULL));
    while (!rounds) sched_yield();
    exit(EXIT_SUCCESS);
}

static void exit_may_interrupt_another_threads_op(void) {
    prepare();
    for (int k = 0; k < 3; k++) CHECK(passes_in_child(exit_beside_ops));
}

TEST_MAIN(TEST(children_and_grandchildren_get_threads), TEST(a_fork_may_interrupt_another_threads_op),
          TEST(a_fork_leaves_no_lock_held), TEST(exit_may_interrupt_another_threads_op))
