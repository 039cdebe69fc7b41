/* Devices, errors and launches. */
#include "machine.h"
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <sim/control.h>
#include <string>
#include <string_view>

namespace sim {

static std::mutex lock;
static thread_local cudaError_t last_error;
static std::map<std::string_view, long> calls;
static std::map<const void *, size_t> raised_limits;

static struct {
    std::string function;
    int spared, failures;
    cudaError_t error;
    bool struck;
} injected;

void die(const char *message) {
    fprintf(stderr, "simulated device: %s\n", message);
    abort();
}

static bool is_struck(const char *name) {
    if (!injected.failures || injected.function != name || injected.spared-- > 0) return false;
    injected.failures--;
    return injected.struck = true;
}

static int setting(const char *name, int otherwise) {
    const char *value = getenv(name);
    return value ? atoi(value) : otherwise;
}

static bool has_driver() {
    static const bool has = setting("KG_SIM_GPUS", gpu_count);
    return has;
}

bool has_pools() { return setting("KG_SIM_POOLS", 1); }
static int driver_version() { return setting("KG_SIM_DRIVER", CUDART_VERSION); }

cudaError_t query(const char *name, const std::function<cudaError_t()> &body) {
    std::lock_guard<std::mutex> hold(lock);
    calls[name]++;
    cudaError_t error = !has_driver()     ? cudaErrorInsufficientDriver
                        : is_struck(name) ? injected.error
                                          : body();
    if (error && error != cudaErrorNotReady) last_error = error;
    return error;
}

cudaError_t call(const char *name, const std::function<cudaError_t()> &body) {
    return query(name, [&] { return bind_context(), body(); });
}

size_t shared_limit(const kernel *code) {
    auto raised = raised_limits.find(code);
    return raised == raised_limits.end() ? 48 << 10 : raised->second;
}

} // namespace sim

using namespace sim;

void sim_fail(const char *function, int spared, int failures, int error) {
    std::lock_guard<std::mutex> hold(lock);
    injected = {function, spared, failures, cudaError_t(error), false};
}

bool sim_stop_failing() {
    std::lock_guard<std::mutex> hold(lock);
    injected.failures = 0;
    return injected.struck;
}

long sim_calls(const char *function) {
    std::lock_guard<std::mutex> hold(lock);
    auto found = calls.find(function);
    return found == calls.end() ? 0 : found->second;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char *cudaGetErrorName(cudaError_t error) {
    static thread_local char name[32];
    snprintf(name, sizeof name, "cudaError %d", int(error));
    return name;
}

const char *cudaGetErrorString(cudaError_t) { return "the simulated device refused"; }

cudaError_t cudaDriverGetVersion(int *version) {
    *version = has_driver() ? driver_version() : 0;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    return query(__func__, [&] { return *count = gpu_count, cudaSuccess; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    return query(__func__, [&] {
        if (device < 0 || device >= gpu_count) return cudaErrorInvalidDevice;
        /* Few multiprocessors, so that small arrays take the paths that large ones take on a real GPU. */
        int capability = setting("KG_SIM_CAPABILITY", 90);
        *properties = {"Simulated GPU",
                       gpu_memory,
                       shared_per_block,
                       228 << 10,
                       capability / 10,
                       capability % 10,
                       2,
                       2048,
                       1 << 20,
                       has_pools()};
        return cudaSuccess;
    });
}

cudaError_t cudaGetDevice(int *device) {
    return query(__func__, [&] { return *device = current_device, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
    return query(__func__, [&] {
        if (device < 0 || device >= gpu_count) return cudaErrorInvalidDevice;
        current_device = device;
        bind_context();
        return cudaSuccess;
    });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *function) {
    return call(__func__, [&] {
        *attributes = {0, int(shared_limit(static_cast<const kernel *>(function)))};
        return cudaSuccess;
    });
}

cudaError_t cudaFuncSetAttribute(const void *function, cudaFuncAttribute, int value) {
    return call(__func__, [&] {
        if (size_t(value) > shared_per_block) return cudaErrorInvalidValue;
        raised_limits[function] = size_t(value);
        return cudaSuccess;
    });
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t handle) {
    return call_on(__func__, handle, [&](stream &s) {
        const kernel *code = static_cast<const kernel *>(function);
        if (s.device != current_device) return cudaErrorInvalidResourceHandle;
        if (!grid.x || grid.x > INT32_MAX || !grid.y || grid.y > 65535 || grid.z != 1 || !block.x ||
            block.x > 1024 || block.y != 1 || block.z != 1)
            return cudaErrorInvalidConfiguration;
        if (shared_bytes > shared_limit(code)) return cudaErrorInvalidValue;

        const char *bytes = static_cast<const char *>(arguments[0]);
        launch_shape shape = {grid.x, grid.y, block.x, shared_bytes};
        struct alignas(64) line { /* as a tensor map needs */
            char bytes[64];
        };
        std::vector<line> parameters(code->parameter_bytes / sizeof(line) + 1);
        memcpy(parameters.data(), bytes, code->parameter_bytes);
        s.add([code, shape, parameters] { run_grid(*code, shape, parameters.data()); });
        return cudaSuccess;
    });
}

/* Kernels here never overlap, which is always allowed. Graphs have had early launches since CUDA 12.3. */
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **arguments) {
    cudaError_t error = call_on(__func__, config->stream, [](stream &s) {
        return driver_version() < 12030 ? refuse_in_capture(s) : cudaSuccess;
    });
    if (error) return error;
    return cudaLaunchKernel(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                            config->stream);
}
