/* Makes up an op's inputs, and computes from them the items that a reduction or scan would see.
 *
 * An input's element is a hash of the trial and its indices, so nothing is stored. Other arrays are computed
 * from their definitions, an element at a time. Trials go through magnitudes from 1 bit to the whole type,
 * with and without signs and fractions. Small ones come first, since they make the plainest counterexamples.
 * Some trials mix in special values: NaN, the infinities and the type's limits, or the constants that the
 * spec compares with and their neighbours. */
#include "check/foldings.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { LARGEST_FLOAT_BITS = 20 };

static const int magnitude_bits[] = {3, 2, 4, 1, 7, 2, 10, 15, 3, 20, 31, 64};

static const Sampler *sampler_of(const Evaluator *evaluator) { return (const Sampler *)evaluator; }

static Wide sample_length(const Sampler *sampler) { return 7 + sampler->trial % 5 * 2; }

/* A threshold or its neighbour. Returns false if the type cannot hold it, or it breaks `positive`. A negative
 * threshold itself is always allowed, since it is likely to mark a missing value. */
static bool near_threshold(const Sampler *sampler, const Type *type, uint64_t random, bool positive,
                           Datum *value) {
    static const int offsets[] = {0, 0, 1, -1};
    if (!sampler->thresholds.count) return false;
    Node threshold =
        sampler->thresholds.items[random / COUNT_OF(offsets) % (uint64_t)sampler->thresholds.count];
    int offset = offsets[random % COUNT_OF(offsets)];
    double real = (is_whole(threshold->type) ? (double)threshold->integer : threshold->real) + offset;
    if (positive && (real == 0 || (real < 0 && offset))) return false;
    if (!is_whole(type)) {
        value->real = real;
        return true;
    }
    if (!(fabs(real) <= 0x1p64)) return false;
    value->integer = is_whole(threshold->type) ? threshold->integer + offset : (Wide)real;
    return value->integer >= lowest_of(type) && value->integer <= highest_of(type);
}

static Datum extreme(const Type *type, uint64_t random, bool positive) {
    bool low = !positive && random % 2;
    if (is_whole(type)) return (Datum){low ? lowest_of(type) : highest_of(type)};
    double size = random / 2 % 2      ? INFINITY
                  : type == &type_f64 ? DBL_MAX
                  : type == &type_f16 ? 65504
                                      : FLT_MAX;
    return (Datum){.real = low ? -size : size};
}

/* Three trials in seven have special values, each of one sort, in about a third of their numbers. */
static bool special_value(const Sampler *sampler, const Type *type, uint64_t key, bool positive,
                          Datum *value) {
    uint64_t random = mix_bits(~key, (uint64_t)sampler->trial);
    if (random % 3) return false;
    switch (sampler->trial % 7) {
    case 2: return near_threshold(sampler, type, random / 3, positive, value);
    case 4: value->real = NAN; return !is_whole(type);
    case 6: *value = extreme(type, random / 3, positive); return true;
    default: return false;
    }
}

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
    Datum special = {0};
    if (special_value(sampler, type, key, positive, &special)) return special;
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
    /* An integer parameter is usually a size or a limit, so it is kept positive. */
    case VARIABLE_VALUE:
        return made_up(evaluator, node->type, key_of(variable->name), is_integer(node->type));
    case VARIABLE_LENGTH:
    case VARIABLE_COUNT:
    case VARIABLE_BATCH_SIZE: return (Datum){sample_length(sampler_of(evaluator))};
    case VARIABLE_INDEX: return evaluate(evaluator, variable->begin, 0, NULL, NULL);
    default: return (Datum){0};
    }
}

/* Variables and their values: for a buffer's element, an index for each axis and then the batch. */
typedef struct Point {
    int rank;
    Node variables[MAX_AXES + 1];
    Datum values[MAX_AXES + 1];
} Point;

static Point point_in(const Buffer *buffer, const Datum *indices) {
    Point point = {.rank = axis_count(buffer)};
    for (int axis = 0; axis < point.rank; axis++) {
        point.variables[axis] = axis < buffer->lengths.count ? index_parameter(axis) : buffer->batch;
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

/* Element `place` of a filter's result. The filter's first axis is taken to be endless, so that the element
 * exists. */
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
        keys[*at] = evaluator->element(evaluator, sort->inputs[SORT_KEYS], point.values);
    for (int i = 0; i < count && take_steps(evaluator, (int64_t)count); i++) {
        int rank = 0;
        for (int j = 0; j < count; j++) {
            Datum a = keys[sort->descending ? i : j], b = keys[sort->descending ? j : i];
            bool whole = is_whole(sort->inputs[SORT_KEYS]->type),
                 tied = whole ? a.integer == b.integer : a.real == b.real;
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

static void note_comparison(Sampler *sampler, Node node) {
    Prim prim = node->prim;
    sampler->tests_for_nan |= prim == PRIM_ISNAN || prim == PRIM_ISFINITE ||
                              (prim == PRIM_EQUAL && argument(node, 0) == argument(node, 1));
    if (prim != PRIM_LESS && prim != PRIM_AT_MOST && prim != PRIM_EQUAL && prim != PRIM_MIN &&
        prim != PRIM_MAX)
        return;
    EACH (operand, node->arguments)
        if (is_constant(operand) && position_in(sampler->thresholds, operand) < 0)
            PUSH(sampler->thresholds, operand);
}

/* Looks through the nodes, and the fns that they call, for what samples should include or avoid. */
static void survey(Sampler *sampler, Nodes roots, Map *seen) {
    Nodes nodes = reachable(roots, 0);
    EACH (node, nodes) {
        if (node->kind == NODE_PRIMITIVE) note_comparison(sampler, node);
        sampler->only_positive |= is_prim(node, PRIM_REM) || is_prim(node, PRIM_FMOD) ||
                                  (is_prim(node, PRIM_QUOT) && !is_constant(argument(node, 1)));
        if (node->kind == NODE_CALL && map_add(seen, node->function))
            survey(sampler, nodes_in_steps(node->function->steps), seen);
    }
}

Sampler new_sampler(const Domain *domain, Folding folding) {
    Sampler sampler = {.evaluator = {.free_variable = free_variable, .element = element_of}};
    Map seen = {0};
    survey(&sampler, NODES(folding.monoid->combine), &seen);
    /* The item adds only its thresholds. */
    Sampler with_item = sampler;
    survey(&with_item, NODES(folding.item.node, domain->keep), &seen);
    sampler.thresholds = with_item.thresholds;
    return sampler;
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
    int level = point->rank, index = level - (walk->domain->batch != NULL);
    if (index == walk->domain->indices.count) {
        if (value_at(evaluator, walk->domain->keep, point).integer)
            walk->items[walk->count++] = value_at(evaluator, walk->item, point);
        return;
    }
    Node variable =
        walk->domain->batch && level == 0 ? walk->domain->batch : walk->domain->indices.items[index];
    Wide at = value_at(evaluator, variable->variable->begin, point).integer,
         end = value_at(evaluator, variable->variable->end, point).integer;
    /* Some ranges, such as n - 100, are empty for every sample length. */
    if (end <= at && index == 0 && !walk->domain->batch) {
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
