// Partitions a fusion group whose offsets exceed 32 bits into several launches.
//
// A kernel computes coordinates and offsets along the axes that it does not reduce in 32 bits, with a quarter of the
// instructions that 64 bits take.
#pragma once

#include "weft/core/function_ref.hpp"
#include "weft/cuda/schedule/limits.hpp"
#include "weft/plan/loop_nest.hpp"

namespace weft::detail::cuda {

/// An axis of the outer or the inner group, and how many bytes or elements some slot covers along it.
struct AxisExtent {
  bool is_outer = true;
  int axis = 0;
  int64_t extent = 0;
};

/// If the offsets or the element count along the unreduced axes exceed `max_offset`, returns the axis that contributes
/// most.
inline std::optional<AxisExtent> find_oversized_axis(const LoopNest& loops, int64_t max_offset) {
  if (loops.reduces_columns) return std::nullopt;  // the planner has checked its strides
  AxisExtent largest;
  const auto sum_extents = [&](const auto& get_extent) {
    int64_t total = 0;
    largest = {};
    for (int index = loops.levels == 0 ? -1 : 0; index < loops.outer.rank; ++index) {
      const bool is_outer = index >= 0;
      const int axis = is_outer ? index : 0;
      const int64_t extent = get_extent(is_outer, axis, (is_outer ? loops.outer : loops.inner).sizes[axis]);
      if (extent > largest.extent) largest = {is_outer, axis, extent};
      total += extent;
    }
    return total;
  };
  for (const Access& access : loops.accesses) {
    const auto get_span = [&](bool is_outer, int axis, int64_t size) {
      return std::abs((is_outer ? access.outer : access.inner)[axis]) * (size - 1);
    };
    if (sum_extents(get_span) > max_offset) return largest;
  }
  // The last block's thread indices exceed the element count, so it needs a margin.
  if ((loops.levels == 0 ? loops.numel() : loops.outer.numel) <= max_offset / 2) return std::nullopt;
  sum_extents([](bool, int, int64_t size) { return size; });
  return largest;
}

/// Calls `launch` for parts of `loops` that have no oversized axis. Parts start at multiples of a large power of two,
/// which keeps their vectors aligned.
inline void for_each_partition(const LoopNest& loops, int64_t max_offset, FunctionRef<void(LoopNest&)> launch) {
  std::vector<Access> accesses(loops.accesses.begin(), loops.accesses.end());
  LoopNest part(loops, loops.program, accesses);
  const auto oversized = find_oversized_axis(loops, max_offset);
  if (!oversized) return launch(part);

  const auto [is_outer, axis, extent] = *oversized;
  Axes& axes = is_outer ? part.outer : part.inner;
  const int64_t size = axes.sizes[axis], first_size = ceil_power(size) / 2, line_count = axes.numel / size;
  for (const int64_t part_size : {first_size, size - first_size}) {
    axes.sizes[axis] = part_size;
    axes.numel = line_count * part_size;
    for_each_partition(part, max_offset, launch);
    for (Access& access : accesses) access.origin += part_size * (is_outer ? access.outer : access.inner)[axis];
  }
}

}  // namespace weft::detail::cuda
