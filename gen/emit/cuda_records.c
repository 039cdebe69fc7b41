/* The records of templates/cuda.m4. A CUDA skeleton is a C++ template over a struct of traits, which names a
 * stage's types, constants and functions. This file chooses the members of that struct, and the stage's
 * kernels. */
#include "emit/access_groups.h"
#include "emit/printer.h"

enum { TILE_SHAPES = 4 };       /* as in kgen/kernel/cuda/contraction_plan.h */
enum { GROUPS_WITH_BITS = 64 }; /* of accesses, as in KG_CUDA_GROUP_BIT */

/* The members of one struct of traits. */
typedef struct Traits {
    Printer *printer;
    const Unit *unit;
    RecordList types, constants, functions;
} Traits;

static Record *add_entry(Traits *traits, RecordList *list, const char *name, const char *value) {
    PUSH(*list, new_record(&traits->printer->records, "trait"));
    set_word(LAST(*list), "name", name);
    set_text(LAST(*list), "value", value);
    return LAST(*list);
}

static void add_type(Traits *traits, const char *name, const char *type) {
    add_entry(traits, &traits->types, name, type);
}

static void add_constant(Traits *traits, const char *type, const char *name, const char *value) {
    set_word(add_entry(traits, &traits->constants, name, value), "type", type);
}

static void add_flag(Traits *traits, const char *name, bool value) {
    add_constant(traits, "bool", name, value ? "true" : "false");
}

static void add_member_function(Traits *traits, const char *name, const char *callee, bool outlined) {
    Record *function = add_entry(traits, &traits->functions, name, callee);
    set_word(function, "linkage", outlined ? "KG_OUTLINE" : "static KG_MEMBER");
}

/* The member calls the unit's function of that name and suffix. */
static void add_function(Traits *traits, const char *name, const char *suffix, bool outlined) {
    add_member_function(traits, name, format("%s_%s%s", traits->unit->name, name, suffix), outlined);
}

static void set_traits(Record *record, const Traits *traits) {
    set_list(record, "types", traits->types);
    set_list(record, "constants", traits->constants);
    set_list(record, "functions", traits->functions);
}

static void add_monoid(Traits *traits, int phase) {
    const char *suffix = phase_suffix(traits->unit->stage, phase);
    add_type(traits, "state", traits->unit->states.items[phase]->c_name);
    add_function(traits, "identity", suffix, false);
    /* A skeleton combines in many places, so inlining a large function would multiply the kernel's size. */
    add_function(traits, "combine", suffix, has_expensive_combine(traits->unit));
}

/* Whether a phase of fused rows gains by speculative divisions. With a divisor of its own for each element,
 * CUDA's take no more instructions. A function that may compute wrong values must have no effect. */
static bool divides_by_row_value(const Unit *unit, int phase) {
    const Stage *stage = unit->stage;
    if (!unit->carry || stage->reduces_columns || scans_in_passes(stage) ||
        unit->plan->program->attributes.fastmath)
        return false;
    Nodes roots = {0};
    EACH (sink, stage->sinks)
        if (!sink.in_epilogue && sink.phase == phase) PUSH(roots, sink.value);
    Nodes nodes = reachable(roots, 0);
    bool divides = false;
    EACH (node, nodes) {
        if (node->traits & NEEDS_GUARD) return false;
        divides |= is_prim(node, PRIM_QUOT) && node->type == &type_f32 && follows_inner_axes(stage, node) &&
                   !follows_inner_axes(stage, argument(node, 1)) && !is_constant(argument(node, 1));
    }
    return divides;
}

/* Whether the sinks of that phase use the running values of a scan. */
static bool needs_scan(const Stage *stage, int phase) {
    EACH (sink, stage->sinks)
        EACH (scan, stage->sinks)
            if (scan.kind == SINK_SCAN && sink.phase == phase && mentions(sink.value, scan.variable))
                return true;
    return false;
}

