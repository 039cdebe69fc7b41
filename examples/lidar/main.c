/* Runs lidar frames of varying size, by direct calls and then as a CUDA graph, and counts what they cost. */
#include "example.h"
#include "pipeline.h"

#include <inttypes.h>

#ifdef WITH_CUDA_GRAPHS
#include <cuda_runtime_api.h>
#endif

enum { MAX_FRAMES = 21 };

struct drive {
    pipeline pipeline;
    kg_device device;
    int64_t capacity;
    int frames;
    cloud_Survey found[MAX_FRAMES];
};

/* Queues one frame's work on the pipeline's stream. Returns the launches that kgen could not count. */
typedef int launcher(pipeline *p, void *context);

static int call_directly(pipeline *p, void *context) {
    (void)context;
    must(pipeline_queue(p));
    return 0;
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Prints a line of figures. Returns whether each frame waited at most once and the pool did not grow. */
static bool run_frames(struct drive *drive, const char *name, launcher *launch, void *context) {
    pipeline *p = &drive->pipeline;
    double seconds[MAX_FRAMES];
    uint64_t launches = 0;
    kg_stats before = kg_get_stats(drive->device);
    for (int frame = 0; frame < drive->frames; frame++) {
        int64_t count = drive->capacity - drive->capacity * (frame * 37 % 60) / 100;
        must(pipeline_receive(p, (uint64_t)frame, count));
        double start = seconds_now();
        launches += (uint64_t)launch(p, context);
        must(pipeline_hand_over(p, &drive->found[frame]));
        seconds[frame] = seconds_now() - start;
    }
    kg_stats after = kg_get_stats(drive->device);

    launches += after.launches - before.launches;
    uint64_t waits = after.waits - before.waits;
    qsort(seconds, (size_t)drive->frames, sizeof *seconds, ascending);
    printf("%-8s %9.3f %9.3f %17.1f %14.1f %12zu\n", name, 1e3 * seconds[drive->frames / 2],
           1e3 * seconds[drive->frames - 1], (double)launches / drive->frames, (double)waits / drive->frames,
           after.reserved - before.reserved);
    return waits <= (uint64_t)drive->frames && after.reserved == before.reserved;
}

#ifdef WITH_CUDA_GRAPHS
static void must_cuda(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

static int replay(pipeline *p, void *graph) {
    must_cuda(cudaGraphLaunch(graph, p->stream));
    return 1;
}

/* One capture serves frames of every size, since the counts are data. Also requires the direct results. */
static bool run_as_graph(struct drive *drive) {
    pipeline *p = &drive->pipeline;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    must_cuda(cudaStreamBeginCapture(p->stream, cudaStreamCaptureModeGlobal));
    must(pipeline_queue_for_graph(p));
    must_cuda(cudaStreamEndCapture(p->stream, &graph));
    must_cuda(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    must_cuda(cudaGraphUpload(runnable, p->stream)); /* or else the first replay would pay for it */
    must(kg_sync(p->stream));

    struct drive direct = *drive;
    bool good = run_frames(drive, "graph", replay, runnable);
    for (int frame = 0; frame < drive->frames; frame++) {
        cloud_Survey a = direct.found[frame], b = drive->found[frame];
        if (a.voxels == b.voxels && a.points == b.points && a.nearest_obstacle == b.nearest_obstacle)
            continue;
        printf("The graph's frame %d differs from the direct one.\n", frame);
        good = false;
    }
    must_cuda(cudaGraphExecDestroy(runnable));
    must_cuda(cudaGraphDestroy(graph));
    return good;
}
#endif

int main(int argc, char **argv) {
    bool quick = wants_quick_run(argc, argv);
    struct drive drive = {
        .device = announce_device(), .capacity = quick ? 50000 : 700000, .frames = quick ? 5 : MAX_FRAMES};
    pipeline *p = &drive.pipeline;
    must(pipeline_new(drive.device, drive.capacity, p));

    /* A full first frame loads every kernel and grows the pool to its final size. */
    cloud_Survey found;
    must(pipeline_receive(p, 0, drive.capacity));
    must(pipeline_queue(p));
    must(pipeline_hand_over(p, &found));
    printf("The first frame has %" PRId64 " returns. It keeps %" PRId64 " in %" PRId64
           " voxels, and the nearest obstacle is %.1f m away.\n\n",
           drive.capacity, found.points, found.voxels, found.nearest_obstacle);

    printf("%2d more  %9s %9s %17s %14s %12s\n", drive.frames, "median ms", "worst ms", "launches a frame",
           "waits a frame", "pool growth");
    bool good = run_frames(&drive, "direct", call_directly, NULL);
#ifdef WITH_CUDA_GRAPHS
    if (drive.device != KG_CPU) good = run_as_graph(&drive) && good;
#endif
    pipeline_free(p);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
