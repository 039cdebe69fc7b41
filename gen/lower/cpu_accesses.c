/* Moves elements between the blocks of a stage's accesses and the structs of its functions. */
#include "lower/cpu_loop.h"

/* Compilers do not vectorise rounding to f16, so a vector loop leaves that to the library. */
bool stays_unrounded(const CpuBuilder *cpu, Access store) {
    return cpu->path->vectorised && unrounded_value(cpu->unit->stage, store);
}

/* With one pointer for both, the loop needs no buffer to keep them from overlapping. That rules out a loop
 * that may run twice, that may reach them by a gather too, or whose stores have another type. */
int updating_store(const Unit *unit, int load) {
    const Stage *stage = unit->stage;
    Access read = stage->loads.items[load];
    if (skeleton_of(stage) != SKELETON_MAP || unit->has_fast_path || gathers(unit) ||
        read.kind != ACCESS_LOAD || !read.buffer->operand->parameter || is_separable(stage))
        return -1;
    int found = -1;
    Accesses stores = accesses_in_role(stage, STORES);
    EACH (store, stores) {
        if (unrounded_value(stage, store)) return -1;
        if (store.buffer->operand == read.buffer->operand && same_nodes(store.at, read.at) &&
            access_type(STORES, store) == access_type(LOADS, read) && read.value->type == read.buffer->type)
            found = first_access(stage, STORES) + store_at;
    }
    return found;
}

void pass_accesses(CpuBuilder *cpu, AccessRole loads) {
    const Stage *stage = cpu->unit->stage;
    int aliasing = cpu->code.function->linkage == LINK_CPU_LOOP ? UNALIASED : 0;
    for (AccessRole role = loads; role <= loads + 1; role++) {
        Accesses accesses = accesses_in_role(stage, role);
        int first = first_access(stage, role);
        EACH (access, accesses) {
            const Type *element = stays_unrounded(cpu, access) ? &type_f32 : access_type(role, access);
            const Type *type = pointer_to(element, aliasing | (role == loads ? TO_CONST : 0));
            Node number = index_constant(first + access_at);
            map_put(&cpu->pointers, number,
                    pass(cpu, element_place(cpu->accesses, number), type, format("s%d", first + access_at)));
        }
    }
}

Node access_pointer(const CpuBuilder *cpu, int number) {
    return map_get(&cpu->pointers, index_constant(number));
}

int body_accesses(const CpuBuilder *cpu) { return first_access(cpu->unit->stage, EPILOGUE_LOADS); }

/* gcc puts a struct of three bytes together in memory, and then stalls to read it back, unless it moves as
 * bytes. */
void move(CpuBuilder *cpu, Node to, Node from) {
    if (to->type->size != 3) {
        add_assignment(&cpu->code, to, from);
        return;
    }
    Node to_bytes = cast_to(pointer_to(&type_char, 0), address_of(to));
    Node from_bytes = cast_to(pointer_to(&type_char, TO_CONST), address_of(from));
    for (int k = 0; k < 3; k++) {
        Node byte = element_place(to_bytes, index_constant(k));
        add_assignment(&cpu->code, byte, element_place(from_bytes, index_constant(k)));
    }
}

bool is_uniform_load(const Stage *stage, int number) {
    Access load = stage->loads.items[number];
    return skeleton_of(stage) == SKELETON_MAP && load.kind == ACCESS_LOAD && !load.row &&
           !followed_axes(stage, load);
}

Node load_element(CpuBuilder *cpu, AccessRole loads, Node i) {
    const Type *type = cpu->unit->values[loads];
    Node in = add_zeroed(&cpu->code, mutable_variable(type, loads == LOADS ? "in" : "epilogue_in"));
    int first = first_access(cpu->unit->stage, loads);
    for (int at = 0; at < type->fields.count; at++) {
        int store = loads == LOADS ? updating_store(cpu->unit, at) : -1;
        Node index = loads == LOADS && is_uniform_load(cpu->unit->stage, at) ? index_constant(0) : i;
        move(cpu, part_place(in, at),
             element_place(access_pointer(cpu, store < 0 ? first + at : store), index));
    }
    return in;
}

void store_element(CpuBuilder *cpu, AccessRole loads, Node out, Node i) {
    Accesses stores = accesses_in_role(cpu->unit->stage, loads + 1);
    int first = first_access(cpu->unit->stage, loads + 1);
    EACH (store, stores) {
        Node value = (stays_unrounded(cpu, store) ? unrounded_member : access_member)(out, first + store_at);
        move(cpu, element_place(access_pointer(cpu, first + store_at), i), value);
    }
}

Node run_body(CpuBuilder *cpu, Node i) {
    Node out = call_unit(cpu, "out", cpu->unit->body, NODES(load_element(cpu, LOADS, i)));
    store_element(cpu, LOADS, out, i);
    return out;
}
