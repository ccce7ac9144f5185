// The two devices, and what a tensor needs from each whichever compiler builds it.
#pragma once

#include "weft/core/deferred.hpp"

namespace weft {

struct cpu {};  // NOLINT(readability-identifier-naming)
struct gpu {};  // NOLINT(readability-identifier-naming)

/// Running counts of the work that this thread has started.
struct Stats {
  std::int64_t kernels = 0;      ///< GPU launches and CPU passes
  std::int64_t temporaries = 0;  ///< buffers for intermediate tensors
  std::int64_t waits = 0;        ///< times that the host waited for the GPU
};

/// The state of a device's caching allocator.
struct MemoryStats {
  std::int64_t bytes_in_use = 0;       ///< by tensors, temporaries and workspaces
  std::int64_t bytes_cached = 0;       ///< freed, and kept for reuse
  std::int64_t peak_bytes_in_use = 0;  ///< the maximum of `bytes_in_use` so far
};

namespace detail {

template <class D>
concept DeviceTag = OneOf<D, cpu, gpu>;

WEFT_PROCESS_WIDE inline constinit thread_local Stats counters;

/// A device's memory operations.
struct Memory {
  Ref<Storage> (*allocate)(int64_t bytes, const Where&);
  /// Wraps memory that the caller keeps alive.
  Ref<Storage> (*borrow)(const void* data, int64_t bytes, const Where&);
  /// Orders the current stream after earlier uses.
  void (*use)(Storage&, Intent, const Where&);
  void (*zero)(Storage&, const Where&);
  void (*copy)(Storage& to, Storage& from, const Where&);
  void (*upload)(Storage& to, void* at, const void* host, int64_t bytes, const Where&);
  void (*download)(void* host, Storage& from, const void* at, int64_t bytes, const Where&);
  MemoryStats (*get_stats)(const Where&);
  void (*release_cache)(const Where&);
};

struct GpuRuntime {
  Memory memory;
  bool (*available)() noexcept;
  void (*synchronize)(const Where&);
};

/// Every file that nvcc compiles defines this, so host-compiled files reach CUDA through the linker, and a tensor's
/// special members have the same bodies everywhere. Its address is null in a program with no such file.
[[gnu::weak, gnu::visibility("default")]] const GpuRuntime& gpu_runtime();

[[noreturn]] void refuse_missing_gpu_code(const Where& where);

inline const Memory& memory_of(gpu, const Where& where) {
  if (&gpu_runtime == nullptr) refuse_missing_gpu_code(where);
  return gpu_runtime().memory;
}

}  // namespace detail

inline Stats stats() { return detail::counters; }

/// Whether this program can use a GPU.
inline bool gpu_available() noexcept { return &detail::gpu_runtime != nullptr && detail::gpu_runtime().available(); }

/// Waits for the work on this thread's current stream.
inline void synchronize(std::source_location where = std::source_location::current()) {
  detail::before_host_read(where);
  if (gpu_available()) detail::gpu_runtime().synchronize(where);
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/core/impl/device.hpp"
#endif
