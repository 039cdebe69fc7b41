#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A sanitizer sees an overrun only if each allocation is a block of its own. */
#ifdef KGEN_SEPARATE_ALLOCATIONS
enum { CHUNK_BYTES = 0, ALIGNMENT = 16 };
#else
enum { CHUNK_BYTES = 1 << 20, ALIGNMENT = 16 };
#endif

typedef struct Chunk {
    struct Chunk *previous;
    size_t used, size;
    _Alignas(ALIGNMENT) char bytes[];
} Chunk;

static Chunk *newest;

void *allocate(size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!newest || newest->size - newest->used < bytes) {
        size_t size = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        Chunk *chunk = calloc(1, sizeof(Chunk) + size);
        if (!chunk) {
            fputs("kgen: error: out of memory\n", stderr);
            exit(1);
        }
        chunk->previous = newest;
        chunk->size = size;
        newest = chunk;
    }
    newest->used += bytes;
    return newest->bytes + newest->used - bytes;
}

void *duplicate(const void *from, size_t bytes) {
    void *copy = allocate(bytes);
    if (bytes) memcpy(copy, from, bytes);
    return copy;
}

void arena_release(void) {
    while (newest) {
        Chunk *previous = newest->previous;
        free(newest);
        newest = previous;
    }
}

_Noreturn void internal_error(const char *file, int line, const char *what) {
    fprintf(stderr, "kgen: internal error: %s:%d: %s\nThis is a fault in kgen, not in the spec.\n", file,
            line, what);
    abort();
}

void *list_reserve(void *items, int count, int *capacity, size_t size) {
    if (count < *capacity) return items;
    *capacity = count ? 2 * count : 4;
    void *larger = allocate((size_t)*capacity * size);
    if (count) memcpy(larger, items, (size_t)count * size);
    return larger;
}

typedef struct MapEntry {
    const void *key, *value;
} MapEntry;

static MapEntry *map_slot(const Map *map, const void *key) {
    size_t at = (size_t)(((uint64_t)(uintptr_t)key * 0x9E3779B97F4A7C15u) >> 32);
    for (;; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || entry->key == key) return entry;
    }
}

void *map_get(const Map *map, const void *key) {
    return map->capacity ? (void *)map_slot(map, key)->value : NULL;
}

void map_put(Map *map, const void *key, const void *value) {
    if (4 * map->count >= 3 * map->capacity) {
        Map old = *map;
        map->capacity = old.capacity ? 2 * old.capacity : 8;
        map->entries = NEW_ARRAY(MapEntry, map->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].key) *map_slot(map, old.entries[i].key) = old.entries[i];
    }
    MapEntry *entry = map_slot(map, key);
    map->count += !entry->key;
    *entry = (MapEntry){key, value};
}

bool map_add(Map *map, const void *key) {
    if (map_get(map, key)) return false;
    map_put(map, key, key);
    return true;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    uint64_t hash = seed ^ 0xCBF29CE484222325u;
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001B3u;
    return hash ^ (hash >> 29);
}
