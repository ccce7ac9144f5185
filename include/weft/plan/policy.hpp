// What the planner must know about a device's kernels, and the thresholds that it is tuned with.
#pragma once

#include "weft/core/device.hpp"

namespace weft::detail {

struct PlanPolicy {
  bool needs_aligned_rows = false;      ///< whether rows and columns are reduced together only if the rows are aligned
  bool has_static_reductions = false;   ///< whether a kernel computes at most one instance of each reduction
  bool stores_maps_as_outputs = false;  ///< whether the map kernel computes a stored map, and not a reduction's

  /// The most bytes of a streamed reduction's result that exist at once. They should stay in the last-level cache.
  int64_t max_chunk_bytes = 16 << 20;

  /// With fewer columns or rows, reducing both in one pass costs more in partial states than a second pass does.
  int64_t min_fused_columns = 32, min_fused_rows = 64;

  /// With a smaller output or shorter rows, the parts of a sector meet in the cache; see `has_uncoalesced_stores`.
  int64_t min_uncoalesced_bytes = INT64_MAX, min_uncoalesced_row = 1024;
};

template <class Device>
inline constexpr PlanPolicy plan_policy{};

template <>
inline constexpr PlanPolicy plan_policy<gpu>{.needs_aligned_rows = true,
                                             .has_static_reductions = true,
                                             .stores_maps_as_outputs = true,
                                             .min_uncoalesced_bytes = 24 << 20};

}  // namespace weft::detail
