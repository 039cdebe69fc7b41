#include "measure.h"

#include "peers/peers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A round of calls is long enough to hide the wait at its end. Slow calls and the points of sweeps get
 * fewer rounds. */
static const double GPU_ROUND_SECONDS = 0.006, CPU_ROUND_SECONDS = 0.02, SLOW_CALL_SECONDS = 0.25;
enum { FEW_ROUNDS = 3, COUNTING_TRIES = 9, IDLE_MICROSECONDS = 30000 };

struct runner {
    const bench_peer *peer; /* NULL: kgen */
    int64_t calls;          /* in a round */
    int rounds;
    double seconds[BENCH_MAX_ROUNDS];
};

struct trial {
    bench_result *result;
    const bench_options *options;
    bench_job job;
    bench_answer answers[BENCH_MAX_ARRAYS];
    struct runner runners[BENCH_MAX_ENTRIES];
    bool device_lost;
};

void bench_blame(bench_result *result, bench_outcome outcome, const char *message) {
    bench_entry *entry = &result->entries[result->active < 0 ? 0 : result->active];
    entry->outcome = outcome;
    snprintf(entry->message, sizeof entry->message, "%s", message);
}

static bool is_bare_launch(const char *name) { return strcmp(name, BENCH_BARE_LAUNCH) == 0; }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static kg_status wait_for(const bench_job *job) {
    return job->device == KG_CPU ? KG_OK : kg_sync(job->stream);
}

static bool fail(struct trial *trial, bench_outcome outcome, const char *message) {
    bench_blame(trial->result, outcome, message);
    if (wait_for(&trial->job)) trial->device_lost = true;
    return false;
}

static bool succeeded(struct trial *trial, kg_status status) {
    return !status || fail(trial, status == KG_ERR_MEMORY ? BENCH_SKIPPED : BENCH_FAILED, kg_error());
}

/* Makes entry k the active one. False if it has failed or been skipped. */
static bool take_turn(struct trial *trial, int k) {
    if (trial->device_lost || trial->result->entries[k].outcome != BENCH_RIGHT) return false;
    /* After a peer's round OpenMP's threads spin for a while, on the cores that kgen's threads need. */
    if (trial->result->row->setting == BENCH_ALL_THREADS && trial->result->active > 0)
        usleep(IDLE_MICROSECONDS);
    trial->result->active = k;
    alarm((unsigned)trial->options->timeout);
    return true;
}

static bool queue_calls(struct trial *trial, int64_t calls) {
    const bench_peer *peer = trial->runners[trial->result->active].peer;
    if (peer) {
        const char *error = NULL;
        for (int64_t i = 0; i < calls && !error; i++) error = peer->run(&trial->job);
        return !error || fail(trial, BENCH_FAILED, error);
    }
    kg_status (*run)(bench_job *) = trial->result->row->workload->run;
    kg_status status = KG_OK;
    for (int64_t i = 0; i < calls && !status; i++) status = run(&trial->job);
    return succeeded(trial, status);
}

static bool time_calls(struct trial *trial, int64_t calls, double *seconds_a_call) {
    double start = now();
    if (!queue_calls(trial, calls) || !succeeded(trial, wait_for(&trial->job))) return false;
    *seconds_a_call = (now() - start) / (double)calls;
    return true;
}

/* Warms the entry up, and finds how many calls fill a round. */
static void calibrate(struct trial *trial, struct runner *runner) {
    double round = trial->job.device == KG_CPU ? CPU_ROUND_SECONDS : GPU_ROUND_SECONDS, seconds;
    if (!time_calls(trial, 1, &seconds)) return;
    for (int64_t calls = 1;; calls *= 4) {
        if (!time_calls(trial, calls, &seconds)) return;
        if (seconds * (double)calls > round / 4) break;
    }
    runner->calls = (int64_t)ceil(round / seconds);
    runner->rounds = trial->options->rounds;
    bool few = seconds > SLOW_CALL_SECONDS || trial->result->row->sweep.axis;
    if (few && runner->rounds > FEW_ROUNDS) runner->rounds = FEW_ROUNDS;
}

/* This comes after the timing, so that it also catches state that goes wrong over many calls. */
static void check_one_call(struct trial *trial) {
    bench_job *job = &trial->job;
    if (!succeeded(trial, bench_poison(job))) return;
    job->checking = true;
    bool called = queue_calls(trial, 1);
    job->checking = false;
    char fault[BENCH_MESSAGE] = "";
    if (!called || !succeeded(trial, bench_check(job, trial->answers, fault))) return;
    if (*fault) bench_blame(trial->result, BENCH_WRONG, fault);
}

/* The counters also see the launches of a workload's background thread, if it has one. The minimum of
 * several tries leaves those out. */
