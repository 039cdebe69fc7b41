/* The records of templates/cuda_chain.m4: the types that describe a chain to kgen/kernel/cuda/chain.h, and
 * the table from which the host fills in its parameter. */
#include "emit/printer.h"
#include "schedule/gpu_chains.h"

typedef struct ChainPrinter {
    const Variant *variant;
    const TiledChain *chain;
    const char *name;
    Strings addresses, environments; /* entries of the host's table, and members of a struct */
} ChainPrinter;

/* One version of one pass. */
typedef struct Version {
    int pass;
    bool is_edge;
    Unit *unit;
} Version;

static Unit *unit_of(const Variant *variant, const Stage *stage) {
    return variant->units.items[stage->number];
}

const char *chain_name(const Variant *variant, const PlanNode *choice) {
    TiledPass last = LAST(choice->tiled->passes);
    return format("%s_chain", unit_of(variant, last.edge ? last.edge : last.interior)->name);
}

/* The array in shared memory that the version uses for the operand, or -1. An edge may gather anywhere from
 * an input, so it reads global memory. */
static int array_for(const ChainPrinter *printer, Version version, const Operand *operand) {
    EACH (array, printer->chain->arrays)
        if (array.operand == operand && (array.writer >= 0 || !version.is_edge)) return array_at;
    return -1;
}

static int add_address(ChainPrinter *printer, Version version, int access, int array) {
    PUSH(printer->addresses,
         format("{%d, %s, %d, %d}", version.pass, version.is_edge ? "true" : "false", access, array));
    return printer->addresses.count - 1;
}

static const char *offsets_text(const Stage *stage, Access tap, Access origin) {
    Strings offsets = {0};
    for (int axis = 0; axis < stage->outer.count; axis++)
        PUSH(offsets, format("%d", tap_offset(tap, axis) - tap_offset(origin, axis)));
    return join(offsets, ", ");
}

/* Taps that are neighbours share the address of the first. */
static const char *accesses_text(ChainPrinter *printer, Version version, AccessRole role) {
    const Stage *stage = version.unit->stage;
    Accesses accesses = accesses_in_role(stage, role);
    int *addresses = NEW_ARRAY(int, accesses.count);
    Strings entries = {0};
    EACH (access, accesses) {
        int number = first_access(stage, role) + access_at;
        int array = access.buffer ? array_for(printer, version, access.buffer->operand) : -1;
        const char *member = format("&%s::s%d", version.unit->values[role]->c_name, number);
        if (array >= 0 && access.kind == ACCESS_STORE) {
            PUSH(entries, format("kg::shared_store<%s, %d, %d>", member, array, channel_of(stage, access)));
        } else if (array < 0 || is_position(access)) {
            PUSH(entries,
                 format("kg::chain_%s<%s, %d, %d>", is_position(access) ? "position" : "element", member,
                        add_address(printer, version, number, array), followed_axes(stage, access)));
        } else {
            int origin = version.is_edge ? access_at : 0;
            while (origin < access_at && (is_position(accesses.items[origin]) ||
                                          !are_neighbours(stage, accesses.items[origin], access)))
                origin++;
            addresses[access_at] =
                origin < access_at ? addresses[origin] : add_address(printer, version, number, array);
            int slide = version.is_edge ? 0 : slide_of(printer->chain->passes.items[version.pass], access);
            PUSH(entries, format("kg::tap<%s, %d, %d, %d, %s>", member, addresses[access_at], array, slide,
                                 offsets_text(stage, access, accesses.items[origin])));
        }
    }
    return format("kg::list<%s>", join(entries, ",\n                     "));
}

static const char *version_text(ChainPrinter *printer, int pass, const Stage *stage, bool is_edge) {
    if (!stage) return "void";
    Version version = {pass, is_edge, unit_of(printer->variant, stage)};
    const char *name = version.unit->name;
    PUSH(printer->environments, format("alignas(8) %s_env %s;", name, name));
    Strings views = {0};
    EACH (capture, version.unit->captures)
        if (capture.array && array_for(printer, version, capture.array) >= 0)
            PUSH(views, format("kg::shared_view<&%s_env::%s, %d>", name, capture_name(version.unit, capture),
                               array_for(printer, version, capture.array)));
    const char *loads = accesses_text(printer, version, LOADS);
    const char *epilogue_loads = accesses_text(printer, version, EPILOGUE_LOADS);
    const char *stores = accesses_text(printer, version, has_epilogue(stage) ? EPILOGUE_STORES : STORES);
    return format("kg::chain_version<%s_traits, &%s_environments::%s, %d,\n            %s,\n            %s,\n"
                  "            %s,\n            kg::list<%s>>",
                  name, printer->name, name, stage->inner.count, loads, epilogue_loads, stores,
                  join(views, ", "));
}

static Record *describe_chain(Records *all, const Variant *variant, const PlanNode *choice) {
    ChainPrinter printer = {variant, choice->tiled, .name = chain_name(variant, choice)};
    Strings passes = {0}, strips = {0}, arrays = {0}, operands = {0};
    EACH (pass, choice->tiled->passes) {
        const char *interior = version_text(&printer, pass_at, pass.interior, false);
        const char *edge = version_text(&printer, pass_at, pass.edge, true);
        PUSH(passes, format("kg::chain_pass<%d, %d, %d, %d,\n        %s,\n        %s>", pass_at,
                            pass.strip_axis, pass.strip_length, pass.sliding_axis, interior, edge));
        PUSH(strips, format("{%d, %d}", pass.strip_axis, pass.strip_length));
    }
    EACH (array, choice->tiled->arrays) {
        const char *rest = format("%d, %s", array.writer, array.is_private ? "true" : "false");
        PUSH(arrays, format("kg::shared_array<%d, %d, %d, %s>", array_at, (int)array.operand->type->size,
                            channel_count(choice->tiled->passes.items[0].interior, array.operand), rest));
        PUSH(operands, format("{%d, %s}", array.operand->number, rest));
    }
    Record *record = new_record(all, "chain");
    set_text(record, "name", printer.name);
    set_number(record, "rank", choice->sliced_axes);
    set_word(record, "is_periodic", choice->tiled->is_periodic ? "true" : "false");
    set_text(record, "environments", join(printer.environments, "\n    "));
    set_text(record, "arrays", join(arrays, ", "));
    set_text(record, "passes", join(passes, ",\n    "));
    set_number(record, "address_count", printer.addresses.count);
    set_text(record, "addresses", join(printer.addresses, ", "));
    set_text(record, "strips", join(strips, ", "));
    set_text(record, "operands", join(operands, ", "));
    return record;
}

void describe_chains(Printer *printer, const Variant *variant, RecordList *chains) {
    EACH (alternative, variant->alternatives) describe_chains(printer, alternative, chains);
    const PlanNode *root = variant->plan->for_device[DEVICE_GPU];
    if (!root || !printer->with_cuda) return;
    EACH (step, root->children)
        if (step->tiled) PUSH(*chains, describe_chain(&printer->records, variant, step));
}
