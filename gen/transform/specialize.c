/* The pass `specialize`. For each combination of the values in an op's @specialize, it adds an alternative in
 * which the lengths and parameters are those constants. With @specialize(k: 3):
 *
 *     y[i] = fold(add, x[i + j] for j in 0..k)    becomes    y[i] = fold(add, x[i + j] for j in 0..3)
 *
 * Later passes can then unroll loops and see regular accesses, as they do where the spec has the number. A
 * constant has its variable's type, and an index that it makes bad keeps its check, so the alternative means
 * what the general program does. */
#include "transform/transform.h"

static void add_alternative(Program *general, Nodes constants) {
    Nodes variables = {0};
    EACH (entry, general->specialized) PUSH(variables, entry.variable);
    Program *alternative = copy_program(general, variables, constants);
    alternative->constants = constants;
    EACH (variable, variables)
        if (is_variable(variable, VARIABLE_LENGTH)) require_no_count(alternative, variable);
    PUSH(general->alternatives, alternative);
}

static void add_combinations(Program *general, Nodes chosen) {
    if (chosen.count == general->specialized.count) {
        add_alternative(general, chosen);
        return;
    }
    EACH (value, general->specialized.items[chosen.count].values)
        add_combinations(general, concatenate(chosen, NODES(value)));
}

void specialize_for_constants(Program *general) {
    if (general->specialized.count) add_combinations(general, (Nodes){0});
}
