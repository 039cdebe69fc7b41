/* Least significant digit first. In each pass every thread counts the digits of its own run, and then moves
 * that run to places that no other thread has. */
#include "cpu/radix.h"

enum { INSERTION_LIMIT = 40 };

typedef struct pass {
    const kg_radix *sort;
    int shift;
    uint64_t mask; /* of a key that has been shifted */
} pass;

/* Calls a function with the two sizes last, as constants. */
#define BY_SIZES(sort, function, ...)                                                                        \
    switch ((sort)->key_size * 10 + (sort)->index_size) {                                                    \
    case 40: function(__VA_ARGS__, 4, 0); break;                                                             \
    case 44: function(__VA_ARGS__, 4, 4); break;                                                             \
    case 48: function(__VA_ARGS__, 4, 8); break;                                                             \
    case 80: function(__VA_ARGS__, 8, 0); break;                                                             \
    case 84: function(__VA_ARGS__, 8, 4); break;                                                             \
    default: function(__VA_ARGS__, 8, 8);                                                                    \
    }

KG_INLINE void insertion_sort(kg_radix sort, uint64_t mask, int key_size, int index_size) {
    char *keys = sort.keys[0], *indices = sort.indices[0];
    for (int64_t i = 1; i < sort.n; i++) {
        uint64_t key = kg_get_word(keys, i, key_size),
                 index = index_size ? kg_get_word(indices, i, index_size) : 0;
        int64_t place = i;
        for (; place > 0 && (kg_get_word(keys, place - 1, key_size) & mask) > (key & mask); place--) {
            kg_put_word(keys, place, key_size, kg_get_word(keys, place - 1, key_size));
            if (index_size)
                kg_put_word(indices, place, index_size, kg_get_word(indices, place - 1, index_size));
        }
        kg_put_word(keys, place, key_size, key);
        if (index_size) kg_put_word(indices, place, index_size, index);
    }
}

static int64_t *counts_of(const kg_radix *sort, int part) {
    return sort->counts + ((size_t)part << KG_RADIX_MOST_BITS);
}

KG_INLINE void count_run(pass step, int64_t *counts, int64_t begin, int64_t end, int key_size) {
    const char *keys = step.sort->keys[0];
    for (int64_t i = begin; i < end; i++) counts[kg_get_word(keys, i, key_size) >> step.shift & step.mask]++;
}

static void count_digits(void *context, int part, int64_t begin, int64_t end) {
    const pass *step = context;
    int64_t *counts = counts_of(step->sort, part);
    memset(counts, 0, (step->mask + 1) * sizeof *counts);
    if (step->sort->key_size == 4)
        count_run(*step, counts, begin, end, 4);
    else
        count_run(*step, counts, begin, end, 8);
}

KG_INLINE void move_run(pass step, int64_t *places, int64_t begin, int64_t end, int key_size,
                        int index_size) {
    const kg_radix sort = *step.sort;
    for (int64_t i = begin; i < end; i++) {
        uint64_t key = kg_get_word(sort.keys[0], i, key_size);
        int64_t place = places[key >> step.shift & step.mask]++;
        kg_put_word(sort.keys[1], place, key_size, key);
        if (index_size)
            kg_put_word(sort.indices[1], place, index_size, kg_get_word(sort.indices[0], i, index_size));
    }
}

static void move_keys(void *context, int part, int64_t begin, int64_t end) {
    const pass *step = context;
    BY_SIZES(step->sort, move_run, *step, counts_of(step->sort, part), begin, end)
}

static void swap_sides(char **sides) {
    char *first = sides[0];
    sides[0] = sides[1];
    sides[1] = first;
}

static void run_pass(kg_radix *sort, int shift, uint64_t mask) {
    pass step = {sort, shift, mask};
    kg_run_parts(sort->threads, sort->n, count_digits, &step);
    int64_t place = 0;
    for (uint64_t digit = 0; digit <= mask; digit++) {
        for (int part = 0; part < sort->threads; part++) {
            int64_t *entry = counts_of(sort, part) + digit, count = *entry;
            *entry = place;
            place += count;
        }
    }
    kg_run_parts(sort->threads, sort->n, move_keys, &step);
    swap_sides(sort->keys);
    swap_sides(sort->indices);
}

void kg_radix_sort(kg_radix *sort, uint64_t mask) {
    if (sort->n <= INSERTION_LIMIT) {
        BY_SIZES(sort, insertion_sort, *sort, mask)
        return;
    }
    /* A digit has no more values than there are keys to pay for them. */
    int64_t widest = kg_least(KG_RADIX_MOST_BITS,
                              kg_greatest(6, 61 - __builtin_clzll((uint64_t)(sort->n / sort->threads) | 1)));
    while (mask) {
        int shift = __builtin_ctzll(mask), bits = 64 - __builtin_clzll(mask) - shift;
        uint64_t digit = (UINT64_C(1) << kg_divide_up(bits, kg_divide_up(bits, widest))) - 1;
        run_pass(sort, shift, mask >> shift & digit);
        mask &= ~(digit << shift);
    }
}
