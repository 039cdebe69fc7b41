/* What the CPU's element loops are built from.
 *
 * An entry is a function that the library calls, with an array of untyped pointers. A loop that may be
 * vectorised is a second function, with an unaliased pointer for each array, which the entry calls. Both are
 * built at once: between begin_loop and end_loop, instructions go to the second. */
#ifndef KGEN_LOWER_CPU_LOOP_H
#define KGEN_LOWER_CPU_LOOP_H
#include "ir/build.h"
#include "lower/builder.h"
#include "lower/cpu.h"

typedef struct CpuBuilder {
    const Unit *unit;
    CpuPath *path;
    Builder code;               /* of the function that is being built */
    Builder entry;              /* set aside while that is a loop */
    Nodes arguments;            /* of the entry's call of that loop */
    Node environment, accesses; /* the entry's parameters */
    Node env, math;             /* the first arguments of the unit's functions */
    Map pointers;               /* to each access's block, by index_constant of its number */
} CpuBuilder;

/* ---- cpu_loop.c: functions. */
/* Starts the function for that member of kg_cpu_loops. Its first parameter is the environment. */
void begin_entry(CpuBuilder *cpu, const char *member);
void end_entry(CpuBuilder *cpu);
void begin_loop(CpuBuilder *cpu, const char *name);
void end_loop(CpuBuilder *cpu);
/* These add a parameter to the entry: any, an i64, a pointer to void, and the array of pointers. */
Node take(CpuBuilder *cpu, const Type *type, const char *name);
Node take_integer(CpuBuilder *cpu, const char *name);
Node take_memory(CpuBuilder *cpu, const char *name, int qualifiers);
void take_accesses(CpuBuilder *cpu);
/* Gives an expression of the entry's a name and type: as a parameter of the loop, if one is open, or else as
 * a variable. `pass_on` keeps a parameter's own. */
Node pass(CpuBuilder *cpu, Node value, const Type *type, const char *name);
Node pass_on(CpuBuilder *cpu, Node parameter);
/* Declares `env` and `math`. If the place is not NULL, operations take their fast path, and set it to 1 on
 * meeting an argument for which that is wrong. */
void open_environment(CpuBuilder *cpu, Node outside_fast_domain);
/* Declares another `math` of that name, for the calls from here on. */
void choose_math(CpuBuilder *cpu, const char *name, Node outside_fast_domain);
/* Calls one of the unit's functions, and gives the result that name. */
Node call_unit(CpuBuilder *cpu, const char *name, const LoopFunction *function, Nodes arguments);
/* The tag of this path's loops over independent elements. */
LoopTag element_tag(const CpuBuilder *cpu);
/* Opens a loop from 0 to n, and gives its index. */
Node begin_elements(CpuBuilder *cpu, Node n, LoopTag tag);
/* A loop over n elements, up to CHUNK at a time, so that local arrays can hold a value for each. */
enum { CHUNK = 128 };
typedef struct Chunk {
    Node first, length;
} Chunk;
Chunk begin_chunks(CpuBuilder *cpu, Node n);
void end_chunks(CpuBuilder *cpu, Chunk chunk);
/* Opens a loop over `blocks`, a variable that it counts down to 0. Its end moves the body's accesses on. */
const Instruction *begin_blocks(CpuBuilder *cpu);
void end_blocks(CpuBuilder *cpu, const Instruction *loop, Node blocks, Node pitches);
/* The value of that type at an untyped pointer. */
Node value_at(Node memory, const Type *type);
Node advance_bytes(Node pointer, Node bytes);

/* ---- cpu_accesses.c: the blocks of a stage's accesses. `loads` is LOADS or EPILOGUE_LOADS, and stands for
 * the stores that go with them too. */