static void count_launches(struct trial *trial) {
    bench_result *result = trial->result;
    result->launches = result->waits = UINT64_MAX;
    for (int tries = result->row->workload->finish ? COUNTING_TRIES : 1; tries > 0; tries--) {
        kg_stats before = kg_get_stats(trial->job.device);
        if (!queue_calls(trial, 1)) return;
        kg_stats after = kg_get_stats(trial->job.device);
        uint64_t launches = after.launches - before.launches, waits = after.waits - before.waits;
        if (launches < result->launches) result->launches = launches;
        if (waits < result->waits) result->waits = waits;
    }
    succeeded(trial, wait_for(&trial->job));
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void summarise(struct runner *runner, bench_entry *entry) {
    const double *sorted = runner->seconds;
    int last = runner->rounds - 1;
    qsort(runner->seconds, (size_t)runner->rounds, sizeof *sorted, ascending);
    entry->seconds = (sorted[last / 2] + sorted[last - last / 2]) / 2;
    entry->spread = (sorted[last - last / 4] - sorted[last / 4]) / entry->seconds;
}

/* The entries take turns in each round, so that a drifting clock speed falls on all alike. */
static void run_trial(struct trial *trial) {
    int entries = trial->result->entry_count;
    for (int k = 0; k < entries; k++) {
        if (take_turn(trial, k)) calibrate(trial, &trial->runners[k]);
    }
    for (int round = 0; round < trial->options->rounds; round++) {
        for (int k = 0; k < entries; k++) {
            struct runner *runner = &trial->runners[k];
            if (round >= runner->rounds || !take_turn(trial, k)) continue;
            time_calls(trial, runner->calls, &runner->seconds[round]);
        }
    }
    if (take_turn(trial, 0)) count_launches(trial);
    for (int k = 0; k < entries; k++) {
        if (!take_turn(trial, k)) continue;
        summarise(&trial->runners[k], &trial->result->entries[k]);
        if (!is_bare_launch(trial->result->entries[k].name)) check_one_call(trial);
    }
}

static bool listed(const char *list, const char *name) {
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0) return true;
    }
    return false;
}

static bool takes_part(const struct trial *trial, const bench_peer *peer) {
    const bench_row *row = trial->result->row;
    if (peer->workload != row->workload) return false;
    if (is_bare_launch(peer->name)) return bench_target_for(row, peer->name);
    return !trial->options->peers || strcmp(peer->name, BENCH_COPY) == 0 ||
           listed(trial->options->peers, peer->name);
}

static void enter_peers(struct trial *trial) {
    bench_result *result = trial->result;
    result->entry_count = 1;
    for (const bench_peer *const *list = bench_peers(result->row->setting); *list; list++) {
        for (const bench_peer *peer = *list; peer->workload; peer++) {
            if (!takes_part(trial, peer)) continue;
            trial->runners[result->entry_count].peer = peer;
            result->entries[result->entry_count++].name = peer->name;
        }
    }
}

static void describe_job(const struct trial *trial) {
    bench_result *result = trial->result;
    const bench_answer *answer = &trial->answers[0];
    result->job = trial->job;
    result->bytes = bench_traffic(&trial->job);
    int64_t last = answer->elements ? answer->windows * answer->width - 1 : 0;
    for (int s = 0; s < BENCH_SAMPLES; s++) {
        int64_t k = last * s / (BENCH_SAMPLES - 1);
        result->positions[s] = bench_answer_position(answer, k);
        result->values[s] = answer->values[k];
    }
}

static bool prepare(struct trial *trial) {
    bench_job *job = &trial->job;
    alarm((unsigned)trial->options->timeout);
    if (!succeeded(trial, trial->result->row->workload->prepare(job))) return false;
    for (int k = 0; k < job->outputs; k++) {
        trial->answers[k] = bench_find_answer(job, k);
        if (!trial->answers[k].values) return fail(trial, BENCH_SKIPPED, "no memory for the expected values");
    }
    return succeeded(trial, wait_for(job));
}

bool bench_measure(bench_result *result, const bench_options *options, kg_device device, kg_stream stream) {
    const bench_row *row = result->row;
    struct trial trial = {.result = result, .options = options, .job = {.device = device, .stream = stream}};
    for (int k = 0; k < BENCH_MAX_ARRAYS; k++) trial.job.shape[k] = row->shape[k];
    trial.job.workload = row->workload;
    trial.job.element = row->element;
    trial.job.kept = row->kept;
    trial.job.shape[0] = (row->shape[0] + options->shrink - 1) / options->shrink;
    kg_set_threads(row->setting == BENCH_ONE_THREAD ? 1 : 0);

    result->active = -1;
    if (prepare(&trial)) {
        describe_job(&trial);
        enter_peers(&trial);
        run_trial(&trial);
    }
    if (trial.device_lost) return false;

    result->active = -1;
    if (row->workload->finish) row->workload->finish(&trial.job);
    for (int k = 0; k < BENCH_MAX_ARRAYS; k++) free(trial.answers[k].values);
    bench_free_job(&trial.job);
    alarm(0);
    return true;
}
