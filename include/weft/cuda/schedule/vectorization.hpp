// Assigns elements to threads and to their vectors.
#pragma once

#include "weft/cuda/schedule/limits.hpp"
#include "weft/plan/loop_nest.hpp"

namespace weft::detail::cuda {

/// Whether a statement's elements are of one or two bytes, which leaves few instructions for each.
constexpr bool narrow(int lanes) { return lanes > 4; }

/// The adjacent threads that fill a sector, with a 4-byte access each.
inline constexpr int sector_threads = sector_bytes / 4;

/// The same with a 16-byte access each.
inline constexpr int sector_vecs = sector_bytes / 16;

/// The sectors, and the 16-byte accesses, in a cache line.
inline constexpr int64_t line_sectors = 4, line_vecs = line_sectors * sector_vecs;

/// Divides one axis into `thread_tiles` tiles, in units of `unit` adjacent elements. Tile t takes units t, t +
/// thread_tiles, ..., so that a warp's accesses coalesce (CUB's striped arrangement). Each index on the other axes has
/// its own tiles, and all are numbered in the order of the axes.
struct Striping {
  int axis = 0;
  int unit = 1;
  int64_t thread_tiles = 1;

  /// The product of the other axes' sizes.
  [[nodiscard]] int64_t lines(const Axes& axes) const {
    int64_t count = 1;
    for (int other = 0; other < axes.rank; ++other) count *= other == axis ? 1 : axes.sizes[other];
    return count;
  }

  [[nodiscard]] int64_t all_thread_tiles(const Axes& axes) const { return thread_tiles * lines(axes); }
};

/// A thread processes a vector of elements at once, along the striped inner axis or the striped outer one. A thread
/// tile is one vector on that axis and one element on the other, unless a schedule makes it longer.
struct Vectorization {
  int lanes;
  bool outer;     ///< whether vectors lie along the outer axis
  bool adjacent;  ///< a vector is one wide access; else it is strided, and a warp's scalar accesses coalesce
  Striping rows, elements;

  /// Takes `rows` and `elements` with one element in each thread tile.
  Vectorization(int lanes, bool outer, bool adjacent, const Striping& rows, const Striping& elements)
      : lanes(lanes), outer(outer), adjacent(adjacent), rows(rows), elements(elements) {
    lane_striping().unit = adjacent ? lanes : 1;
    lane_striping().thread_tiles = ceil_div(lane_striping().thread_tiles, lanes);
  }

  [[nodiscard]] Striping& lane_striping() { return outer ? rows : elements; }
  [[nodiscard]] const Striping& lane_striping() const { return outer ? rows : elements; }
  [[nodiscard]] int64_t step(const Access& access) const {
    return outer ? access.outer[rows.axis] : access.inner[elements.axis];
  }

  /// Whether each full vector of a slot is contiguous and aligned.
  [[nodiscard]] bool dense(const LoopNest& loops, int slot) const;

  /// Whether each slot that a shared node reads is constant within a vector.
  [[nodiscard]] bool is_uniform(const LoopNest& loops, int definition) const;

  /// Whether a vector's elements all have the same gather indices, and are contiguous in the gathered operand.
  [[nodiscard]] bool gathers_full_vecs(const LoopNest& loops) const;
};

/// Uses wide accesses along the fastest axis if it allows them. Otherwise uses strided vectors in that axis's group,
/// unless it is too short to fill vectors and the other group is longer.
Vectorization choose_vectorization(const LoopNest& loops, int lanes);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/vectorization.hpp"
#endif
