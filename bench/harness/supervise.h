/* Running rows in a child process, so that a crash, a hang or a ruined CUDA context costs one entry. */
#ifndef BENCH_SUPERVISE_H
#define BENCH_SUPERVISE_H
#include "measure.h"

typedef struct bench_run {
    char machine[4096]; /* the text of kg_report */
    bool started;       /* the heading is printed, and GPU rows are dropped if there is no GPU */
    int count, finished;
    bench_result results[];
} bench_run;

/* An empty run that can hold every row, in memory shared with child processes. NULL if mmap fails. */
bench_run *bench_new_run(void);
void bench_enter_row(bench_run *run, const bench_row *row);

/* Whether `other` is the copy or the headline whose time is entered in the row. */
bool bench_is_compared_with(const bench_row *row, const bench_row *other);

/* Measures and prints each row. Returns false if no child process could start work. */
bool bench_supervise(bench_run *run, const bench_options *options);

#endif
