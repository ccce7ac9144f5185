// The definitions for cuda/schedule/map.hpp.
#pragma once

#include <algorithm>

#include "weft/cuda/schedule/impl/vectorization.hpp"
#include "weft/cuda/schedule/map.hpp"

namespace weft::detail::cuda {

/// Whether one leaf is another, a row further on, as in a stencil. A tile of several rows then reads each once.
inline bool reads_neighbouring_rows(const LoopNest& loops) {
  return std::ranges::any_of(loops.accesses, [&](const Access& a) {
    return a.use == Use::read && a.outer[0] != 0 && a.inner[0] != 0 &&
           std::ranges::any_of(loops.accesses, [&](const Access& b) {
             return b.use == Use::read && b.origin == a.origin + a.outer[0];
           });
  });
}

/// Whether vectors are to follow the transposed operand while a warp runs along the rows, as they do if the rows are
/// not aligned.
inline bool transposes(const LoopNest& loops, const Vectorization& usual) {
  if (loops.transposed_axis < 0) return false;
  const int64_t breadth = loops.outer.sizes[loops.transposed_axis];
  if (loops.transposed_axis > 0) return 2 * breadth >= usual.lanes;
  return loops.inner.sizes[0] >= short_row && breadth >= 2 * int64_t{usual.lanes} && !usual.adjacent;
}

WEFT_DEFINITION MapSchedule schedule_map(LoopNest& loops, int lanes, int depth, bool full_vecs, const Limits& limits) {
  if (loops.inner.sizes[0] >= short_row) loops.move_transposed_axis_first();
  Vectorization vectorization = choose_vectorization(loops, lanes);
  const bool transposed = transposes(loops, vectorization);
  if (transposed)
    vectorization =
        Vectorization(lanes, true, true, stripe_axis(loops.outer, loops.transposed_axis), stripe_axis(loops.inner));
  // Use longer thread tiles if the GPU stays full and each of a warp's accesses still covers whole cache lines.
  bool rotates = false;
  if ((loops.transposed_axis < 0 || narrow(lanes)) && loops.numel() >= 2 * limits.threads() * lanes) {
    int64_t& thread_tiles = vectorization.lane_striping().thread_tiles;
    const int64_t run = vectorization.adjacent && thread_tiles <= warp_threads ? line_vecs : warp_threads;
    const int64_t warp = !vectorization.outer && (vectorization.adjacent || !full_vecs) ? run : 1;
    const int64_t fewer = warp * ceil_div(thread_tiles, warp * depth);
    rotates =
        !vectorization.adjacent && warp > 1 && thread_tiles >= usual_block &&
        loops.accesses[loops.program.last_output].inner[0] == loops.program.slots[loops.program.last_output].bytes;
    thread_tiles = rotates ? fewer : std::min(thread_tiles, fewer);
  }
  const int64_t inner = vectorization.elements.thread_tiles;
  const int64_t outer = vectorization.rows.all_thread_tiles(loops.outer);
  // Equal tiles of whole warps; or, with a transposed operand, tiles that take whole cache lines in both directions.
  int64_t x =
      inner <= usual_block ? inner : warp_threads * ceil_div(inner, warp_threads * ceil_div(inner, usual_block));
  if (loops.transposed_axis == 0 && !vectorization.outer)
    x = std::min<int64_t>(x, usual_block / std::min<int64_t>(ceil_power(loops.outer.sizes[0]), warp_threads));
  if (transposed) x = std::min<int64_t>(inner, warp_threads);
  if (!vectorization.outer && reads_neighbouring_rows(loops)) x = std::min<int64_t>(x, warp_threads);
  // Short rows are taken in a round number, so that a warp's narrow stores fill whole sectors.
  const int64_t y = std::min(x < short_row ? floor_power(usual_block / x) : usual_block / x, outer);

  // A long operand that every row reads is then used up while it is in the cache.
  bool y_first = false;
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Access& access = loops.accesses[slot];
    y_first |= loops.in_memory(slot) && access.outer[0] == 0 &&
               std::abs(access.inner[0]) * loops.inner.numel > limits.cache_bytes / 16;
  }
  return {vectorization, static_cast<int>(x), static_cast<int>(y), ceil_div(inner, x), ceil_div(outer, y), y_first,
          rotates};
}

