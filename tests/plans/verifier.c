/* Plants one fault at a time in a sound plan, and requires the verifier to name it. The argument is specs/.
 */
#include "driver/files.h"
#include "driver/passes.h"

#include <stdio.h>
#include <string.h>

static PlanNode *step(Plan *plan, int at) { return plan->root->children.items[at]; }
static PlanNode *preferred(Plan *plan) { return step(plan, 0)->children.items[PREFERRED]; }
static Stage *first_stage(Plan *plan) { return plan->stages.items[0]; }
static Sink *first_store(Plan *plan) { return find_sink(first_stage(plan), SINK_STORE); }
static Nodes shifted(Nodes at, int by) { return NODES(binary(PRIM_ADD, at.items[0], index_constant(by))); }

static void load_past_the_end(Plan *plan) {
    Access *load = &first_stage(plan)->loads.items[0];
    load->at = shifted(load->at, 1);
}

static void store_past_the_end(Plan *plan) { first_store(plan)->at = shifted(first_store(plan)->at, 1); }
static void store_before_the_start(Plan *plan) { first_store(plan)->at = shifted(first_store(plan)->at, -1); }
static void store_an_index(Plan *plan) { first_store(plan)->value = first_stage(plan)->outer.items[0]; }
static void store_to_the_input(Plan *plan) {
    first_store(plan)->buffer = first_stage(plan)->loads.items[0].buffer;
}
static void store_in_no_epilogue(Plan *plan) { first_store(plan)->in_epilogue = true; }
static void forget_the_loads(Plan *plan) { first_stage(plan)->loads.count = 0; }
static void forget_the_sinks(Plan *plan) { first_stage(plan)->sinks.count = 0; }
static void forget_the_halo(Plan *plan) { step(plan, 0)->halo = NODES(index_constant(0), index_constant(0)); }
static void forget_the_assumptions(Plan *plan) { plan->conditions.count = 0; }
static void forget_the_fallback(Plan *plan) { step(plan, 0)->children.count = 1; }
static void forget_the_condition(Plan *plan) { plan->root->children.items[0] = preferred(plan); }
static void forget_an_axis(Plan *plan) { preferred(plan)->stage->outer.count = 0; }
static void forget_the_fused_store(Plan *plan) { preferred(plan)->stage->sinks.count--; }
static void give_the_cpu_fused_rows(Plan *plan) {
    plan->for_device[DEVICE_CPU] = plan->for_device[DEVICE_GPU];
}
static void use_an_unfinished_sum(Plan *plan) { first_store(plan)->phase = 1; }
static void scan_and_reduce(Plan *plan) { find_sink(first_stage(plan), SINK_REDUCE)->kind = SINK_SCAN; }

static void swap_the_steps(Plan *plan) {
    PlanNode *first = step(plan, 0);
    plan->root->children.items[0] = step(plan, 1);
    plan->root->children.items[1] = first;
}

static void end_a_lifetime_early(Plan *plan) {
    Lifetime *lifetime = map_get(&plan->lifetimes, LAST(plan->operands));
    lifetime->last--;
}

typedef struct Case {
    const char *spec, *op;
    void (*plant)(Plan *plan);
    const char *complaint;
} Case;

static const Case cases[] = {
    {"fusion", "axpy", load_past_the_end, "leaves its range"},
    {"fusion", "axpy", store_past_the_end, "an access to y leaves its range"},
    {"fusion", "axpy", store_before_the_start, "an access to y leaves its range"},
    {"fusion", "axpy", store_an_index, "wrong type"},
    {"fusion", "axpy", store_in_no_epilogue, "no accumulator"},
    {"fusion", "axpy", forget_the_loads, "outside its scope"},
    {"fusion", "axpy", forget_the_sinks, "no sink"},
    {"fusion", "cheap_neighbours", store_to_the_input, "the input x is written"},
    {"fusion", "reverse", swap_the_steps, "old_x is read before it is written"},
    {"fusion", "reverse", end_a_lifetime_early, "old_x is used outside its lifetime"},
    {"indices", "guarded", forget_the_halo, "an access to x leaves its range"},
    {"indices", "guarded", forget_the_fallback, "two alternatives"},
    {"indices", "guarded", forget_the_condition, "without its condition"},
    {"indices", "sample", forget_an_axis, "differ in their space"},
    {"speculation", "frames", forget_the_assumptions, "an access to x leaves its range"},
    {"speculation", "pool", forget_the_assumptions, "an access to x leaves its range"},
    {"reductions", "extremes", scan_and_reduce, "no skeleton"},
    {"reductions", "softmax", forget_the_fused_store, "only one alternative of a choice writes y"},
    {"reductions", "softmax", give_the_cpu_fused_rows, "the other device"},
    {"reductions", "softmax", use_an_unfinished_sum, "outside its scope"},
};

static Plan *fresh_plan(const char *folder, Case test) {
    Report *report = NEW(Report, .stream = stderr);
    Loader loader = {.names = NEW(Interner, 0), .report = report};
    Strings paths = {0};
    PUSH(paths, format("%s/%s.kspec", folder, test.spec));
    Files files = load_specs(&loader, paths);
    ENSURE(files.count == 1);
    Compilation compilation = {files.items[0], loader.names, report, .with_cuda = true};
    ENSURE(run_passes(&compilation, find_pass("devices")));
    Plan *plan = NULL;
    EACH (op, compilation.module->ops)
        if (equal(op.interface->declaration->name, test.op))
            plan = map_get(&compilation.plans, with_alternatives(op.programs.items[0]).items[0]);
    ENSURE(plan && !plan_fault(plan));
    return plan;
}

int main(int count, char **arguments) {
    ENSURE(count == 2);
    int failures = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Plan *plan = fresh_plan(arguments[1], cases[i]);
        cases[i].plant(plan);
        const char *fault = plan_fault(plan);
        if (fault && strstr(fault, cases[i].complaint)) continue;
        printf("FAILED: case %d should give '%s', but gave '%s'\n", i, cases[i].complaint,
               fault ? fault : "");
        failures++;
    }
    arena_release();
    return failures > 0;
}
