/* Sorts and argsorts. Keys are mapped to unsigned codes that have the wanted order, sorted, and mapped
 * back. Keys of several words are sorted stably by each word, the last first. Threads take whole rows if
 * there are enough, and otherwise share each row. Values other than the keys are gathered at the end. */
#include "kernels/cpu/drivers.h"
#include "kernels/primitives/cpu/radix.h"
#include "kernels/primitives/keys.h"
#include "runtime/core/dtype.h"

enum {
    KEY_COST = 32,
    CACHED_KEYS = 1024 /* are moved and then recoded while they are in the L1 cache */
};

typedef struct coding {
    int64_t size;
    uint64_t all, sign;
    uint64_t infinity; /* its bits, if the keys are floats; else 0 */
    uint64_t flip;     /* the bits to invert, for the sign of an integer and for descending order */
    uint64_t compared;
} coding;

/* What encoding found in a run of keys. A bit that is in both `ones` and `zeros` differs among them. */
typedef struct survey {
    uint64_t ones, zeros;
    bool has_ties; /* there was a -0 or a NaN, which got the code of 0 or the highest code */
} survey;

typedef struct sorter {
    const kg_job *job;
    coding code;
    kg_key_words words;
    int64_t at[KG_SORT_ACCESSES], strides[KG_SORT_ACCESSES]; /* of the current row and word */
    bool first_word;
    kg_radix radix;
    survey *surveys;
} sorter;

static coding coding_of(const kg_call *call, const kg_sort_def *def) {
    kg_dtype dtype = call->variant->operands[def->keys].dtype;
    coding code = {.size = call->operands[def->keys].size};
    code.compared = code.all = UINT64_MAX >> (64 - 8 * code.size);
    code.sign = code.all ^ code.all >> 1;
    if (def->bits >= 0) {
        int64_t bits = kg_call_extent(call, def->bits).capacity;
        if (bits < 64) code.compared &= (UINT64_C(1) << bits) - 1;
    } else if (kg_is_signed(dtype)) {
        code.flip = code.sign;
    } else {
        code.infinity = kg_infinity_bits(dtype);
    }
    if (def->descending) code.flip ^= code.all;
    return code;
}

/* These compute in type T, so that a vector loop has lanes no wider than the keys. */
#define IS_NAN(T, code, key) (((key) & (T) ~(code).sign) > (T)(code).infinity)
/* A bijection for floats, so -0 and each NaN keep codes of their own. A negative float has all its bits
 * inverted, and any other only its sign. */
#define ENCODED(T, code, key)                                                                                \
    ((key) ^ ((key) >= (T)(code).sign ? (T)(code).all : (T)(code).sign) ^ (T)(code).flip)

/* Turns n keys into codes where they lie, and adds to the survey. */
#define ENCODE_EACH(T)                                                                                       \
    {                                                                                                        \
        __typeof__(T) *words = keys, ones = 0, zeros = 0, ties = 0;                                          \
        for (int64_t i = 0; i < n; i++) {                                                                    \
            T key = words[i], coded = key ^ (T)code.flip;                                                    \
            if (code.infinity) {                                                                             \
                T nan = IS_NAN(T, code, key), negative_zero = key == (T)code.sign;                           \
                key = negative_zero ? 0 : key;                                                               \
                coded = nan ? (T)code.all : ENCODED(T, code, key);                                           \
                ties |= nan | negative_zero;                                                                 \
            }                                                                                                \
            ones |= words[i] = coded;                                                                        \
            zeros |= ~coded;                                                                                 \
        }                                                                                                    \
        *found = (survey){found->ones | ones, found->zeros | zeros, found->has_ties || ties};                \
    }

#define DECODE_EACH(T)                                                                                       \
    for (__typeof__(T) *word = keys; word < (T *)keys + n; word++) {                                         \
        T key = *word ^ (T)code.flip;                                                                        \
        *word = code.infinity ? key ^ (key < (T)code.sign ? (T)code.all : (T)code.sign) : key;               \
    }

/* Encodes n keys if there is a survey to make, and otherwise decodes them. */
KG_INLINE void recode_words(const coding code, void *keys, int64_t n, survey *found) {
    if (found && code.size == 8) ENCODE_EACH(kg_any_u64)
    if (found && code.size < 8) ENCODE_EACH(kg_any_u32)
    if (!found && code.size == 8) DECODE_EACH(kg_any_u64)
    if (!found && code.size < 8) DECODE_EACH(kg_any_u32)
}