static RecordList describe_phases(Traits *owner) {
    const Unit *unit = owner->unit;
    RecordList phases = {0};
    Strings names = {0};
    const char *column_phase = NULL;
    bool scans = scans_in_passes(unit->stage);
    for (int phase = 0; phase < unit->states.count; phase++) {
        Traits traits = {owner->printer, .unit = unit};
        add_monoid(&traits, phase);
        add_function(&traits, "value", phase_suffix(unit->stage, phase), false);
        add_function(&traits, "derive", phase_suffix(unit->stage, phase), false);
        if (scans) add_flag(&traits, "scans", needs_scan(unit->stage, phase));
        PUSH(phases, new_record(&owner->printer->records, "phase"));
        set_number(LAST(phases), "number", phase);
        set_number(LAST(phases), "speculates", divides_by_row_value(unit, phase));
        set_traits(LAST(phases), &traits);
        const char *name = format("%s_phase%d", unit->name, phase);
        if (unit->stage->reduces_columns && phase == unit->states.count - 1)
            column_phase = name;
        else if (scans && phase == 0)
            add_type(owner, "scan_phase", name);
        else
            PUSH(names, name);
    }
    add_type(owner, "carry", unit->carry->c_name);
    if (scans) add_flag(owner, "scans", needs_scan(unit->stage, unit->states.count));
    if (column_phase) {
        add_type(owner, "column_phase", column_phase);
        add_function(owner, "column_epilogue", "", false);
    }
    add_type(owner, "phases", format("kg::phases<%s>", join(names, ", ")));
    return phases;
}

/* The arguments of a kg::access_group that follow its numbers. */
static const char *describe_group(Traits *traits, AccessRole role, AccessGroup group) {
    const Stage *stage = traits->unit->stage;
    Access access = accesses_in_role(stage, role).items[group.origin];
    int first = first_access(stage, role);
    Strings members = {0};
    EACH (member, group.members)
        PUSH(members, format("kg::access<%d, &%s::s%d>", first + member, traits->unit->values[role]->c_name,
                             first + member));
    const char *kind = is_position(access)            ? "position"
                       : role == ROW_KEYS             ? "key"
                       : access.row                   ? "row"
                       : group.layout == GROUP_TAPS   ? "taps"
                       : group.layout == GROUP_RECORD ? "record"
                                                      : "apart";
    return format("kg::group_kind::%s, %d, %s, %s", kind, followed_axes(stage, access),
                  type_name(&traits->printer->tuples, access_type(role, access)),
                  join(members, ",\n            "));
}

static void add_accesses(Traits *traits) {
    static const char *const names[ACCESS_ROLES] = {"loads", "stores", "epilogue_loads", "epilogue_stores",
                                                    "keys"};
    const Stage *stage = traits->unit->stage;
    int number = 0, column = -1, origin = -1;
    for (AccessRole role = LOADS; role < ACCESS_ROLES; role++) {
        AccessGroups groups = group_accesses(stage, accesses_in_role(stage, role));
        Strings entries = {0};
        EACH (group, groups) {
            column += origin != first_access(stage, role) + group.origin;
            origin = first_access(stage, role) + group.origin;
            PUSH(entries, format("\n        kg::access_group<%d, %d, %d, %s>", number++, column, origin,
                                 describe_group(traits, role, group)));
        }
        add_type(traits, names[role], format("kg::accesses<%s>", join(entries, ",")));
    }
}

/* The stage's one scatter combines rows, so it has the kernels that group them. */
static bool groups_rows(const Unit *unit) {
    return unit->stage->column && unit->scatters.items[0]->update->combines;
}

static void add_own_function(Traits *traits, const char *name, const LoopFunction *function) {
    if (function) add_member_function(traits, name, function->name, false);
}

