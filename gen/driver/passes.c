/* The one table of passes. Each runs over the whole module before the next begins, so `kgen --dump=PASS` can
 * stop after any of them and print what it leaves. To add a pass, add a row. */
#include "driver/passes.h"

#include "emit/code.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "lower/cpu.h"
#include "schedule/passes.h"
#include "transform/transform.h"

#define EACH_GENERAL_PROGRAM(program, compilation)                                                           \
    EACH (op, (compilation)->module->ops)                                                                    \
        EACH (program, op.programs)

/* Alternatives too. */
#define EACH_PROGRAM(program, compilation)                                                                   \
    EACH_GENERAL_PROGRAM (general, compilation)                                                              \
        for (Programs family = with_alternatives(general); family.count; family.count = 0)                   \
            EACH (program, family)

/* ---- The array IR */

static void check(Compilation *compilation) {
    compilation->module = check_module(compilation->file, compilation->names, compilation->report);
}

static void specialize(Compilation *compilation) {
    EACH_GENERAL_PROGRAM (program, compilation) specialize_for_constants(program);
}

static void guard(Compilation *compilation) {
    EACH_PROGRAM (program, compilation) guard_faults(program);
}

static void elect(Compilation *compilation) {
    EACH_PROGRAM (program, compilation) elect_winners(program, compilation->report);
}

static void roll(Compilation *compilation) {
    EACH_PROGRAM (program, compilation) roll_contractions(program);
}

static void add_speculation(Compilation *compilation) {
    EACH_GENERAL_PROGRAM (program, compilation) speculate(program);
}

static void sorts(Compilation *compilation) {
    EACH_PROGRAM (program, compilation) fuse_sorts(program);
}

static const char *first_program_fault(const Compilation *compilation, int forbidden_traits) {
    const char *fault = NULL;
    EACH_PROGRAM (program, compilation)
        if (!fault) fault = program_fault(program, forbidden_traits);
    return fault;
}

static const char *verify_checked(const Compilation *compilation) {
    return first_program_fault(compilation, 0);
}
static const char *verify_guarded(const Compilation *compilation) {
    return first_program_fault(compilation, HAS_NEEDED_IF);
}

static void print_programs(Text *out, const Compilation *compilation) {
    EACH_PROGRAM (program, compilation) print_program(out, program);
}

/* ---- Plans */

static void start_plans(Compilation *compilation) {
    EACH_PROGRAM (program, compilation)
        map_put(&compilation->plans, program,
                new_plan(program, program == general ? compilation->report : NEW_ARRAY(Report, 1)));
}

/* An alternative can pass a limit that the general program keeps, as when a constant unrolls a loop. Its
 * errors are not shown, and the general program serves its calls. */
static void drop_failed_alternatives(Compilation *compilation) {
    EACH_GENERAL_PROGRAM (general, compilation) {
        Programs kept = {0};
        EACH (alternative, general->alternatives) {
            const Plan *plan = map_get(&compilation->plans, alternative);
            if (!plan->report->errors) PUSH(kept, alternative);
        }
        general->alternatives = kept;
    }
}

static void weigh_speculation(Compilation *compilation) {
    EACH_GENERAL_PROGRAM (program, compilation) drop_idle_speculation(program, &compilation->plans);
}

static void print_plans(Text *out, const Compilation *compilation) {
    EACH_PROGRAM (program, compilation) append(out, "%s", plan_text(map_get(&compilation->plans, program)));
}

static const char *verify_plans(const Compilation *compilation) {
    EACH_PROGRAM (program, compilation) {
        const char *fault = plan_fault(map_get(&compilation->plans, program));
        if (fault) return format("in the plan of %s, %s", program->interface->declaration->name, fault);
    }
    return NULL;
}

static bool run_plan_passes(Plan *plan);

