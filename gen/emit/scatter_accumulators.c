/* Chooses the kind of a scatter's accumulators, and finds where its places lie within an element by walking
 * the path to them. For `y[b].v[j] += x`, where v is an f32[3] at byte 4 of 20, there are 3 places, at 4
 * bytes plus a multiple of 4. */
#include "emit/scatter_accumulators.h"

#include "emit/printer.h"

#include <inttypes.h>

typedef struct Places {
    int64_t count, first, pitch;
} Places;

static int64_t common_pitch(int64_t a, int64_t b) { return b ? common_pitch(b, a % b) : a; }

static Places find_places(const Update *update) {
    Places places = {1, 0, update->whole->type->size};
    for (Node path = update->place; path != update->whole; path = argument(path, 0)) {
        const Type *outer = argument(path, 0)->type;
        if (outer->kind == TYPE_STRUCT) {
            places.first += outer->fields.items[path->integer].offset;
        } else if (path->kind == NODE_PART) {
            places.first += path->integer * path->type->size;
        } else {
            places.count *= outer->length;
            places.pitch = common_pitch(places.pitch, path->type->size);
        }
    }
    return places;
}

const char *scatter_accumulator_initialiser(const Stage *stage) {
    const Update *update = &target_of(stage)->update;
    const Type *type = update->place->type, *part = type->kind == TYPE_COMPLEX ? type->element : type;
    const char *kind = update->monoid == MONOID_MUL ? "PRODUCT" : part->size == 8 ? "COMPENSATED" : "SUM";
    Places places = find_places(update);
    uint32_t loops = (UINT32_C(1) << (stage->outer.count + (stage->range != NULL))) - 1;
    return format("{KG_ACCUMULATE_%s, %s, %d, %s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                  ", 0x%" PRIX32 ", 0x%" PRIX32 "}",
                  kind, dtype_name(part), part == type ? 1 : 2, merges_directly(update) ? "true" : "false",
                  places.count, places.first, places.pitch, update->whole->type->size / places.pitch, loops,
                  target_sink(stage)->colliding_loops);
}