WEFT_DEFINITION Prefetch plan_prefetch(const LoopNest& loops, const MapSchedule& schedule, const Limits& limits) {
  const auto leaves = std::ranges::count(loops.program.slots, Role::leaf, &SlotInfo::role);
  if (schedule.y_first || !(reads_neighbouring_rows(loops) || (leaves == 1 && schedule.rotates))) return {};
  const int64_t blocks = schedule.tiles_x * schedule.tiles_y;
  const int64_t ahead = 4 * int64_t{limits.sm_count} + schedule.tiles_x;
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Access& access = loops.accesses[slot];
    if (access.use != Use::read || loops.program.slots[slot].role != Role::leaf || access.outer[0] <= 0) continue;
    const Region region = loops.program.region(slot);
    const int64_t piece = 16 * ceil_div(region.span(), 16 * blocks);
    if (!region.unbroken() || region.span() < limits.cache_bytes / 2 || piece > 1 << 16) continue;
    return {(region.low() + ahead * piece) & -16, piece, region.span() / piece - ahead};
  }
  return {};
}

WEFT_DEFINITION int find_uniform_leaf(const LoopNest& loops, const Vectorization& vectorization, bool as_vectors) {
  const bool has_reductions = std::ranges::count(loops.program.slots, Role::reduction, &SlotInfo::role) > 0;
  int first = -1;
  bool are_vectors = (vectorization.outer ? loops.outer : loops.inner).sizes[vectorization.lane_striping().axis] %
                         vectorization.lanes ==
                     0;
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Access& access = loops.accesses[slot];
    if (loops.program.slots[slot].role == Role::output && access.use == Use::none && !has_reductions) return -1;
    if (loops.program.slots[slot].role != Role::leaf || access.use == Use::none) continue;
    if (first < 0) first = slot;
    if (access.outer != loops.accesses[first].outer || access.inner != loops.accesses[first].inner) return -1;
    are_vectors &= vectorization.dense(loops, slot);
  }
  return are_vectors == as_vectors ? first : -1;
}

/// The thread tiles, of a striped axis of length `size`, whose elements all lie in `elements`.
inline Range thread_tiles_within(const Range& elements, int64_t size, const Striping& striping) {
  const auto begin = static_cast<int>(ceil_div(elements.begin, striping.unit)),
             count = static_cast<int>(striping.thread_tiles);
  if (elements.end >= size) return {begin, count};
  const auto end =
      static_cast<int>(elements.end / striping.unit - (ceil_div(ceil_div(size, striping.unit), count) - 1) * count);
  return {begin, end, end + count};
}

WEFT_DEFINITION void find_interior(const LoopNest& loops, const Vectorization& vectorization, std::span<Range> box) {
  const auto size = [&](std::size_t axis) { return axis == 0 ? loops.inner.sizes[0] : loops.outer.sizes[axis - 1]; };
  for (std::size_t axis = 0; axis < box.size(); ++axis) box[axis] = {0, static_cast<int>(size(axis))};
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Access& access = loops.accesses[slot];
    const SlotInfo& info = loops.program.slots[slot];
    if (!info.bounds_predicate || info.has_moved_predicate || access.use == Use::none ||
        is_in_false_branch(loops.program.slots, slot))
      continue;
    // Narrow the longest axis on which the position depends, for the worst case of the other axes.
    const auto stride = [&](std::size_t axis) { return axis == 0 ? access.inner[0] : access.outer[axis - 1]; };
    std::size_t longest = 0;
    for (std::size_t axis = 1; axis < box.size(); ++axis) {
      if (stride(axis) != 0 && (stride(longest) == 0 || size(axis) > size(longest))) longest = axis;
    }
    int64_t below = access.origin;  // how far the position may fall, and rise
    int64_t above = loops.program.words[info.word] - 1 - access.origin;
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      if (axis != longest) (stride(axis) < 0 ? below : above) -= std::abs(stride(axis)) * (size(axis) - 1);
    }
    const Interval inside = steps_within(below, above, stride(longest), size(longest));
    box[longest] = {static_cast<int>(std::clamp<int64_t>(inside.begin, box[longest].begin, size(longest))),
                    static_cast<int>(std::clamp<int64_t>(inside.end, 0, box[longest].end))};
  }
  box[0] = thread_tiles_within(box[0], size(0), vectorization.elements);
  const int striped = 1 + vectorization.rows.axis;
  box[striped] = thread_tiles_within(box[striped], size(striped), vectorization.rows);
}

}  // namespace weft::detail::cuda
