// The description of a kernel launch, which templates fill in and cuda/launch.hpp submits.
#pragma once

#include <cuda_runtime.h>

#include "weft/core/error.hpp"

namespace weft::detail::cuda {

inline constexpr int max_devices = 64;

struct Context;

template <class B>
WEFT_COLD std::string architectures() {
  std::string out;
  [&]<int... Architectures>(Build<Architectures...>) {
    ((out += text(out.empty() ? "sm_" : ", sm_", Architectures / 10)), ...);
  }(B{});
  return out;
}

/// The size of the workspace for a split reduction's partial results, and the number of exchanges.
struct PartialBufferSpec {
  int64_t bytes = 0;
  int64_t rounds = 0;
  bool cleared = false;  ///< whether the kernel leaves it as it found it
};

/// The runtime functions that take a kernel's host address. Each shared library may link its own static CUDA runtime,
/// which knows only that library's kernels, while the dynamic linker resolves weft's functions to any library's copy.
struct KernelApi {
  cudaError_t (*get_attributes)(cudaFuncAttributes*, const void*);
  cudaError_t (*set_attribute)(const void*, cudaFuncAttribute, int);
  cudaError_t (*get_function)(cudaFunction_t*, const void*);
  cudaError_t (*launch)(const cudaLaunchConfig_t*, const void*, void**);
};

/// Hidden, so that it names the runtime of the library whose code refers to it.
[[gnu::visibility("hidden")]] inline constexpr KernelApi local_kernel_api{cudaFuncGetAttributes, cudaFuncSetAttribute,
                                                                          cudaGetFuncBySymbol, cudaLaunchKernelExC};

struct Launch {
  /// A kernel that `overlaps` may start before the one ahead of it ends, and must wait for it before touching memory.
  enum class Kind : char { ordinary, overlaps, cooperative };

  const void* kernel;
  std::string (*built_for)();
  void** arguments;
  dim3 grid, block;
  int shared_bytes = 0;
  Kind kind = Kind::ordinary;
  unsigned cluster = 1;  ///< blocks that run together, along x
  PartialBufferSpec partial_spec{};
  cudaFunction_t function = nullptr;         ///< the driver's name for the kernel, for `resubmit`
  const KernelApi* api = &local_kernel_api;  ///< must be set by the function that takes the address of `kernel`
};

/// The one-time setup of one of weft's kernels on one device. Each kernel has a static array of `max_devices`.
class Loaded {
 public:
  /// Sets the kernel's attributes on first use, and returns the kind of launch that it supports. Defined in
  /// cuda/launch.hpp.
  Launch::Kind prepare(const Launch& job, const Context& context, const Where& where);

 private:
  // Accessed through std::atomic_ref, so that this header does not need <atomic>.
  const void* kernel_ = nullptr;      ///< shared libraries each have their own copy of a kernel
  const Context* context_ = nullptr;  ///< attributes belong to a context, and are lost on cudaDeviceReset
  bool awaits_predecessor_ = false;
};

}  // namespace weft::detail::cuda
