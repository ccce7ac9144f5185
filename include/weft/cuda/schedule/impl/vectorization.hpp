// The definitions for cuda/schedule/vectorization.hpp.
#pragma once

#include <algorithm>

#include "weft/cuda/schedule/vectorization.hpp"

namespace weft::detail::cuda {

WEFT_DEFINITION bool Vectorization::dense(const LoopNest& loops, int slot) const {
  const Access& access = loops.accesses[slot];
  const SlotInfo& info = loops.program.slots[slot];
  if (!adjacent || step(access) != info.bytes || !loops.in_memory(slot)) return false;
  int64_t offsets = access.origin;
  for (int axis = 0; axis < std::max(loops.outer.rank, loops.inner.rank); ++axis) {
    const bool striped = axis == lane_striping().axis;
    offsets |= (striped && outer ? 0 : access.outer[axis]) | (striped && !outer ? 0 : access.inner[axis]);
  }
  for (int i = 0; i < info.indirections; ++i) offsets |= loops.program.words[info.through[i].stride];
  return (offsets & (std::min(lanes * info.bytes, 16) - 1)) == 0;
}

WEFT_DEFINITION bool Vectorization::is_uniform(const LoopNest& loops, int definition) const {
  bool is_uniform = true;
  loops.program.for_each_read(definition, [&](int slot) {
    // A result in registers has a value for each row.
    is_uniform &= loops.accesses[slot].use == Use::read ? step(loops.accesses[slot]) == 0 : !outer;
  });
  return is_uniform;
}

WEFT_DEFINITION bool Vectorization::gathers_full_vecs(const LoopNest& loops) const {
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const SlotInfo& info = loops.program.slots[slot];
    if (loops.accesses[slot].use == Use::none) continue;
    if (info.indexes && (reads_result(info.role) || info.role == Role::shared || step(loops.accesses[slot]) != 0))
      return false;
    if ((info.role == Role::leaf || info.role == Role::output) && info.gathered && !info.indexes && !dense(loops, slot))
      return false;
  }
  return true;
}

/// Stripes an axis with one element in each thread tile.
inline Striping stripe_axis(const Axes& axes, int axis = 0) {
  return {axis, 1, std::max<int64_t>(axes.sizes[axis], 1)};
}

/// The same for the first axis that has `enough` elements, or else the longest.
inline Striping stripe_long_axis(const Axes& axes, int64_t enough = INT64_MAX) {
  int best = 0;
  for (int axis = 1; axis < axes.rank && axes.sizes[best] < enough && axes.numel > 0; ++axis) {
    if (axes.sizes[axis] > axes.sizes[best]) best = axis;
  }
  return stripe_axis(axes, best);
}

/// Strided vectors on a long axis of the outer or the inner group. Adjacent threads still follow the faster axes.
WEFT_OUTLINE inline Vectorization spread_vectorization(const LoopNest& loops, int lanes, bool outer) {
  const int64_t enough = loops.transposed_axis == 0 ? lanes : warp_threads * lanes;
  return {lanes, outer, false, stripe_long_axis(loops.outer, outer ? enough : 0), stripe_long_axis(loops.inner)};
}

WEFT_DEFINITION Vectorization choose_vectorization(const LoopNest& loops, int lanes) {
  const bool outer = !loops.inner_fastest;
  const Vectorization wide(lanes, outer, true, stripe_axis(loops.outer),
                           outer ? stripe_long_axis(loops.inner) : stripe_axis(loops.inner));
  if ((outer ? loops.outer : loops.inner).sizes[0] >= lanes && wide.dense(loops, loops.dominant_slot)) return wide;
  const Vectorization near = spread_vectorization(loops, lanes, outer);
  // An element-wise kernel on narrow elements is instruction-bound, so idle threads in a row's last warp are costly.
  const bool needs_full_warps = narrow(lanes) && loops.levels == 0 && loops.transposed_axis < 0;
  if (near.lane_striping().thread_tiles >= (needs_full_warps ? 4 * warp_threads : sector_threads)) return near;
  const Vectorization far = spread_vectorization(loops, lanes, !outer);
  return far.lane_striping().thread_tiles > near.lane_striping().thread_tiles ? far : near;
}

}  // namespace weft::detail::cuda
