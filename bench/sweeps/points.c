/* The sweeps' rows. Each kind of stage has a headline, and then points that differ from it in one respect. */
#include "sweeps.h"

#include <math.h>

#define COUNT_OF(array) (int)(sizeof(array) / sizeof *(array))
#define POWER(exponent) ((int64_t)1 << (exponent))

/* Round numbers, primes, and powers of two with their neighbours. */
static const int64_t LENGTHS[] = {1000,          10007,     POWER(17) - 1, 1000003,   POWER(23) + 1,
                                  POWER(25) + 1, 100000007, POWER(28) - 1, 1000000000};
static const int64_t ROW_LENGTHS[] = {2, 3, 7, 16, 33, 100, 257, 1021, 4095, 20011, POWER(18) + 1, 10000000};
static const double KEPT[] = {0.01, 0.99};

static const kg_dtype ANY[] = {KG_U8,
                               KG_U16,
                               records_Rgb_dtype,
                               KG_F32,
                               KG_F64,
                               records_Xyz_dtype,
                               records_Xyzw_dtype,
                               records_Wide_dtype,
                               KG_NONE};
static const kg_dtype PLAIN[] = {KG_U8, KG_U16, KG_F32, KG_F64, KG_NONE};
static const kg_dtype REAL[] = {KG_BF16, KG_F32, KG_F64, KG_NONE};
static const kg_dtype KEYS[] = {KG_U8, KG_U16, KG_U32, KG_U64, KG_NONE};

/* What a kind does with a second length. */
enum form { FLAT, FLAT_OR_ROWS, MATRIX, BINS, SEGMENTS };

static const struct kind {
    const char *family;
    const bench_workload *workload;
    enum form form;
    const kg_dtype *elements;
    kg_dtype element; /* this and the next two are the headline's */
    int64_t total, second;
} KINDS[] = {
    {"sweep map", &bench_swept_map, FLAT_OR_ROWS, ANY, KG_F32, POWER(27), 0},
    {"sweep transpose", &bench_swept_transpose, MATRIX, ANY, KG_F32, POWER(27), 8192},
    {"sweep stencil", &bench_swept_stencil, MATRIX, PLAIN, KG_F64, POWER(26), 8192},
    {"sweep sum", &bench_swept_sum, FLAT, ANY, KG_F32, POWER(27), 0},
    {"sweep row sums", &bench_swept_rows, MATRIX, PLAIN, KG_F32, POWER(27), 8192},
    {"sweep column sums", &bench_swept_columns, MATRIX, PLAIN, KG_F32, POWER(27), 8192},
    {"sweep softmax", &bench_swept_softmax, MATRIX, REAL, KG_F32, POWER(27), 8192},
    {"sweep segments", &bench_swept_segments, SEGMENTS, PLAIN, KG_F32, POWER(27), 128},
    {"sweep scan", &bench_swept_scan, FLAT_OR_ROWS, ANY, KG_F32, POWER(27), 0},
    {"sweep filter", &bench_swept_filter, FLAT, ANY, KG_F32, POWER(27), 0},
    {"sweep gather", &bench_swept_gather, FLAT_OR_ROWS, ANY, KG_F32, POWER(26), 0},
    {"sweep scatter", &bench_swept_scatter, FLAT, ANY, KG_F32, POWER(26), 0},
    {"sweep histogram", &bench_swept_histogram, BINS, KEYS, KG_U32, POWER(27), 256},
    {"sweep sort", &bench_swept_sort, FLAT_OR_ROWS, KEYS, KG_U32, POWER(26), 0},
};

/* A longer sort takes the CPU many seconds a call. */
static const int64_t LONGEST_CPU_SORT = POWER(28);

static void set_shape(bench_row *row, const struct kind *kind, int64_t total, int64_t second) {
    bool has_rows = second && kind->form != BINS && kind->form != SEGMENTS;
    row->shape[0] = has_rows ? total / second : total;
    row->shape[1] = second;
}

static bench_row *add_point(const bench_row *headline, const char *axis, double at) {
    bench_row *row = bench_add_row_like(headline);
    row->sweep = (bench_sweep){headline, axis, at};
    row->targets[0] = (bench_target){BENCH_HEADLINE, 0.7};
    return row;
}

/* A matrix is as square as it can be. */
static void add_lengths(const struct kind *kind, const bench_row *headline) {
    for (int k = 0; k < COUNT_OF(LENGTHS); k++) {
        int64_t n = LENGTHS[k];
        if (kind->workload == &bench_swept_sort && headline->setting != BENCH_GPU && n > LONGEST_CPU_SORT)
            break;
        bench_row *row = add_point(headline, "elements", (double)n);
        set_shape(row, kind, n, kind->form == MATRIX ? (int64_t)sqrt((double)n) : kind->second);
        if (kind->form == MATRIX) {
            bench_name_row(row, "size %lldx%lld", (long long)row->shape[0], (long long)row->shape[1]);
        } else {
            bench_name_row(row, "length %lld", (long long)n);
        }
    }
}

static void add_row_lengths(const struct kind *kind, const bench_row *headline) {
    const char *axis = kind->form == BINS ? "bins" : "row length";
    for (int k = 0; k < COUNT_OF(ROW_LENGTHS); k++) {
        bench_row *row = add_point(headline, axis, (double)ROW_LENGTHS[k]);
        set_shape(row, kind, kind->total, ROW_LENGTHS[k]);
        bench_name_row(row, kind->form == BINS ? "%lld bins" : "rows of %lld", (long long)ROW_LENGTHS[k]);
    }
}

/* The input keeps the headline's bytes. */
static void add_element_sizes(const struct kind *kind, const bench_row *headline) {
    for (const kg_dtype *element = kind->elements; *element != KG_NONE; element++) {
        if (*element == kind->element) continue;
        int64_t size = (int64_t)kg_dtype_size(*element);
        bench_row *row = add_point(headline, "bytes an element", (double)size);
        row->element = *element;
        set_shape(row, kind, kind->total * (int64_t)kg_dtype_size(kind->element) / size, kind->second);
        bench_name_row(row, "%d-byte elements", (int)size);
    }
}

static void add_shares(const bench_row *headline) {
    for (int k = 0; k < COUNT_OF(KEPT); k++) {
        bench_row *row = add_point(headline, "percent kept", 100 * KEPT[k]);
        row->kept = KEPT[k];
        bench_name_row(row, "%g%% kept", 100 * KEPT[k]);
    }
}

static void add_kind(bench_setting setting, const struct kind *kind) {
    bench_row *headline = bench_add_row_like(&(bench_row){
        setting, kind->family, BENCH_HEADLINE, kind->workload, .element = kind->element, .kept = 0.5});
    headline->sweep.headline = headline;
    set_shape(headline, kind, kind->total, kind->second);
    add_lengths(kind, headline);
    if (kind->form != FLAT) add_row_lengths(kind, headline);
    add_element_sizes(kind, headline);
    if (kind->workload == &bench_swept_filter) add_shares(headline);
}

void bench_add_sweeps(void) {
    for (int k = 0; k < COUNT_OF(KINDS); k++) add_kind(BENCH_GPU, &KINDS[k]);
    for (int k = 0; k < COUNT_OF(KINDS); k++) add_kind(BENCH_ALL_THREADS, &KINDS[k]);
}
