// Chooses the tiles of a fusion group with no reduction.
#pragma once

#include "weft/cuda/schedule/vectorization.hpp"

namespace weft::detail::cuda {

/// A block covers `x` inner by `y` outer thread tiles.
struct MapSchedule {
  Vectorization vectorization;
  int x, y;
  int64_t tiles_x, tiles_y;
  bool y_first;  ///< the order of tiles
  bool rotates;  ///< whether each row's thread tiles are numbered from the output's first aligned address
};

MapSchedule schedule_map(LoopNest& loops, int lanes, int depth, bool full_vecs, const Limits& limits);

/// A range of memory that blocks prefetch into the L2 cache, one part each, for later blocks.
struct Prefetch {
  int64_t first, piece, blocks;
};

/// Stencils and padding use many registers for one operand, so too few of its bytes are in flight to hide memory
/// latency.
Prefetch plan_prefetch(const LoopNest& loops, const MapSchedule& schedule, const Limits& limits);

/// A leaf whose strides every leaf of the fusion group has, or -1. With no reductions, it must write every output. With
/// `as_vectors` all their vectors must be full and aligned; without, some must not be.
int find_uniform_leaf(const LoopNest& loops, const Vectorization& vectorization, bool as_vectors);

struct Range {
  int begin, end;
  int short_end = end;  ///< `end` for thread tiles that have one vector fewer
};

/// Finds a box of thread tiles, inner axis first, in which every bounds predicate of a fusion group holds.
void find_interior(const LoopNest& loops, const Vectorization& vectorization, std::span<Range> box);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/map.hpp"
#endif
