/* The state that the parts of the simulated CUDA runtime share. Work is queued, and runs only when something
 * waits for it, so whatever is not ordered before a read has not happened yet. Default streams are ordinary
 * ones here. */
#ifndef KGEN_SIM_MACHINE_H
#define KGEN_SIM_MACHINE_H
#include <cstdint>
#include <cuda_runtime_api.h>
#include <deque>
#include <functional>
#include <memory>
#include <sim/thread.h>
#include <utility>
#include <vector>

namespace sim {

constexpr int gpu_count = 2;
constexpr size_t gpu_memory = size_t(16) << 30, shared_per_block = 227 << 10;

using work = std::function<void()>;

struct graph {
    std::vector<std::shared_ptr<CUuserObject_st>> objects;
    std::vector<work> nodes; /* in the order of capture, which respects every edge */
    int unfreed = 0;         /* allocation nodes with no node that frees them */
    bool invalidated = false;
};

struct stream {
    unsigned long long id;
    int device;
    std::deque<work> queue;
    uint64_t done = 0; /* work items */
    std::shared_ptr<graph> capture;

    void add(work next);
    void run_until(uint64_t position);
    uint64_t end() const { return done + queue.size(); }
};

extern thread_local int current_device;
void bind_context();
int device_of(cudaStream_t handle);
bool has_pools();

/* Aborts with a message, for a misuse that real hardware would not diagnose. */
[[noreturn]] void die(const char *message);

/* Runs the body of an API function under the machine's lock. It counts the call, injects a failure in its
 * place if one is due, and records the last error. */
cudaError_t query(const char *name, const std::function<cudaError_t()> &body);
/* The same for a function that needs a context. It creates that of the current GPU. */
cudaError_t call(const char *name, const std::function<cudaError_t()> &body);
/* The same, once the handle is known to name a live stream. */
cudaError_t call_on(const char *name, cudaStream_t handle, const std::function<cudaError_t(stream &)> &body);

/* For a call that CUDA forbids on a stream that is being captured. It also invalidates the capture. */
cudaError_t refuse_in_capture(stream &s);
/* The same for any capture, unless the thread's mode is relaxed. */
cudaError_t refuse_in_any_capture();
void run_everything();

size_t shared_limit(const kernel *code);
void run_grid(const kernel &code, launch_shape shape, const void *parameters);

} // namespace sim

#endif
