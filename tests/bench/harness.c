/* The benchmarks' harness, on rows and peers of this file: it must catch each kind of bad result, and lose
 * nothing else to it. The work runs in child processes, so this one never starts OpenMP or CUDA. */
#include "harness/supervise.h"
#include "peers/peers.h"
#include "testing.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* An output this long is compared only in windows, and no window holds these positions. */
enum { LONG = 3000000, BETWEEN_WINDOWS = 20000 };

static double same_at(bench_job *job, int64_t i) { return bench_input(job, 0, i); }

static kg_status prepare(bench_job *job) {
    BENCH_TRY(bench_add_input(job, KG_F64, (bench_range){-1, 2}, 1, job->shape));
    return bench_add_output(job, KG_F64, (bench_expectation){.at = same_at}, 1, job->shape);
}

static kg_status prepare_counted(bench_job *job) {
    BENCH_TRY(prepare(job));
    return bench_expect_count(job, job->shape[0]);
}

static kg_status prepare_and_die(bench_job *job) {
    raise(SIGKILL);
    return prepare(job);
}

static kg_status run(bench_job *job) { return kg_copy(job->in, job->out, job->stream); }

const bench_workload bench_copy = {"copy", prepare, run, NULL};
static const bench_workload VALUED = {"valued", prepare, run, NULL}, FRAIL = {"frail", prepare, run, NULL},
                            COUNTED = {"counted", prepare_counted, run, NULL},
                            DOOMED = {"doomed", prepare_and_die, run, NULL};

static void copy_part(bench_job *job, int64_t start, int64_t stop) {
    memcpy((double *)job->out->data + start, (double *)job->in->data + start,
           (size_t)(stop - start) * sizeof(double));
}

static const char *right(bench_job *job) {
    copy_part(job, 0, job->shape[0]);
    job->host_length = job->shape[0];
    return NULL;
}

static const char *last_is_off(bench_job *job) {
    right(job);
    ((double *)job->out->data)[job->shape[0] - 1] += 1e-15;
    return NULL;
}

static const char *leaves_a_gap(bench_job *job) {
    copy_part(job, 0, BETWEEN_WINDOWS);
    copy_part(job, BETWEEN_WINDOWS + 1, job->shape[0]);
    return NULL;
}

static const char *too_short(bench_job *job) {
    right(job);
    job->host_length--;
    return NULL;
}

static const char *refuses(bench_job *job) { return job->outputs ? "no thanks" : NULL; }

static const char *dies(bench_job *job) {
    raise(SIGKILL);
    return right(job);
}

static const char *hangs(bench_job *job) {
    pause();
    return right(job);
}

const bench_peer *const *bench_peers(bench_setting setting) {
    static const bench_peer peers[] = {
        {&bench_copy, BENCH_COPY, right},
        {&VALUED, "off", last_is_off},
        {&VALUED, "gap", leaves_a_gap},
        {&VALUED, "right", right},
        {&COUNTED, "short", too_short},
        {&COUNTED, "right", right},
        {&FRAIL, "refuses", refuses},
        {&FRAIL, "dies", dies},
        {&FRAIL, "hangs", hangs},
        {&FRAIL, "right", right},
        {0},
    };
    static const bench_peer *const lists[] = {peers, NULL};
    (void)setting;
    return lists;
}

enum { COPY_ROW, VALUED_ROW, COUNTED_ROW, FRAIL_ROW, DOOMED_ROW, HEADLINE_ROW, POINT_ROW };
static const bench_row TRIED[] = {
    {BENCH_ONE_THREAD, "test", "copy", &bench_copy, .shape = {LONG / 100}},
    {BENCH_ONE_THREAD, "test", "valued", &VALUED, {LONG}, .targets = {{BENCH_COPY, 1}}},
    {BENCH_ONE_THREAD, "test", "counted", &COUNTED, .shape = {100}},
    {BENCH_ONE_THREAD, "test", "frail", &FRAIL, .shape = {100}},
    {BENCH_ONE_THREAD, "test", "doomed", &DOOMED, .shape = {100}},
    {BENCH_ONE_THREAD, "test", "headline", &COUNTED, {100}, .sweep = {.headline = &TRIED[HEADLINE_ROW]}},
    {BENCH_ONE_THREAD, "test", "point", &COUNTED, {700}, .sweep = {&TRIED[HEADLINE_ROW], "elements", 700}},
};

