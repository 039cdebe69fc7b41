/* The order of an array's axes in memory, and exact tests for overlap. */
#include "runtime/core/array.h"
#include "runtime/core/dtype.h"

static uint64_t magnitude(int64_t stride) { return stride < 0 ? -(uint64_t)stride : (uint64_t)stride; }

static bool has_elements(const kg_array *a) {
    for (int axis = 0; axis < a->ndim; axis++)
        if (!a->shape[axis]) return false;
    return true;
}

bool kg_is_dense(const kg_array *a) {
    int64_t stride = 1;
    for (int axis = a->ndim - 1; axis >= 0; axis--) {
        if (a->shape[axis] > 1 && a->strides[axis] != stride) return !has_elements(a);
        stride *= a->shape[axis];
    }
    return true;
}

void kg_memory_order(int ndim, const int64_t *shape, const int64_t *strides, int *order) {
    int places[KG_MAX_DIMS], moving = 0;
    for (int axis = 0; axis < ndim; axis++) {
        order[axis] = axis;
        if (shape[axis] <= 1 || !strides[axis]) continue;
        int at = moving++;
        places[at] = axis;
        for (; at > 0 && magnitude(strides[order[places[at - 1]]]) < magnitude(strides[axis]); at--)
            order[places[at]] = order[places[at - 1]];
        order[places[at]] = axis;
    }
}

bool kg_same_view(const kg_array *a, const kg_array *b) {
    if (a->data != b->data || a->device != b->device || a->ndim != b->ndim ||
        kg_element_size(a->dtype) != kg_element_size(b->dtype))
        return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis] || (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}

/* ---- Overlap. Both tests solve a bounded linear Diophantine problem, as NumPy's shares_memory does: is
 * there a sum of step * x over the terms, with each x in 0..max, that lies at most `slack` below a target?
 * That is NP-hard in general, but real strides leave few choices. A depth-first search, pruned by the range
 * and the gcd of the remaining terms, decides it, and answers true if it runs out of steps. */
typedef struct term {
    uint64_t step, max;
} term;

typedef struct sum {
    term terms[2 * KG_MAX_DIMS]; /* by descending step */
    int count;
    uint64_t slack;
    int steps_left;
} sum;

enum { MAX_SEARCH_STEPS = 100000 };

static void add_term(sum *s, uint64_t step, uint64_t max) {
    if (!step || !max) return;
    int at = 0;
    while (at < s->count && s->terms[at].step > step) at++;
    if (at < s->count && s->terms[at].step == step) {
        s->terms[at].max += max;
        return;
    }
    for (int later = s->count++; later > at; later--) s->terms[later] = s->terms[later - 1];
    s->terms[at] = (term){step, max};
}

static uint64_t gcd(uint64_t a, uint64_t b) { return b ? gcd(b, a % b) : a; }

static bool can_reach(sum *s, int first, uint64_t target) {
    if (first >= s->count) return target <= s->slack;
    term next = s->terms[first];
    uint64_t rest = s->slack, divisor = next.step;
    for (int at = first + 1; at < s->count; at++) {
        rest += s->terms[at].step * s->terms[at].max;
        divisor = gcd(divisor, s->terms[at].step);
    }
    if (target % divisor > s->slack) return false;
    uint64_t x = target > rest ? (target - rest - 1) / next.step + 1 : 0;
    for (; x <= next.max && x <= target / next.step; x++)
        if (--s->steps_left < 0 || can_reach(s, first + 1, target - x * next.step)) return true;
    return false;
}

typedef struct bounds {
    uintptr_t first, last; /* bytes */
} bounds;

static bounds bounds_of(const kg_array *a) {
    uint64_t size = kg_element_size(a->dtype);
    bounds found = {(uintptr_t)a->data, (uintptr_t)a->data + size - 1};
    for (int axis = 0; axis < a->ndim; axis++) {
        uint64_t reach = magnitude(a->strides[axis]) * ((uint64_t)a->shape[axis] - 1) * size;
        if (a->strides[axis] < 0)
            found.first -= reach;
        else
            found.last += reach;
    }
    return found;
}

static void add_axes(sum *s, const kg_array *a) {
    uint64_t size = kg_element_size(a->dtype);
    for (int axis = 0; axis < a->ndim; axis++)
        add_term(s, magnitude(a->strides[axis]) * size, (uint64_t)a->shape[axis] - 1);
    s->slack += size - 1;
}

/* The arrays share a byte if an offset up from a's first byte and an offset down from b's last add up to the
 * distance between those two. */
__attribute__((noinline)) static bool offsets_meet(const kg_array *a, const kg_array *b, uint64_t distance) {
    sum s = {.steps_left = MAX_SEARCH_STEPS};
    add_axes(&s, a);
    add_axes(&s, b);
    return can_reach(&s, 0, distance);
}

bool kg_arrays_overlap(const kg_array *a, const kg_array *b) {
    if (a->device != b->device) return false;
    bounds of_a = bounds_of(a), of_b = bounds_of(b);
    if (of_a.last < of_b.first || of_b.last < of_a.first || !has_elements(a) || !has_elements(b))
        return false;
    return a->data == b->data || offsets_meet(a, b, of_b.last - of_a.first);
}

/* Whether steps forward along `axis` can be cancelled by steps either way along later axes. */
static bool can_undo_move(const kg_array *a, int axis) {
    sum s = {.steps_left = MAX_SEARCH_STEPS};
    uint64_t step = magnitude(a->strides[axis]), reach = 0;
    add_term(&s, step, (uint64_t)a->shape[axis] - 2);
    for (int later = axis + 1; later < a->ndim; later++) {
        add_term(&s, magnitude(a->strides[later]), 2 * ((uint64_t)a->shape[later] - 1));
        reach += magnitude(a->strides[later]) * ((uint64_t)a->shape[later] - 1);
    }
    return reach >= step && can_reach(&s, 0, reach - step);
}

bool kg_overlaps_itself(const kg_array *a) {
    if (kg_is_dense(a)) return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] > 1 && can_undo_move(a, axis)) return true;
    return false;
}
