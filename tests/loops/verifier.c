/* Plants one fault at a time in a sound function of the loop IR, and requires the verifier to name it. */
#include "ir/build.h"
#include "lower/builder.h"

#include <stdio.h>
#include <string.h>

/* f32 sum(x: *const f32, n: i64), which has `var total` and is within `for i in 0..n`. */
typedef struct Sample {
    Builder code;
    Node x, n, total, i;
    Instruction *loop;
} Sample;

static Node one(void) { return number_constant(&type_f32, 1); }

static void plant_nothing(Sample *s) { add_assignment(&s->code, s->total, element_place(s->x, s->i)); }

static void use_before_declaring(Sample *s) {
    Node late = local_variable(&type_f32, "late");
    add_assignment(&s->code, s->total, late);
    add_declaration(&s->code, late, one());
}

static void use_after_its_block(Sample *s) {
    begin_if(&s->code, bool_constant(true));
    Node inner = add_declaration(&s->code, local_variable(&type_f32, "inner"), one());
    begin_else(&s->code);
    add_assignment(&s->code, s->total, inner);
    end_block(&s->code);
}

static void use_a_namesake(Sample *s) {
    add_assignment(&s->code, mutable_variable(&type_f32, "total"), one());
}
static void hide_a_name(Sample *s) { add_declaration(&s->code, local_variable(&type_f32, "total"), one()); }
static void leave_unset(Sample *s) { add_declaration(&s->code, local_variable(&type_f32, "unset"), NULL); }
static void assign_the_index(Sample *s) { add_assignment(&s->code, s->i, s->n); }
static void store_to_const(Sample *s) { add_assignment(&s->code, pointee(s->x), one()); }
static void assign_another_type(Sample *s) { add_assignment(&s->code, s->total, s->n); }
static void index_by_a_float(Sample *s) { add_assignment(&s->code, s->total, element_place(s->x, s->total)); }
static void copy_from_a_value(Sample *s) { add_byte_copy(&s->code, s->total, one()); }
static void return_nothing(Sample *s) { add_return(&s->code, NULL); }
static void unroll_any_length(Sample *s) { s->loop->tag = LOOP_UNROLLED; }

static void drop_const(Sample *s) {
    add_declaration(&s->code, local_variable(pointer_to(&type_f32, 0), "writable"), s->x);
}

static void mix_operands(Sample *s) {
    add_assignment(&s->code, s->total, operation(PRIM_ADD, NODES(s->total, s->i)));
}

static void branch_on_a_number(Sample *s) {
    begin_if(&s->code, s->n);
    end_block(&s->code);
}

static void leave_a_check(Sample *s) {
    add_assignment(&s->code, s->total, checked(NEW(Site, .array = "x"), s->i, s->n, one()));
}

static void call_with_too_few(Sample *s) { add_call(&s->code, NULL, s->code.function, NODES(s->x)); }
static void call_with_swapped(Sample *s) { add_call(&s->code, NULL, s->code.function, NODES(s->n, s->x)); }

static void break_a_closed_loop(Sample *s) {
    const Instruction *closed = begin_while(&s->code, bool_constant(false), LOOP_SERIAL);
    end_block(&s->code);
    add_break_if(&s->code, bool_constant(true), closed);
}

static void break_a_vector_loop(Sample *s) {
    s->loop->tag = LOOP_VECTOR;
    add_break_if(&s->code, bool_constant(true), s->loop);
}

static const struct {
    void (*plant)(Sample *sample);
    const char *complaint; /* NULL if the function is sound */
} cases[] = {
    {plant_nothing, NULL},
    {use_before_declaring, "not in scope: late"},
    {use_after_its_block, "not in scope: inner"},
    {use_a_namesake, "not in scope: total"},
    {hide_a_name, "declared twice: total"},
    {leave_unset, "can never get a value"},
    {assign_the_index, "cannot be written: i"},
    {store_to_const, "cannot be written: (*x)"},
    {assign_another_type, "a value has the wrong type: n"},
    {drop_const, "a value has the wrong type: x"},
    {branch_on_a_number, "a value has the wrong type: n"},
    {index_by_a_float, "an operand has the wrong type: x[total]"},
    {mix_operands, "an operand has the wrong type: add(total, i)"},
    {copy_from_a_value, "from no place"},
    {leave_a_check, "not lowered"},
    {call_with_too_few, "wrong number of arguments"},
    {call_with_swapped, "a value has the wrong type: n"},
    {return_nothing, "a return has no value"},
    {break_a_closed_loop, "outside its loop"},
    {break_a_vector_loop, "leaves a vector loop"},
    {unroll_any_length, "no constant bounds"},
};

static const char *fault_with(void (*plant)(Sample *sample)) {
    Sample s = {.code = begin_function((LoopFunction){"sum", LINK_INLINE, .result = &type_f32})};
    s.x = add_parameter(&s.code, local_variable(pointer_to(&type_f32, TO_CONST), "x"));
    s.n = add_parameter(&s.code, local_variable(&type_i64, "n"));
    s.total = add_zeroed(&s.code, mutable_variable(&type_f32, "total"));
    s.i = local_variable(&type_i64, "i");
    s.loop = begin_for(&s.code, s.i, index_constant(0), s.n, LOOP_SERIAL);
    plant(&s);
    end_block(&s.code);
    add_return(&s.code, s.total);
    LoopCode code = {0};
    PUSH(code.functions, s.code.function);
    return verify_loop_code(&code);
}

int main(void) {
    int failures = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *fault = fault_with(cases[i].plant), *wanted = cases[i].complaint;
        if (wanted ? fault && strstr(fault, wanted) : !fault) continue;
        printf("FAILED: case %d should give '%s', but gave '%s'\n", i, wanted ? wanted : "",
               fault ? fault : "");
        failures++;
    }
    arena_release();
    return failures > 0;
}
