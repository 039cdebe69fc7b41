/* Turns work into time, by the roofline model: a kernel takes as long as its bytes or its operations,
 * whichever take longer, and a little of the other and a launch besides. The lengths are not known, so two
 * costs are compared over a range of imagined calls: all lengths alike or one of them short, and from tiny to
 * huge. */
#include "schedule/cost.h"

#include <math.h>

/* In picoseconds. Only their ratios matter, and those change slowly from one generation to the next. */
typedef struct Rates {
    double byte, operation, launch, call;
    double cache_size, cached_byte; /* a kernel that moves fewer bytes finds them in the cache */
} Rates;

static const Rates rates[DEVICE_COUNT] = {
    [DEVICE_CPU] = {.byte = 60,
                    .operation = 10,
                    .launch = 20e3,
                    .call = 200e3,
                    .cache_size = 1e6,
                    .cached_byte = 15}, /* one core */
    [DEVICE_GPU] = {.byte = 0.35, .operation = 0.05, .launch = 2.5e6, .call = 3e6}};

/* The share of the shorter of a kernel's two times that the longer does not hide. */
static const double not_overlapped = 0.25;

/* Inlining saves memory and code, so storing must gain this much. A second plan doubles an op's code, so it
 * must gain more. */
static const double worth_storing = 1.15, worth_a_plan = 1.33;
static const double longest_call = 1e11, longest_length = 1 << 28;
enum { MAX_SHORT_LENGTHS = 6, SIZE_STEP = 4 };
static const Sizes large_sizes = {.length = 1 << 20};

Cost cost_of_one(Work work) {
    Cost cost = {0};
    PUSH(cost, work);
    return cost;
}

static double time_to_move(double bytes, Device device) {
    return bytes * (bytes < rates[device].cache_size ? rates[device].cached_byte : rates[device].byte);
}

static double kernel_time(Work work, Device device, Sizes sizes) {
    double moving = time_to_move(evaluate_polynomial(work.bytes, sizes), device),
           computing = evaluate_polynomial(work.operations, sizes) * rates[device].operation;
    return fmax(moving, computing) + not_overlapped * fmin(moving, computing);
}

double typical_time(Work work) { return kernel_time(work, DEVICE_CPU, large_sizes); }

static double time_of(Cost cost, Device device, Sizes sizes) {
    double time = 0;
    EACH (work, cost) time += work.launches * rates[device].launch + kernel_time(work, device, sizes);
    return time;
}

/* No call is faster than its parameters can move. */
static Polynomial parameter_bytes(const Program *program) {
    Polynomial bytes = {0};
    EACH (operand, program->operands)
        if (!operand->value)
            bytes = add_polynomials(
                bytes, 1,
                bytes_of_array(operand->type, operand->batched ? program->batch : NULL, operand->lengths));
    return bytes;
}

/* The largest factor by which a call is faster with `a` than with `b`. */
static double best_speedup(const Plan *plan, Device device, Cost a, Cost b) {
    Polynomial least_bytes = parameter_bytes(plan->program);
    Nodes lengths = {0};
    for (int side = 0; side < 2; side++) {
        Cost cost = side ? b : a;
        EACH (work, cost) {
            add_free_lengths(&lengths, work.bytes);
            add_free_lengths(&lengths, work.operations);
        }
    }
    int short_lengths = lengths.count < 2                   ? 0
                        : lengths.count < MAX_SHORT_LENGTHS ? lengths.count
                                                            : MAX_SHORT_LENGTHS;
    double best = 0;
    for (int s = -1; s < short_lengths; s++)
        for (int64_t length = SIZE_STEP; (double)length <= longest_length; length *= SIZE_STEP) {
            Sizes sizes = {(double)length, s < 0 ? NULL : lengths.items[s]};
            double with_a = time_of(a, device, sizes), with_b = time_of(b, device, sizes);
            double least = time_to_move(evaluate_polynomial(least_bytes, sizes), device);
            double rest = rates[device].call + fmax(least - fmin(with_a, with_b), 0);
            best = fmax(best, (rest + with_b) / (rest + with_a));
            if (fmin(with_a, with_b) > longest_call) break;
        }
    return best;
}

