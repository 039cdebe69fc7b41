/* One row being run: its arrays, and how to tell whether a result is right. kgen and every native peer work
 * on the same job, so they read the same inputs and face the same check. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BENCH_MAX_ARRAYS = 3 };

#define BENCH_TRY(call)                                                                                      \
    do {                                                                                                     \
        kg_status bench_status = (call);                                                                     \
        if (bench_status) return bench_status;                                                               \
    } while (0)

typedef struct bench_job bench_job;

/* Random values lie in [low, low + span). A span that is a power of two keeps the product exact. */
typedef struct bench_range {
    double low, span;
} bench_range;

/* What an output must hold, as a flat list of numbers. */
typedef struct bench_expectation {
    double (*at)(bench_job *job, int64_t i); /* called with rising i, so it may keep a cursor */
    double absolute, relative;               /* the tolerance is their sum */
    kg_dtype read_as;                        /* for an array of structs: the type of their fields */
    int64_t length;                          /* of the first axis; set by bench_add_output */
    bool stateless;                          /* `at` keeps no cursor, so threads may share the work */
} bench_expectation;

struct bench_job {
    const struct bench_workload *workload;
    int64_t shape[BENCH_MAX_ARRAYS];
    kg_dtype element; /* this and the next are the row's, for a workload that serves several */
    double kept;
    kg_device device;
    kg_stream stream;

    int inputs, outputs;
    kg_array in[BENCH_MAX_ARRAYS], out[BENCH_MAX_ARRAYS];
    bench_range ranges[BENCH_MAX_ARRAYS];
    kg_dtype fields[BENCH_MAX_ARRAYS]; /* the type of a random input's numbers */
    bench_expectation expect[BENCH_MAX_ARRAYS];

    bool checking;       /* this call's result is checked, so one made elsewhere must be copied to out[0] */
    int64_t host_length; /* where a peer that learns the length on the host leaves it */
    kg_array arena;      /* see bench_arena */

    struct {
        int64_t taken, given; /* input elements used and output elements produced */
        double total, centre;
    } cursor;
    void *model; /* the workload's own; freed with the job */
};

typedef struct bench_workload {
    const char *name; /* how Python peers know it */
    kg_status (*prepare)(bench_job *job);
    kg_status (*run)(bench_job *job); /* the timed call */
    void (*finish)(bench_job *job);   /* optional; also called if prepare failed */
} bench_workload;

/* Another way to do a workload. It queues the work on job->stream and returns NULL, or else why it failed. */
typedef struct bench_peer {
    const bench_workload *workload; /* NULL ends a list */
    const char *name;
    const char *(*run)(bench_job *job);
} bench_peer;

/* Adds a dense input of random values. */
kg_status bench_add_input(bench_job *job, kg_dtype dtype, bench_range range, int ndim, const int64_t *shape);
/* The same for structs whose fields all have one type. bench_input then counts fields. */
kg_status bench_add_records(bench_job *job, kg_dtype dtype, kg_dtype field, bench_range range, int ndim,
                            const int64_t *shape);
/* Adds an empty input, for the caller to make. */
static inline kg_array *bench_next_input(bench_job *job) { return &job->in[job->inputs++]; }
/* Adds a copy of a host array as an input. */
kg_status bench_add_given_input(bench_job *job, kg_array host);
kg_status bench_add_output(bench_job *job, kg_dtype dtype, bench_expectation expect, int ndim,
                           const int64_t *shape);
/* Gives the last output a count, which must come to `length`. */
kg_status bench_expect_count(bench_job *job, int64_t length);

/* Element i of a random input, computed on the host. */
double bench_input(const bench_job *job, int input, int64_t i);

/* Device memory for a peer's temporaries, made on first use; NULL if it cannot be allocated. */
const kg_array *bench_arena(bench_job *job);

/* The bytes of the output's elements that must be written. */
int64_t bench_output_bytes(const bench_job *job, int output);
/* Each input once and each output once. */
double bench_traffic(const bench_job *job);

void bench_free_job(bench_job *job);

#ifdef __cplusplus
}
#endif
#endif
