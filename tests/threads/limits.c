/* Limits of the process. Each is set in a child, since it cannot always be lifted again. */
#include "probes.h"
#include "testing.h"
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int resource;

static void leave_only(int64_t bytes) {
    rlim_t limit = (rlim_t)(status_bytes(resource == RLIMIT_AS ? "VmSize" : "VmData") + bytes);
    REQUIRE(setrlimit(resource, &(struct rlimit){limit, limit}) == 0);
}

static void under_each_memory_limit(void (*function)(void)) {
#ifdef __SANITIZE_ADDRESS__
    test_skip("the sanitizer maps terabytes");
#endif
    FOR_EACH(int, each, RLIMIT_AS, RLIMIT_DATA) {
        test_context("%s", each == RLIMIT_AS ? "ulimit -v" : "ulimit -d");
        resource = each;
        CHECK(passes_in_child(function));
    }
}

/* ---- Idle memory. */
static int64_t block_bytes;

static void allocate_and_free(int64_t total) {
    int64_t count = total / block_bytes;
    void **blocks = calloc((size_t)count, sizeof *blocks);
    REQUIRE(blocks);
    for (int64_t k = 0; k < count; k++)
        REQUIRE(kg_alloc(KG_CPU, (size_t)block_bytes, &blocks[k], NULL) == KG_OK);
    for (int64_t k = 0; k < count; k++)
        REQUIRE(kg_dealloc(KG_CPU, blocks[k], (size_t)block_bytes, NULL) == KG_OK);
    free(blocks);
}

static void free_and_let_another_allocate(void) {
    allocate_and_free(block_bytes); /* so the limit is set after the pool has first read it */
    kg_pool_release(KG_CPU);
    leave_only(400 * MIB);
    allocate_and_free(300 * MIB);
    void *volatile other = malloc(330 * MIB);
    REQUIRE(other);
    free(other);
}

static void idle_memory_leaves_room_for_other_libraries(void) {
    FOR_EACH(int64_t, bytes, 300 * MIB, 3 * MIB, 30000) {
        block_bytes = bytes;
        under_each_memory_limit(free_and_let_another_allocate);
    }
}

static void reserve_and_keep(void) {
    leave_only(200 * MIB);
    REQUIRE(kg_pool_reserve(KG_CPU, 80 * MIB) == KG_OK);
    block_bytes = 70 * MIB;
    allocate_and_free(block_bytes);
    REQUIRE(kg_get_stats(KG_CPU).reserved >= 80 * MIB);
}

static void a_reservation_is_kept_under_a_limit(void) { under_each_memory_limit(reserve_and_keep); }

/* ---- Threads. A copy takes one for each mebibyte. */
enum { COPIED = 32 << 20 };
static char from[COPIED], to[COPIED];

static void copy_on(int threads) {
    for (int k = 0; k < COPIED; k += 1000) from[k] = (char)(k % 251 + 1);
    kg_array source = kg_wrap(from, KG_U8, KG_CPU, KG_SHAPE(COPIED), NULL);
    kg_array target = kg_wrap(to, KG_U8, KG_CPU, KG_SHAPE(COPIED), NULL);
    kg_set_threads(threads);
    REQUIRE(kg_copy(&source, &target, NULL) == KG_OK && memcmp(from, to, COPIED) == 0);
}

static void copy_in_little_memory(void) {
    leave_only(200 * MIB);
    copy_on(32);
    int workers = find_workers(NULL);
    REQUIRE(workers < 31 && (workers > 0) == WITH_THREADS);
    void *volatile other = malloc(180 * MIB);
    REQUIRE(other);
    free(other);
}

static void threads_leave_room_for_other_libraries(void) { under_each_memory_limit(copy_in_little_memory); }

static void copy_in_no_memory(void) {
    leave_only(MIB);
    copy_on(4);
    REQUIRE(find_workers(NULL) == 0);
}

static void without_memory_for_threads_the_caller_works_alone(void) {
    under_each_memory_limit(copy_in_no_memory);
}

static void *do_nothing(void *unused) { return unused; }

static void copy_without_new_threads(void) {
    enum { NOBODY = 65534 };
    pthread_t thread;
    /* The limit does not bind root. */
    if (getuid() == 0 && setuid(NOBODY) != 0) return;
    struct rlimit usual;
    REQUIRE(!getrlimit(RLIMIT_NPROC, &usual) &&
            !setrlimit(RLIMIT_NPROC, &(struct rlimit){1, usual.rlim_max}));
    bool refused = pthread_create(&thread, NULL, do_nothing, NULL) != 0;
    copy_on(4);
    REQUIRE(!refused || find_workers(NULL) == 0);

    REQUIRE(setrlimit(RLIMIT_NPROC, &usual) == 0);
    sleep(1); /* the pool's pause between tries */
    copy_on(4);
    REQUIRE(find_workers(NULL) == (WITH_THREADS ? 3 : 0));
}

static void the_caller_works_alone_until_threads_can_start(void) {
    CHECK(passes_in_child(copy_without_new_threads));
}

/* ---- The affinity mask. */
static void pin_this_thread(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void copy_on_one_cpu(void) {
    pin_this_thread();
    copy_on(0);
    REQUIRE(find_workers(NULL) == 0);
}

static void the_default_follows_the_affinity_mask(void) { CHECK(passes_in_child(copy_on_one_cpu)); }

static void *copy_while_pinned(void *unused) {
    pin_this_thread();
    copy_on(2);
    return unused;
}

static void start_workers_from_a_pinned_thread(void) {
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, copy_while_pinned, NULL) && !pthread_join(thread, NULL));
    pid_t workers[MAX_WORKERS];
    cpu_set_t process, worker;
    REQUIRE(find_workers(workers) == 1);
    REQUIRE(!sched_getaffinity(0, sizeof process, &process));
    /* A worker narrows its mask for a moment when it moves. */
    do REQUIRE(!sched_getaffinity(workers[0], sizeof worker, &worker));
    while (!CPU_EQUAL(&process, &worker));
}

static void workers_do_not_inherit_their_callers_pin(void) {
    if (!WITH_THREADS) test_skip("built without threads");
    CHECK(passes_in_child(start_workers_from_a_pinned_thread));
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(idle_memory_leaves_room_for_other_libraries),
                                      TEST(a_reservation_is_kept_under_a_limit),
                                      TEST(threads_leave_room_for_other_libraries),
                                      TEST(without_memory_for_threads_the_caller_works_alone),
                                      TEST(the_caller_works_alone_until_threads_can_start),
                                      TEST(the_default_follows_the_affinity_mask),
                                      TEST(workers_do_not_inherit_their_callers_pin)};
    unsetenv("OMP_NUM_THREADS");
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
