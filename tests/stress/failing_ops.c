/* Each allocation and CUDA call fails in turn, under an op of each kind, called in each way. */
#include "stage_ops.h"
#include "stages.kg.h"
#include "sweep.h"

/* Several blocks on a GPU, more than CUB sorts in one, and past the host's small blocks. */
static int64_t length(void) { return test_simulated ? 300 : 8001; }

static void allocated_output(const void *subject) {
    const stage_op *op = subject;
    int64_t n = length(), *values = stage_input(n);
    kg_array *x = as_input(test_upload(KG_I64, DENSE, values, KG_SHAPE(n))), *y = as_output(test_empty());
    empty_the_pools();
    ATTEMPT(op->call(x, y, test_stream));
    check_stage_result(op, values, n, y);
}

static void given_output(const void *subject) {
    const stage_op *op = subject;
    int64_t n = length(), *values = stage_input(n);
    kg_array *x = as_input(test_upload(KG_I64, REVERSED, values, KG_SHAPE(n)));
    kg_array *y = as_output(stage_output(op, STRIDED, n));
    empty_the_pools();
    ATTEMPT(op->call(x, y, test_stream));
    check_stage_result(op, values, n, y);
}

/* The output exists, but has yet to get a count. */
static void counted_input(const void *subject) {
    const stage_op *op = subject;
    int64_t capacity = length(), n = capacity - 7, *values = stage_input(n),
            *padded = test_alloc(capacity, sizeof *padded);
    for (int64_t i = 0; i < n; i++) padded[i] = values[i];
    kg_array *x = as_input(test_counted(test_upload(KG_I64, DENSE, padded, KG_SHAPE(capacity)), n)),
             *y = test_empty();
    CHECK_OK(kg_to(test_upload(KG_I64, DENSE, NULL, op->result != ONE_VALUE, &capacity), test_device, y,
                   test_stream));
    as_output(y);
    empty_the_pools();
    ATTEMPT(op->call(x, y, test_stream));
    check_stage_result(op, values, n, y);
}

/* The output lies one element further on than its input, which must therefore be copied. */
static void overlapping_output(const void *subject) {
    const stage_op *op = subject;
    int64_t n = length(), *values = stage_input(n);
    kg_array *both = test_upload(KG_I64, DENSE, NULL, KG_SHAPE(n + 1)), x = kg_slice(both, 0, 0, n, 1);
    kg_array y = op->result == ONE_VALUE ? kg_select(both, 0, 1) : kg_slice(both, 0, 1, n + 1, 1);
    if (op->result == COUNTED) test_counted(&y, n);
    test_overwrite(&x, values);
    as_output(&x), as_output(&y);
    empty_the_pools();
    begin_attempt();
    if (!end_attempt(op->call(&x, &y, test_stream))) {
        test_overwrite(&x, values);
        CHECK_OK(op->call(&x, &y, test_stream));
    }
    check_stage_result(op, values, n, &y);
}

static void lend_workspace(int64_t n) {
    int64_t bytes = (int64_t)(stages_chain_cuda_scratch(n) + stages_order_cuda_scratch(n));
    CHECK_OK(
        kg_set_workspace(test_stream, test_upload(KG_U8, DENSE, NULL, KG_SHAPE(bytes))->data, (size_t)bytes));
}

static void in_a_workspace(const void *subject) {
    lend_workspace(length());
    allocated_output(subject);
    CHECK_OK(kg_set_workspace(test_stream, NULL, 0));
}

static void in_a_graph(const void *subject) {
    const stage_op *op = subject;
    int64_t n = length(), *values = stage_input(n);
    kg_array *x = as_input(test_upload(KG_I64, DENSE, values, KG_SHAPE(n)));
    kg_array *y = as_output(stage_output(op, DENSE, n));
    ATTEMPT_IN_GRAPH(op->call(x, y, test_stream));
    check_stage_result(op, values, n, y);
}

static void sweep_ops(void (*scene)(const void *)) {
    FOR_STAGE_OPS(op) sweep(scene, op, "%s", op->name);
    print_sweep_totals();
}

static void allocated_outputs(void) { sweep_ops(allocated_output); }
static void given_outputs(void) { sweep_ops(given_output); }
static void counted_inputs(void) { sweep_ops(counted_input); }
static void overlapping_outputs(void) { sweep_ops(overlapping_output); }

static void workspaces(void) {
    if (test_device == KG_CPU) test_skip("only a GPU uses workspaces");
    sweep_ops(in_a_workspace);
}

static void graphs(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has graphs");
    sweep_ops(in_a_graph);
}

/* ---- What only some ops have. */
static void two_resized_outputs(const void *subject) {
    (void)subject;
    kg_array *x = as_input(TEST_LIST(KG_I64, 5, 6, 7)), *sums = test_empty(), *products = test_empty();
    kg_array by = kg_wrap(&(int64_t){2}, KG_I64, KG_CPU, 0, NULL, NULL);
    CHECK_OK(kg_to(TEST_LIST(KG_U8, 1), test_device, sums, test_stream));
    CHECK_OK(kg_to(TEST_LIST(KG_U8, 2), test_device, products, test_stream));
    as_output(sums), as_output(products);
    empty_the_pools();
    ATTEMPT(stages_pair(x, &by, sums, products, test_stream));
    CHECK_LIST(sums, 7, 8, 9);
    CHECK_LIST(products, 10, 12, 14);
}

static void resized_outputs_and_a_host_value(void) {
    sweep(two_resized_outputs, NULL, "pair");
    print_sweep_totals();
}

static void typed_chain(const void *subject) {
    const stage_op *op = subject;
    int64_t n = length(), *values = stage_input(n);
    kg_array *x = as_input(test_upload(KG_I64, DENSE, values, KG_SHAPE(n)));
    kg_array *y = as_output(stage_output(op, DENSE, n));
    empty_the_pools();
    ATTEMPT(test_device == KG_CPU ? stages_chain_cpu(x->data, y->data, n, y->count)
                                  : stages_chain_cuda(x->data, y->data, n, y->count, test_stream));
    check_stage_result(op, values, n, y);
}

static void typed_functions(void) {
    FOR_STAGE_OPS(op) if (op->call == stages_chain) sweep(typed_chain, op, "typed %s", op->name);
    print_sweep_totals();
}

TEST_MAIN(TEST(allocated_outputs), TEST(given_outputs), TEST(counted_inputs), TEST(overlapping_outputs),
          TEST(workspaces), TEST(graphs), TEST(resized_outputs_and_a_host_value), TEST(typed_functions))