static const bench_result *run_rows(int first, int second, const char *peers, int timeout) {
    bench_run *both = bench_new_run();
    CHECK(both != NULL);
    bench_enter_row(both, &TRIED[first]);
    bench_enter_row(both, &TRIED[second]);
    CHECK(bench_supervise(both,
                          &(bench_options){.rounds = 1, .shrink = 1, .timeout = timeout, .peers = peers}));
    CHECK_EQ(both->finished, 2);
    return both->results;
}

static void check_entry(const bench_result *result, int k, const char *name, bench_outcome outcome,
                        const char *says) {
    const bench_entry *entry = &result->entries[k];
    test_context("%s: %s", name, entry->message);
    CHECK(k < result->entry_count && strcmp(entry->name, name) == 0);
    CHECK_EQ(entry->outcome, outcome);
    CHECK(strstr(entry->message, says) != NULL);
}

static void wrong_results_are_caught(void) {
    const bench_result *results = run_rows(VALUED_ROW, COUNTED_ROW, NULL, 100);
    check_entry(&results[0], 0, "kgen", BENCH_RIGHT, "");
    check_entry(&results[0], 1, "off", BENCH_WRONG, "element 2999999 of output 0");
    check_entry(&results[0], 2, "gap", BENCH_WRONG, "8 bytes of output 0 are unwritten");
    check_entry(&results[0], 3, "right", BENCH_RIGHT, "");
    check_entry(&results[1], 1, "short", BENCH_WRONG, "the length is 99, not 100");
    check_entry(&results[1], 2, "right", BENCH_RIGHT, "");
}

static void a_failure_costs_one_entry(void) {
    const bench_result *results = run_rows(DOOMED_ROW, FRAIL_ROW, NULL, 3);
    check_entry(&results[0], 0, "kgen", BENCH_FAILED, strsignal(SIGKILL));
    check_entry(&results[1], 0, "kgen", BENCH_RIGHT, "");
    check_entry(&results[1], 1, "refuses", BENCH_FAILED, "no thanks");
    check_entry(&results[1], 2, "dies", BENCH_FAILED, strsignal(SIGKILL));
    check_entry(&results[1], 3, "hangs", BENCH_FAILED, "timed out");
    check_entry(&results[1], 4, "right", BENCH_RIGHT, "");
}

static void chosen_peers_run_beside_a_scaled_copy(void) {
    const bench_result *results = run_rows(COPY_ROW, VALUED_ROW, "of,right", 100);
    CHECK_EQ(results[1].entry_count, 3);
    check_entry(&results[1], 1, "right", BENCH_RIGHT, "");
    check_entry(&results[1], 2, BENCH_COPY, BENCH_RIGHT, "");
    CHECK_EQ(results[1].bytes, 16.0 * LONG);
    CHECK_NEAR(results[1].entries[2].seconds / results[0].entries[1].seconds, 100, 1e-9);
}

static void a_point_runs_beside_its_scaled_headline(void) {
    const bench_result *results = run_rows(HEADLINE_ROW, POINT_ROW, "", 100);
    CHECK_EQ(results[0].entry_count, 1);
    check_entry(&results[1], 1, BENCH_HEADLINE, BENCH_RIGHT, "");
    CHECK_NEAR(results[1].entries[1].seconds / results[0].entries[0].seconds, 7, 1e-9);
}

static void a_shrunk_run_says_so(void) {
    FOR_EACH(int, shrink, 1, 4) {
        bench_run *run = bench_new_run();
        CHECK(run != NULL);
        bench_enter_row(run, &TRIED[HEADLINE_ROW]);
        CHECK(bench_supervise(run,
                              &(bench_options){.rounds = 1, .shrink = shrink, .timeout = 100, .peers = ""}));
        CHECK_EQ(strstr(run->machine, "--shrink") != NULL, shrink > 1);
    }
}

TEST_MAIN(TEST(wrong_results_are_caught), TEST(a_failure_costs_one_entry),
          TEST(chosen_peers_run_beside_a_scaled_copy), TEST(a_point_runs_beside_its_scaled_headline),
          TEST(a_shrunk_run_says_so))
