/* Makes up an op's inputs, and computes from them the items that a reduction or scan would see.
 *
 * An input's element is a hash of the trial and its indices, so nothing is stored. Other arrays are computed
 * from their definitions, an element at a time. Trials go through magnitudes from 1 bit to the whole type,
 * with and without signs and fractions. Small ones come first, since they make the plainest counterexamples.
 */
#include "check/foldings.h"

#include <string.h>

enum { LARGEST_FLOAT_BITS = 20 };

static const int magnitude_bits[] = {3, 2, 4, 1, 7, 2, 10, 15, 3, 20, 31, 64};

static const Sampler *sampler_of(const Evaluator *evaluator) { return (const Sampler *)evaluator; }

static Wide sample_length(const Sampler *sampler) { return 7 + sampler->trial % 5 * 2; }

static Datum made_up(Evaluator *evaluator, const Type *type, uint64_t key, bool positive) {
    if (!take_steps(evaluator, 1 + part_count(type))) return (Datum){0};
    if (part_count(type)) {
        Datum *parts = NEW_ARRAY(Datum, part_count(type));
        for (int64_t i = 0; i < part_count(type); i++)
            parts[i] = made_up(evaluator, part_type(type, i), mix_bits(key, (uint64_t)i), positive);
        return (Datum){.parts = parts};
    }
    const Sampler *sampler = sampler_of(evaluator);
    int bits = magnitude_bits[sampler->trial % COUNT_OF(magnitude_bits)],
        round = sampler->trial / COUNT_OF(magnitude_bits);
    Wide random = mix_bits(key, (uint64_t)sampler->trial), limit = ((Wide)1 << bits) - 1;
    if (type == &type_bool) return (Datum){random % 3 == 0};
    Wide highest = is_whole(type) ? highest_of(type) : (Wide)1 << (type->size > 2 ? LARGEST_FLOAT_BITS : 8);
    limit = limit < highest ? limit : highest;
    positive |= sampler->only_positive;
    Wide number = positive ? 1 + random % limit : random % (limit + 1);
    if (!positive && type->kind != TYPE_UNSIGNED && round % 2 && mix_bits((uint64_t)random, 0) % 2)
        number = -number;
    return is_whole(type) ? (Datum){number}
                          : (Datum){.real = (double)number / ((sampler->trial + round / 2) % 3 == 2 ? 8 : 1)};
}

static uint64_t key_of(const char *name) { return hash_bytes(0, name, strlen(name)); }

static Datum free_variable(Evaluator *evaluator, Node node) {
    const Variable *variable = node->variable;
    switch (variable->kind) {
    /* An integer parameter is mostly a size or a limit. */
    case VARIABLE_VALUE:
        return made_up(evaluator, node->type, key_of(variable->name), is_integer(node->type));
    case VARIABLE_LENGTH:
    case VARIABLE_COUNT:
    case VARIABLE_BATCH_SIZE: return (Datum){sample_length(sampler_of(evaluator))};
    case VARIABLE_INDEX: return evaluate(evaluator, variable->begin, 0, NULL, NULL);
    default: return (Datum){0};
    }
}

/* The place of a buffer's element: an index for each axis, and then the batch. */
typedef struct Point {
    int rank;
    Node variables[MAX_AXES + 1];
    Datum values[MAX_AXES + 1];
} Point;

static Point point_in(const Buffer *buffer, const Datum *indices) {
    Point point = {.rank = buffer->lengths.count + buffer->batched};
    for (int axis = 0; axis < point.rank; axis++) {
        point.variables[axis] = axis < buffer->lengths.count ? index_parameter(axis) : batch_variable();
        point.values[axis] = indices[axis];
    }
    return point;
}

static Datum value_at(Evaluator *evaluator, Node node, const Point *point) {
    return evaluate(evaluator, node, point->rank, point->variables, point->values);
}

static Datum scanned(Evaluator *evaluator, const Buffer *buffer, Point point) {
    Wide *at = &point.values[buffer->lengths.count - 1].integer, end = *at + !buffer->exclusive;
    Datum total = value_at(evaluator, buffer->identity, &point);
    for (*at = 0; *at < end && !evaluator->failed; ++*at)
        total = evaluate_combine(evaluator, buffer->monoid, total, value_at(evaluator, buffer->body, &point));
    return buffer->body->type == buffer->type ? total : (Datum){.parts = duplicate(&total, sizeof total)};
}

