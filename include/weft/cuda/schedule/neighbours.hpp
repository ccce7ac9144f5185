// Which rows of a reduction lie together in memory, and so belong in one warp.
#pragma once

#include "weft/cuda/schedule/impl/vectorization.hpp"

namespace weft::detail::cuda {

/// How many consecutive rows it takes to hold the first `run` elements of a slot's memory.
WEFT_OUTLINE inline int64_t rows_in_run(const LoopNest& loops, const Access& access, int64_t run) {
  int64_t rows = 1;
  for (int64_t passed = 0; run > 1;) {
    int64_t nearest = INT64_MAX, size = 0, rows_apart = 0;  // of the slot's next axis
    const auto consider = [&](int64_t stride, int64_t length, int64_t apart) {
      if (length > 1 && std::abs(stride) > passed && std::abs(stride) < nearest)
        nearest = std::abs(stride), size = length, rows_apart = apart;
    };
    for (int axis = 0; axis < loops.inner.rank; ++axis) consider(access.inner[axis], loops.inner.sizes[axis], 0);
    for (int64_t axis = 0, apart = 1; axis < loops.outer.rank; apart *= loops.outer.sizes[axis++])
      consider(access.outer[axis], loops.outer.sizes[axis], apart);
    if (size == 0) break;
    rows = std::max(rows, rows_apart * std::min(size, run));
    run = ceil_div(run, size);
    passed = nearest;
  }
  return rows;
}

/// The outer thread tiles that a warp must take to cover whole cache lines of the slot `dominant_slot`, or whole
/// sectors of another slot.
inline int64_t thread_tiles_in_run(const LoopNest& loops, const Vectorization& vectorization, int slot) {
  const int64_t run = slot != loops.dominant_slot ? sector_bytes / loops.program.slots[slot].bytes
                      : vectorization.adjacent    ? line_vecs * vectorization.lanes
                                                  : line_sectors * sector_threads;
  return ceil_div(rows_in_run(loops, loops.accesses[slot], run), vectorization.rows.unit);
}

/// The outer thread tiles that coalesce every slot, as a power of two up to a warp. A slightly shorter first axis is
/// padded with empty thread tiles, so that no block's tile ends within it.
WEFT_OUTLINE inline int64_t gather_neighbours(const LoopNest& loops, Vectorization& vectorization) {
  int64_t thread_tiles = 1;
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Access& access = loops.accesses[slot];
    if (loops.in_memory(slot) && access.canonical == slot && access.inner[0] != 0)
      thread_tiles = std::max(thread_tiles, thread_tiles_in_run(loops, vectorization, slot));
  }
  thread_tiles = ceil_power(std::min<int64_t>(thread_tiles, warp_threads));
  if (vectorization.rows.axis == 0 && 3 * thread_tiles <= 4 * vectorization.rows.thread_tiles)
    vectorization.rows.thread_tiles = std::max(vectorization.rows.thread_tiles, thread_tiles);
  return thread_tiles;
}

}  // namespace weft::detail::cuda
