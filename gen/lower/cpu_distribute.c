/* Loop distribution for a body that gathers under checks or conditions, which C compilers do not vectorise.
 *
 * The body's instructions are divided into three parts: those that prepare the gathers, the gathers with
 * their branches, and the rest. Each part has its own loop over a chunk of elements, and only the second is
 * scalar. A value that a later part needs waits in an array. `y[i] = exp(x[2 * at[i]])` becomes
 *
 *     for i in chunk vector { v0[i] = 2 * at[i] }
 *     for i in chunk scalar { v1[i] = v0[i] < n ? x[v0[i]] : bad_index() }
 *     for i in chunk vector { y[i] = exp(v1[i]) } */
#include "lower/cpu_loop.h"
#include "lower/lowerer.h"

/* An instruction that is the same for every element is repeated in each part. */
typedef enum Part { BEFORE, GATHERS, AFTER, EVERY_PART } Part;

/* In the units of cost_of: what the vector parts must save, besides paying for each value that waits. */
enum { SMALLEST_GAIN = 6, WAITING_COST = 1, CONVERSION_COST = 6, HIGHEST_COST = 1000 };

/* An instruction of the body's outermost block. */
typedef struct Entry {
    Instruction *instruction;
    Nodes expressions;   /* with those of its blocks */
    Nodes reads, writes; /* variables; it reads all that it mentions */
    Part part;
} Entry;
typedef LIST(Entry) Entries;

static Node variable_of(Node place) {
    while (place->kind != NODE_VARIABLE) place = argument(place, 0);
    return place;
}

static void survey(Entry *entry, const Instruction *instruction) {
    Nodes own =
        concatenate(NODES(instruction->target, instruction->value, instruction->end), instruction->arguments);
    EACH (expression, own)
        if (expression) PUSH(entry->expressions, expression);
    if (instruction->target) PUSH(entry->writes, variable_of(instruction->target));
    EACH (inner, instruction->body) survey(entry, inner);
    EACH (inner, instruction->otherwise) survey(entry, inner);
}

static bool has_any(Nodes variables, const Map *set) {
    EACH (variable, variables)
        if (map_get(set, variable)) return true;
    return false;
}

static void add_all(Map *set, Nodes variables) {
    EACH (variable, variables) map_add(set, variable);
}

/* Whether it only gives a new variable the value of some arithmetic, or fills in `out`. */
static bool is_arithmetic(const Entry *entry, Node out) {
    const Instruction *instruction = entry->instruction;
    Nodes nodes = reachable(entry->expressions, 0);
    EACH (node, nodes)
        if (node->kind == NODE_ELEMENT && argument(node, 0)->type->kind == TYPE_POINTER && !is_pointee(node))
            return false;
    if (instruction->kind == INSTR_RETURN) return true;
    if (instruction->kind == INSTR_CALL)
        return instruction->callee->linkage == LINK_EXTERNAL && instruction->target;
    return (instruction->kind == INSTR_DECLARE || instruction->kind == INSTR_ASSIGN) &&
           (variable_of(instruction->target) == out || is_variable(instruction->target, VARIABLE_LOCAL));
}

/* Gives the entries with their parts, or none if the body cannot be divided. */
static Entries divide(const LoopFunction *body) {
    Node out = LAST(body->body)->value;
    Map varying = {0}, gathered = {0}, needed = {0}, rewritten = {0};
    add_all(&varying, NODES(LAST(body->parameters), out));
    Entries entries = {0};
    EACH (instruction, body->body) {
        Entry entry = {.instruction = instruction};
        survey(&entry, instruction);
        Nodes nodes = reachable(entry.expressions, 0);
        EACH (node, nodes)
            if (node->kind == NODE_VARIABLE) PUSH(entry.reads, node);
        entry.part = !is_arithmetic(&entry, out)      ? GATHERS
                     : has_any(entry.reads, &varying) ? AFTER
                                                      : EVERY_PART;
        if (entry.part == GATHERS && position_in(entry.reads, out) >= 0) return (Entries){0};
        if (entry.part != EVERY_PART) add_all(&varying, entry.writes);
        if (entry.part == GATHERS || has_any(entry.reads, &gathered)) add_all(&gathered, entry.writes);
        PUSH(entries, entry);
    }
    /* What a gather needs, or would overwrite, cannot wait for the last part. */
    for (Entry *entry = entries.items + entries.count; entry-- > entries.items;) {
        if (entry->part == AFTER && (has_any(entry->writes, &needed) || has_any(entry->reads, &rewritten))) {
            if (position_in(entry->reads, out) >= 0) return (Entries){0};
            entry->part = has_any(entry->reads, &gathered) ? GATHERS : BEFORE;
        }
        if (entry->part <= GATHERS) add_all(&needed, entry->reads);
        if (entry->part == GATHERS) add_all(&rewritten, entry->writes);
    }
    return entries;
}

