/* Stream capture. CUDA's functions are declared here, and weakly, so that one object serves programs with the
 * real CUDA runtime, with the simulated one, and with neither. */
#include "internal.h"

#include <time.h>

typedef struct CUgraph_st *cuda_graph;
typedef struct CUgraphExec_st *cuda_graph_exec;
enum { CAPTURE_MODE_GLOBAL = 0 };

#define WEAK __attribute__((weak))
WEAK int cudaStreamBeginCapture(kg_stream stream, int mode);
WEAK int cudaStreamEndCapture(kg_stream stream, cuda_graph *graph);
WEAK int cudaGraphInstantiateWithFlags(cuda_graph_exec *exec, cuda_graph graph, unsigned long long flags);
WEAK int cudaGraphLaunch(cuda_graph_exec exec, kg_stream stream);
WEAK int cudaGraphExecDestroy(cuda_graph_exec exec);
WEAK int cudaGraphDestroy(cuda_graph graph);

static bool capturing;
static cuda_graph graph;
static cuda_graph_exec exec;

void test_release_graph(void) {
    if (capturing) cudaStreamEndCapture(test_stream, &graph);
    if (exec) cudaGraphExecDestroy(exec);
    if (graph) cudaGraphDestroy(graph);
    capturing = false;
    graph = NULL;
    exec = NULL;
}

void test_begin_capture(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has graphs");
    CHECK(cudaStreamBeginCapture && cudaGraphInstantiateWithFlags);
    test_release_graph();
    CHECK_EQ(cudaStreamBeginCapture(test_stream, CAPTURE_MODE_GLOBAL), 0);
    capturing = true;
}

void test_end_capture(void) {
    capturing = false;
    CHECK_EQ(cudaStreamEndCapture(test_stream, &graph), 0);
    CHECK_EQ(cudaGraphInstantiateWithFlags(&exec, graph, 0), 0);
}

void test_replay(void) { CHECK_EQ(cudaGraphLaunch(exec, test_stream), 0); }

void test_await_graph_memory(kg_device device, size_t in_use) {
    test_release_graph();
    for (int turn = 0; turn < 10000; turn++) {
        CHECK_OK(kg_sync(test_stream));
        if (kg_get_stats(device).in_use == in_use) return;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    CHECK_EQ(kg_get_stats(device).in_use, in_use);
}