static void add_scatter(Traits *traits, int number) {
    static const char *const operators[] = {
        [MONOID_ADD] = "add", [MONOID_MUL] = "mul", [MONOID_MIN] = "min", [MONOID_MAX] = "max",
        [MONOID_AND] = "and", [MONOID_OR] = "or",   [MONOID_XOR] = "xor"};
    const Unit *unit = traits->unit;
    const Scatter *scatter = unit->scatters.items[number];
    const Update *update = scatter->update;
    add_type(traits, "item", type_name(&traits->printer->tuples, scatter->item));
    add_type(traits, "element",
             type_name(&traits->printer->tuples, memory_type(scatter->sink->buffer->type)));
    add_type(traits, "update",
             format("kg::access<%d, &%s::update%d>", number, unit->values[STORES]->c_name, number));
    add_constant(traits, "kg::scatter_op", "op",
                 format("kg::scatter_op::%s_", update->combines ? operators[update->monoid] : "assign"));
    add_constant(traits, "int", "rank", format("%d", scatter->sink->at.count));
    add_constant(traits, "int", "owner", format("%d", scatter_owner(unit->stage, scatter->sink)));
    Nodes axes = axes_of(unit->stage, false);
    add_flag(traits, "follows_last_axis",
             axes.count && scatter->sink->at.count && LAST(scatter->sink->at) == LAST(axes));
    add_flag(traits, "combining", scatter->neutral);
    add_flag(traits, "contends", update->contends);
    add_flag(traits, "packed", is_packed_place(update));
    add_flag(traits, "accumulates", has_scatter_accumulators(update));
    add_flag(traits, "merges", scatter->merge);
    if (has_scatter_accumulators(update))
        add_constant(traits, "kg_accumulator_def", "places", format("%s_accumulator%d", unit->name, number));
    add_own_function(traits, "merge", scatter->merge);
    add_own_function(traits, "neutral", scatter->neutral);
    add_own_function(traits, "place", scatter->place);
    add_own_function(traits, "item_of", scatter->item_of);
}

static RecordList describe_scatters(Traits *owner) {
    const Unit *unit = owner->unit;
    const Stage *stage = unit->stage;
    RecordList scatters = {0};
    Strings names = {0};
    for (int number = 0; number < unit->scatters.count; number++) {
        Traits traits = {owner->printer, .unit = unit};
        add_scatter(&traits, number);
        PUSH(scatters, new_record(&owner->printer->records, "scatter"));
        set_number(LAST(scatters), "number", number);
        set_traits(LAST(scatters), &traits);
        PUSH(names, format("%s_scatter%d", unit->name, number));
    }
    add_type(owner, "out", unit->values[STORES]->c_name);
    add_type(owner, "scatters", format("kg::scatter_list<%s>", join(names, ", ")));
    add_constant(owner, "unsigned", "column",
                 format("%d", stage->column ? 2 << position_in(stage->outer, stage->column) : 0));
    add_flag(owner, "ranged", unit->range);
    add_flag(owner, "reduces", unit->states.count);
    add_flag(owner, "groups", groups_rows(unit));
    return scatters;
}

/* Whether an index of a load follows both an outer and an inner axis, as in pooling. With `overlapping`,
 * windows that are known to adjoin do not count. */
static bool has_windows(const Stage *stage, bool overlapping) {
    EACH (load, stage->loads)
        EACH (index, load.at)
            EACH (outer, stage->outer)
                EACH (inner, stage->inner)
                    if (mentions(index, outer) && mentions(index, inner) &&
                        (!overlapping || !same_length(index_step(index, outer), inner->variable->end)))
                        return true;
    return false;
}

/* A fixed array's index may have been proved in range from the axes. */
static bool takes_any_position(const Unit *unit) {
    Nodes nodes = reachable(nodes_in_stage(unit->stage), 0);
    EACH (node, nodes)
        if (node->kind == NODE_ELEMENT || node->traits & NEEDS_GUARD) return false;
    return !unit->scatters.count && !unit->range && !unit->locate;
}

static int gathered_arrays(const Unit *unit) {
    int count = 0;
    EACH (capture, unit->captures) count += capture.array != NULL;
    return count;
}