#if KG_CPU_PATHS > 2
static KG_CPU_VECTOR void recode_vector(const coding *code, void *keys, int64_t n, survey *found) {
    recode_words(*code, keys, n, found);
}
#endif

static void recode(const sorter *work, int64_t begin, int64_t end, survey *found) {
    char *keys = work->radix.keys[0] + begin * work->radix.key_size;
#if KG_CPU_PATHS > 2
    if (kg_get_settings()->isa != KG_ISA_BASELINE) {
        recode_vector(&work->code, keys, end - begin, found);
        return;
    }
#endif
    recode_words(work->code, keys, end - begin, found);
}

KG_INLINE uint64_t read_key(const sorter *work, int64_t i, int64_t size) {
    return kg_get_word(kg_address(work->at[KG_SORT_KEYS] + i * work->strides[KG_SORT_KEYS]), 0, size);
}

KG_INLINE void read_run(sorter work, int64_t begin, int64_t end, int64_t size) {
    char *keys = work.radix.keys[0];
    if (size >= 4 && work.first_word && work.strides[KG_SORT_KEYS] == size) {
        memcpy(keys + begin * size, kg_address(work.at[KG_SORT_KEYS] + begin * size),
               (size_t)((end - begin) * size));
        return;
    }
    for (int64_t i = begin; i < end; i++) {
        int64_t from =
            work.first_word ? i : (int64_t)kg_get_word(work.radix.indices[0], i, work.radix.index_size);
        kg_put_word(keys, i, size == 8 ? 8 : 4, read_key(&work, from, size));
    }
}

KG_INLINE void write_run(sorter work, int64_t begin, int64_t end, int64_t size) {
    const char *keys = work.radix.keys[0];
    int64_t at = work.at[KG_SORT_SORTED], stride = work.strides[KG_SORT_SORTED];
    if (size >= 4 && stride == size) {
        memcpy(kg_address(at + begin * size), keys + begin * size, (size_t)((end - begin) * size));
        return;
    }
    for (int64_t i = begin; i < end; i++)
        kg_put_word(kg_address(at + i * stride), 0, size, kg_get_word(keys, i, size == 8 ? 8 : 4));
}

#define BY_KEY_SIZE(work, function, ...)                                                                     \
    switch ((work)->code.size) {                                                                             \
    case 1: function(*(work), __VA_ARGS__, 1); break;                                                        \
    case 2: function(*(work), __VA_ARGS__, 2); break;                                                        \
    case 4: function(*(work), __VA_ARGS__, 4); break;                                                        \
    default: function(*(work), __VA_ARGS__, 8);                                                              \
    }

static void encode_keys(void *context, int part, int64_t begin, int64_t end) {
    const sorter *work = context;
    survey found = {0, 0, false};
    for (int64_t first = begin; first < end; first += CACHED_KEYS) {
        int64_t stop = kg_min(first + CACHED_KEYS, end);
        BY_KEY_SIZE(work, read_run, first, stop)
        recode(work, first, stop, &found);
    }
    work->surveys[part] = found;
    const kg_radix radix = work->radix;
    if (!radix.index_size || !work->first_word) return;
    for (int64_t i = begin; i < end; i++) kg_put_word(radix.indices[0], i, radix.index_size, (uint64_t)i);
}

KG_INLINE void gather_values(sorter work, int64_t begin, int64_t end, int64_t size) {
    for (int64_t i = begin; i < end; i++) {
        int64_t origin = (int64_t)kg_get_word(work.radix.indices[0], i, work.radix.index_size);
        memcpy(kg_address(work.at[KG_SORT_SORTED] + i * work.strides[KG_SORT_SORTED]),
               kg_address(work.at[KG_SORT_VALUES] + origin * work.strides[KG_SORT_VALUES]), (size_t)size);
    }
}

/* Whether the result is the keys themselves, which their codes give back. */
static bool gives_keys(const kg_stage *stage) { return stage->sort.sorted >= 0 && stage->sort.values < 0; }