static void add_plans_for_sizes(Compilation *compilation) {
    EACH_GENERAL_PROGRAM (general, compilation) {
        Programs family = with_alternatives(general);
        general->alternatives = (Programs){0};
        Map seldom = {0}; /* these serve only the calls that a speculation fails */
        EACH (program, family)
            if (program->speculates_on) map_add(&seldom, program->speculates_on);
        EACH (program, family) {
            Plan *better = plan_that_always_wins(map_get(&compilation->plans, program), run_plan_passes);
            if (better) map_put(&compilation->plans, program, better);
            for (Device device = 0; device < DEVICE_COUNT; device++) {
                if ((device == DEVICE_GPU && !compilation->with_cuda) || map_get(&seldom, program)) continue;
                Plan *plan =
                    plan_with_less_stored(map_get(&compilation->plans, program), device, run_plan_passes);
                if (!plan) continue;
                map_put(&compilation->plans, plan->program, plan);
                PUSH(general->alternatives, (Program *)plan->program);
            }
            if (program != general) PUSH(general->alternatives, program);
        }
    }
}

/* The rest of the row of a pass that changes each plan on its own. */
#define ON_PLANS(function) NULL, print_plans, verify_plans, function

/* ---- The loop IR, and C */

static void lower_stages(Compilation *compilation) {
    compilation->printer =
        lower_module(compilation->module, &compilation->plans, compilation->with_cuda, compilation->report);
}

static void print_units(Text *out, const Compilation *compilation) {
    EACH (unit, compilation->printer->units) print_loop_code(out, &unit->code);
}

static const char *verify_units(const Compilation *compilation) {
    const char *fault = NULL;
    EACH (unit, compilation->printer->units)
        if (!fault) fault = verify_loop_code(&unit->code);
    return fault;
}

static void add_cpu_loops(Compilation *compilation) {
    EACH (unit, compilation->printer->units)
        if (unit->stage->runs_on[DEVICE_CPU]) unit->cpu = lower_for_cpu(unit);
}

#define EACH_CPU_PATH(path, compilation)                                                                     \
    EACH (unit, (compilation)->printer->units)                                                               \
        if (unit->cpu)                                                                                       \
            EACH (path, unit->cpu->paths)

static void print_cpu_loops(Text *out, const Compilation *compilation) {
    EACH_CPU_PATH (path, compilation) print_loop_code(out, &path->code);
}

static const char *verify_cpu_loops(const Compilation *compilation) {
    EACH_CPU_PATH (path, compilation) {
        const char *fault = verify_loop_code(&path->code);
        if (fault) return fault;
    }
    return NULL;
}

static void emit(Compilation *compilation) { describe_module(compilation->printer); }

static void print_stage_code(Text *out, const Compilation *compilation) {
    Text code = {0};
    EACH (unit, compilation->printer->units)
        append(&code, "%s", stage_code(&compilation->printer->tuples, unit, false));
    append(out, "%s", resolve_lines(text_of(&code), "<dump>"));
}