static void add_contraction(Traits *traits) {
    enum { HIGHEST_COST = 1000 };
    static const char *const names[] = {[LEFT] = "left", [RIGHT] = "right"};
    const Unit *unit = traits->unit;
    const Contraction *contraction = unit->stage->contraction;
    const Type *factor = factor_type(unit);
    if (contraction->is_pairwise || (factor == &type_f32 && !unit->plan->program->attributes.tf32))
        factor = NULL;
    add_flag(traits, "contracts", true);
    add_flag(traits, "pairwise", contraction->is_pairwise);
    add_type(traits, "factor", factor ? factor->c_name : "void");
    bool maps_operands = factor != NULL;
    for (Side side = LEFT; side < SIDES; side++) {
        int copied = copied_load(unit, contraction->operands[side], factor && factor->kind == TYPE_HALF);
        maps_operands &= copied >= 0;
        add_type(traits, format("%s_operands", names[side]), unit->operands[side]->c_name);
        add_constant(traits, "uint32_t", format("%s_loads", names[side]),
                     format("%u", loads_of_side(unit->stage, side)));
        add_constant(traits, "int", format("%s_copy", names[side]), format("%d", copied));
        add_function(traits, names[side], "", false);
    }
    if (maps_operands) add_flag(traits, "maps_operands", true);
    Sinks accumulators = accumulators_of(unit->stage);
    if (accumulators.count == 1 && seeks_in_order(unit->stage, accumulators.items[0]) &&
        part_type(accumulators.items[0].value->type, 0) == &type_f32) {
        add_flag(traits, "seeks", true);
        add_flag(traits, "seeks_least", accumulators.items[0].monoid->kind == MONOID_ARGMIN);
    }
    Nodes operands = concatenate(contraction->operands[LEFT], contraction->operands[RIGHT]);
    add_constant(traits, "int", "operand_cost", format("%d", cost_of(operands, HIGHEST_COST)));
    add_constant(traits, "int", "term_cost", format("%d", term_cost(unit)));
    add_function(traits, "accumulate", "", false);
}

static void add_rescaling(Traits *traits) {
    const Stage *stage = traits->unit->stage;
    const Rescaling *rescaling = stage->rescaling;
    const Type *factor = rescaled_factor_type(rescaling);
    Strings loads = {0}, copies = {0}, gathers = {0};
    for (RescaledOperand which = 0; which < RESCALED_OPERANDS; which++) {
        Node operand = rescaling->operands[which];
        PUSH(loads, format("%u", operand ? loads_in(stage, operand) : 0));
        PUSH(copies, format("%d", operand ? copied_load(traits->unit, NODES(operand), factor) : -1));
        Node lines = operand ? gathered_lines(stage, which, factor ? factor : &type_f32) : NULL;
        PUSH(gathers, format("%d", lines ? lines->buffer->operand->number : -1));
        if (operand) add_function(traits, rescaled_operand_names[which], "", false);
        if (lines) add_function(traits, format("%s_offset", rescaled_operand_names[which]), "", false);
    }
    add_type(traits, "factor", factor ? factor->c_name : "void");
    add_flag(traits, "rescales", true);
    add_type(traits, "total_weight", rescaling->total_type->c_name);
    add_type(traits, "sum_weight", rescaling->weight_type->c_name);
    add_constant(traits, "kg_cuda_rescaling", "rescaling",
                 format("{{%s}, {%s}, {%s}, %u, %u, %d, %s}", join(loads, ", "), join(copies, ", "),
                        join(gathers, ", "), loads_in(stage, stage->sinks.items[RESCALED_TOP].value),
                        rescaling->fixed_loads, rescaling->masks.count,
                        rescaling->operands[VALUE] ? "true" : "false"));
    add_function(traits, "accumulate", "", false);
    add_function(traits, "unmasked_score", "", false);
    add_function(traits, "masks", "", false);
}

