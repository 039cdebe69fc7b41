/* The verifier of the array IR accepts a sound program, and names each fault that is planted in it. */
#include "check/module.h"
#include "ir/verify.h"

#include <string.h>

static const char spec[] = "fn steps(x: f32) -> f32 { var s = x  while s > 1 { s = s / 2 }  return s }\n"
                           "op f(x: f32[n], at: i64[n]) -> y: f32[n] {\n"
                           "    let t = steps(x)\n"
                           "    y = t\n"
                           "    y[at[i]] += x[i] for i in n\n"
                           "}\n";
/* The program's buffers. */
enum { X, AT, T, Y, Y_UPDATED, BUFFER_COUNT };

static Program *program;
static Buffer **buffers;
static int failures;

static void check_afresh(void) {
    Report report = {.stream = stderr};
    Interner *names = NEW(Interner, .count = 0);
    File *file = parse_file(source_from_bytes("planted.kspec", spec, strlen(spec)), names, &report);
    file->module.text = "planted";
    const Module *module = check_module(file, names, &report);
    ENSURE(!report.errors);
    program = module->ops.items[0].programs.items[0];
    ENSURE(program->buffers.count == BUFFER_COUNT && !program_fault(program, HAS_NEEDED_IF));
    buffers = program->buffers.items;
}

static void expect_fault(const char *wanted) {
    const char *fault = program_fault(program, HAS_NEEDED_IF);
    if (!fault || !strstr(fault, wanted)) {
        printf("FAILED: the verifier should say '%s', but said: %s\n", wanted, fault ? fault : "nothing");
        failures++;
    }
    check_afresh();
}

static Node element_of(int buffer) { return load(buffers[buffer], index_parameters(1)); }

/* The functions of build.h would fold or refuse many of these nodes. */
static Node raw(NodeKind kind, const Type *type, Nodes arguments) {
    return intern_node((NodeData){kind, .type = type, .arguments = arguments});
}

static void plant_wrong_types(void) {
    buffers[T]->body = element_of(AT);
    expect_fault("its element should be f32, and is i64");
    buffers[T]->body = binary(PRIM_ADD, element_of(X), element_of(AT));
    expect_fault("an operand has the wrong type");
    buffers[T]->body = raw(NODE_SELECT, &type_f32, NODES(element_of(AT), element_of(X), element_of(X)));
    expect_fault("a select needs a bool");
    buffers[T]->body = raw(NODE_CONVERT, &type_f32, NODES(real_literal(1, 1)));
    expect_fault("a literal has not been given a type");
    buffers[T]->body = raw(NODE_CONVERT, &type_f32, NODES(poison()));
    expect_fault("an unknown type");
    buffers[T]->body = call(buffers[T]->body->function, NODES(element_of(AT)));
    expect_fault("an argument has the wrong type");
    Node index = new_index("j", index_constant(0), buffers[X]->lengths.items[0]);
    buffers[T]->body =
        fold(builtin_monoid(MONOID_ADD, &type_f32), FOLD_ANY_ORDER, index, element_of(X), index_constant(0));
    expect_fault("identity and monoid have different types");
}

static void plant_unbound_variables(void) {
    buffers[T]->body = load(buffers[X], NODES(index_parameter(1)));
    expect_fault("is not bound");
    buffers[T]->body = load(buffers[X], NODES(new_batch()));
    expect_fault("the variable 'batch' is not bound");
    buffers[Y_UPDATED]->update.loops.count = 0;
    expect_fault("the variable 'i' is not bound");
    buffers[T]->body->function->steps.items[0]->kind = STEP_ASSIGN;
    expect_fault("the variable 's' is not bound");
}

static void plant_wrong_ranks(void) {
    buffers[T]->body = intern_node((NodeData){NODE_LOAD, .type = &type_f32, .buffer = buffers[X]});
    expect_fault("a load has the wrong number of indices");
    buffers[Y_UPDATED]->update.at.count = 0;
    expect_fault("it writes with the wrong number of indices");
}

static void plant_wrong_order(void) {
    buffers[T]->body = element_of(Y);
    expect_fault("read before it is defined");
    buffers[T]->body = element_of(T);
    expect_fault("read before it is defined");
    buffers[Y_UPDATED]->previous = buffers[T];
    expect_fault("its previous version does not come before it");
    program->buffers.count = Y_UPDATED;
    expect_fault("the parameter 'y' of 'f' has no last version");
    buffers[T]->body = needed_if(unary(PRIM_ISNAN, element_of(X)), buffers[T]->body);
    expect_fault("an earlier pass should have removed");
}

int main(void) {
    check_afresh();
    plant_wrong_types();
    plant_unbound_variables();
    plant_wrong_ranks();
    plant_wrong_order();
    arena_release();
    return failures != 0;
}
