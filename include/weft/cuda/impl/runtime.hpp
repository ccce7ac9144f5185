// Defines the interface of cuda/runtime.hpp on top of contexts, streams and allocations.
#pragma once

#include <optional>

#include "weft/cuda/launch.hpp"
#include "weft/cuda/raw_capture.hpp"
#include "weft/cuda/runtime.hpp"

namespace weft::detail::cuda {

WEFT_DEFINITION Ref<Storage> allocate(int64_t bytes, const Where& where) {
  Context& context = current_context(where);
  RawCaptureMemory::collect_released(context);
  Stream& stream = first_user(context);
  if (stream.capturing()) return RawCaptureMemory::allocate(bytes, context, stream, where);
  std::optional<OutsideCapture> outside;
  if (in_capture) outside.emplace();
  void* data = allocate_from_pool(bytes, context, stream, where);
  return Ref<Storage>(new Allocation(data, bytes, Allocation::Owner::pool, context, {Ref(&stream)}));
}

/// Refuses a pointer that a kernel could not follow, which would end the context long after this line.
inline Ref<Storage> borrow(const void* data, int64_t bytes, const Where& where) {
  Context& context = current_context(where);
  cudaPointerAttributes attributes{};
  if (bytes > 0) check(cudaPointerGetAttributes(&attributes, data), "inspect the pointer", where);
  if (bytes > 0 && attributes.type == cudaMemoryTypeUnregistered && !context.reads_host_memory) {
    throw Error(where, "view<gpu>: the pointer is not to memory that the GPU can reach");
  }
  // With peer access enabled, another GPU's memory has a device pointer on this one.
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != context.device &&
      attributes.devicePointer == nullptr) {
    throw Error(where, text("view<gpu>: the pointer is to memory on GPU ", attributes.device, ", but GPU ",
                            context.device, " is current and has no peer access to it"));
  }
  // Whatever filled the memory is taken to be on the current stream.
  return Ref<Storage>(
      new Allocation(const_cast<void*>(data), bytes, Allocation::Owner::caller, context, {Ref(&first_user(context))}));
}

WEFT_DEFINITION Stream& stream_for(Storage& storage, Intent intent, const Where& where) {
  Stream& stream = stream_in(current_context(where));
  use_on(stream, stream.capturing(), storage, intent, where);
  return stream;
}

WEFT_DEFINITION void use(Storage& storage, Intent intent, const Where& where) { stream_for(storage, intent, where); }

WEFT_DEFINITION void refuse_in_capture(const Stream& stream, const char* what, const Where& where) {
  if (stream.capturing()) throw Error(where, text(what, " cannot be captured in a graph"));
}

WEFT_DEFINITION void copy_bytes(void* to, const void* from, int64_t bytes, const Stream& stream, const Where& where) {
  check(stream.call([&](cudaStream_t handle) { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle); }),
        "copy memory", where);
}

WEFT_DEFINITION void fill_bytes(void* to, int byte, int64_t bytes, const Stream& stream, const Where& where) {
  check(stream.call([&](cudaStream_t handle) { return cudaMemsetAsync(to, byte, bytes, handle); }), "fill memory",
        where);
}

inline void upload(Storage& to, void* at, const void* host, int64_t bytes, const Where& where) {
  const Stream& stream = stream_for(to, Intent::write, where);
  refuse_in_capture(stream, "a copy from the host", where);
  copy_bytes(at, host, bytes, stream, where);
  // CUDA has finished with ordinary memory by now, but reads pinned memory later.
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, host), "inspect host memory", where);
  if (attributes.type != cudaMemoryTypeUnregistered) stream.wait(where);
}

inline void download(void* host, Storage& from, const void* at, int64_t bytes, const Where& where) {
  const Stream& stream = stream_for(from, Intent::read, where);
  refuse_in_capture(stream, "a copy to the host", where);
  copy_bytes(host, at, bytes, stream, where);
  stream.wait(where);
}

WEFT_DEFINITION void zero(Storage& storage, const Where& where) {
  if (storage.bytes() > 0)
    fill_bytes(storage.data(), 0, storage.bytes(), stream_for(storage, Intent::write, where), where);
}

inline void copy(Storage& to, Storage& from, const Where& where) {
  use(from, Intent::read, where);
  copy_bytes(to.data(), from.data(), to.bytes(), stream_for(to, Intent::write, where), where);
}

inline bool available() noexcept {
  static const bool found = [] {
    int count = 0;
    return succeeded(cudaGetDeviceCount(&count)) && count > 0;
  }();
  return found;
}

WEFT_DEFINITION void wait(const Where& where) {
  const Stream& stream = stream_in(current_context(where));
  refuse_in_capture(stream, "a wait", where);
  stream.wait(where);
}

inline MemoryStats get_pool_stats(const Where& where) {
  const Context& context = current_context(where);
  const OutsideCapture outside;
  const auto get_attribute = [&](cudaMemPoolAttr attribute) {
    uint64_t bytes = 0;
    check(cudaMemPoolGetAttribute(context.pool, attribute, &bytes), "query the memory pool", where);
    return static_cast<int64_t>(bytes);
  };
  const int64_t bytes_in_use = get_attribute(cudaMemPoolAttrUsedMemCurrent);
  return {bytes_in_use, get_attribute(cudaMemPoolAttrReservedMemCurrent) - bytes_in_use,
          get_attribute(cudaMemPoolAttrUsedMemHigh)};
}

inline void release_pool_cache(const Where& where) {
  wait(where);  // the pool keeps a block until the host has observed the completion of its cudaFreeAsync
  current_context(where).trim_pool();
}

WEFT_DEFINITION Stream& get_current_stream(const Where& where) { return stream_in(current_context(where)); }

WEFT_DEFINITION int get_device_index(const Stream& stream) { return stream.device(); }

WEFT_DEFINITION int get_architecture(const Stream& stream) { return get_context(stream).architecture; }

WEFT_DEFINITION const Limits& get_limits(const Stream& stream) { return stream.limits(); }

WEFT_DEFINITION bool is_capturing(const Stream& stream) { return stream.capturing(); }

WEFT_DEFINITION bool is_capturing() { return scoped_stream != nullptr && scoped_stream->capturing(); }

WEFT_DEFINITION cudaError_t call_on_stream(const Stream& stream, cudaError_t (*callback)(const void*, cudaStream_t),
                                           const void* closure) {
  const ContextGuard guard(stream.context());
  if (!guard) return cudaErrorContextIsDestroyed;
  return stream.call([&](cudaStream_t handle) { return callback(closure, handle); });
}

WEFT_DEFINITION void launch_kernel(Launch job, Loaded* loaded, const Stream& stream, const Where& where) {
  const Context& context = get_context(stream);
  job.kind = loaded[context.device].prepare(job, context, where);
  submit(job, context, stream, where);
  ++counters.kernels;
}

WEFT_DEFINITION void check_launch(cudaError_t status, std::string (*built_for)(), const Where& where) {
  if (!succeeded(status)) fail_launch(status, {nullptr, built_for, nullptr, {}, {}}, current_context(where), where);
}

WEFT_DEFINITION const GpuRuntime& get_runtime_table() {
  static constexpr GpuRuntime table{
      {allocate, borrow, use, zero, copy, upload, download, get_pool_stats, release_pool_cache}, available, wait};
  return table;
}

}  // namespace weft::detail::cuda
