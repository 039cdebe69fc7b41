/* The pass `tables`: a costly function of one byte becomes a lookup table, which a kernel of 256 elements
 * fills first. Where it has values of the batch in it, each batch element has a table.
 *
 *     store y[i] = pow(x[i] / 255, gamma)     becomes     store table[v] = pow(v / 255, gamma)
 *                                                         store y[i] = table[x[i]] */
#include "schedule/cost.h"
#include "schedule/hoisting.h"

enum {
    BYTE_VALUES = 256,
    /* Operations. A CPU computes in vectors and looks up lane by lane, unless the function gathers anyway. */
    LEAST_GAIN = 16,
    MOST_BYTES = 4, /* the reads that are tried in one kernel */
    LARGEST_ENTRY = 16
};

typedef struct Finder {
    const Hoisting *hoisting;
    Node byte, entry;   /* the read, and the table's index */
    Rewriter for_entry; /* puts the second in place of the first */
    Map seen;
    Nodes found;
} Finder;

static Node entry_rule(Rewriter *rewriter, Node node) {
    const Finder *finder = rewriter->context;
    if (node == finder->byte) return bitcast(node->type, convert(&type_u8, finder->entry));
    return node->traits & HAS_LOAD ? rewrite_arguments(rewriter, node) : node;
}

static Nodes axes_of_table(const Finder *finder, Node value) {
    return batch_in(value) ? NODES(finder->entry, batch_in(value)) : NODES(finder->entry);
}

static bool is_function_of_entry(const Finder *finder, Node value) {
    Nodes axes = axes_of_table(finder, value);
    EACH (variable, value->free)
        if (!is_uniform_variable(variable) && position_in(axes, variable) < 0) return false;
    return value->kind != NODE_MAKE && value->type->size <= LARGEST_ENTRY && !(value->traits & HAS_FOLD) &&
           is_total(NULL, value);
}

static bool is_worth_a_table(const Finder *finder, Node node, Node value) {
    const Hoisting *hoisting = finder->hoisting;
    double saved = operations_in(NODES(node)) - operations_of_load(NODES(finder->byte));
    bool gathers = false;
    Nodes reads = loads_under(NODES(value));
    EACH (read, reads) gathers |= mentions(read, finder->entry);
    if (saved < (gathers ? LEAST_GAIN / 2 : LEAST_GAIN)) return false;
    Work whole = work_of_stage(hoisting->plan, hoisting->stage), rest = whole;
    rest.operations = add_polynomials(rest.operations, -saved, iterations_of(hoisting->axes));
    Cost with_table = cost_of_one(work_of_expressions(NODES(value), axes_of_table(finder, value)));
    PUSH(with_table, rest);
    return should_store(hoisting->plan, cost_of_one(whole), with_table);
}

/* Finds the largest expressions that vary only with the byte. */
static void find_functions(Finder *finder, Node node) {
    Node value = rewrite(&finder->for_entry, node);
    if (value == node || !map_add(&finder->seen, node)) return;
    if (is_target_value(finder->hoisting->stage, node) || !is_function_of_entry(finder, value))
        EACH (inner, node->arguments) find_functions(finder, inner);
    else if (finder->found.count < MAX_OPTIONAL_HOISTS / MOST_BYTES && mentions(value, finder->entry) &&
             is_worth_a_table(finder, node, value))
        PUSH(finder->found, node);
}

static void tabulate_byte(const Hoisting *hoisting, Node byte) {
    Finder finder = {hoisting, byte, .entry = new_index("v", index_constant(0), index_constant(BYTE_VALUES))};
    finder.for_entry = (Rewriter){entry_rule, .context = &finder};
    Roots roots = roots_of(hoisting->stage, false);
    EACH (root, roots) find_functions(&finder, *root);
    Nodes reads = {0};
    EACH (node, finder.found) {
        Node value = simplify(NULL, rewrite(&finder.for_entry, node));
        Node read = hoisted(hoisting, value, axes_of_table(&finder, value), false);
        PUSH(reads,
             substitute(read, NODES(finder.entry), NODES(convert(&type_i64, bitcast(&type_u8, byte)))));
    }
    if (reads.count)
        EACH (root, roots) *root = replace(*root, finder.found, reads);
}

static bool is_element_or_field(Node node) {
    return node->kind == NODE_LOAD || (node->kind == NODE_PART && is_element_or_field(argument(node, 0)));
}

static void tabulate_bytes_of(Hoisting *hoisting) {
    Nodes reads = reachable(hoisting->roots, HAS_LOAD);
    int tried = 0;
    EACH (read, reads) {
        Nodes axes = {0};
        if ((read->type == &type_u8 || read->type == &type_i8) && is_element_or_field(read) &&
            !hoisting->stage->range && find_axes(hoisting, read, &axes) &&
            axes.count == hoisting->axes.count && axes.count && is_total(NULL, read) && tried++ < MOST_BYTES)
            tabulate_byte(hoisting, read);
    }
}

void tabulate_bytes(Plan *plan) { hoist_from_each_kernel(plan, tabulate_bytes_of); }
