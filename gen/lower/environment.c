/* A stage's environment is the struct that the runtime fills for it: the uniform variables that its functions
 * use, a pointer and strides for each array that they load from, and where to report a bad index. It is a
 * closure, and a member is added when lowering first meets the variable or array. */
#include "lower/lowerer.h"

enum { FAULTS_MEMBER, FIRST_CAPTURE };

void begin_environment(Unit *unit) {
    unit->env = new_record_type(format("%s_env", unit->name));
    add_field(unit->env, "faults", new_record_type("kg_faults"));
}

bool is_counted(const Plan *plan, Node variable) {
    return is_variable(variable, VARIABLE_BATCH_SIZE) || is_variable(variable, VARIABLE_COUNT) ||
           position_in(plan->countable, variable) >= 0;
}

static const Type *captured_type(Unit *unit, Capture capture, int number) {
    const Operand *array = capture.array;
    if (!array && !is_counted(unit->plan, capture.variable)) return capture.variable->type;
    Type *record = new_record_type(array ? format("%s_array%d", unit->name, number) : "kg_extent");
    if (!array) {
        add_field(record, "capacity", &type_i64);
        return record;
    }
    add_field(record, "data", pointer_to(memory_type(array->type), TO_CONST));
    if (array->lengths.count) add_field(record, "strides", fixed_type(&type_i64, array->lengths.count));
    PUSH(unit->code.records, record);
    return record;
}

static int member_number(Unit *unit, Capture capture) {
    EACH (known, unit->captures)
        if (known.variable == capture.variable && known.array == capture.array)
            return FIRST_CAPTURE + known_at;
    ENSURE(capture.array || capture.variable);
    int number = unit->captures.count;
    PUSH(unit->captures, capture);
    const char *name = capture.array                             ? capture.array->name
                       : capture.variable->kind == NODE_VARIABLE ? capture.variable->variable->name
                                                                 : "length";
    add_field(unit->env, format("c%d_%s", number, name), captured_type(unit, capture, number));
    return FIRST_CAPTURE + number;
}

const char *capture_name(Unit *unit, Capture capture) {
    int number = member_number(unit, capture);
    return unit->env->fields.items[number].name;
}

static Node captured(Lowerer *lowerer, Capture capture) {
    return part_place(pointee(lowerer->env), member_number(lowerer->unit, capture));
}

bool is_known_quotient(const Lowerer *lowerer, Node node) {
    if (!is_prim(node, PRIM_QUOT) && !is_prim(node, PRIM_DIV)) return false;
    if (is_constant(argument(node, 1)) || !is_uniform(node)) return false;
    EACH (variable, node->free)
        if (is_counted(lowerer->unit->plan, variable)) return false;
    return position_in(reachable(lengths_of(axes_of(lowerer->unit->stage, false)), 0), node) >= 0;
}

Node lower_uniform(Lowerer *lowerer, Node variable) {
    ENSURE(is_uniform(variable));
    Node member = captured(lowerer, (Capture){.variable = variable});
    if (!is_counted(lowerer->unit->plan, variable)) return member;
    /* A version with 32-bit indices runs only if these lengths have no count. */
    if (position_in(lowerer->unit->stage->index32_lengths, variable) >= 0)
        return field_place(member, "capacity");
    return define_by_call(lowerer, external_function("kg_live", variable->type), NODES(member));
}

static Node clamped(Lowerer *lowerer, Node index, Node length) {
    Node last = lower(lowerer, binary(PRIM_SUB, convert(&type_u32, length), integer_constant(&type_u32, 1)));
    return define(lowerer, operation(PRIM_MIN, NODES(index, last)));
}

Node lower_offset(Lowerer *lowerer, Node load) {
    Node array = captured(lowerer, (Capture){.array = load->buffer->operand}), offset = NULL;
    /* With 32-bit indices only the whole offset is known to fit, so its terms are unsigned, and may wrap. */
    bool index32 = lowerer->unit->stage->index32_lengths.count || lowerer->speculates;
    EACH (index, load->arguments) {
        if (is_integer_constant(index, 0)) continue;
        Node term = lower(lowerer, index);
        if (index32) term = cast_to(&type_u32, term);
        if (index_at < load->buffer->lengths.count) {
            if (lowerer->bad_site && lowerer->in_range)
                term = clamped(lowerer, term, load->buffer->lengths.items[index_at]);
            Node stride = part_place(field_place(array, "strides"), index_at);
            term = native(PRIM_MUL, term, index32 ? cast_to(&type_u32, stride) : stride);
        }
        offset = offset ? native(PRIM_ADD, offset, term) : term;
    }
    if (offset && lowerer->in_range && lowerer->speculates)
        return define_by_call(lowerer, external_function("kg_offset_if", &type_i32),
                              NODES(lowerer->in_range, offset));
    if (!offset) return index_constant(0);
    return index32 ? cast_to(&type_i32, offset) : offset;
}

Node lower_load(Lowerer *lowerer, Node load) {
    Node data = field_place(captured(lowerer, (Capture){.array = load->buffer->operand}), "data");
    Node offset = lower_offset(lowerer, load);
    /* A large element stays where it is, so that only the parts which are used are read. */
    if (load->type->size > LARGEST_COPIED) return element_place(data, define(lowerer, offset));
    return define(lowerer, read_memory(load->type, element_place(data, offset)));
}

static int site_number(Unit *unit, const Site *site) {
    EACH (known, unit->sites)
        if (known == site) return known_at;
    PUSH(unit->sites, site);
    return unit->sites.count - 1;
}

Node site_constant(Lowerer *lowerer, const Site *site) {
    return integer_constant(&type_i32, site_number(lowerer->unit, site));
}

static void report(Lowerer *lowerer, const char *function, Nodes details) {
    Node faults = part_place(pointee(lowerer->env), FAULTS_MEMBER);
    add_call(&lowerer->code, NULL, external_function(function, &type_void),
             concatenate(NODES(faults, lowerer->math), details));
}

void report_bad_index(Lowerer *lowerer, const Site *site) {
    report(lowerer, "kg_bad_index", NODES(site_constant(lowerer, site)));
}

void begin_deferring_checks(Lowerer *lowerer) {
    lowerer->all_fit = lower_variable(lowerer, &type_bool, "all_fit", bool_constant(true));
    lowerer->bad_site = lower_variable(lowerer, &type_i32, "bad_site", zero_of(&type_i32));
    lowerer->is_trial =
        define_by_call(lowerer, external_function("kg_is_speculative", &type_bool), NODES(lowerer->math));
}

void report_deferred_checks(Lowerer *lowerer) {
    report(lowerer, "kg_end_checks", NODES(lowerer->all_fit, lowerer->bad_site));
}