/* A sample filter keeps as many as are read from it, so its first axis does not end. */
static Datum filtered(Evaluator *evaluator, const Buffer *buffer, Wide place) {
    enum { MAX_TRIED = 256 };
    Point point = {.rank = buffer->space.count};
    for (int tried = 0; tried < MAX_TRIED; tried++) {
        Wide rest = tried;
        for (int axis = point.rank - 1; axis >= 0; axis--) {
            Wide length = axis ? evaluate(evaluator, buffer->space.items[axis], 0, NULL, NULL).integer : 0;
            point.variables[axis] = index_parameter(axis);
            point.values[axis].integer = length > 0 ? rest % length : rest;
            rest /= length > 0 ? length : 1;
        }
        if (value_at(evaluator, buffer->keep, &point).integer && place-- == 0)
            return value_at(evaluator, buffer->body, &point);
    }
    evaluator->failed = true;
    return (Datum){0};
}

static Datum sorted(Evaluator *evaluator, const Buffer *buffer, Point point) {
    enum { MAX_KEYS = 32 };
    const Sort *sort = &buffer->sort;
    Wide *at = &point.values[buffer->lengths.count - 1].integer, place = *at,
         count = evaluate(evaluator, LAST(buffer->lengths), 0, NULL, NULL).integer;
    evaluator->failed |= sort->has_words || sort->bits || count > MAX_KEYS;
    Datum keys[MAX_KEYS] = {0};
    for (*at = 0; *at < count && !evaluator->failed; ++*at)
        keys[*at] = evaluator->element(evaluator, sort->keys, point.values);
    for (int i = 0; i < count && take_steps(evaluator, (int64_t)count); i++) {
        int rank = 0;
        for (int j = 0; j < count; j++) {
            Datum a = keys[sort->descending ? i : j], b = keys[sort->descending ? j : i];
            bool whole = is_whole(sort->keys->type), tied = whole ? a.integer == b.integer : a.real == b.real;
            rank += tied ? j < i : whole ? a.integer < b.integer : a.real < b.real;
        }
        if (rank == place) return sort->gives_order ? (Datum){i} : keys[i];
    }
    evaluator->failed = true;
    return (Datum){0};
}

static Datum element_of(Evaluator *evaluator, const Buffer *buffer, const Datum *indices) {
    evaluator->failed |= buffer->lengths.count > MAX_AXES;
    if (evaluator->failed) return (Datum){0};
    Point point = point_in(buffer, indices);
    switch (buffer->kind) {
    case BUFFER_ELEMENTS: return value_at(evaluator, buffer->body, &point);
    case BUFFER_SCAN: return scanned(evaluator, buffer, point);
    case BUFFER_FILTER: return filtered(evaluator, buffer, indices[0].integer);
    case BUFFER_SORT: return sorted(evaluator, buffer, point);
    default: break;
    }
    uint64_t key = key_of(buffer->name);
    for (int axis = 0; axis < point.rank; axis++) key = mix_bits(key, (uint64_t)indices[axis].integer);
    /* A scatter's result is not computed. It stands for counts, which cannot be negative. */
    return made_up(evaluator, buffer->type, key, buffer->kind != BUFFER_INPUT);
}

Sampler new_sampler(bool only_positive) {
    return (Sampler){{.free_variable = free_variable, .element = element_of}, only_positive, 0};
}

typedef struct Walk {
    Evaluator *evaluator;
    const Domain *domain;
    Node item;
    Point point; /* of the loops that are open */
    Datum *items;
    int wanted, count, visits;
} Walk;

static void walk_domain(Walk *walk) {
    enum { MAX_VISITS = 64 };
    Evaluator *evaluator = walk->evaluator;
    Point *point = &walk->point;
    int level = point->rank, index = level - walk->domain->over_batch;
    if (index == walk->domain->indices.count) {
        if (value_at(evaluator, walk->domain->keep, point).integer)
            walk->items[walk->count++] = value_at(evaluator, walk->item, point);
        return;
    }
    Node variable = index < 0 ? batch_variable() : walk->domain->indices.items[index];
    Wide at = index < 0 ? 0 : value_at(evaluator, variable->variable->begin, point).integer,
         end = value_at(evaluator, index < 0 ? batch_size() : variable->variable->end, point).integer;
    /* Some ranges, such as n - 100, are empty for every sample length. */
    if (end <= at && index == 0 && !walk->domain->over_batch) {
        end = at + walk->wanted;
        evaluator->exceeded_range = true;
    }
    point->variables[point->rank++] = variable;
    for (; at < end && walk->count < walk->wanted && walk->visits++ < MAX_VISITS; at++) {
        point->values[level].integer = at;
        walk_domain(walk);
    }
    point->rank--;
}

int sample_items(Sampler *sampler, const Domain *domain, Node item, int wanted, Datum *items) {
    Walk walk = {&sampler->evaluator, domain, item, .items = items, .wanted = wanted};
    if (domain->indices.count <= MAX_AXES) walk_domain(&walk);
    return sampler->evaluator.failed ? 0 : walk.count;
}