/* The variables that part `from` declares, and that some part from `first` to `last` reads. */
static Nodes passed_between(Entries entries, Part from, Part first, Part last) {
    Map read = {0};
    Nodes passed = {0};
    EACH (entry, entries)
        if (entry.part >= first && entry.part <= last) add_all(&read, entry.reads);
    EACH (entry, entries) {
        InstructionKind kind = entry.instruction->kind;
        Node declared = kind == INSTR_DECLARE || kind == INSTR_CALL ? entry.instruction->target : NULL;
        if (entry.part == from && declared && map_get(&read, declared)) PUSH(passed, declared);
    }
    return passed;
}

static bool is_worthwhile(Entries entries) {
    Nodes arithmetic = {0};
    EACH (entry, entries)
        if (entry.part == BEFORE || entry.part == AFTER)
            arithmetic = concatenate(arithmetic, entry.expressions);
    Nodes waiting = concatenate(passed_between(entries, BEFORE, GATHERS, AFTER),
                                passed_between(entries, GATHERS, AFTER, AFTER));
    EACH (variable, waiting)
        if (!is_number(variable->type)) return false;
    int gain = cost_of(arithmetic, HIGHEST_COST);
    /* Saturating and rounding take several instructions. */
    Nodes nodes = reachable(arithmetic, 0);
    EACH (node, nodes)
        if (node->kind == NODE_CONVERT && argument(node, 0)->type->kind == TYPE_REAL &&
            node->type->kind != TYPE_REAL)
            gain += CONVERSION_COST;
    return gain >= SMALLEST_GAIN + WAITING_COST * waiting.count;
}

static BodyPart make_part(const Unit *unit, Entries entries, Part part, LoopCode *code) {
    static const char *const names[] = {"before_gathers", "gathers", "after_gathers"};
    const LoopFunction *body = unit->body;
    const char *name = format("%s_cpu_%s", unit->name, names[part]);
    BodyPart made = {.gives = passed_between(entries, part, part + 1, AFTER)};
    for (Part earlier = BEFORE; earlier < part; earlier++)
        made.takes = concatenate(made.takes, passed_between(entries, earlier, part, part));
    Type *given = part == AFTER ? NULL : new_record_type(format("%s_out", name));
    Builder builder =
        begin_function((LoopFunction){name, LINK_INLINE, given ? given : body->result, .span = body->span});
    Nodes parameters = concatenate(body->parameters, made.takes);
    EACH (parameter, parameters) add_parameter(&builder, parameter);
    EACH (entry, entries)
        if (entry.part == part || entry.part == EVERY_PART) PUSH(builder.function->body, entry.instruction);
    if (given) {
        EACH (variable, made.gives) add_field(given, variable->variable->name, variable->type);
        PUSH(code->records, given);
        Node out = add_zeroed(&builder, mutable_variable(given, "out"));
        EACH (variable, made.gives) add_assignment(&builder, part_place(out, variable_at), variable);
        add_return(&builder, out);
    }
    PUSH(code->functions, made.function = builder.function);
    return made;
}

BodyParts distribute_body(const Unit *unit, LoopCode *code) {
    BodyParts parts = {0};
    bool branches = false;
    EACH (instruction, unit->body->body) branches |= instruction->kind == INSTR_IF;
    if (!branches) return parts;
    Entries entries = divide(unit->body);
    if (!is_worthwhile(entries)) return parts;
    for (Part part = BEFORE; part <= AFTER; part++)
        if (part != BEFORE || passed_between(entries, BEFORE, GATHERS, AFTER).count)
            PUSH(parts, make_part(unit, entries, part, code));
    return parts;
}

static Node call_part(CpuBuilder *cpu, BodyPart part, const Map *arrays, Node element, Node i) {
    Nodes arguments = NODES(load_element(cpu, LOADS, element));
    EACH (variable, part.takes)
        PUSH(arguments, read_memory(variable->type, element_place(map_get(arrays, variable), i)));
    return call_unit(cpu, "out", part.function, arguments);
}

Element begin_bodies(CpuBuilder *cpu, Node n) {
    BodyParts parts = cpu->path->parts;
    if (!parts.count) {
        Node i = begin_elements(cpu, n, element_tag(cpu));
        return (Element){i, .out = run_body(cpu, i)};
    }
    Chunk chunk = begin_chunks(cpu, n);
    Map arrays = {0};
    for (int p = 0;; p++) {
        BodyPart part = parts.items[p];
        EACH (variable, part.gives) {
            Node array =
                mutable_variable(fixed_type(memory_type(variable->type), CHUNK), variable->variable->name);
            map_put(&arrays, variable, add_declaration(&cpu->code, array, NULL));
        }
        Node i = begin_elements(cpu, chunk.length, p == parts.count - 2 ? LOOP_SCALAR : LOOP_VECTOR);
        Node element = native(PRIM_ADD, chunk.first, i), out = call_part(cpu, part, &arrays, element, i);
        if (p == parts.count - 1) {
            store_element(cpu, LOADS, out, element);
            return (Element){element, out, chunk};
        }
        EACH (variable, part.gives)
            add_assignment(&cpu->code, element_place(map_get(&arrays, variable), i),
                           part_place(out, variable_at));
        end_block(&cpu->code);
    }
}

void end_bodies(CpuBuilder *cpu, Element element) {
    end_block(&cpu->code);
    if (element.chunk.first) end_chunks(cpu, element.chunk);
}
