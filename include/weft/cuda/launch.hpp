// Every kernel launch, checked.
#pragma once

#include "weft/cuda/context.hpp"
#include "weft/cuda/launch_config.hpp"

namespace weft::detail::cuda {

[[noreturn]] WEFT_COLD inline void fail_launch(cudaError_t status, const Launch& job, const Context& context,
                                               const Where& where) {
  switch (status) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorInvalidPtx:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
      throw ArchError(where, text("this file is built for ", job.built_for(), ", which cannot run on this sm_",
                                  context.architecture, " GPU (", cudaGetErrorName(status),
                                  "); compile it with -arch=sm_", context.architecture));
    case cudaErrorLaunchOutOfResources:
    case cudaErrorInvalidConfiguration:
    case cudaErrorInvalidClusterSize:
    case cudaErrorCooperativeLaunchTooLarge:
      throw LaunchError(where, text("cannot launch the kernel: ", cudaGetErrorString(status)));
    default:
      fail(status, "launch the kernel", where);
  }
}

inline void check_launch(cudaError_t status, const Launch& job, const Context& context, const Where& where) {
  if (!succeeded(status)) fail_launch(status, job, context, where);
}

inline cudaFuncAttributes inspect(const Launch& job, const Context& context, const Where& where) {
  cudaFuncAttributes attributes{};
  check_launch(job.api->get_attributes(&attributes, job.kernel), job, context, where);
  return attributes;
}

/// Lifts the default limit of 48 KB.
inline void allow_shared_memory(const Launch& job, const cudaFuncAttributes& attributes, const Context& context,
                                const Where& where) {
  const int available_bytes = context.limits.shared_per_block - static_cast<int>(attributes.sharedSizeBytes);
  check_launch(job.api->set_attribute(job.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, available_bytes), job,
               context, where);
}

WEFT_OUTLINE inline void submit(const Launch& job, const Context& context, const Stream& stream, const Where& where) {
  cudaLaunchAttribute attributes[2]{};
  unsigned count = 0;
  if (job.kind == Launch::Kind::cooperative) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  } else if (job.kind == Launch::Kind::overlaps) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (job.cluster > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {job.cluster, 1, 1};
  }
  const auto start = [&](cudaStream_t handle) {
    const cudaLaunchConfig_t config{job.grid, job.block,  static_cast<std::size_t>(job.shared_bytes),
                                    handle,   attributes, count};
    return job.api->launch(&config, job.kernel, job.arguments);
  };
  check_launch(stream.call(start), job, context, where);
}

/// Repeats a launch that this thread has made before, through the driver, which takes a fifth less time than the
/// runtime.
inline void resubmit(Launch& job, const Context& context, const Stream& stream, const Where& where) {
  if (job.cluster > 1 || job.kind == Launch::Kind::cooperative)
    return submit(job, context, stream, where);  // long kernels
  if (job.function == nullptr) check_launch(job.api->get_function(&job.function, job.kernel), job, context, where);
  CUlaunchAttribute overlap{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {}, {}};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const auto start = [&](cudaStream_t handle) {
    const CUlaunchConfig config{job.grid.x,
                                job.grid.y,
                                job.grid.z,
                                job.block.x,
                                job.block.y,
                                job.block.z,
                                static_cast<unsigned>(job.shared_bytes),
                                handle,
                                &overlap,
                                job.kind == Launch::Kind::overlaps ? 1U : 0U};
    return to_runtime_status(context.driver->launch_kernel(&config, job.function, job.arguments, nullptr));
  };
  check_launch(stream.call(start), job, context, where);
}

inline Launch::Kind Loaded::prepare(const Launch& job, const Context& context, const Where& where) {
  if (std::atomic_ref(kernel_).load(std::memory_order_acquire) != job.kernel ||
      std::atomic_ref(context_).load(std::memory_order_acquire) != &context) {
    const OutsideCapture outside;
    const cudaFuncAttributes attributes = inspect(job, context, where);
    allow_shared_memory(job, attributes, context, where);
    // PTX for an older architecture lacks griddepcontrol.wait, even on a newer GPU.
    std::atomic_ref(awaits_predecessor_).store(attributes.ptxVersion >= 90, std::memory_order_relaxed);
    std::atomic_ref(context_).store(&context, std::memory_order_release);
    std::atomic_ref(kernel_).store(job.kernel, std::memory_order_release);
  }
  return std::atomic_ref(awaits_predecessor_).load(std::memory_order_relaxed) ? Launch::Kind::overlaps
                                                                              : Launch::Kind::ordinary;
}

}  // namespace weft::detail::cuda