static const Pass passes[] = {
    {"check", "check names, types and shapes, and build the array IR", check, print_programs, verify_checked,
     NULL},
    {"specialize", "add an alternative for each choice of constants in @specialize", specialize,
     print_programs, verify_checked, NULL},
    {"guard", "keep code that the spec skips from reporting faults", guard, print_programs, verify_guarded,
     NULL},
    {"elect", "choose one whole winner where assignments collide", elect, print_programs, verify_guarded,
     NULL},
    {"roll", "keep the short loops of contractions from being unrolled", roll, print_programs, verify_guarded,
     NULL},
    {"speculate", "add an alternative that may assume what usual calls meet", add_speculation, print_programs,
     verify_guarded, NULL},
    {"sorts", "fuse the maps on either side of a sort into its passes", sorts, print_programs, verify_guarded,
     NULL},
    {"fuse", "decide which arrays are inlined and which are stored", start_plans, print_plans, verify_plans,
     fuse_arrays},
    {"lower", "give each stored array a stage", ON_PLANS(lower_arrays)},
    {"hoist", "move reductions and invariant loops into kernels of their own", ON_PLANS(hoist_loops)},
    {"simplify", "drop the checks and clamps that the ranges of the axes decide", ON_PLANS(simplify_stages)},
    {"strip-mine", "make two axes of one whose index is divided", ON_PLANS(strip_mine)},
    {"assume", "drop the checks that the host can make at the call", ON_PLANS(assume_in_range)},
    {"padding", "give a convolution a padded copy of its input", ON_PLANS(pad_operands)},
    {"tables", "look up costly functions of one byte", ON_PLANS(tabulate_bytes)},
    {"invariants", "move costly arithmetic out of the axes that it ignores", ON_PLANS(hoist_invariants)},
    {"order", "read old versions of arrays before they are overwritten", ON_PLANS(order_stages)},
    {"snapshot", "copy the arrays that are overwritten before they are read", ON_PLANS(add_snapshots)},
    {"limits", "refuse a stage with too many axes or stores", ON_PLANS(check_limits)},
    {"prune", "drop what nothing reads", ON_PLANS(prune_stages)},
    {"merge", "fuse kernels over one space, and runs of kernels along the same rows", ON_PLANS(merge_stages)},
    {"in-place", "find the inputs that may be the same view as an output", ON_PLANS(find_in_place)},
    {"split", "cut an axis where a test of its index changes", ON_PLANS(split_maps)},
    {"rescale", "offer a GPU one kernel for a softmax of sums", ON_PLANS(fuse_by_rescaling)},
    {"lifetimes", "list the scratch arrays, and when each is live", ON_PLANS(find_lifetimes)},
    {"interior", "specialise stencils for their interior", ON_PLANS(version_interiors)},
    {"index32", "specialise gathers for 32-bit indices", ON_PLANS(version_index32)},
    {"accesses", "hand affine reads to the skeletons", ON_PLANS(choose_accesses)},
    {"parts", "load only the needed parts of large elements", ON_PLANS(load_parts)},
    {"contractions", "split the terms of reductions that reuse their values, for tiles",
     ON_PLANS(find_contractions)},
    {"row-gathers", "hand gathers of whole rows to the skeletons", ON_PLANS(gather_rows)},
    {"limits-again", "refuse a stage with too many accesses", ON_PLANS(check_limits)},
    {"payoff", "drop an alternative whose assumptions gain nothing", weigh_speculation, print_plans,
     verify_plans, NULL},
    {"devices", "give each device a plan with its own alternatives", ON_PLANS(plan_devices)},
    {"chains", "let the CPU take slices through several steps, with halos", ON_PLANS(find_chains)},
    {"gpu-chains", "let a GPU take tiles through stencils and windows, in shared memory",
     ON_PLANS(find_gpu_chains)},
    {"sizes", "add a plan that stores less, where the lengths decide which is faster", add_plans_for_sizes,
     print_plans, verify_plans, NULL},
    {"loops", "lower each kernel's functions, and its fns, to the loop IR", lower_stages, print_units,
     verify_units, NULL},
    {"cpu-loops", "generate the CPU's element loops for each instruction set", add_cpu_loops, print_cpu_loops,
     verify_cpu_loops, NULL},
    {"emit", "spell the loop IR as C, and gather the templates' records", emit, print_stage_code, NULL, NULL},
};

static bool run_plan_passes(Plan *plan) {
    for (int i = 0; i < COUNT_OF(passes) && !plan->report->errors; i++)
        if (passes[i].run_on_plan) passes[i].run_on_plan(plan);
    return !plan->report->errors;
}

const Pass *find_pass(const char *name) {
    for (int i = 0; i < COUNT_OF(passes); i++)
        if (passes[i].print && equal(passes[i].name, name)) return &passes[i];
    return NULL;
}

const char *list_passes(void) {
    Text list = {0};
    for (int i = 0; i < COUNT_OF(passes); i++)
        if (passes[i].print) append(&list, "  %-12s %s\n", passes[i].name, passes[i].summary);
    return text_of(&list);
}

bool run_passes(Compilation *compilation, const Pass *last) {
    int errors = compilation->report->errors;
    for (const Pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        if (pass->run) pass->run(compilation);
        if (pass->run_on_plan) {
            EACH_PROGRAM (program, compilation) pass->run_on_plan(map_get(&compilation->plans, program));
            drop_failed_alternatives(compilation);
        }
        if (compilation->report->errors > errors) return false;
        const char *fault = compilation->verifies && pass->verify ? pass->verify(compilation) : NULL;
        if (fault) internal_error(__FILE__, __LINE__, format("after the pass '%s': %s", pass->name, fault));
        if (pass == last) break;
    }
    return true;
}