static void write_results(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const sorter *work = context;
    if (work->job->stage->sort.values >= 0)
        KG_BY_SIZE(work->job->space.accesses[KG_SORT_VALUES].size, size,
                   gather_values(*work, begin, end, size))
    for (int64_t first = begin; gives_keys(work->job->stage) && first < end; first += CACHED_KEYS) {
        int64_t stop = kg_min(first + CACHED_KEYS, end);
        recode(work, first, stop, NULL);
        BY_KEY_SIZE(work, write_run, first, stop)
    }
    if (work->job->stage->sort.order < 0) return;
    const kg_radix radix = work->radix;
    int64_t at = work->at[KG_SORT_ORDER], stride = work->strides[KG_SORT_ORDER];
    for (int64_t i = begin; i < end; i++)
        kg_put_word(kg_address(at + i * stride), 0, 8, kg_get_word(radix.indices[0], i, radix.index_size));
}

static int64_t lower_bound(const kg_radix *radix, uint64_t key) {
    int64_t low = 0, high = radix->n;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (kg_get_word(radix->keys[0], middle, radix->key_size) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* All zeros compare equal, and so do all NaNs. After a stable sort each kind is one run in its original
 * order, so their exact bits can be restored from the input. */
static void restore_ties(const sorter *work) {
    const kg_radix *radix = &work->radix;
    int64_t zeros = lower_bound(radix, ENCODED(uint64_t, work->code, UINT64_C(0))),
            nans = lower_bound(radix, work->code.all);
    for (int64_t i = 0; i < radix->n; i++) {
        uint64_t key = read_key(work, i, work->code.size);
        bool zero = (key & ~work->code.sign) == 0;
        if (zero || IS_NAN(uint64_t, work->code, key))
            kg_put_word(radix->keys[0], zero ? zeros++ : nans++, radix->key_size,
                        ENCODED(uint64_t, work->code, key));
    }
}

static void find_row(sorter *work, int64_t row) {
    const kg_space *space = &work->job->space;
    for (int s = 0; s < KG_SORT_ACCESSES; s++) {
        work->at[s] = space->accesses[s].base;
        work->strides[s] = space->accesses[s].strides[space->outer_rank];
        int64_t rest = row;
        for (int a = space->outer_rank - 1; a > 0; rest /= space->axes[a--].capacity)
            work->at[s] += rest % space->axes[a].capacity * space->accesses[s].strides[a];
        work->at[s] += rest * space->accesses[s].strides[0];
    }
}

static void sort_row(sorter *work, int64_t row) {
    find_row(work, row);
    kg_radix *radix = &work->radix;
    int64_t keys = work->at[KG_SORT_KEYS];
    for (int64_t word = work->words.count - 1; word >= 0; word--) {
        work->at[KG_SORT_KEYS] = keys + word * work->words.stride;
        work->first_word = word == work->words.count - 1;
        kg_run_parts(radix->threads, radix->n, encode_keys, work);
        survey all = {0, 0, false};
        for (int part = 0; part < radix->threads; part++) {
            all.ones |= work->surveys[part].ones;
            all.zeros |= work->surveys[part].zeros;
            all.has_ties |= work->surveys[part].has_ties;
        }
        kg_radix_sort(radix, all.ones & all.zeros & work->code.compared);
        if (all.has_ties && gives_keys(work->job->stage)) restore_ties(work);
    }
    kg_run_parts(radix->threads, radix->n, write_results, work);
}

/* How many rows are read and written as one. That takes short rows that adjoin, of keys that carry nothing.
 */
static int64_t joined_rows(const sorter *work) {
    const kg_space *space = &work->job->space;
    if (work->radix.index_size || space->outer_rank > 1) return 1;
    for (int s = KG_SORT_KEYS; s <= KG_SORT_SORTED; s++)
        if (space->accesses[s].strides[0] != work->radix.n * space->accesses[s].strides[1]) return 1;
    return kg_max(1, CACHED_KEYS / work->radix.n);
}

/* Returns false, with nothing written, if some row has ties to restore. */
static bool sort_joined_rows(sorter work, int64_t row, int64_t rows) {
    __attribute__((aligned(64))) char keys[CACHED_KEYS * sizeof(uint64_t)];
    const kg_radix alone = work.radix;
    size_t bytes = (size_t)(alone.n * alone.key_size);
    find_row(&work, row);
    work.first_word = true;
    work.radix.keys[0] = keys;
    encode_keys(&work, 0, 0, rows * alone.n);
    if (work.surveys->has_ties) return false;
    uint64_t mask = work.surveys->ones & work.surveys->zeros & work.code.compared;
    for (char *home = keys; home < keys + (size_t)rows * bytes; home += bytes) {
        kg_radix one = alone;
        one.keys[0] = home;
        kg_radix_sort(&one, mask);
        if (one.keys[0] != home) memcpy(home, one.keys[0], bytes);
    }
    write_results(&work, 0, 0, rows * alone.n);
    return true;
}

static kg_radix radix_shape(const kg_call *call, const kg_stage *stage, int64_t n) {
    int index_size = stage->sort.order < 0 && stage->sort.values < 0 ? 0 : n <= UINT32_MAX ? 4 : 8;
    return (kg_radix){
        .n = n, .key_size = call->operands[stage->sort.keys].size == 8 ? 8 : 4, .index_size = index_size};
}

static size_t side_bytes(int64_t n, int size) { return kg_align_block((size_t)n * (size_t)size); }

static size_t row_bytes(const kg_radix *radix) {
    return 2 * (side_bytes(radix->n, radix->key_size) + side_bytes(radix->n, radix->index_size));
}

static int sort_threads(const kg_call *call, int64_t keys) {
    return kg_threads_for_work(call, keys, KEY_COST);
}

/* Scratch memory holds every thread's histogram, and then the buffers of each row that is being sorted. */
static void sort_rows(const kg_job *job, int part, int threads, int64_t begin, int64_t end) {
    const kg_call *call = job->call;
    const kg_sort_def *def = &job->stage->sort;
    survey surveys[threads];
    sorter work = {.job = job,
                   .code = coding_of(call, def),
                   .words = kg_words_of_keys(call, job->stage),
                   .surveys = surveys};

    kg_radix *radix = &work.radix;
    *radix = radix_shape(call, job->stage, job->space.inner_size);
    radix->threads = threads;
    radix->any_order = !radix->index_size && work.code.compared == work.code.all;
    radix->counts = (int64_t *)(void *)(job->scratch + (size_t)part * KG_RADIX_COUNT_BYTES);
    size_t all_counts = (size_t)sort_threads(call, kg_stage_size(call, job->stage)) * KG_RADIX_COUNT_BYTES;
    char *memory = job->scratch + all_counts + (size_t)part * row_bytes(radix);
    for (int side = 0; side < 2; side++) {
        radix->keys[side] = memory;
        radix->indices[side] = memory + side_bytes(radix->n, radix->key_size);
        memory += row_bytes(radix) / 2;
    }
    /* Keys of no words are all equal. */
    for (int64_t i = 0; work.words.count == 0 && i < radix->n; i++)
        kg_put_word(radix->indices[0], i, radix->index_size, (uint64_t)i);
    for (int64_t row = begin, step = joined_rows(&work); row < end; row += step) {
        int64_t rows = kg_min(step, end - row);
        if (rows > 1 && sort_joined_rows(work, row, rows)) continue;
        for (int64_t each = row; each < row + rows; each++) sort_row(&work, each);
    }
}

static void sort_own_rows(void *job, int part, int64_t begin, int64_t end) {
    sort_rows(job, part, 1, begin, end);
}

static size_t sort_scratch(const kg_call *call, const kg_stage *stage) {
    int64_t size = kg_stage_size(call, stage);
    int64_t n = kg_call_extent(call, stage->axes[stage->outer_rank]).capacity;
    if (size == 0 || n == 0) return 0;
    if (size > KG_MAX_LENGTH) return SIZE_MAX;
    kg_radix radix = radix_shape(call, stage, n);
    int threads = sort_threads(call, size);
    return (size_t)threads * KG_RADIX_COUNT_BYTES + (size_t)kg_min(threads, size / n) * row_bytes(&radix);
}

static void run_sort_stage(kg_job *job) {
    int64_t rows = job->space.outer_size, n = job->space.inner_size;
    if (n == 0) return;
    int threads_per_row = sort_threads(job->call, n);
    if (rows < threads_per_row)
        sort_rows(job, 0, threads_per_row, 0, rows);
    else
        kg_run_parts((int)kg_min(rows, sort_threads(job->call, rows * n)), rows, sort_own_rows, job);
}

const struct kg_cpu_driver kg_cpu_sort_driver = {run_sort_stage, sort_scratch};
