// Reports and releases the memory of each device's caching allocator.
#pragma once

#include "weft/cpu/memory.hpp"

namespace weft {

/// The statistics of the host, or of the current GPU, for the whole process.
template <detail::DeviceTag Device>
MemoryStats get_memory_stats(detail::Where where = detail::Where::current()) {
  return detail::memory_of(Device{}, where).get_stats(where);
}

/// The sums of the statistics of the host and, if there is one, the current GPU.
inline MemoryStats get_memory_stats(detail::Where where = detail::Where::current()) {
  const MemoryStats host = get_memory_stats<cpu>(where);
  const MemoryStats device = gpu_available() ? get_memory_stats<gpu>(where) : MemoryStats{};
  return {host.bytes_in_use + device.bytes_in_use, host.bytes_cached + device.bytes_cached,
          host.peak_bytes_in_use + device.peak_bytes_in_use};
}

/// Returns cached memory to the system or the driver. For `gpu` it first waits for the current stream.
template <detail::DeviceTag Device>
void release_cached_memory(detail::Where where = detail::Where::current()) {
  detail::memory_of(Device{}, where).release_cache(where);
}

/// The same for the host and, if there is one, the current GPU.
inline void release_cached_memory(detail::Where where = detail::Where::current()) {
  release_cached_memory<cpu>(where);
  if (gpu_available()) release_cached_memory<gpu>(where);
}

}  // namespace weft
