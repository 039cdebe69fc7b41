/* Memory, lists and maps. Everything lives in one arena that is freed once, so nothing here fails or leaks.
 */
#ifndef KGEN_BASE_ARENA_H
#define KGEN_BASE_ARENA_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed. Ends the program with a message if memory runs out. */
void *allocate(size_t bytes) __attribute__((returns_nonnull));
void *duplicate(const void *from, size_t bytes) __attribute__((returns_nonnull));
void arena_release(void);

#define NEW(type, ...) ((type *)duplicate(&(type){__VA_ARGS__}, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate(sizeof(type) * (size_t)(count)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Reports a bug in kgen, as opposed to an error in a spec, and aborts. */
_Noreturn void internal_error(const char *file, int line, const char *what);
#define ENSURE(condition)                                                                                    \
    ((condition) ? (void)0 : internal_error(__FILE__, __LINE__, #condition " does not hold"))

#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *items;                                                                                         \
        int count, capacity;                                                                                 \
    }
void *list_reserve(void *items, int count, int *capacity, size_t size) __attribute__((returns_nonnull));
/* The value is computed first, so computing it may itself push to the list. */
#define PUSH(list, ...)                                                                                      \
    do {                                                                                                     \
        __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                                     \
        (list).items =                                                                                       \
            list_reserve((list).items, (list).count, &(list).capacity, sizeof(__typeof__(pushed_)));         \
        (list).items[(list).count++] = pushed_;                                                              \
    } while (0)
#define LAST(list) ((list).items[(list).count - 1])
/* Runs with `item` as a copy of each entry, and `item_at` as its place. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is the name that it declares. */
#define EACH(item, list)                                                                                     \
    for (int item##_at = 0, item##_open = 0; !item##_open && item##_at < (list).count; item##_at++)          \
        for (__typeof__(*(list).items) item = (item##_open = 1, (list).items[item##_at]); item##_open;       \
             item##_open = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* From pointers to pointers. It cannot be walked, so addresses never decide the order of any output. */
typedef struct Map {
    struct MapEntry *entries;
    size_t count, capacity;
} Map;
void *map_get(const Map *map, const void *key);
void map_put(Map *map, const void *key, const void *value);
/* Uses the map as a set; true if the key is new. */
bool map_add(Map *map, const void *key);

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

#endif