static void add_members(Traits *traits) {
    const Unit *unit = traits->unit;
    const Stage *stage = unit->stage;
    Skeleton skeleton = skeleton_of(stage);
    add_type(traits, "env", unit->env->c_name);
    add_type(traits, "in", unit->values[LOADS]->c_name);
    add_accesses(traits);
    add_function(traits, "body", "", false);
    if (unit->states.count && !unit->carry) add_monoid(traits, 0);
    if (unit->epilogue) {
        add_type(traits, "epilogue_in", unit->values[EPILOGUE_LOADS]->c_name);
        add_function(traits, "epilogue", "", false);
    }
    if (takes_any_position(unit)) add_flag(traits, "takes_any_position", true);
    if (unit->speculative_body) add_flag(traits, "gathers_speculatively", true);
    if (unit->locate) add_type(traits, "keys_in", unit->values[ROW_KEYS]->c_name);
    if (unit->range) add_function(traits, "range", "", false);
    if (skeleton == SKELETON_FILTER)
        add_type(traits, "item",
                 type_name(&traits->printer->tuples, item_type(find_sink(stage, SINK_APPEND))));
    if (skeleton == SKELETON_MAP) {
        add_flag(traits, "separable", is_separable_on_gpu(stage));
        add_constant(traits, "unsigned", "last_axis", format("%d", column_mask(stage)));
        if (fails_by_row_or_column(unit->stage)) add_flag(traits, "fails_by_row_or_column", true);
        add_flag(traits, "has_effects", has_effects(unit));
    }
    if (skeleton == SKELETON_REDUCE) {
        if (stage->row_axis && first_access(stage, ROW_KEYS) + stage->row_keys.count <= GROUPS_WITH_BITS)
            add_constant(traits, "unsigned", "row_axis",
                         format("%d", 2 << position_in(axes_of(stage, false), stage->row_axis)));
        add_flag(traits, "windows", has_windows(stage, false));
        add_flag(traits, "overlaps", has_windows(stage, true));
    }
    if (stage->slides) add_function(traits, "add_term", "", false);
    if (stage->contraction) add_contraction(traits);
    if (stage->rescaling) add_rescaling(traits);
    if (skeleton == SKELETON_SEGMENTS || skeleton == SKELETON_MAP)
        add_constant(traits, "int", "gathered_arrays", format("%d", gathered_arrays(unit)));
    if (stage->is_specialisation) add_flag(traits, "is_specialisation", true);
    if (find_sink(stage, SINK_SCAN)) add_flag(traits, "exclusive", find_sink(stage, SINK_SCAN)->exclusive);
    if (skeleton == SKELETON_FILTER) add_flag(traits, "reduces", unit->states.count);
}

/* The lengths in the environment that may come with a count. */
static RecordList describe_extents(Records *all, Unit *unit) {
    RecordList extents = {0};
    EACH (capture, unit->captures) {
        if (capture.array || !is_counted(unit->plan, capture.variable)) continue;
        PUSH(extents, new_record(all, "extent"));
        set_text(LAST(extents), "name", capture_name(unit, capture));
    }
    return extents;
}

static void describe_traits(Printer *printer, Unit *unit, Record *record) {
    static const char *const batch_places[] = {
        [BATCH_NONE] = "NONE", [BATCH_OUTER] = "OUTER", [BATCH_INNER] = "INNER"};
    Stage *stage = unit->stage;
    Skeleton skeleton = skeleton_of(stage);
    Traits traits = {printer, .unit = unit};
    add_members(&traits);
    set_list(record, "phases", unit->carry ? describe_phases(&traits) : (RecordList){0});
    set_list(record, "scatters", unit->scatters.count ? describe_scatters(&traits) : (RecordList){0});
    set_traits(record, &traits);
    RunSpace space = run_space(stage);
    set_word(record, "math", math_mode(unit));
    set_text(record, "base",
             format("kg::stage<KG_STAGE_%s, %d, %d, KG_BATCH_%s, %d>", upper_case(skeleton_name(skeleton)),
                    space.outer_rank, space.inner_rank, batch_places[space.batch], stage_cost(stage)));
    bool fast_paths = divides_by_row_value(unit, unit->states.count) || takes_fast_paths(unit);
    bool speculates = fast_paths || unit->speculative_body;
    set_number(record, "settles",
               skeleton == SKELETON_SCATTER || skeleton == SKELETON_SEGMENTS || skeleton == SKELETON_ROWS ||
                   unit->locate || stage->contraction || stage->rescaling || speculates);
    set_number(record, "quiet", skeleton != SKELETON_ROWS && skeleton != SKELETON_SEGMENTS);
    set_number(record, "speculates", speculates);
    set_word(record, "speculative_name", unit->speculative_body ? "speculative_body" : "body");
    set_number(record, "fast_paths", fast_paths);
    set_number(record, "locates", unit->locate != NULL);
    set_list(record, "extents", describe_extents(record->all, unit));
}

/* Whether its accumulators run down the columns of an array, if that is row-major. A reduction's main kernel
 * does that well, unless the elements are narrow. */
