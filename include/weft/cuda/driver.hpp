// The driver API functions that weft uses, and the identity of a CUDA context. Only definitions include this file.
#pragma once

#include <cuda.h>

#include "weft/cuda/last_error.hpp"
#include "weft/cuda/schedule/limits.hpp"

namespace weft::detail::cuda {

/// Entry points are resolved through the runtime, so that a program links and starts without the driver library.
struct Driver {
  WEFT_COLD Driver() {
    resolve(get_current_context, "cuCtxGetCurrent", 12000);
    resolve(get_context_id, "cuCtxGetId", 12000);
    resolve(push_context, "cuCtxPushCurrent", 12000);
    resolve(pop_context, "cuCtxPopCurrent", 12000);
    resolve(launch_kernel, "cuLaunchKernelEx", 12000);
    int driver_version = 0;  // may be older than the toolkit, and predate green contexts
    if (!succeeded(cudaDriverGetVersion(&driver_version)) || driver_version < 12040) return;
    resolve(get_green_context_, "cuStreamGetGreenCtx", 12040);
    resolve(get_green_resource_, "cuGreenCtxGetDevResource", 12040);
  }

  /// `limits`, restricted to the SMs of the green context that `stream` belongs to, if any.
  [[nodiscard]] Limits restrict_limits(Limits limits, cudaStream_t stream) const {
    CUgreenCtx green_context = nullptr;
    CUdevResource resource{};
    if (get_green_context_ != nullptr && get_green_context_(stream, &green_context) == CUDA_SUCCESS &&
        green_context != nullptr &&
        get_green_resource_(green_context, &resource, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
      limits.sm_count = static_cast<int>(resource.sm.smCount);
      limits.is_partition = true;
    }
    return limits;
  }

  decltype(&cuCtxGetCurrent) get_current_context = nullptr;
  decltype(&cuCtxGetId) get_context_id = nullptr;
  decltype(&cuCtxPushCurrent) push_context = nullptr;
  decltype(&cuCtxPopCurrent) pop_context = nullptr;
  decltype(&cuLaunchKernelEx) launch_kernel = nullptr;
  cudaError_t status = cudaSuccess;  ///< of the first entry point that could not be resolved

 private:
  template <class Function>
  void resolve(Function& function, const char* name, unsigned version) {
    if (status != cudaSuccess) return;
    void* entry = nullptr;
    status = cudaGetDriverEntryPointByVersion(name, &entry, version, cudaEnableLegacyStream);
    if (status == cudaSuccess && entry == nullptr) status = cudaErrorInsufficientDriver;
    function = reinterpret_cast<Function>(entry);
  }

  decltype(&cuStreamGetGreenCtx) get_green_context_ = nullptr;
  decltype(&cuGreenCtxGetDevResource) get_green_resource_ = nullptr;
};

/// The two APIs share their numeric status codes.
inline cudaError_t to_runtime_status(CUresult status) { return static_cast<cudaError_t>(status); }

using ContextId = unsigned long long;  // NOLINT(google-runtime-int): the type of cuCtxGetId's result

/// One lifetime of a CUDA context. After cudaDeviceReset the primary context keeps its handle but gets a new ID.
/// Both queries call the runtime first, because at exit it may have unloaded the driver library.
struct DriverContext {
  [[nodiscard]] bool is_current() const {
    int current_device = 0;
    ContextId current_id = 0;
    return succeeded(cudaGetDevice(&current_device)) && current_device == device &&
           driver->get_context_id(nullptr, &current_id) == CUDA_SUCCESS && current_id == id;
  }

  /// Whether the context's streams, events and pinned memory have been freed. A sticky error frees nothing.
  [[nodiscard]] bool is_destroyed() const {
    int current_device = 0;
    if (const cudaError_t status = cudaGetDevice(&current_device); !succeeded(status))
      return status == cudaErrorCudartUnloading;
    ContextId actual_id = 0;
    const CUresult status = driver->get_context_id(handle, &actual_id);
    return status == CUDA_SUCCESS ? actual_id != id
                                  : status == CUDA_ERROR_CONTEXT_IS_DESTROYED || status == CUDA_ERROR_INVALID_CONTEXT ||
                                        status == CUDA_ERROR_DEINITIALIZED;
  }

  const Driver* driver;
  CUcontext handle;
  ContextId id;
  int device;
  Limits limits{};
};

/// Makes a context current while it lives, because cudaStreamLegacy and cudaStreamPerThread name streams of whichever
/// context is current. Unlike restoring with cudaSetDevice, this never initialises another device.
class ContextGuard {
 public:
  explicit ContextGuard(const DriverContext& context) : driver_(context.driver), is_active_(context.is_current()) {
    if (is_active_ || context.is_destroyed()) return;
    is_active_ = true;
    is_pushed_ = driver_->push_context(context.handle) == CUDA_SUCCESS;
  }
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;

  ~ContextGuard() {
    CUcontext popped = nullptr;
    if (is_pushed_) driver_->pop_context(&popped);
  }

  /// False if the context is destroyed, in which case none of its handles may be passed to CUDA.
  explicit operator bool() const { return is_active_; }

 private:
  const Driver* driver_;
  bool is_active_;
  bool is_pushed_ = false;
};

}  // namespace weft::detail::cuda
