/* What test programs share: cases, checks, seeded data, and arrays of any layout on the device under test.
 *
 * A program runs its cases on the device that KGEN_TEST_DEVICE names (cpu, sim or gpu), or else on each one
 * that it finds. Its arguments choose cases by name. With KGEN_TEST_SMALL=1 it uses smaller sizes. */
#ifndef KGEN_TESTING_H
#define KGEN_TESTING_H
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
/* A loop over the values that follow. */
#define FOR_EACH(type, name, ...)                                                                            \
    for (const type name##_all[] = {__VA_ARGS__}, *name##_at = name##_all;                                   \
         name##_at < name##_all + COUNT_OF(name##_all); name##_at++)                                         \
        for (type name = *name##_at, *name##_once = &name; name##_once; name##_once = NULL)

/* ---- Cases. Memory and arrays from this header are released when the case ends. */
typedef struct test_case {
    const char *name;
    void (*run)(void);
} test_case;
#define TEST(function)                                                                                       \
    { #function, function }

/* Returns the exit status: 0, 1 after a failure, or 77 if nothing could run. A case that leaves device
 * memory in use fails. */
int test_main(int argc, char **argv, const test_case *cases, int count);
#define TEST_MAIN(...)                                                                                       \
    int main(int argc, char **argv) {                                                                        \
        static const test_case cases[] = {__VA_ARGS__};                                                      \
        return test_main(argc, argv, cases, COUNT_OF(cases));                                                \
    }

extern kg_device test_device;
extern kg_stream test_stream;
extern bool test_simulated; /* test_device is the simulated GPU */
extern bool test_small;     /* large sizes would take too long: set on the simulated GPU too */

/* Ends the case as skipped. */
void test_skip(const char *reason) __attribute__((noreturn));
/* Says what the case is trying, for the message of a later failure. */
void test_context(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* What a shell command prints. It must end with status 0, and becomes the context. */
const char *test_output_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The first line that goes to stderr between the two, as that of KG_TRACE does. */
void test_begin_trace(void);
const char *test_end_trace(void);
/* Zeroed host memory. */
void *test_alloc(int64_t count, size_t size);
/* Releases all memory and arrays now, for cases that loop. */
void test_release(void);

/* ---- Checks. A failed one ends its case. */
void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((noreturn, format(printf, 3, 4)));
#define TEST_HERE(what) __FILE__, __LINE__, #what
#define CHECK(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_OK(call) test_check_status(TEST_HERE(call), call, KG_OK)
#define CHECK_STATUS(call, wanted) test_check_status(TEST_HERE(call), call, wanted)
/* KG_ERR_INDEX, from the call on the CPU, and from the next wait, once, on a GPU. */
#define CHECK_BAD_INDEX(call) test_check_bad_index(TEST_HERE(call), call)
#define CHECK_ERROR_SAYS(text) test_check_error_says(__FILE__, __LINE__, text)
/* Numbers of any real type. Here and below, NaN equals NaN. */
#define CHECK_EQ(got, wanted) test_check_near(TEST_HERE(got), got, wanted, 0)
#define CHECK_NEAR(got, wanted, distance) test_check_near(TEST_HERE(got), got, wanted, distance)
/* The first axis counts at its true length. */
#define CHECK_SHAPE(array, ...) CHECK_AXES(array, KG_SHAPE(__VA_ARGS__))
#define CHECK_AXES(array, ...) test_check_shape(TEST_HERE(array), array, __VA_ARGS__) /* ndim and shape */
/* The array has `count` elements, and each is within `relative` * |wanted| + `absolute` of `wanted`. */
#define CHECK_CLOSE(array, wanted, count, relative, absolute)                                                \
    test_check_values(TEST_HERE(array), array, wanted, count, relative, absolute)
#define CHECK_VALUES(array, wanted, count) CHECK_CLOSE(array, wanted, count, 0, 0)
#define CHECK_LIST(array, ...)                                                                               \
    CHECK_VALUES(array, VALUES(__VA_ARGS__), COUNT_OF(VALUES(__VA_ARGS__)) / test_parts((array)->dtype))
/* The array has `count` elements, with exactly these bytes. */
#define CHECK_BYTES(array, wanted, count) test_check_bytes(TEST_HERE(array), array, wanted, count)

void test_check_status(const char *file, int line, const char *what, kg_status got, kg_status wanted);
void test_check_bad_index(const char *file, int line, const char *what, kg_status got);
void test_check_error_says(const char *file, int line, const char *text);
void test_check_near(const char *file, int line, const char *what, long double got, long double wanted,
                     long double distance);
void test_check_shape(const char *file, int line, const char *what, const kg_array *a, int ndim,
                      const int64_t *shape);
void test_check_values(const char *file, int line, const char *what, const kg_array *a,
                       const long double *wanted, int64_t count, long double relative, long double absolute);
void test_check_bytes(const char *file, int line, const char *what, const kg_array *a, const void *wanted,
                      int64_t count);

/* ---- Values. A long double holds any real element exactly. A complex element is two values. */
typedef long double real;
#define VALUES(...) ((const real[]){__VA_ARGS__})

int test_parts(kg_dtype dtype);     /* values in one element */
bool test_is_float(kg_dtype dtype); /* halves and complex types too */
real test_epsilon(kg_dtype dtype);  /* 0 for integers */
real test_lowest(kg_dtype dtype);
real test_highest(kg_dtype dtype);
/* The value as the type holds it: a float rounds to nearest even, and an integer wraps. */
real test_round(kg_dtype dtype, real value);
real *test_values(int64_t count); /* zeros */
void *test_encode(kg_dtype dtype, const real *values, int64_t count);
real *test_decode(kg_dtype dtype, const void *elements, int64_t count);

/* Each case starts from the same seed. */
uint64_t test_random_bits(void);
int64_t test_random_below(int64_t limit);
double test_random_between(double low, double high);
/* `count` elements from low to high, both included, that the type holds exactly. */
real *test_random(kg_dtype dtype, int64_t count, real low, real high);
/* From -1000 to 1000, so that their sums are exact in any order. */
real *test_whole_numbers(int64_t count);

/* The k-th of some rising lengths around the edges of packs, warps, blocks and tiles; -1 past the limit. */
int64_t test_length(int k, int64_t limit);
#define FOR_LENGTHS(n, limit) for (int64_t n##_k = 0, n; (n = test_length((int)n##_k, limit)) >= 0; n##_k++)

/* ---- Arrays on test_device. The bytes around and between their elements are checked on release. */
typedef enum test_layout {
    DENSE,
    UNALIGNED,  /* dense, one element past an aligned address */
    PADDED,     /* a gap after each row */
    STRIDED,    /* every second element of the last axis */
    REVERSED,   /* all strides negative */
    TRANSPOSED, /* column-major */
    LAYOUTS
} test_layout;
const char *test_layout_name(test_layout layout);
#define FOR_LAYOUTS(layout) for (test_layout layout = DENSE; layout < LAYOUTS; layout++)

kg_array *test_empty(void); /* an output for an op to allocate */
/* From row-major elements, or with every byte 0xA5 if they are NULL. */
kg_array *test_upload(kg_dtype dtype, test_layout layout, const void *elements, int ndim,
                      const int64_t *shape);
kg_array *test_array(kg_dtype dtype, test_layout layout, const real *values, int ndim, const int64_t *shape);
#define TEST_LIST(dtype, ...)                                                                                \
    test_array(dtype, DENSE, VALUES(__VA_ARGS__), KG_SHAPE(COUNT_OF(VALUES(__VA_ARGS__)) / test_parts(dtype)))
/* Gives an array from test_upload or test_array a count, whatever its capacity. */
kg_array *test_counted(kg_array *a, int64_t count);
/* Replaces the elements of an array where they lie. */
void test_overwrite(const kg_array *a, const void *elements);

int64_t test_size(const kg_array *a);   /* elements in use */
void *test_download(const kg_array *a); /* those elements, row-major */
real *test_read(const kg_array *a);     /* the same, as values */

/* ---- Trials: one check, run over element types, shapes and layouts. */
typedef struct trial {
    kg_dtype dtype;
    int ndim;
    int64_t shape[KG_MAX_DIMS];
    int64_t size, rows, n; /* size = rows * n, where n is the last length */
    test_layout in, other; /* of the first input, and of the others */
    test_layout out;       /* LAYOUTS: the op allocates */
} trial;
typedef void trial_check(const trial *t);

typedef enum trial_shapes {
    ANY_SHAPES, /* for `..`: 0 to 8 axes */
    VECTORS,    /* one axis */
    MATRICES,   /* two axes: tall, wide and square */
    ROWS        /* for `.., n`: one axis or more, with few long rows and many short ones */
} trial_shapes;

#define TRY(check, shapes, ...) test_try(check, shapes, (const kg_dtype[]){__VA_ARGS__, KG_NONE})
void test_try(trial_check *check, trial_shapes shapes, const kg_dtype *dtypes);
/* An array of the trial's shape. */
kg_array *trial_array(const trial *t, kg_dtype dtype, test_layout layout, const real *values);
/* An empty output, or one of this shape in the trial's layout. */
kg_array *trial_output(const trial *t, kg_dtype dtype, int ndim, const int64_t *shape);
/* The same for an `m <= n` output, where a view must bring a count. */
kg_array *trial_counted_output(const trial *t, kg_dtype dtype, int ndim, const int64_t *shape);
#define TRIAL_SHAPE(t) (t)->ndim, (t)->shape
#define TRIAL_BATCH(t) (t)->ndim - 1, (t)->shape

/* ---- Graphs of the work queued on test_stream. test_begin_capture skips the case on the CPU. */
void test_begin_capture(void);
void test_end_capture(void);
void test_replay(void);
/* Destroys the graph, and checks that the bytes in use fall to `in_use`. CUDA tells of that a little later.
 */
void test_await_graph_memory(kg_device device, size_t in_use);
/* Keeps a GPU's stream busy for some milliseconds, so that what is not ordered behind it goes wrong. */
void test_hold_up(kg_stream stream);

#ifdef __cplusplus
}
#endif
#endif