static bool goes_down_columns(const Unit *unit) {
    enum { WIDEST_REDUCED = 4, LARGEST_CARRY = 64 /* bytes, for each thread in shared memory */ };
    const Stage *stage = unit->stage;
    bool reduces = skeleton_of(stage) == SKELETON_REDUCE;
    if (unit->carry ? unit->carry->size > LARGEST_CARRY : !reduces && skeleton_of(stage) != SKELETON_SCAN)
        return false;
    EACH (load, stage->loads) {
        if (is_position(load) || !load.at.count || (reduces && load.value->type->size > WIDEST_REDUCED))
            continue;
        bool across = false, down = load.row || (stage->batch == BATCH_INNER && load.buffer->batch);
        EACH (axis, stage->outer) across |= mentions(LAST(load.at), axis);
        EACH (axis, stage->inner) {
            across &= !mentions(LAST(load.at), axis);
            EACH (index, load.at) down |= mentions(index, axis);
        }
        if (across && down) return true;
    }
    return false;
}

/* Of a kernel that rescales, the first two shapes have many rows, and the others few. */
static bool has_tile_shape(const Stage *stage, int number) {
    if (stage->rescaling)
        return number < 2 ? stage->rescaling->has_rows : rescaled_factor_type(stage->rescaling) != NULL;
    return stage->contraction && (!number || !stage->contraction->is_pairwise);
}

/* Besides its main kernel a stage may have one for many short rows, one for long rows or ranges, one for
 * columns, and one for a scatter's table of accumulators. The runtime chooses by the sizes of a call. */
static void describe_kernels(const Unit *unit, Record *record) {
    const Stage *stage = unit->stage;
    Skeleton skeleton = skeleton_of(stage);
    bool has_table = groups_rows(unit);
    EACH (scatter, unit->scatters) has_table |= has_scatter_accumulators(scatter->update);
    bool fuses_rows = skeleton == SKELETON_ROWS && !stage->reduces_columns && !scans_in_passes(stage);
    bool along_rows = skeleton == SKELETON_REDUCE || skeleton == SKELETON_SCAN || fuses_rows;
    const struct {
        const char *suffix;
        bool exists;
    } choices[] = {
        {"", unit->body},
        {along_rows ? "_short" : "_halo",
         along_rows ? stage->batch == BATCH_OUTER || stage->outer.count : stage->interior != NULL},
        {"_long",
         fuses_rows || (skeleton == SKELETON_SEGMENTS && !shares_ranges(stage)) || groups_rows(unit)},
        {"_columns", stage->reduces_columns || (!scans_in_passes(stage) && goes_down_columns(unit))},
        {"_table", has_table}};
    RecordList kernels = {0};
    Strings handles = {0};
    for (int i = 0; i < COUNT_OF(choices); i++) {
        bool exists = choices[i].exists && !stage->rescaling;
        PUSH(handles, exists ? format("KG_KERNEL_HANDLE(%s%s)", unit->name, choices[i].suffix) : "nullptr");
        if (!exists) continue;
        PUSH(kernels, new_record(record->all, "kernel"));
        set_word(LAST(kernels), "suffix", choices[i].suffix);
    }
    RecordList tiles = {0};
    Strings helpers = {0};
    for (int number = 0; number < TILE_SHAPES; number++) {
        if (!has_tile_shape(stage, number)) continue;
        PUSH(tiles, new_record(record->all, "tile"));
        set_number(LAST(tiles), "number", number);
    }
    set_list(record, "tiles", tiles);
    for (int helper = 0; tiles.count && helper <= (stage->rescaling != NULL); helper++) {
        PUSH(kernels, new_record(record->all, "kernel"));
        set_word(LAST(kernels), "suffix", helper ? "_checks" : "_parts");
        PUSH(helpers, format("KG_KERNEL_HANDLE(%s%s)", unit->name, helper ? "_checks" : "_parts"));
    }
    set_text(record, "helpers", join(helpers, ", "));
    /* The kernel for a halo together with its interior has a parameter of its own, so it is not in the list.
     */
    bool follows_windows = stage->interior && has_windows(stage->interior, false);
    PUSH(handles, follows_windows ? format("KG_KERNEL_HANDLE(%s_with_interior)", unit->name) : "nullptr");
    set_number(record, "follows_windows", follows_windows);
    set_text(record, "interior", format("%s_interior", unit->name));
    set_list(record, "kernels", kernels);
    set_text(record, "handles", join(handles, ", "));
}

void describe_for_cuda(Printer *printer, Unit *unit, Record *record) {
    set_number(record, "has_traits", unit->body != NULL);
    if (unit->body) describe_traits(printer, unit, record);
    describe_kernels(unit, record);
}
