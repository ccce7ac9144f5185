// The device limits that schedules depend on.
#pragma once

#include "weft/core/shape.hpp"
#include "weft/cuda/policy.hpp"

namespace weft::detail::cuda {

inline constexpr int warp_threads = 32;

/// Reduction kernels are compiled so that at least this many threads fit one SM.
inline constexpr int max_block = 1024;

/// Small enough that several blocks share an SM and hide each other's barriers.
inline constexpr int usual_block = 256;

struct Limits {
  int sm_count;
  int shared_per_block;
  int shared_per_sm;
  int shared_reserved;  ///< by the driver, for each block
  int cache_bytes;
  Policy policy = make_policy(90);
  int64_t max_offset = INT32_MAX;  ///< within one launch; see cuda/schedule/partition.hpp
  bool is_partition = false;       ///< a green context, whose SMs may be too scattered to host a thread block cluster

  /// Enough threads to fill the GPU.
  [[nodiscard]] int64_t threads() const { return int64_t{sm_count} * max_block; }

  /// Whether an operand stays in the L2 cache, beside a result. Latency then matters more than bandwidth.
  [[nodiscard]] bool caches(int64_t elements, int bytes) const { return elements <= cache_bytes / 2 / bytes; }
};

}  // namespace weft::detail::cuda
