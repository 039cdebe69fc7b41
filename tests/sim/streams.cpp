/* Streams, events and graphs. */
#include "machine.h"
#include <algorithm>

using namespace sim;

struct CUstream_st {
    std::shared_ptr<stream> named; /* empty once destroyed, until the handle is reused */
};

struct CUevent_st {
    int device;
    std::shared_ptr<stream> after;
    uint64_t position;
    std::shared_ptr<graph> capture;
};

struct CUgraph_st {
    std::shared_ptr<graph> captured;
};

struct CUuserObject_st {
    void *context;
    void (*destroy)(void *);
    ~CUuserObject_st() { destroy(context); }
};

struct CUgraphExec_st {
    std::shared_ptr<graph> captured;
};

namespace sim {

constexpr size_t longest_queue = 1024, max_streams = 128;

static std::deque<CUstream_st> handles;
static std::vector<std::shared_ptr<stream>> streams; /* destroyed ones too, while they hold work */
static thread_local cudaStreamCaptureMode capture_mode;

void stream::add(work next) {
    if (capture) return capture->nodes.push_back(std::move(next));
    queue.push_back(std::move(next));
    if (queue.size() > longest_queue) run_until(done + 1);
}

void stream::run_until(uint64_t position) {
    while (done < position) {
        work next = std::move(queue.front());
        queue.pop_front();
        done++;
        next();
    }
}

static std::shared_ptr<stream> new_stream() {
    static unsigned long long made;
    /* Nothing will wait for what destroyed streams hold, and it must not pile up. */
    if (streams.size() > max_streams)
        for (const std::shared_ptr<stream> &s : streams)
            if (s.use_count() == 1) s->run_until(s->end());
    auto is_gone = [](const std::shared_ptr<stream> &s) { return s.use_count() == 1 && s->queue.empty(); };
    streams.erase(std::remove_if(streams.begin(), streams.end(), is_gone), streams.end());
    streams.push_back(std::make_shared<stream>(stream{++made, current_device, {}, 0, {}}));
    return streams.back();
}

static const std::shared_ptr<stream> &resolve(cudaStream_t handle) {
    static std::shared_ptr<stream> legacy[gpu_count];
    static thread_local std::shared_ptr<stream> per_thread[gpu_count];
    if (uintptr_t(handle) > 2) {
        if (!handle->named) die("a stream was used after it was destroyed");
        return handle->named;
    }
    std::shared_ptr<stream> &named = (uintptr_t(handle) == 2 ? per_thread : legacy)[current_device];
    if (!named) named = new_stream();
    return named;
}

int device_of(cudaStream_t handle) { return resolve(handle)->device; }

cudaError_t call_on(const char *name, cudaStream_t handle, const std::function<cudaError_t(stream &)> &body) {
    return call(name, [&] { return body(*resolve(handle)); });
}

cudaError_t refuse_in_capture(stream &s) {
    if (!s.capture) return cudaSuccess;
    s.capture->invalidated = true;
    return cudaErrorStreamCaptureUnsupported;
}

static cudaError_t spoil_captures() {
    cudaError_t error = cudaSuccess;
    for (const std::shared_ptr<stream> &s : streams)
        if (s->capture) error = refuse_in_capture(*s);
    return error;
}

cudaError_t refuse_in_any_capture() {
    return capture_mode == cudaStreamCaptureModeRelaxed ? cudaSuccess : spoil_captures();
}

/* Runs the newest stream first, which is the order most likely to expose a missing dependency. */
void run_everything() {
    for (auto s = streams.rbegin(); s != streams.rend(); ++s) (*s)->run_until((*s)->end());
}

} // namespace sim

cudaError_t cudaDeviceSynchronize() {
    return call(__func__, [] {
        if (cudaError_t error = spoil_captures()) return error;
        run_everything();
        return cudaSuccess;
    });
}