void pass_accesses(CpuBuilder *cpu, AccessRole loads);
Node access_pointer(const CpuBuilder *cpu, int number);
/* How many the body has. */
int body_accesses(const CpuBuilder *cpu);
/* Whether this path writes a store of f16 as floats. */
bool stays_unrounded(const CpuBuilder *cpu, Access store);
/* The number of the store that updates the elements of this load of the body where they lie, or -1. */
int updating_store(const Unit *unit, int load);
/* Whether this load of a map has one value, which the C compiler can then keep in a register. */
bool is_uniform_load(const Stage *stage, int number);
/* Assigns an element. */
void move(CpuBuilder *cpu, Node to, Node from);
/* Gives an `in` with element i of each load. */
Node load_element(CpuBuilder *cpu, AccessRole loads, Node i);
void store_element(CpuBuilder *cpu, AccessRole loads, Node out, Node i);
/* Loads element i, calls the body, and stores. Gives the body's result. */
Node run_body(CpuBuilder *cpu, Node i);

/* ---- cpu_distribute.c */
/* Adds the parts' definitions to the code. There are none if the body is best left whole. */
BodyParts distribute_body(const Unit *unit, LoopCode *code);
typedef struct Element {
    Node i, out;
    Chunk chunk;
} Element;
/* Opens a loop over n elements that has done what run_body does, whole or in the path's parts. */
Element begin_bodies(CpuBuilder *cpu, Node n);
void end_bodies(CpuBuilder *cpu, Element element);

/* ---- These add entries to the path. */
void add_map_entries(CpuBuilder *cpu);    /* cpu_map.c */
void add_monoid_entries(CpuBuilder *cpu); /* cpu_reduce.c: identity and merge */
void add_epilogue_entry(CpuBuilder *cpu);
void add_fold_entries(CpuBuilder *cpu, int light_lanes); /* cpu_fold.c */
void add_terms_entry(CpuBuilder *cpu);
void add_fold_columns_entry(CpuBuilder *cpu);  /* cpu_columns.c, if the stage gains by it */
void add_contraction_entries(CpuBuilder *cpu); /* cpu_contraction.c */
/* cpu_spans.c. It lowers further functions of the unit. */
void add_fold_spans_entries(CpuBuilder *cpu, Unit *unit);
void add_locate_entry(CpuBuilder *cpu); /* cpu_row_gathers.c */
void add_row_segments_entries(CpuBuilder *cpu);
void add_scan_entries(CpuBuilder *cpu); /* cpu_scan.c */
bool is_worth_distributing(const Unit *scan);
void add_select_entry(CpuBuilder *cpu); /* cpu_irregular.c */
void add_ranges_entry(CpuBuilder *cpu);
void add_scatter_entries(CpuBuilder *cpu); /* cpu_scatter.c */

/* ---- cpu_reduce.c: arrays of states. */
const Type *state_type(const CpuBuilder *cpu);
/* Gives a pointer to each field's values, from state `first` on if that is not NULL. */
Nodes pass_fields(CpuBuilder *cpu, Node states, Node length, Node first);
Node get_state(CpuBuilder *cpu, const char *name, Nodes fields, Node i);
/* The same two for any struct of flat scalars. */
Nodes pass_fields_of(CpuBuilder *cpu, const Type *flat, Node states, Node length, Node first);
Node get_flat(CpuBuilder *cpu, const Type *flat, const char *name, Nodes fields, Node i);
void put_state(CpuBuilder *cpu, Nodes fields, Node i, Node state);
/* Declares a local array of states. */
Nodes declare_states(CpuBuilder *cpu, const char *name, int length);
void combine_into(CpuBuilder *cpu, Nodes lanes, Node i, Node term);
/* Opens a vector loop whose index has 32 bits, and so is cheap to compare. */
Node begin_lanes(CpuBuilder *cpu, int width);
/* In such a loop: makes the variable `state` the identity unless i is below `count`, and gives it back. */
Node or_identity(CpuBuilder *cpu, Node state, Node i, Node count, Node identity);

/* ---- cpu_irregular.c */
/* A struct of the library's, of which generated code uses two int64_t members. */
const Type *integer_record(const char *c_name, const char *first, const char *second);
Node take_spans(CpuBuilder *cpu, int qualifiers);
/* Opens a loop over spans[i], and gives its index. */
Node begin_span_loop(CpuBuilder *cpu, Node spans, Node i);

#endif
