#include "supervise.h"

#include "report.h"
#include "workloads/workloads.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_DEVICE_LOST = 3 };

bench_run *bench_new_run(void) {
    size_t size = sizeof(bench_run) + BENCH_MAX_ROWS * sizeof(bench_result);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void bench_enter_row(bench_run *run, const bench_row *row) {
    run->results[run->count++] =
        (bench_result){.row = row, .entries = {{.name = "kgen"}}, .entry_count = 1, .active = -1};
}

bool bench_is_compared_with(const bench_row *row, const bench_row *other) {
    if (other->workload != &bench_copy) return other == row->sweep.headline && other != row;
    return other->setting == row->setting &&
           (bench_target_for(row, BENCH_COPY) || row->sweep.headline == row);
}

/* Enters the time that an earlier row's k-th entry would take over this row's bytes. */
static void enter_scaled(bench_result *result, const bench_result *earlier, int k, const char *name) {
    if (k >= earlier->entry_count || earlier->entries[k].outcome != BENCH_RIGHT) return;
    bench_entry *entry = &result->entries[result->entry_count++];
    *entry = earlier->entries[k];
    entry->name = name;
    entry->seconds *= result->bytes / earlier->bytes;
}

static void finish_row(bench_run *run, const bench_options *options) {
    bench_result *result = &run->results[run->finished++];
    for (const bench_result *earlier = run->results; earlier < result && result->bytes > 0; earlier++) {
        if (!bench_is_compared_with(result->row, earlier->row)) continue;
        bool is_copy = earlier->row->workload == &bench_copy;
        enter_scaled(result, earlier, is_copy ? 1 : 0, is_copy ? BENCH_COPY : BENCH_HEADLINE);
    }
    bench_print_result(result, run->finished, run->count);
    /* A failure to write is reported once, at the end. */
    if (options->json) (void)bench_write_json(options->json, run->machine, run->results, run->finished);
}

static void start(bench_run *run, const bench_options *options, bool has_gpu) {
    FILE *text = fmemopen(run->machine, sizeof run->machine - 1, "w");
    if (text) {
        if (options->shrink > 1)
            fprintf(text, "A trial with --shrink %d: rows are smaller than their names and targets assume.\n",
                    options->shrink);
        kg_report(text);
        fclose(text);
    }
    int kept = 0;
    for (int r = 0; r < run->count; r++) {
        if (has_gpu || run->results[r].row->setting != BENCH_GPU) run->results[kept++] = run->results[r];
    }
    if (kept < run->count) printf("No GPU: %d rows are left out.\n", run->count - kept);
    run->count = kept;
    bench_print_heading(run->machine);
    fflush(stdout);
    run->started = true;
}

/* The child's part; the parent never touches CUDA, which would not survive the fork. */
static int work(bench_run *run, const bench_options *options) {
    kg_device gpu = kg_default_device();
    kg_stream stream = NULL;
    /* A row too large for the machine is then skipped, where the system would end some process. */
    kg_pool_limit(KG_CPU, (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE));
    if (!run->started) start(run, options, gpu != KG_CPU);
    while (run->finished < run->count) {
        bench_result *result = &run->results[run->finished];
        bool on_gpu = result->row->setting == BENCH_GPU;
        if (on_gpu && !stream && (gpu == KG_CPU || kg_stream_new(gpu, &stream))) {
            result->active = -1;
            bench_blame(result, BENCH_FAILED, gpu == KG_CPU ? "the GPU has gone" : kg_error());
        } else if (!bench_measure(result, options, on_gpu ? gpu : KG_CPU, on_gpu ? stream : NULL)) {
            return EXIT_DEVICE_LOST;
        }
        finish_row(run, options);
    }
    return EXIT_SUCCESS;
}

/* Takes the culprit out of the row, or gives the row up if it ended outside any entry's call. */
static void recover(bench_run *run, const bench_options *options, int status) {
    bench_result *result = &run->results[run->finished];
    if (WIFSIGNALED(status)) {
        bench_blame(result, BENCH_FAILED,
                    WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != EXIT_DEVICE_LOST) {
        bench_blame(result, BENCH_FAILED, "the process ended");
    }
    if (result->active >= 0) return;
    result->entry_count = 1;
    finish_row(run, options);
}

bool bench_supervise(bench_run *run, const bench_options *options) {
    while (!run->started || run->finished < run->count) {
        fflush(stdout);
        pid_t child = fork();
        if (child == 0) _exit(work(run, options));
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0 || !run->started) return false;
        if (run->finished < run->count) recover(run, options, status);
    }
    return true;
}
