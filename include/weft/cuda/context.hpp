// What weft keeps for each CUDA context, and the stream that this thread is using. Only definitions include this file.
#pragma once

#include "weft/cuda/launch_config.hpp"
#include "weft/cuda/schedule/limits.hpp"
#include "weft/cuda/sticky_error.hpp"
#include "weft/cuda/stream.hpp"

namespace weft::detail::cuda {

/// Made on first use and never deleted: tensors may outlive every static object. A device gets a new one after
/// cudaDeviceReset, and one for each non-primary context that the user makes current.
struct Context : DriverContext {
  WEFT_COLD Context(const DriverContext& identity, const Where& where) : DriverContext(identity) {
    const OutsideCapture outside;
    const auto attribute = [&](cudaDeviceAttr which) {
      int value = 0;
      check(cudaDeviceGetAttribute(&value, which, device), "query the GPU", where);
      return value;
    };
    architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
    limits = {.sm_count = attribute(cudaDevAttrMultiProcessorCount),
              .shared_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
              .shared_per_sm = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
              .shared_reserved = attribute(cudaDevAttrReservedSharedMemoryPerBlock),
              .cache_bytes = attribute(cudaDevAttrL2CacheSize),
              .policy = make_policy(architecture)};

    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    check(cudaMemPoolCreate(&pool, &properties), "create a memory pool", where);
    uint64_t keep_everything = UINT64_MAX;  // or each wait would return freed memory to the driver
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything), "set up the memory pool",
          where);
    reads_host_memory = attribute(cudaDevAttrPageableMemoryAccess) != 0;
    cudaStream_t side = nullptr;
    check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking), "create a stream", where);
    side_stream = Ref<Stream>(new Stream(side, *this, nullptr, where));
    default_stream = Ref<Stream>(new Stream(cudaStreamLegacy, *this, nullptr, where));
  }

  /// Returns the pool's unused memory to the driver. A pool outlives its context, and so would that memory.
  void trim_pool() const { succeeded(cudaMemPoolTrimTo(pool, 0)); }

  int architecture;
  cudaMemPool_t pool = nullptr;
  bool reads_host_memory;
  Ref<Stream> default_stream;
  Ref<Stream> side_stream;  ///< for weft's own set-up, which must stay out of users' streams and captures
  std::mutex mutex;
  std::vector<std::pair<FaultRecord*, StatusFlag*>> spare_records;
  std::vector<Ref<Counted>> released_by_graphs;  ///< see cuda/raw_capture.hpp
  std::atomic<bool> has_released_by_graphs = false;
  Context* next = nullptr;
};

WEFT_PROCESS_WIDE inline constinit Context* context_list = nullptr;
WEFT_PROCESS_WIDE inline constinit std::mutex context_list_mutex;

/// The stream of this thread's innermost scope, or null.
WEFT_PROCESS_WIDE inline constinit thread_local Stream* scoped_stream = nullptr;

inline void throw_if_device_lost(const Where& where) {
  if (const cudaError_t fatal = fatal_status.load(std::memory_order_relaxed)) fail(fatal, "use the GPU", where);
}

inline int get_current_device(const Where& where) {
  int device = 0;
  check(cudaGetDevice(&device), "find the current GPU", where);
  return device;
}

/// Initialises the current device's primary context if this thread has no usable context.
inline DriverContext identify_current_context(const Where& where) {
  const int device = get_current_device(where);
  if (device >= max_devices)
    throw ArchError(where, text("GPU ", device, " exceeds the limit of ", max_devices, " GPUs"));
  static const Driver driver;
  check(driver.status, "reach the driver", where);
  DriverContext identity{&driver, nullptr, 0, device};
  if (driver.get_context_id(nullptr, &identity.id) != CUDA_SUCCESS) {
    const OutsideCapture outside;
    check(cudaSetDevice(device), "initialise the GPU", where);
    check(to_runtime_status(driver.get_context_id(nullptr, &identity.id)), "identify the CUDA context", where);
  }
  check(to_runtime_status(driver.get_current_context(&identity.handle)), "identify the CUDA context", where);
  return identity;
}

WEFT_OUTLINE inline Context& find_or_create_context(const Where& where) {
  const DriverContext identity = identify_current_context(where);
  if (in_capture && scoped_stream->context().id != identity.id)
    throw Error(where, "work on another GPU cannot be captured in a graph");
  const std::scoped_lock lock(context_list_mutex);
  for (Context* context = context_list; context != nullptr; context = context->next) {
    if (context->id == identity.id) return *context;
  }
  for (const Context* context = context_list; context != nullptr; context = context->next) {
    if (context->is_destroyed()) context->trim_pool();
  }
  auto* context = new Context(identity, where);
  context->next = std::exchange(context_list, context);
  return *context;
}

inline Context& current_context(const Where& where) {
  static constinit thread_local Context* cached_context = nullptr;
  throw_if_device_lost(where);
  if (cached_context == nullptr || !cached_context->is_current()) [[unlikely]]
    cached_context = &find_or_create_context(where);
  return *cached_context;
}

inline Context& get_context(const Stream& stream) {
  return static_cast<Context&>(const_cast<DriverContext&>(stream.context()));
}

/// The stream for this thread's work in `context`: that of the innermost scope if it is on the same device.
inline Stream& stream_in(const Context& context) {
  Stream* scoped = scoped_stream;
  if (scoped == nullptr) return *context.default_stream;
  const DriverContext& scoped_context = scoped->context();
  const bool applies =
      &scoped_context == &context || (scoped_context.device == context.device && !scoped_context.is_destroyed());
  return applies ? *scoped : *context.default_stream;
}

/// Throws unless `object`, which was made in `owner`, can be used on `stream`, which is of another context.
WEFT_OUTLINE inline void check_usable_on(const Stream& stream, const DriverContext& owner, const char* object,
                                         const Where& where) {
  if (stream.device() != owner.device)
    throw Error(where, text(object, " on GPU ", owner.device, " is used while GPU ", stream.device(), " is current"));
  if (owner.is_destroyed())
    throw Error(where,
                text(object, " on GPU ", owner.device, " is used after its CUDA context was reset or destroyed"));
}

}  // namespace weft::detail::cuda