/* ---- Streams. */
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *handle, unsigned) {
    return call(__func__, [&] {
        auto vacant =
            std::find_if(handles.begin(), handles.end(), [](const CUstream_st &h) { return !h.named; });
        *handle = vacant == handles.end() ? &handles.emplace_back() : &*vacant;
        (*handle)->named = new_stream();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &) {
        if (uintptr_t(handle) <= 2) return cudaErrorInvalidResourceHandle;
        handle->named = nullptr;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long *id) {
    return call_on(__func__, handle, [&](stream &s) { return *id = s.id, refuse_in_capture(s); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
    return call_on(__func__, handle, [](stream &s) {
        if (cudaError_t error = s.capture ? refuse_in_capture(s) : refuse_in_any_capture()) return error;
        s.run_until(s.end());
        return cudaSuccess;
    });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
    return call_on(__func__, handle, [](stream &s) {
        if (cudaError_t error = s.capture ? refuse_in_capture(s) : refuse_in_any_capture()) return error;
        return s.queue.empty() ? cudaSuccess : cudaErrorNotReady;
    });
}

/* ---- Events. */
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    return call(__func__, [&] { return *event = new CUevent_st{current_device, {}, 0, {}}, cudaSuccess; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return call(__func__, [&] { return delete event, cudaSuccess; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        if (s.device != event->device) return cudaErrorInvalidResourceHandle;
        *event = {s.device, resolve(handle), s.end(), s.capture};
        return cudaSuccess;
    });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return call(__func__, [&] {
        if (cudaError_t error = refuse_in_any_capture()) return error;
        return !event->after || event->after->done >= event->position ? cudaSuccess : cudaErrorNotReady;
    });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned) {
    return call_on(__func__, handle, [&](stream &s) {
        if (s.capture && s.capture != event->capture) {
            s.capture->invalidated = true;
            return cudaErrorStreamCaptureIsolation;
        }
        if (event->capture)
            s.capture = event->capture;
        else if (event->after)
            s.add([after = event->after, position = event->position] { after->run_until(position); });
        return cudaSuccess;
    });
}

/* ---- Graphs. Every capture behaves as one in the global mode, which forbids the most. */
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    std::swap(*mode, capture_mode);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode) {
    return call_on(__func__, handle, [&](stream &s) {
        if (uintptr_t(handle) <= 1) return cudaErrorStreamCaptureUnsupported;
        if (s.capture) return cudaErrorIllegalState;
        s.capture = std::make_shared<graph>();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus *status) {
    return call_on(__func__, handle, [&](stream &s) {
        *status = !s.capture               ? cudaStreamCaptureStatusNone
                  : s.capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                           : cudaStreamCaptureStatusActive;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus *status,
                                     unsigned long long *, cudaGraph_t *graph, const cudaGraphNode_t **,
                                     const cudaGraphEdgeData **, size_t *) {
    if (cudaError_t error = cudaStreamIsCapturing(handle, status)) return error;
    return call_on(__func__, handle, [&](stream &s) {
        /* This handle does not own the graph. */
        static thread_local CUgraph_st borrowed;
        borrowed.captured = {std::shared_ptr<void>(), s.capture.get()};
        return *graph = &borrowed, cudaSuccess;
    });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object, void *context, void (*destroy)(void *), unsigned,
                                 unsigned) {
    return call(__func__, [&] { return *object = new CUuserObject_st{context, destroy}, cudaSuccess; });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned, unsigned) {
    return call(__func__, [&] { return graph->captured->objects.emplace_back(object), cudaSuccess; });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *graph) {
    return call_on(__func__, handle, [&](stream &s) {
        std::shared_ptr<sim::graph> captured = s.capture;
        *graph = nullptr;
        if (!captured) return cudaErrorIllegalState;
        for (const std::shared_ptr<stream> &joined : streams)
            if (joined->capture == captured) joined->capture = nullptr;
        if (captured->invalidated) return cudaErrorStreamCaptureInvalidated;
        if (captured->unfreed) die("a graph allocates memory that it does not free");
        *graph = new CUgraph_st{captured};
        return cudaSuccess;
    });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long) {
    return call(__func__, [&] { return *exec = new CUgraphExec_st{graph->captured}, cudaSuccess; });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        s.add([captured = exec->captured] {
            for (const work &node : captured->nodes) node();
        });
        return cudaSuccess;
    });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
    return call(__func__, [&] { return delete exec, cudaSuccess; });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return call(__func__, [&] { return delete graph, cudaSuccess; });
}
