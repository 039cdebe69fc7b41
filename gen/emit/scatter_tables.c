/* Describes a stage's scatters. It chooses the kind of their accumulators, and finds where their places lie
 * within an element by walking the path to them. For `y[b].v[j] += x`, where v is an f32[3] at byte 4 of 20,
 * there are 3 places, at 4 bytes plus a multiple of 4. */
#include "emit/scatter_tables.h"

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

const char *accumulator_initialiser(const Stage *stage, const Scatter *scatter) {
    const Update *update = scatter->update;
    const Type *type = update->place->type, *part = type->kind == TYPE_COMPLEX ? type->element : type;
    const char *kind = update->monoid == MONOID_MUL ? "PRODUCT" : part->size == 8 ? "COMPENSATED" : "SUM";
    Places places = find_places(update);
    uint32_t loops = (UINT32_C(1) << (axes_of(stage, false).count + (stage->range != NULL))) - 1;
    return format("{KG_ACCUMULATE_%s, %s, %d, %s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                  ", 0x%" PRIX32 ", 0x%" PRIX32 "}",
                  kind, dtype_name(part), part == type ? 1 : 2, merges_directly(update) ? "true" : "false",
                  places.count, places.first, places.pitch, update->whole->type->size / places.pitch, loops,
                  colliding_mask(stage, scatter->sink));
}

static const char *scatter_kind(const Scatter *scatter) {
    const Type *item = scatter->item;
    if (scatter->update->combines) return scatter->neutral ? "COMBINES_ELEMENTS" : "COMBINES";
    if (scatter->update->contends) return "CONTENDS";
    bool one_store = !is_packed_place(scatter->update) && item->size <= 8 && item->size == item->alignment;
    return one_store ? "STORES" : "ASSIGNS";
}

static int offset_access(const Stage *stage, const Sink *scatter) {
    EACH (load, stage->loads)
        if (load.kind == ACCESS_OFFSET && load.value == scatter->base) return load_at;
    return -1;
}

const char *scatter_members(const Unit *unit) {
    const Stage *stage = unit->stage;
    Strings entries = {0};
    EACH (scatter, unit->scatters)
        PUSH(entries, format("\n        {KG_SCATTER_%s, %d, %d, .column_axis = %d, .offset_access = %d, "
                             ".item_size = %" PRId64 "%s}",
                             scatter_kind(scatter), scatter->sink->buffer->operand->number,
                             scatter_owner(stage, scatter->sink), position_in(stage->outer, stage->column),
                             offset_access(stage, scatter->sink), scatter->item->size,
                             has_scatter_accumulators(scatter->update)
                                 ? format(", .accumulator = %s_accumulator%d", unit->name, scatter_at)
                                 : ""));
    return format(".scatter_count = %d, .scatters = (const kg_scatter_def[]){%s}", entries.count,
                  join(entries, ","));
}