bool is_ever_faster(const Plan *plan, Device device, Cost a, Cost b) {
    return best_speedup(plan, device, a, b) > worth_a_plan;
}

bool is_never_slower(const Plan *plan, Device device, Cost a, Cost b) {
    const double negligible = 1.02;
    return best_speedup(plan, device, b, a) < negligible && !faster_when(device, a, b);
}

bool is_worth_storing(const Plan *plan, Cost if_inlined, Cost if_stored) {
    double gain = 0, loss = 0;
    Cost without_launches = {0};
    EACH (work, if_stored)
        PUSH(without_launches, (Work){work.bytes, work.operations, work_at < if_inlined.count});
    for (Device device = 0; device < DEVICE_COUNT; device++) {
        if (!has_plan_for(plan->program, device)) continue;
        gain = fmax(gain, best_speedup(plan, device, if_stored, if_inlined));
        if (gain > worth_storing) loss = fmax(loss, best_speedup(plan, device, if_inlined, without_launches));
    }
    /* Where neither is worth a second plan, the one that loses less in large calls is taken. */
    return gain > worth_a_plan || (gain > worth_storing && gain > loss);
}

bool should_store(Plan *plan, Cost if_inlined, Cost if_stored) {
    bool gains = is_worth_storing(plan, if_inlined, if_stored);
    for (Device device = 0; gains && device < DEVICE_COUNT; device++) {
        if (!has_plan_for(plan->program, device) || !is_ever_faster(plan, device, if_inlined, if_stored))
            continue;
        if (plan->program->prefers_inlining) return false;
        plan->wants_inlining[device] = true;
    }
    return gains;
}

/* Its time, taking each kernel to be limited by what limits it in a large call. */
static Polynomial time_polynomial(Cost cost, Device device) {
    Polynomial time = {0};
    Rates rate = rates[device];
    EACH (work, cost) {
        bool by_bytes = evaluate_polynomial(work.bytes, large_sizes) * rate.byte >=
                        evaluate_polynomial(work.operations, large_sizes) * rate.operation;
        time = add_polynomials(time, rate.byte * (by_bytes ? 1 : not_overlapped), work.bytes);
        time = add_polynomials(time, rate.operation * (by_bytes ? not_overlapped : 1), work.operations);
        time = add_polynomials(time, work.launches, product_of_lengths(rate.launch, (Nodes){0}));
    }
    return time;
}

/* The host knows no count and no range from the data, so it takes a capacity and a guess for them. */
static Node known_on_host(Node length, double *factor) {
    if (!is_variable(length, VARIABLE_INDEX)) return at_least_zero(length);
    *factor *= evaluate_polynomial(product_of_lengths(1, NODES(length)), large_sizes);
    return index_constant(1);
}

Node faster_when(Device device, Cost a, Cost b) {
    enum { PRECISION = 8 }; /* the smallest factor, if several that vary must keep their ratios */
    Polynomial saved = add_polynomials(time_polynomial(b, device), -1, time_polynomial(a, device));
    Nodes products = {0};
    double unit = INFINITY;
    int varying = 0;
    EACH (monomial, saved) {
        double *factor = &saved.items[monomial_at].factor;
        PUSH(products, index_constant(1));
        EACH (length, monomial.lengths)
            LAST(products) = binary(PRIM_MUL, LAST(products), known_on_host(length, factor));
        if (is_constant(LAST(products)) || fabs(*factor) < rates[device].operation * not_overlapped) continue;
        unit = fmin(unit, fabs(*factor));
        varying++;
    }
    unit = !varying ? rates[device].byte : varying > 1 ? unit / PRECISION : unit;
    Node gain = index_constant(0), loss = gain;
    EACH (monomial, saved) {
        Wide whole = llround(fmin(fabs(monomial.factor) / unit, (double)INT32_MAX));
        Node *sum = monomial.factor > 0 ? &gain : &loss;
        if (whole)
            *sum =
                binary(PRIM_ADD, *sum, binary(PRIM_MUL, index_constant(whole), products.items[monomial_at]));
    }
    return is_integer_constant(loss, 0) ? NULL : binary(PRIM_SUB, gain, loss);
}
